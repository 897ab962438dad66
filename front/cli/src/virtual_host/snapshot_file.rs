//! The file that `--save` names.

use super::describe;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tellin_machine::Runner;

pub struct SnapshotFile {
    /// As it was given.
    path: PathBuf,
    /// Absolute, and no link.
    target: PathBuf,
    /// What was there when the session started.
    first: Option<Stamp>,
}

type Stamp = (u64, u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    fs::metadata(path)
        .ok()
        .map(|found| (found.ino(), found.size(), found.mtime(), found.mtime_nsec()))
}

impl SnapshotFile {
    pub fn new(path: &Path) -> Result<Self, String> {
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path));
        let target = target.map_err(|error| format!("--save {}", describe(path, error)))?;
        if target.exists() && !target.is_file() {
            return Err(format!("--save {}: not a regular file", path.display()));
        }
        Ok(Self {
            path: path.into(),
            first: stamp(&target),
            target,
        })
    }

    /// Replaces the file in one step, unless somebody else has meanwhile. Then both snapshots are kept.
    pub fn save(&self, runner: &mut impl Runner) -> Result<(), String> {
        match self
            .write(runner)
            .map_err(|error| format!("--save {}", describe(&self.path, error)))?
        {
            None => Ok(()),
            Some(other) => Err(format!(
                "--save {}: the file has changed since this session began, so the session is saved in {}",
                self.path.display(),
                other.display()
            )),
        }
    }

    /// Returns the other name, if one had to be used.
    fn write(&self, runner: &mut impl Runner) -> io::Result<Option<PathBuf>> {
        let folder = self.target.parent().unwrap_or(&self.target);
        // A temporary file is private, as a session's variables should be.
        let file = tempfile::Builder::new()
            .prefix(".tellin-")
            .tempfile_in(folder)?;
        runner.snapshot(&mut file.as_file())?;
        file.as_file().sync_all()?;
        let lock = File::open(folder)?;
        // Where a folder cannot be locked, only two saves in the same instant can miss each other.
        let _ = lock.lock();
        let present = stamp(&self.target);
        let numbered = (1_u64..).map(|number| self.target.with_added_extension(number.to_string()));
        let other = numbered
            .take_while(|_| present.is_some() && present != self.first)
            .find(|path| !path.exists());
        file.persist(other.as_ref().unwrap_or(&self.target))
            .map_err(|failure| failure.error)?;
        lock.sync_all().map(|()| other)
    }
}
