//! What the shell has printed, and no descriptor has taken yet.

use std::collections::VecDeque;
use tellin_os::{Fd, STDERR, STDOUT};

/// Where the shell's own writes to standard output and standard error go. `None` is nowhere.
#[derive(Clone, Copy)]
pub struct Aim {
    pub output: Option<Fd>,
    pub errors: Option<Fd>,
}

impl Aim {
    pub const STRAIGHT: Self = Self {
        output: Some(STDOUT),
        errors: Some(STDERR),
    };

    #[inline]
    pub fn of(self, fd: Fd) -> Option<Fd> {
        match fd {
            STDOUT => self.output,
            STDERR => self.errors,
            _ => Some(fd),
        }
    }
}

impl Default for Aim {
    fn default() -> Self {
        Self::STRAIGHT
    }
}

#[derive(Default)]
pub struct Output {
    /// What the running builtin has printed.
    pub printed: Vec<u8>,
    /// Stands in for standard output in a substitution that has no process.
    pub captured: Option<Vec<u8>>,
    /// How many redirections of standard output hide the capture.
    pub diversions: u32,
    pub aim: Aim,
    pub backlog: VecDeque<(Fd, Vec<u8>)>,
    /// While messages are held back, whether there has been one.
    pub complained: Option<bool>,
}

impl Output {
    #[inline]
    pub fn is_backed_up(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub fn is_capturing(&self) -> bool {
        self.captured.is_some() && self.diversions == 0
    }
}
