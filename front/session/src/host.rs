//! What the driver asks of a host.

use crate::{Bytes, Ending, Stream};
use serde::{Deserialize, Serialize};
use std::time::Duration;
use tellin_os::Signal;

/// Tells one piece of work, and every process that it starts, from another. None has the number 0.
pub type WorkId = u32;

/// A script, and how a host is to run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub script: Script,
    pub placement: Placement,
    /// Where it runs, if not in the shell's directory.
    pub directory: Option<Bytes>,
    pub input: Input,
    pub terminal: Option<Terminal>,
    /// Both streams go to one place, so their order must be kept. The host may report them all as one.
    pub is_merged: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Script {
    /// Runs in a shell that stays for the next one.
    Request(Bytes),
    /// As a request, but `exit`, and `set -e`, `-u`, `-x` and `pipefail`, reach no further than it does.
    Guarded(Bytes),
    /// Runs the shell once, to its end, with the arguments that bash would take. `file` is the text of the script
    /// file among them, for a host that does not have it.
    Main {
        args: Vec<Bytes>,
        file: Option<Bytes>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Placement {
    /// In the session's shell, which runs nothing else meanwhile.
    Foreground,
    /// The same, until it ends or [`Host::set_aside`] is called.
    Provisional,
    /// In a copy of the session's shell, as if in parentheses.
    Aside,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    /// All of it.
    Given(Bytes),
    /// It comes through [`Host::feed`]. The native host gives [`Script::Main`] the real one instead.
    Fed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terminal {
    pub columns: u16,
    pub rows: u16,
    /// The caller stands in for it, and so echoes, edits lines and makes signals of keys. Only virtual hosts allow it.
    pub is_relayed: bool,
}

impl Terminal {
    /// What `TERM` says of one that is not relayed.
    pub const TYPE: &[u8] = b"xterm-256color";
}

/// How a process would have a terminal deliver its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputMode {
    pub echo: bool,
    pub lines: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputWait {
    /// A process is blocked reading the work's input, none can run, and all output has been reported.
    Blocked(InputMode),
    /// It is not. A host that is not told when that changes says how soon to ask again.
    Not { ask_again_in: Option<Duration> },
}

impl InputWait {
    pub fn mode(self) -> Option<InputMode> {
        match self {
            Self::Blocked(mode) => Some(mode),
            Self::Not { .. } => None,
        }
    }
}

pub enum Event<'a> {
    Output(WorkId, Stream, &'a [u8]),
    /// The work has ended, and all its output has been reported.
    Ended(WorkId, Ending),
    /// The longest wait before the next step: zero when there is more to compute, `None` for no limit.
    Pause(Option<Duration>),
}

/// The shorter of two waits, where `None` is endless.
pub fn earliest(first: Option<Duration>, second: Option<Duration>) -> Option<Duration> {
    first.into_iter().chain(second).min()
}

/// A shell and its processes. No method waits for a script.
pub trait Host {
    /// The time on a monotonic clock.
    fn now(&self) -> Duration;

    /// One piece of work is in the foreground at a time, and none follows [`Script::Main`] or an ending that has
    /// `exited`. Only a virtual host can start an aside while there is one.
    fn start(&mut self, id: WorkId, work: Work) -> Result<(), String>;

    /// Computes for `budget` at most. It is also called between requests, so that background jobs go on.
    fn step(&mut self, budget: Duration) -> Event<'_>;

    /// Lets provisional work go on as if it had been in parentheses. The session has the state from before it.
    fn set_aside(&mut self, id: WorkId);

    /// The session as it is now, for the reply about a job. The status means nothing.
    fn survey(&mut self) -> Ending;

    /// Adds to the work's input. No bytes mean its end.
    fn feed(&mut self, id: WorkId, bytes: &[u8]);

    fn input_wait(&mut self, id: WorkId) -> InputWait;

    /// Sends `signal` to every process that the work has started. The shell of a request abandons it and stays. After
    /// `KILL`, the work must end whatever it was doing.
    fn interrupt(&mut self, id: WorkId, signal: Signal);

    /// Sends `signal` to every process of work that is aside, its shell included. If that ends the shell, the work
    /// lasts until the others have gone too.
    fn signal(&mut self, id: WorkId, signal: Signal);
}
