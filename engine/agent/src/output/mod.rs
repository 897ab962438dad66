//! Keeps output that reaches the caller within a budget, and the whole of it in a private log.

mod budget;
mod log;

pub use budget::Budget;
pub use log::{Log, LogFolder};

use budget::Trimmer;
use tellin_os::Result;

/// Output is held in memory up to this size before it is known to need a log.
const MOST_HELD: usize = 1 << 20;

/// One stream on its way to the caller.
pub struct Capture {
    trimmer: Trimmer,
    folder: LogFolder,
    label: &'static str,
    /// The exact bytes, until there is a log for them.
    held: Vec<u8>,
    log: Option<Result<Log>>,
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
        Self { trimmer: Trimmer::new(budget), folder, label, held: Vec::new(), log: None, text: Vec::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.trimmer.push(bytes, &mut self.text);
        if self.trimmer.is_unlimited() {
            return;
        }
        if self.log.is_none() && self.held.len() + bytes.len() > MOST_HELD {
            self.log = Some(self.start_log());
        }
        match &mut self.log {
            None => self.held.extend_from_slice(bytes),
            Some(Ok(log)) => log.write(bytes),
            Some(Err(_)) => {}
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

    fn start_log(&mut self) -> Result<Log> {
        let held = std::mem::take(&mut self.held);
        let mut log = self.folder.create(self.label)?;
        log.write(&held);
        Ok(log)
    }

    pub fn finish(mut self) -> Captured {
        let name = self.folder.name();
        if !self.trimmer.finish(name, &mut self.text) {
            if let Some(Ok(log)) = self.log {
                log.discard();
            }
            return Captured { text: self.text, truncated: false, log: None };
        }
        let saved = self.log.take().unwrap_or_else(|| self.start_log()).and_then(Log::finish);
        let notice = match &saved {
            Ok(path) => [format!("[{name}: full output saved to ").as_bytes(), path, b"]\n"].concat(),
            Err(error) => format!("[{name}: the full output could not be saved: {error}]\n").into_bytes(),
        };
        self.text.extend(notice);
        Captured { text: self.text, truncated: true, log: saved.ok() }
    }
}
