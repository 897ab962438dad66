//! Where a host can step in.

use crate::Shell;
use std::time::Duration;
use tellin_os::{Fd, Pid, Task};

/// Subshells keep them.
pub trait Hooks {
    /// `exec` is about to replace the main shell.
    fn replacing(&self, _shell: &Shell) {}

    /// Reads a line with an editor. Without one, the shell prompts and reads for itself.
    fn read_line(&self, _shell: &mut Shell, _prompt: &[u8], _continuation: &[u8]) -> Option<Typed> {
        None
    }

    /// A command that was typed, and is in the history, has ended.
    fn command_ended(&self, _shell: &Shell, _text: &[u8], _directory: &[u8], _duration: Duration) {}

    /// A foreground job has given the terminal back: `abruptly` if it was stopped or killed.
    fn terminal_returned(&self, _abruptly: bool) {}
}

/// What came of a prompt.
pub enum Typed {
    /// One or more lines.
    Text(Vec<u8>),
    Interrupted,
    End,
}

/// A file that takes the place of some of a background job's streams.
pub struct Diversion {
    /// The shell closes it.
    pub file: Fd,
    pub streams: Vec<Fd>,
    pub report: Box<dyn JobReport>,
}

/// Tells the caller what has become of a diverted job's output.
pub trait JobReport {
    /// Tried after each `wait`, and with `is_last_chance` when the request or the shell ends. `pid` is the job's last
    /// process. Returns whether it has told.
    fn deliver<'a>(&'a self, shell: &'a Shell, pid: Pid, is_last_chance: bool) -> Task<'a, bool>;
}

pub type Diverter = for<'a> fn(&'a Shell) -> Task<'a, Option<Diversion>>;
