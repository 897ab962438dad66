//! The exact bytes of a stream, kept until it is known whether they need a log.

use super::{Log, LogFolder};
use tellin_os::Result;

/// More than this goes to the disk at once.
const MOST_HELD: usize = 1 << 20;

pub struct Spool {
    folder: LogFolder,
    label: &'static str,
    held: Vec<u8>,
    log: Option<Result<Log>>,
}

impl Spool {
    /// `label` ends the name of the log.
    pub fn new(folder: LogFolder, label: &'static str) -> Self {
        Self {
            folder,
            label,
            held: Vec::new(),
            log: None,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.log.is_none() && self.held.len() + bytes.len() > MOST_HELD {
            self.log = Some(self.start_log());
            self.held = Vec::new();
        }
        match &mut self.log {
            None => self.held.extend_from_slice(bytes),
            Some(Ok(log)) => log.write(bytes),
            Some(Err(_)) => {}
        }
    }

    /// Everything, if it is small enough to be still in memory.
    pub fn whole(&self) -> Option<&[u8]> {
        self.log.is_none().then_some(&self.held)
    }

    fn start_log(&self) -> Result<Log> {
        let mut log = self.folder.create(self.label)?;
        log.write(&self.held);
        Ok(log)
    }

    /// Completes the log, and returns its path.
    pub fn save(&mut self) -> Result<Vec<u8>> {
        self.log
            .take()
            .unwrap_or_else(|| self.start_log())?
            .finish()
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        if let Some(Ok(log)) = self.log.take() {
            log.discard();
        }
    }
}
