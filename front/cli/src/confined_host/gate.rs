//! How the supervisor starts a shell behind the wall, and what that shell then runs.

use crate::terminal::{self, native::Terminal};
use std::cell::RefCell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use tellin_confine::{Streams, Wall};
use tellin_native::{LAUNCH_FLAG, Launcher};
use tellin_native_os::questions::Question;
use tellin_os::Pid;
use tellin_shell::Hooks;

pub struct Gate {
    pub wall: Rc<Wall>,
    /// For a shell that runs once, until it has ended. One that takes requests gets its streams with each.
    pub streams: RefCell<Option<Streams>>,
}

impl Launcher for Gate {
    fn launch(&self, fds: &[BorrowedFd]) -> io::Result<Pid> {
        let (null, streams) = (self.wall.open_null()?, self.streams.borrow());
        let (standard, terminal) = match &*streams {
            Some(streams) => (
                streams.ends.iter().map(AsFd::as_fd).collect(),
                streams.terminal,
            ),
            None => (vec![null.as_fd(); 3], None),
        };
        let args = ["tellin", LAUNCH_FLAG].map(Vec::from).into();
        self.wall.start(args, &[&standard, fds].concat(), terminal)
    }

    fn init(&self) -> Pid {
        self.wall.init()
    }

    fn open_terminal(&self) -> io::Result<(OwnedFd, OwnedFd)> {
        self.wall.open_terminal()
    }
}

/// Runs inside.
#[inline(never)]
pub fn run_shell() -> Result<i32, String> {
    let editor = |args: &[Vec<u8>]| {
        // A failure is told on the terminal by the other side.
        let terminal = || Terminal::between_commands(|| drop(Question::Turn.ask()));
        terminal::prompts(args).then(|| Rc::new(terminal()) as Rc<dyn Hooks>)
    };
    tellin_native::run_launched(editor)
        .map_err(|error| format!("{LAUNCH_FLAG} is for --confine to use: {error}"))
}
