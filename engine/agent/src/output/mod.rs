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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub const STREAM_NAMES: [&str; 2] = ["stdout", "stderr"];

/// One stream on its way to the caller.
pub struct Capture {
    name: &'static str,
    trimmer: Trimmer,
    spool: Spool,
    text: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Captured {
    /// What the caller sees, apart from what [`Capture::take_text`] already gave.
    pub text: Vec<u8>,
    pub truncated: bool,
    /// The path of the full output, if it was truncated and could be saved.
    pub log: Option<Vec<u8>>,
}

impl Capture {
    /// `label` ends the name of the log.
    pub fn new(budget: Budget, folder: LogFolder, label: &'static str) -> Self {
        Self {
            name: folder.name(),
            trimmer: Trimmer::new(budget),
            spool: Spool::new(folder, label),
            text: Vec::new(),
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.trimmer.push(bytes, &mut self.text);
        if !self.trimmer.is_unlimited() {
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
        let name = self.name;
        if !self.trimmer.finish(name, &mut self.text) {
            return Captured {
                text: self.text,
                truncated: false,
                log: None,
            };
        }
        let saved = self.spool.save();
        let notice = match &saved {
            Ok(path) => [
                format!("[{name}: full output saved to ").as_bytes(),
                path,
                b"]\n",
            ]
            .concat(),
            Err(error) => {
                format!("[{name}: the full output could not be saved: {error}]\n").into_bytes()
            }
        };
        self.text.extend(notice);
        Captured {
            text: self.text,
            truncated: true,
            log: saved.ok(),
        }
    }
}
