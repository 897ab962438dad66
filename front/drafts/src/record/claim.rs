//! A session's hold on its draft, which comes to exist on the disk only when there is something to keep.

use crate::change::Changes;
use crate::disk::Tree;
use crate::error::{At, Error, Result};
use crate::log::{About, Log, Record};
use crate::store::{Locked, Store};
use std::fs::File;
use std::path::PathBuf;

static NO_CHANGES: Changes = Changes::new();

pub struct Claim {
    pub store: Store,
    pub name: String,
    about: About,
    is_rehearsal: bool,
    /// Holds the session's lock.
    session: Option<File>,
    log: Option<Log>,
    /// Set between [`Claim::lock`] and [`Claim::unlock`], once there is a folder.
    locked: Option<Locked>,
}

impl Claim {
    pub fn fresh(store: Store, name: String, about: About, is_rehearsal: bool) -> Self {
        Self {
            store,
            name,
            about,
            is_rehearsal,
            session: None,
            log: None,
            locked: None,
        }
    }

    /// Takes the name at once, so that a second session is refused before it has done any work.
    pub fn by_name(store: Store, name: String, about: About) -> Result<Self> {
        let mut claim = Self::fresh(store, name, about, false);
        // One that has expired is not to be continued.
        claim.store.open_if(&claim.name, |_| true)?;
        let path = claim.make_folder()?;
        if path.try_exists().at(|| path.clone())? {
            let mut log = Log::open(&path)?;
            if log.about.folders() != claim.about.folders() {
                let folders: Vec<_> = log
                    .about
                    .folders()
                    .iter()
                    .map(|folder| folder.display().to_string())
                    .collect();
                return Err(Error::Other(format!(
                    "draft {} is for {}: mount that",
                    claim.name,
                    folders.join(" and ")
                )));
            }
            log.catch_up()?;
            log.index_contents();
            if log.ledger.is_rehearsal {
                log.append(Record::Rehearsal(false))?;
            }
            claim.log = Some(log);
        }
        claim.unlock();
        Ok(claim)
    }

    fn path(&self) -> PathBuf {
        self.store.folder().join(&self.name)
    }

    /// Leaves the folder locked and claimed. Returns the path of its log.
    pub fn make_folder(&mut self) -> Result<PathBuf> {
        let locked = match self.locked.take() {
            Some(locked) => locked,
            None => {
                self.store.sweep();
                Locked::create(&self.path())?
            }
        };
        if self.session.is_none() {
            let is_taken =
                || Error::Other(format!("draft {} is in use by another session", self.name));
            self.session = Some(locked.claim()?.ok_or_else(is_taken)?);
        }
        Ok(self.locked.insert(locked).log_path())
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.about.folders()
    }

    pub fn pending(&self) -> &Changes {
        self.log
            .as_ref()
            .map_or(&NO_CHANGES, |log| &log.ledger.pending)
    }

    /// How often the draft has changed the disk, as far as this session has read.
    pub fn commits(&self) -> u64 {
        self.log.as_ref().map_or(0, |log| log.ledger.commits)
    }

    pub fn has_grown(&self) -> bool {
        self.log
            .as_ref()
            .is_some_and(|log| log.has_grown().unwrap_or(true))
    }

    pub fn existing_log(&self) -> Option<&Log> {
        self.log.as_ref()
    }

    pub fn lock(&mut self) -> Result<()> {
        if self.session.is_some() && self.locked.is_none() {
            let is_gone = || Error::Other(format!("{} has been removed", self.path().display()));
            self.locked = Some(Locked::open(&self.path())?.ok_or_else(is_gone)?);
        }
        Ok(())
    }

    /// Reads what others have done to the draft. Needs the lock.
    pub fn catch_up(&mut self, tree: &Tree) -> Result<()> {
        let Some((folder, log)) = self.locked.as_ref().zip(self.log.as_mut()) else {
            return Ok(());
        };
        self.store.bring_up_to_date(folder, log, tree)
    }

    /// The log to write to, which is made if need be. Needs the lock.
    pub fn log(&mut self) -> Result<&mut Log> {
        let log = match self.log.take() {
            Some(log) => log,
            None => Log::create(&self.make_folder()?, self.about.clone(), self.is_rehearsal)?,
        };
        Ok(self.log.insert(log))
    }

    /// Drops the contents that no record has come to refer to.
    pub fn unlock(&mut self) {
        if let Some(log) = self
            .log
            .as_mut()
            .filter(|log| self.locked.is_some() && log.unrecorded_bytes() > 0)
        {
            // If this fails, the next reader does it.
            let _ = log.cut_back();
        }
        self.locked = None;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let is_empty =
            self.log.as_ref().is_none_or(|log| log.ledger.is_empty()) && !self.has_grown();
        if self.session.is_some()
            && is_empty
            && self.lock().is_ok()
            && (self.log.is_some() || !self.path().join("log").exists())
        {
            // Whoever lists the drafts removes an empty one too.
            let _ = self.locked.take().map(Locked::remove);
        }
    }
}
