//! Keeps output that reaches the caller within a budget, and the whole of it in a private log.

mod budget;
pub(crate) mod job;
mod log;
mod spool;

pub use budget::Budget;
pub use log::{Log, LogFolder, PREFIX_VARIABLE};

pub(crate) use log::LARGEST_LOG;
pub(crate) use spool::Spool;

use budget::Trimmer;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub const STREAM_NAMES: [&str; 2] = ["stdout", "stderr"];

/// One stream on its way to the caller.
pub struct Capture {
    name: &'static str,
    budget: Budget,
    trimmer: Trimmer,
    spool: Spool,
    /// Whether a log may be needed.
    records: bool,
    text: Vec<u8>,
}

/// What becomes of a stream's log when its text is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Logging {
    /// The stream has ended, and needs a log only if its text is not all of it.
    IfCut,
    /// The log is named now, and goes on growing.
    SoFar,
    /// The stream has ended, and the log is named in any case.
    Whole,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Captured {
    /// What the caller sees, apart from what [`Capture::take_text`] already gave.
    pub text: Vec<u8>,
    pub truncated: bool,
    /// The path of the full output, if that was called for and could be saved.
    pub log: Option<Vec<u8>>,
}

impl Capture {
    /// `label` ends the name of the log.
    pub fn new(budget: Budget, folder: LogFolder, label: &'static str) -> Self {
        Self {
            name: folder.name(),
            budget,
            trimmer: Trimmer::new(budget),
            spool: Spool::new(folder, label),
            records: budget != Budget::UNLIMITED,
            text: Vec::new(),
        }
    }

    /// Makes sure of a log even where there is no budget.
    pub fn always_recording(mut self) -> Self {
        self.records = true;
        self
    }

    /// For bytes that are shown as they were written.
    pub fn push(&mut self, bytes: &[u8]) {
        self.show(bytes);
        self.record(bytes);
    }

    /// Adds to the text.
    pub fn show(&mut self, text: &[u8]) {
        self.trimmer.push(text, &mut self.text);
    }

    /// Adds to the log.
    pub fn record(&mut self, bytes: &[u8]) {
        if self.records {
            self.spool.push(bytes);
        }
    }

    /// The text so far that is certain to be shown.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Removes that text, for callers that show it as it comes.
    pub fn take_text(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.text)
    }

    pub fn finish(mut self) -> Captured {
        self.take(Logging::IfCut)
    }

    /// Completes the text. What comes later has a whole budget again.
    pub fn take(&mut self, logging: Logging) -> Captured {
        let (name, mut text) = (self.name, self.take_text());
        let truncated = self.restart().finish(name, &mut text);
        let is_log_wanted = truncated || (logging != Logging::IfCut && !self.spool.is_empty());
        let saved = is_log_wanted.then(|| self.save(logging));
        match &saved {
            Some(Ok(path)) if truncated => {
                text.extend(format!("[{name}: full output saved to ").bytes());
                text.extend([path, &b"]\n"[..]].concat());
            }
            Some(Err(error)) if truncated => text
                .extend(format!("[{name}: the full output could not be saved: {error}]\n").bytes()),
            _ => {}
        }
        Captured {
            text,
            truncated,
            log: saved.and_then(Result::ok),
        }
    }

    /// As [`Capture::take`], with one line in place of `size` bytes that are not text.
    pub fn take_as_binary(&mut self, size: u64, logging: Logging) -> Captured {
        self.restart();
        self.text.clear();
        let saved = self.save(logging);
        let whereabouts = match &saved {
            Ok(path) => [b"saved to ", &path[..]].concat(),
            Err(error) => format!("which could not be saved: {error}").into(),
        };
        let start = format!("[{}: {size} bytes of binary output, ", self.name);
        Captured {
            text: [start.as_bytes(), &whereabouts, b"]\n"].concat(),
            truncated: true,
            log: saved.ok(),
        }
    }

    fn restart(&mut self) -> Trimmer {
        std::mem::replace(&mut self.trimmer, Trimmer::new(self.budget))
    }

    fn save(&mut self, logging: Logging) -> tellin_os::Result<Vec<u8>> {
        if logging == Logging::SoFar {
            self.spool.publish()
        } else {
            self.spool.save()
        }
    }
}
