//! Drafts on the command line: `tellin draft`, and the end of a rehearsal.

mod command;
mod rehearsal;
pub mod wording;

pub use command::{is_command, run};
pub use rehearsal::Rehearsal;

use crate::signals;
use std::cell::Cell;
use std::io::{ErrorKind, IsTerminal};
use std::rc::Rc;
use std::time::Instant;
use tellin_drafts::{Error, View};
use tellin_os::Signal;

/// The form of a diff that goes to standard output.
fn view_for_stdout() -> View {
    View {
        at_terminal: std::io::stdout().is_terminal(),
        colour: crate::settings::wants_colour(),
        ..View::default()
    }
}

/// Ends the work on a draft, in good order, at a signal or a deadline.
#[derive(Clone, Default)]
struct Stopper {
    deadline: Option<Instant>,
    signal: Rc<Cell<Option<Signal>>>,
}

impl Stopper {
    fn question(&self) -> Option<Rc<dyn Fn() -> bool>> {
        let Self { deadline, signal } = self.clone();
        Some(Rc::new(move || {
            signal.set(signal.get().or_else(signals::take_stop_signal));
            signal.get().is_some() || deadline.is_some_and(|deadline| deadline <= Instant::now())
        }))
    }

    fn status_for(&self, error: &Error) -> i32 {
        match (error, self.signal.get()) {
            (Error::Stopped, Some(signal)) => 128 + signal.number(),
            (Error::Stopped, None) => tellin_agent::reply::TIMED_OUT,
            _ if is_broken_pipe(error) => 128 + Signal::PIPE.number(),
            _ => 1,
        }
    }
}

fn is_broken_pipe(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if cause.kind() == ErrorKind::BrokenPipe)
}

/// What a person needs to find a draft that they did not name.
pub fn mention(draft: &tellin_drafts::Draft) {
    let message = format!(
        "the changes are kept: `tellin draft show {}` shows them",
        draft.name()
    );
    crate::caller::complain("tellin", &message);
}
