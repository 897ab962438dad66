//! What the driver asks of a host.

use std::time::Duration;
use tellin_agent::output::Stream;
use tellin_agent::reply::Ending;
use tellin_os::{Fd, Signal};

pub enum Work {
    /// Runs the shell once, to its end. These are the arguments that bash would take, its own name first. A script
    /// file among them is on the real disk. Standard input is the front end's.
    Main(Vec<Vec<u8>>),
    /// Runs a script in a shell that stays for the next one.
    Request { script: Vec<u8>, stdin: Vec<u8> },
}

/// There is nothing to report yet.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    /// The longest wait before the next step: zero when there is more to compute, `None` for no limit.
    pub longest: Option<Duration>,
    /// Something is waiting for [`Host::feed`].
    pub wants_input: bool,
}

impl Pause {
    pub const NONE: Self = Self::at_most(Some(Duration::ZERO));

    pub const fn at_most(longest: Option<Duration>) -> Self {
        Self {
            longest,
            wants_input: false,
        }
    }
}

/// The shorter of two waits, where `None` is endless.
pub fn earliest(first: Option<Duration>, second: Option<Duration>) -> Option<Duration> {
    first.into_iter().chain(second).min()
}

pub enum Event<'a> {
    Output(Stream, &'a [u8]),
    Pause(Pause),
    /// The work has ended, and all its output has been reported.
    Finished(Ending),
}

/// A shell and its processes. No method blocks.
pub trait Host {
    /// The time on a monotonic clock.
    fn now(&self) -> Duration;

    /// Only one piece of work runs at a time, and none follows [`Work::Main`] or an ending that has `exited`.
    fn start(&mut self, work: Work) -> Result<(), String>;

    /// Returns within about ten milliseconds. It is also called between requests, so that background jobs go on;
    /// then it only pauses.
    fn step(&mut self) -> Event<'_>;

    /// Descriptors that end a pause when they become readable.
    fn descriptors(&self) -> Vec<Fd> {
        Vec::new()
    }

    /// Supplies standard input to [`Work::Main`]. Empty means its end.
    fn feed(&mut self, bytes: &[u8]);

    /// Sends `signal` to every process that the running work has started. The shell of a request abandons it and
    /// stays. After `KILL`, the work must finish whatever it was doing.
    fn interrupt(&mut self, signal: Signal);
}
