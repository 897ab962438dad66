//! What a caller can ask of the driver.

use crate::Bytes;
use crate::host::{Input, Placement, Script, Terminal, Work};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// For what may become a job and names no time: well within the minute after which MCP clients give up.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(30);

pub(crate) const SCREEN_COLUMNS: u16 = 120;
pub(crate) const SCREEN_ROWS: u16 = 40;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub script: Script,
    /// It runs in a copy of the shell, beside whatever else runs.
    pub is_aside: bool,
    /// Where it runs. The session's directory stays as it is.
    pub cwd: Option<Bytes>,
    /// Without it, the caller feeds the input as [`Host::input_wait`](crate::Host::input_wait) asks.
    pub stdin: Option<Bytes>,
    /// No input follows `stdin`, even if the request becomes a job.
    pub close_stdin: bool,
    pub display: Display,
    /// When it is stopped.
    pub timeout: Option<Duration>,
    /// When it is handed back as a job.
    pub wait: Option<Duration>,
    /// A pattern in its output that hands it back sooner.
    pub until: Option<String>,
}

/// What a request writes to, and how the caller sees that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Display {
    /// Two streams of exact bytes.
    Streams,
    /// The exact bytes in their order, perhaps all as standard output.
    Merged,
    /// One stream of text, without escapes, and with only the last state of a line that is redrawn.
    Plain,
    /// A terminal of the host's, as a person would read it.
    Screen,
    /// A terminal that the caller stands in for.
    Relayed { columns: u16, rows: u16 },
}

/// A look at a job, with whatever it is to be told first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Visit {
    pub job: String,
    pub stdin: Bytes,
    pub close_stdin: bool,
    /// A name or a number, as `kill` takes.
    pub signal: Option<String>,
    pub wait: Option<Duration>,
    pub until: Option<String>,
}

impl Request {
    /// With no input and no limits.
    pub fn new(script: Script) -> Self {
        Self {
            script,
            is_aside: false,
            cwd: None,
            stdin: Some(Bytes::new()),
            close_stdin: false,
            display: Display::Streams,
            timeout: None,
            wait: None,
            until: None,
        }
    }

    /// How long it may run before it becomes a job, if it ever does.
    pub fn longest_wait(&self) -> Option<Duration> {
        let is_implied = self.until.is_some() || self.display == Display::Screen;
        self.wait.or(is_implied.then_some(DEFAULT_WAIT))
    }

    pub(crate) fn keeps_stdin_open(&self) -> bool {
        self.stdin.is_none() || (self.longest_wait().is_some() && !self.close_stdin)
    }

    /// What the host is to start, and the input to feed it at once.
    pub(crate) fn into_work(self) -> (Work, Option<Bytes>) {
        let placement = match self.longest_wait() {
            _ if self.is_aside => Placement::Aside,
            Some(Duration::ZERO) => Placement::Aside,
            Some(_) => Placement::Provisional,
            None => Placement::Foreground,
        };
        let terminal = match self.display {
            Display::Streams | Display::Merged | Display::Plain => None,
            Display::Screen => Some(Terminal {
                columns: SCREEN_COLUMNS,
                rows: SCREEN_ROWS,
                is_relayed: false,
            }),
            Display::Relayed { columns, rows } => Some(Terminal {
                columns,
                rows,
                is_relayed: true,
            }),
        };
        let is_fed = self.keeps_stdin_open() || self.display == Display::Screen;
        let (input, to_feed) = match self.stdin {
            Some(bytes) if !is_fed => (Input::Given(bytes), None),
            first => (Input::Fed, first),
        };
        let work = Work {
            script: self.script,
            placement,
            directory: self.cwd,
            input,
            terminal,
            is_merged: matches!(self.display, Display::Merged | Display::Plain),
        };
        (work, to_feed)
    }
}

impl Visit {
    /// One that asks for nothing else is only a glance.
    pub(crate) fn longest_wait(&self) -> Duration {
        let expects_something = self.until.is_some()
            || self.signal.is_some()
            || self.close_stdin
            || !self.stdin.is_empty();
        let default = if expects_something {
            DEFAULT_WAIT
        } else {
            Duration::ZERO
        };
        self.wait.unwrap_or(default)
    }
}
