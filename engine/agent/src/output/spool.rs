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
    /// A caller has been given the path, so the log has to stay.
    is_published: bool,
}

impl Spool {
    /// `label` ends the name of the log.
    pub fn new(folder: LogFolder, label: &'static str) -> Self {
        Self {
            folder,
            label,
            held: Vec::new(),
            log: None,
            is_published: false,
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

    pub fn is_empty(&self) -> bool {
        self.whole().is_some_and(<[u8]>::is_empty)
    }

    /// Returns the path of the log, to which all that follows is added as it comes.
    pub fn publish(&mut self) -> Result<Vec<u8>> {
        let log = self.log.take().unwrap_or_else(|| self.start_log());
        (self.held, self.is_published) = (Vec::new(), true);
        match self.log.insert(log) {
            Ok(log) => log.path(),
            Err(error) => Err(*error),
        }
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
        match self.log.take() {
            Some(Ok(log)) if self.is_published => drop(log.finish()),
            Some(Ok(log)) => log.discard(),
            _ => {}
        }
    }
}
