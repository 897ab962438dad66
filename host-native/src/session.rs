//! What a front end needs from a host. Every host implements it, and every front end is written against it once.
//!
//! A session never blocks. The front end calls [`Session::step`] in a loop, and does the waiting, the time limit, the
//! output budget and all talk with the caller.

use crate::drafts::Rehearsal;
use std::ffi::{CString, OsString};
use std::path::Path;
use std::time::Duration;
pub use tellin_agent::output::Stream;
use tellin_agent::reply::Ending;
use tellin_drafts::Draft;
use tellin_os::{Fd, Signal};

/// Starts a session on one host. The error is a message for the user.
pub type Open = fn(Setup) -> Result<Box<dyn Session>, String>;

#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The host's own flags in the order given, such as `("--mount", Some("src"))`.
    pub flags: Vec<(&'static str, Option<OsString>)>,
    /// `NAME=value` pairs to add to the shell's environment.
    pub env: Vec<CString>,
    /// In agent mode, what the shell calls itself in messages. Background jobs then write to logs.
    pub agent: Option<&'static str>,
    /// No request will follow to read a log that the shell makes, so it has to end up on the real disk.
    pub keeps_logs: bool,
    /// Changes to copy-on-write mounts are kept as a draft, even if no flag asks for one.
    pub keeps_draft: bool,
    /// `exit` ends a request and nothing else.
    pub outlives_exit: bool,
    /// The front end needs to see the output. Otherwise a host may write to the real streams itself.
    pub captured: bool,
    /// Both streams go to one place, so their order must be kept. The host may report them all as one.
    pub merged: bool,
}

pub enum Work {
    /// Runs the shell once, to its end. These are the arguments that bash would take, its own name first. A script
    /// file among them is on the real disk. Standard input is the front end's.
    Main(Vec<Vec<u8>>),
    /// Runs a script in a shell that stays for the next one.
    Request { script: Vec<u8>, stdin: Vec<u8> },
}

pub enum Event<'a> {
    Output(Stream, &'a [u8]),
    /// There is nothing to report yet.
    Pause {
        /// The longest wait before the next step: zero when there is more to compute, `None` for no limit.
        longest: Option<Duration>,
        /// Something is waiting for [`Session::feed`].
        wants_input: bool,
    },
    /// The work has ended, and all its output has been reported.
    Finished(Ending),
}

pub trait Session {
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

    /// Lets later requests read this file of the real disk, at the same path.
    fn share_log(&mut self, path: &Path);

    /// The time limit for work that sets none.
    fn time_limit(&self) -> Option<Duration>;

    /// A few sentences that tell a model what commands can and cannot do here.
    fn describe(&self) -> String;

    /// The virtual machine, for a front end that drives it directly.
    fn runner(&mut self) -> Option<&mut dyn tellin_machine::Runner> {
        None
    }

    /// The draft in which the session's changes are kept.
    fn draft(&self) -> Option<Draft> {
        None
    }

    /// If the work that has just finished was a rehearsal, what is left to do about it once the session is closed.
    fn take_rehearsal(&mut self) -> Option<Rehearsal> {
        None
    }

    /// Ends the session: stops the jobs that requests left, and saves whatever the host's flags ask for.
    fn close(self: Box<Self>) -> Result<(), String>;
}
