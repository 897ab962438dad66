//! A fast path for reading mounted files. One call of the backend finds a file, opens it and, if it is small, reads it.
//! What it brought stands in for the file only until anything could have changed that.

use crate::files::Handle;
use crate::nodes::Body;
use crate::resolve::{Lower, Place};
use crate::{BackendFile, Fs, Metadata, join};

/// The largest file whose contents come with it.
pub const LARGEST_FETCH: u64 = 64 << 10;

/// A regular file that is open for reading.
pub struct Fetched {
    pub file: Box<dyn BackendFile>,
    pub metadata: Metadata,
    /// All of them, unless there are more than [`LARGEST_FETCH`].
    pub contents: Option<Vec<u8>>,
}

/// Only the file that was opened last has one, so open files hold no memory.
pub(crate) struct Fresh {
    handle: usize,
    metadata: Metadata,
    contents: Option<Vec<u8>>,
}

impl Fs {
    /// The device, and the path of `directory` in its backend, unless the overlay has a say about `name` there.
    pub(crate) fn backing_of<'a>(
        &'a self,
        directory: &'a Place,
        name: &[u8],
    ) -> Option<(u16, &'a [u8])> {
        match directory {
            Place::Node(id) => match &self.nodes[*id].body {
                Body::Directory(directory) if !directory.entries.contains_key(name) => {
                    Some((self.nodes[*id].device, directory.lower.as_ref()?))
                }
                _ => None,
            },
            Place::Lower(lower) => Some((lower.metadata.device, &lower.path)),
            Place::Absent => None,
        }
    }

    /// `None` unless `name` is a regular file that only a backend holds, and which that can fetch.
    pub(crate) fn fetch_child(&self, directory: &Place, name: &[u8]) -> Option<(Place, Fetched)> {
        let (device, folder) = self.backing_of(directory, name)?;
        let path = join(folder, name);
        let mut fetched = self.backend(device).ok()?.fetch(&path)?;
        fetched.metadata.device = device;
        let metadata = fetched.metadata;
        Some((Place::Lower(Box::new(Lower { path, metadata })), fetched))
    }

    pub(crate) fn keep_fresh(&self, handle: &Handle, found: Metadata, contents: Option<Vec<u8>>) {
        self.fresh.replace(Some(Fresh {
            handle: handle.0,
            metadata: found,
            contents,
        }));
    }

    pub(crate) fn forget_fresh(&self) {
        self.fresh.take();
    }

    /// For when a mounted file is about to be changed.
    pub(crate) fn forget_fetched(&self) {
        self.forget_fresh();
        self.ahead.borrow_mut().reset();
    }

    pub(crate) fn fresh_metadata(&self, handle: &Handle) -> Option<Metadata> {
        let fresh = self.fresh.borrow();
        let fresh = fresh.as_ref().filter(|fresh| fresh.handle == handle.0)?;
        Some(fresh.metadata)
    }

    pub(crate) fn read_fresh(
        &self,
        handle: &Handle,
        offset: u64,
        buffer: &mut [u8],
    ) -> Option<usize> {
        let fresh = self.fresh.borrow();
        let fresh = fresh.as_ref().filter(|fresh| fresh.handle == handle.0)?;
        Some(copy_from(fresh.contents.as_ref()?, offset, buffer))
    }
}

/// Reads from `contents` as from a file.
pub(crate) fn copy_from(contents: &[u8], offset: u64, buffer: &mut [u8]) -> usize {
    let rest = &contents[offset.min(contents.len() as u64) as usize..];
    let count = rest.len().min(buffer.len());
    buffer[..count].copy_from_slice(&rest[..count]);
    count
}
