//! The real folders of a draft. No link is followed on the way to a path.

mod copy;
mod name;

pub use copy::{copy_attributes, is_mixture, is_sparse, overwrite, write_leaving_holes};
pub use name::{Found, Name, OWNER_ALL};

use crate::change::{State, Verified, copy_and_digest};
use crate::error::{At, Result};
use crate::key::Key;
use rustix::fs::FlockOperation;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use tellin_machine::vfs::Kind;

const MOST_OPEN_FOLDERS: usize = 32;
/// For more paths than this, it is quicker to sync their whole filesystem.
const MOST_SYNCED_SINGLY: usize = 100;

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The absolute form of a path, with links followed as far as it exists.
pub fn without_links(path: &Path) -> io::Result<PathBuf> {
    if let Ok(resolved) = path.canonicalize() {
        return Ok(resolved);
    }
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

/// Reads or writes a file from an offset of its own.
pub struct Span<'a> {
    pub file: &'a File,
    pub offset: u64,
}

impl Read for Span<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file
            .read_at(buffer, self.offset)
            .inspect(|&count| self.offset += count as u64)
    }
}

impl Write for Span<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file
            .write_at(bytes, self.offset)
            .inspect(|&count| self.offset += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Whether an error says that there is no such path, or no directory on the way to it.
pub fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
        || error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error())
}

pub struct Tree {
    roots: Vec<PathBuf>,
    open: RefCell<HashMap<Key, Rc<File>>>,
}

impl Tree {
    pub fn new(roots: Vec<PathBuf>) -> Self {
        Self {
            roots,
            open: RefCell::default(),
        }
    }

    pub fn real(&self, key: &Key) -> PathBuf {
        let root = self.roots.get(key.root).cloned().unwrap_or_default();
        if key.path.is_empty() {
            root
        } else {
            root.join(path_of(&key.path))
        }
    }

    /// Keeps every other apply and undo away from these folders for as long as the result lives.
    pub fn lock(&self) -> Result<Vec<File>> {
        let lock = |root: &PathBuf| {
            let folder = File::open(root).at(|| root.clone())?;
            // A filesystem that cannot lock a folder is still worth writing to, and the bases are checked either way.
            let _ = rustix::fs::flock(&folder, FlockOperation::LockExclusive);
            Ok(folder)
        };
        BTreeSet::from_iter(&self.roots)
            .into_iter()
            .map(lock)
            .collect()
    }

    fn folder(&self, key: &Key) -> io::Result<Rc<File>> {
        if let Some(folder) = self.open.borrow().get(key) {
            return Ok(folder.clone());
        }
        let mut folder = Rc::new(File::open(
            self.roots.get(key.root).ok_or(ErrorKind::NotFound)?,
        )?);
        for name in key.names() {
            folder = Name::new(&folder, name).open_folder()?;
        }
        let mut open = self.open.borrow_mut();
        if open.len() >= MOST_OPEN_FOLDERS {
            open.clear();
        }
        Ok(open.entry(key.clone()).or_insert(folder).clone())
    }

    pub fn name(&self, key: &Key) -> io::Result<Name> {
        match key.parent() {
            Some(parent) => Ok(Name::new(&self.folder(&parent)?, key.name())),
            None => Ok(Name::new(&self.folder(key)?, b".")),
        }
    }

    /// Does something with a path, and names it if that fails.
    pub fn with<T>(&self, key: &Key, action: impl FnOnce(Name) -> io::Result<T>) -> Result<T> {
        self.name(key).and_then(action).at(|| self.real(key))
    }

    pub fn look(&self, key: &Key) -> Result<Option<Found>> {
        match self.name(key).and_then(|name| name.look()) {
            Err(error) if is_absence(&error) => Ok(None),
            found => found.map(Some).at(|| self.real(key)),
        }
    }

    pub fn has(&self, key: &Key) -> Result<bool> {
        Ok(self.look(key)?.is_some())
    }

    /// Never replaces anything.
    pub fn rename(&self, from: &Key, to: &Key) -> io::Result<()> {
        let renamed = self.name(from)?.rename_to(&self.name(to)?);
        self.open
            .borrow_mut()
            .retain(|key, _| !key.is_within(from) && !key.is_within(to));
        renamed
    }

    /// Call when others may have moved directories.
    pub fn forget_folders(&self) {
        self.open.borrow_mut().clear();
    }

    /// The contents at `key`, which fail at their end unless they are those of `state`.
    pub fn read(&self, key: &Key, state: &State) -> Result<impl Read + use<>> {
        Ok(Verified::new(
            self.with(key, |name| name.contents(state.kind))?,
            state,
        ))
    }

    /// Adds the digest to what was found at `key`, if the file may be read.
    pub fn with_digest(&self, key: &Key, state: State) -> Result<State> {
        let digest = self.with(key, |name| match name.contents(state.kind) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
            contents => Ok(Some(copy_and_digest(&mut contents?, &mut io::sink())?.0)),
        })?;
        Ok(State { digest, ..state })
    }

    /// Whether what was `found` at `key` has the contents of `state`.
    pub fn has_contents(&self, key: &Key, found: &State, state: &State) -> Result<bool> {
        if state.digest.is_none() || (found.kind, found.size) != (state.kind, state.size) {
            return Ok(found.has_same_contents(state));
        }
        // Of a file that may no longer be read, the size is all that can be known.
        Ok(self
            .with_digest(key, found.clone())?
            .digest
            .is_none_or(|digest| Some(digest) == state.digest))
    }

    pub fn holds(&self, key: &Key, state: &State) -> Result<bool> {
        self.look(key)?.map_or(Ok(false), |found| {
            self.has_contents(key, &found.state, state)
        })
    }

    /// Waits until these files and directories, as far as they exist, are on lasting storage.
    pub fn sync(&self, keys: &BTreeSet<Key>) -> Result<()> {
        let is_wholesale = cfg!(target_os = "linux") && keys.len() > MOST_SYNCED_SINGLY;
        let mut synced_devices = BTreeSet::new();
        for key in keys {
            // What cannot be reached or opened goes to the disk with the directory that it is in.
            let opened = self.name(key).and_then(|name| match name.look()? {
                found if synced_devices.contains(&found.device) => Ok(None),
                found if matches!(found.state.kind, Kind::File | Kind::Directory) => {
                    Ok(Some((name.open()?, found.device)))
                }
                _ => Ok(None),
            });
            let synced = match opened {
                Ok(Some((file, device))) if is_wholesale => {
                    sync_filesystem(&file).map(|()| _ = synced_devices.insert(device))
                }
                Ok(Some((file, _))) => file.sync_all(),
                Err(error)
                    if !is_absence(&error) && error.kind() != ErrorKind::PermissionDenied =>
                {
                    Err(error)
                }
                _ => Ok(()),
            };
            synced.at(|| self.real(key))?;
        }
        Ok(())
    }
}

/// Waits until all that was written to the filesystem of `file` is on lasting storage.
pub fn sync_filesystem(file: &File) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(file)?;
    #[cfg(not(target_os = "linux"))]
    rustix::fs::sync();
    file.sync_all()
}
