//! What can be mounted.

#[cfg(feature = "adapter")]
pub mod adapter;
#[cfg(feature = "disk")]
pub mod disk;
pub mod metered;

use crate::fetch::copy_from;
use crate::survey::split_query;
use crate::{Entry, Error, Fetched, Kind, Metadata, Result, Run, Sight, Time};
use serde::{Deserialize, Serialize};

/// A tree of files that lives elsewhere.
///
/// Paths are relative to its root, which is the empty path. They hold no `.` or `..` and pass through no link, since
/// [`Fs`](crate::Fs) resolves those itself. A link in the last place is never followed.
pub trait Backend {
    fn metadata(&self, path: &[u8]) -> Result<Metadata>;
    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>>;
    /// Opens a regular file.
    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>>;

    /// A quicker way to [`metadata`](Self::metadata), [`open`](Self::open) for reading and read, if the backend has one.
    /// After `None`, those are called.
    fn fetch(&self, _path: &[u8]) -> Option<Fetched> {
        None
    }

    /// The [`metadata`](Self::metadata) of `names` in `folder`, from the first for as long as they are regular files. It
    /// may end sooner. After `None`, the backend is not asked for runs again.
    fn metadata_run(&self, _folder: &[u8], _names: &[&[u8]]) -> Option<Run<Metadata>> {
        None
    }

    /// Likewise for [`fetch`](Self::fetch).
    fn fetch_run(&self, _folder: &[u8], _names: &[&[u8]]) -> Option<Run<Fetched>> {
        None
    }

    fn read_link(&self, _path: &[u8]) -> Result<Vec<u8>> {
        Err(Error::Invalid)
    }

    /// Answers the queries of [`Fs::survey`](crate::Fs::survey) in order: all of them, or at least the first. Unlike other
    /// paths, these may lead through a link, which is not to be followed.
    fn survey(&self, queries: &[&[u8]]) -> Result<Vec<Result<Sight>>> {
        let sight = |query: &&[u8]| {
            for slash in (0..query.len()).filter(|&at| query[at] == b'/') {
                if self.metadata(&query[..slash])?.kind != Kind::Directory {
                    return Err(Error::NotDirectory);
                }
            }
            match split_query(query) {
                (path, true) => self.read_dir(path).map(Sight::Entries),
                (path, false) => self.metadata(path).map(Sight::Metadata),
            }
        };
        Ok(queries.first().map(sight).into_iter().collect())
    }

    /// Called on a copy-on-write mount before the file is first changed, moved, linked or removed in memory.
    fn permit_change(&self, _path: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Called only on a read-write mount.
    fn edit(&self, _path: &[u8], _edit: Edit) -> Result<()> {
        Err(Error::ReadOnly)
    }
}

/// An open file of a [`Backend`].
pub trait BackendFile {
    fn metadata(&self) -> Result<Metadata>;
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize>;

    fn write_at(&self, _offset: u64, _bytes: &[u8]) -> Result<usize> {
        Err(Error::ReadOnly)
    }

    /// Writes at the end, wherever others have moved that. A file that was appended to is written in no other way.
    fn append(&self, bytes: &[u8]) -> Result<usize> {
        self.write_at(self.metadata()?.size, bytes)
    }

    fn set_len(&self, _len: u64) -> Result<()> {
        Err(Error::ReadOnly)
    }

    /// Takes or drops a lock that others who use the backend's files will see. Returns false if one of them holds it.
    fn try_lock(&self, _lock: Lock) -> Result<bool> {
        Ok(true)
    }
}

/// An advisory lock on a whole file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lock {
    Shared,
    Exclusive,
    Release,
}

/// Why a file is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Intent {
    Read,
    Write,
    ReadWrite,
    /// Makes a file that must not exist yet, open for reading and writing.
    Create {
        mode: u32,
    },
}

/// A change to a name or its attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edit<'a> {
    MakeDirectory {
        mode: u32,
    },
    MakeSymlink {
        target: &'a [u8],
    },
    MakeHardLink {
        existing: &'a [u8],
    },
    RemoveFile,
    RemoveDirectory,
    Rename {
        to: &'a [u8],
    },
    SetMode {
        mode: u32,
    },
    SetTimes {
        accessed: Option<Time>,
        modified: Option<Time>,
    },
}

/// A file of fixed contents.
impl BackendFile for (Metadata, Vec<u8>) {
    fn metadata(&self) -> Result<Metadata> {
        Ok(self.0)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        Ok(copy_from(&self.1, offset, buffer))
    }
}
