//! What an embedder asks of a shell, and what it gets.

use crate::protocol::ChangedPath;
use std::time::Duration;
use tellin_session::{self as session, Display, Script, Visit, WorkId};

/// A script to run. A string converts to one.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub script: Vec<u8>,
    pub stdin: Vec<u8>,
    /// In place of [`Limits::time`](crate::Limits::time). It holds for a job too.
    pub timeout: Option<Duration>,
    /// Where it runs. The shell's own directory stays as it is.
    pub cwd: Option<Vec<u8>>,
    /// If it still runs after this long, it goes on as a [`Job`], whose input stays open.
    pub wait: Option<Duration>,
    /// A regular expression. It becomes a job as soon as its output matches.
    pub until: Option<String>,
    /// It gets a terminal, and `stdout` is what a person would read there. It becomes a job when it waits for input.
    pub tty: bool,
    /// No input follows `stdin`, even if it becomes a job.
    pub close_stdin: bool,
}

impl<T: AsRef<[u8]>> From<T> for Request {
    fn from(script: T) -> Self {
        Self {
            script: script.as_ref().into(),
            ..Self::default()
        }
    }
}

impl Request {
    pub(super) fn for_driver(self, time_limit: Option<Duration>) -> session::Request {
        session::Request {
            cwd: self.cwd.map(Into::into),
            stdin: Some(self.stdin.into()),
            close_stdin: self.close_stdin,
            display: if self.tty {
                Display::Screen
            } else {
                Display::Streams
            },
            timeout: self.timeout.or(time_limit),
            wait: self.wait,
            until: self.until,
            ..session::Request::new(Script::Request(self.script.into()))
        }
    }
}

/// Names a request that goes on by itself, as if it had been in parentheses.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Job(pub(super) String);

/// What to tell a job, and how long to wait for it then.
#[derive(Clone, Debug, Default)]
pub struct Follow {
    /// Without it, 30 seconds if any other field is set, and otherwise no time at all.
    pub wait: Option<Duration>,
    /// A regular expression that ends the wait as soon as the new output matches.
    pub until: Option<String>,
    pub stdin: Vec<u8>,
    pub close_stdin: bool,
    /// For all of its processes: a name such as `TERM`.
    pub signal: Option<String>,
}

impl Follow {
    pub(super) fn for_driver(self, job: &Job) -> Visit {
        Visit {
            job: job.0.clone(),
            stdin: self.stdin.into(),
            close_stdin: self.close_stdin,
            signal: self.signal,
            wait: self.wait,
            until: self.until,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// 124 if it timed out, and [`Output::RUNNING`] while it goes on as a job.
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub timed_out: bool,
    pub cwd: String,
    /// How the copy-on-write mounts differ from what is mounted: the first 100 paths.
    pub changes: Vec<ChangedPath>,
    /// How many more there are. The command `changes` lists them all.
    pub changes_omitted: usize,
    /// Set if it still runs. [`Shell::follow`](super::Shell::follow) gives the rest.
    pub job: Option<Job>,
    /// The job is blocked reading its input.
    pub waiting_for_input: bool,
}

impl Output {
    /// No script can end with this status.
    pub const RUNNING: i32 = -1;
}

/// Where a [`Shell::step`](super::Shell::step) left off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// There is more to compute.
    Runnable,
    /// Nothing can run for this long, unless a deferred command is answered.
    Sleeping(Duration),
    /// Nothing can run until a deferred command is answered, or a request is started.
    Waiting,
    Finished(Output),
}

/// Names a script that was started with [`Shell::start_aside`](super::Shell::start_aside).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Aside(pub(super) WorkId);
