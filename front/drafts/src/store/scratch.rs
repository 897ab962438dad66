//! A folder in the store for what a session writes and does not keep.

use super::{Store, folder, upkeep};
use crate::error::{At, Result};
use rustix::fs::{FlockOperation, flock};
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const PREFIX: &str = ".scratch-";

/// It is removed when this is dropped, or after a kill when the next one is made.
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    /// Fails if the folder has an owner, or is being removed.
    fn claim(path: PathBuf) -> io::Result<Self> {
        let lock = File::open(&path)?;
        flock(&lock, FlockOperation::NonBlockingLockExclusive)?;
        if lock.metadata()?.nlink() == 0 {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What is left is found by the next.
        let _ = folder::remove_all(&self.path);
    }
}

impl Store {
    #[doc(hidden)]
    pub fn scratch(&self) -> Result<Scratch> {
        for name in upkeep::names_in(&self.folder)
            .iter()
            .filter(|name| name.starts_with(PREFIX))
        {
            drop(Scratch::claim(self.folder.join(name)));
        }
        loop {
            let path = self.folder.join(format!("{PREFIX}{:x}", fastrand::u64(..)));
            folder::make_private(&path).at(|| self.folder.clone())?;
            match Scratch::claim(path) {
                // Another has taken it for one that was left behind.
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::WouldBlock
                    ) => {}
                claimed => return claimed.at(|| self.folder.clone()),
            }
        }
    }
}
