//! The disk as it is, and as it would be after an apply of the whole draft. Paths here are real ones.

use crate::change::{AFTER, BEFORE, Change};
use crate::contents::contents;
use crate::disk::{Tree, is_absence, path_of};
use crate::error::{At, Error, Result};
use crate::key::Key;
use crate::log::Log;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};
use tellin_machine::vfs::Kind;

const MOST_LINKS: usize = 40;
/// For links and files of settings.
const LONGEST_READ: u64 = 1 << 20;

pub struct Views<'a> {
    log: &'a Log,
    tree: &'a Tree,
    changed: HashMap<PathBuf, (&'a Key, &'a Change)>,
    /// The first failure to read. Whatever was concluded without those bytes does not count.
    failure: OnceCell<Error>,
}

impl<'a> Views<'a> {
    pub fn new(log: &'a Log, tree: &'a Tree) -> Self {
        let changed = log
            .ledger
            .pending
            .iter()
            .map(|(key, change)| (tree.real(key), (key, change)))
            .collect();
        Self {
            log,
            tree,
            changed,
            failure: OnceCell::new(),
        }
    }

    pub fn finish(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }

    /// What the user cannot read, their Git cannot either.
    fn found<T>(&self, path: &Path, result: io::Result<T>) -> Option<T> {
        let is_out_of_reach = |error: &io::Error| {
            is_absence(error)
                || matches!(
                    error.kind(),
                    ErrorKind::PermissionDenied
                        | ErrorKind::InvalidFilename
                        | ErrorKind::InvalidInput
                )
        };
        match result {
            Err(error) if is_out_of_reach(&error) => None,
            result => result
                .at(|| path.into())
                .map_err(|error| self.failure.set(error))
                .ok(),
        }
    }

    pub fn change(&self, path: &Path) -> Option<&'a Change> {
        self.changed.get(path).map(|&(_, change)| change)
    }

    /// Any special file counts as a FIFO.
    pub fn kind(&self, path: &Path, side: usize) -> Option<Kind> {
        if let Some(change) = self.change(path).filter(|_| side == AFTER) {
            return change.after.as_ref().map(|state| state.kind);
        }
        let found = self.found(path, fs::symlink_metadata(path))?;
        let kinds = [
            (found.is_file(), Kind::File),
            (found.is_dir(), Kind::Directory),
            (found.is_symlink(), Kind::Symlink),
        ];
        Some(
            kinds
                .into_iter()
                .find_map(|(matches, kind)| matches.then_some(kind))
                .unwrap_or(Kind::Fifo),
        )
    }

    /// A file's bytes or a link's target, if it is of that kind.
    pub fn read(&self, path: &Path, kind: Kind, side: usize) -> Option<Vec<u8>> {
        self.read_up_to(path, kind, side, LONGEST_READ)
    }

    pub fn read_up_to(&self, path: &Path, kind: Kind, side: usize, most: u64) -> Option<Vec<u8>> {
        self.kind(path, side).filter(|found| *found == kind)?;
        let read = || {
            let reader: Box<dyn Read> = match self.changed.get(path).filter(|_| side == AFTER) {
                Some((key, change)) if !change.keeps_contents() => {
                    contents(self.log, self.tree, key, change, AFTER).map_err(io::Error::other)?
                }
                _ if kind == Kind::Symlink => {
                    return Ok(fs::read_link(path)?.into_os_string().into_vec());
                }
                _ => Box::new(fs::File::open(path)?),
            };
            let mut bytes = Vec::new();
            reader.take(most).read_to_end(&mut bytes).map(|_| bytes)
        };
        self.found(path, read())
    }

    /// The links in a folder of the disk.
    pub fn links_in(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = self.found(folder, entries).unwrap_or_default();
        paths.retain(|path| self.kind(path, BEFORE) == Some(Kind::Symlink));
        paths
    }

    /// Where an absolute path leads, whether or not anything is there. A loop of links leads nowhere.
    pub fn resolve(&self, path: &Path, side: usize) -> Option<PathBuf> {
        let mut resolved = PathBuf::new();
        self.follow(&mut resolved, path, side, &mut 0)
            .map(|()| resolved)
    }

    fn follow(
        &self,
        resolved: &mut PathBuf,
        path: &Path,
        side: usize,
        links: &mut usize,
    ) -> Option<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = resolved.pop(),
                _ => {
                    resolved.push(component);
                    if let Some(target) = self.read(resolved, Kind::Symlink, side) {
                        *links = Some(*links + 1).filter(|&count| count <= MOST_LINKS)?;
                        resolved.pop();
                        self.follow(resolved, path_of(&target), side, links)?;
                    }
                }
            }
        }
        Some(())
    }
}
