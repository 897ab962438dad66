//! A person at a terminal: the line editor, over the native shell or a virtual machine.

mod editor;
pub mod machine;
pub mod native;

use tellin_native_os::NativeOs;
use tellin_os::{Os, STDERR, STDIN};
use tellin_shell::Startup;

/// Whether a shell with these arguments would prompt at a terminal.
pub fn prompts(args: &[Vec<u8>]) -> bool {
    let is_terminal = |fd| NativeOs.terminal_size(fd).is_some();
    Startup::parse(args).is_ok_and(|startup| startup.prompts(true))
        && is_terminal(STDIN)
        && is_terminal(STDERR)
}
