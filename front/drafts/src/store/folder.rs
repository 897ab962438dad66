//! One draft's folder, and its two locks: a short one for the log, and one that its session holds for life.

use crate::disk::Name;
use crate::error::{At, Result};
use rustix::fs::{FlockOperation, flock};
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub const TRASH: &str = ".trash-";

/// The log is this process's alone for as long as this lives.
pub struct Locked {
    pub path: PathBuf,
    _lock: File,
}

pub fn make_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Removes a folder of the store, whatever the modes of the old files in it.
pub fn remove_all(path: &Path) -> io::Result<()> {
    let (parent, name) = path
        .parent()
        .zip(path.file_name())
        .ok_or(ErrorKind::InvalidInput)?;
    Name::new(&Rc::new(File::open(parent)?), name.as_bytes()).remove_all()
}

impl Locked {
    /// Waits for the lock. Gives `None` if there is no such folder.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let attempt = || loop {
            let lock = File::open(path)?;
            rustix::io::retry_on_intr(|| flock(&lock, FlockOperation::LockExclusive))?;
            // It may have been removed, and made again, during the wait.
            if fs::metadata(path)?.ino() == lock.metadata()?.ino() {
                return io::Result::Ok(Self {
                    path: path.into(),
                    _lock: lock,
                });
            }
        };
        match attempt() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            locked => locked.map(Some).at(|| path.into()),
        }
    }

    pub fn create(path: &Path) -> Result<Self> {
        loop {
            make_private(path).at(|| path.into())?;
            if let Some(locked) = Self::open(path)? {
                path.parent()
                    .map_or(Ok(()), |store| File::open(store)?.sync_all())
                    .at(|| path.into())?;
                return Ok(locked);
            }
        }
    }

    pub fn log_path(&self) -> PathBuf {
        self.path.join("log")
    }

    /// Takes the session's lock, which lasts as long as the file is open. Gives `None` if a session has it.
    pub fn claim(&self) -> Result<Option<File>> {
        let path = self.path.join("session");
        let opened = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .open(&path);
        let file = opened.at(|| path.clone())?;
        match flock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(rustix::io::Errno::WOULDBLOCK) => Ok(None),
            taken => taken.map(|()| Some(file)).at(|| path),
        }
    }

    pub fn is_live(&self) -> Result<bool> {
        Ok(self.claim()?.is_none())
    }

    /// The draft goes in one step, however long it takes to clear its files away.
    pub fn remove(self) -> Result<()> {
        let trash = self
            .path
            .with_file_name(format!("{TRASH}{:x}", fastrand::u64(..)));
        fs::rename(&self.path, &trash).at(|| self.path.clone())?;
        // What is left is found by the next sweep.
        let _ = remove_all(&trash);
        Ok(())
    }
}
