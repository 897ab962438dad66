//! Looks at scripts without running them.

pub mod check;
pub mod explain;
mod walk;

use tellin_shell::Shell;
use tellin_syntax::Dialect;
use tellin_syntax::tree::Word;

/// The shell's way of parsing, with extended globs on if the script turns them on itself.
struct Anticipating<'a> {
    shell: &'a Shell,
    extglob: bool,
}

impl<'a> Anticipating<'a> {
    fn new(shell: &'a Shell, script: &[u8]) -> Self {
        Self {
            shell,
            extglob: shell.extglob() || memchr::memmem::find(script, b"extglob").is_some(),
        }
    }
}

impl Dialect for Anticipating<'_> {
    fn extglob(&self) -> bool {
        self.extglob
    }

    fn alias(&self, name: &[u8]) -> Option<&[u8]> {
        self.shell.alias(name)
    }

    fn adds_command(&self, name: &str) -> bool {
        self.shell.adds_command(name)
    }

    fn takes_angle(&self, name: &Word, arguments: usize) -> bool {
        self.shell.takes_angle(name, arguments)
    }
}
