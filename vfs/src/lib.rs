//! An in-memory POSIX filesystem for one user, with mounts, copy-on-write overlays, quotas and snapshots.
//!
//! It reads no clock and makes no system call of its own: the caller supplies the time, and a [`Backend`] supplies
//! whatever is mounted.
//!
//! ```
//! use tellin_vfs::{Fs, Quota};
//!
//! let mut fs = Fs::new(Quota::default());
//! fs.write_file("/notes", b"one")?;
//! let mut copy = fs.clone();
//! copy.write_file("/notes", b"two")?;
//! assert_eq!(fs.read_file("/notes")?, b"one");
//! # Ok::<(), tellin_vfs::Error>(())
//! ```

mod backend;
mod changes;
mod data;
mod error;
mod files;
mod inspect;
mod metadata;
mod mount;
mod names;
mod nodes;
mod overlay;
mod resolve;
pub mod snapshot;

#[cfg(feature = "adapter")]
pub use backend::adapter::Adapter;
#[cfg(feature = "disk")]
pub use backend::disk::Disk;
pub use backend::{Backend, BackendFile, Edit, Intent};
pub use changes::{Change, Version};
pub use error::{Error, Result};
pub use files::{Handle, OpenOptions, Opened};
pub use metadata::{Entry, Kind, Metadata, Time};
pub use mount::MountMode;
pub use nodes::{Quota, Usage};
pub use resolve::{Links, Location, join};

use files::Open;
use mount::Mount;
use nodes::{Body, Directory, Node, Nodes};

/// A tree of files. Clones share storage until they are written to, and share what is mounted.
pub struct Fs {
    nodes: Nodes,
    mounts: Vec<Mount>,
    open: Vec<Option<Open>>,
    now: Time,
}

impl Fs {
    /// An empty root directory.
    pub fn new(quota: Quota) -> Self {
        let mut nodes = Nodes::new(quota);
        nodes.insert(Node::new(0, 0o755, Time::default(), Body::Directory(Directory::default())));
        Self { nodes, mounts: Vec::new(), open: Vec::new(), now: Time::default() }
    }

    /// Sets the time that later changes are stamped with.
    pub fn set_now(&mut self, now: Time) {
        self.now = now;
    }

    pub fn quota(&self) -> Quota {
        self.nodes.quota
    }

    pub fn usage(&self) -> Usage {
        self.nodes.usage
    }
}

impl Clone for Fs {
    /// Handles are not carried over.
    fn clone(&self) -> Self {
        let mut copy = Self { nodes: self.nodes.share(), mounts: self.mounts.clone(), open: Vec::new(), now: self.now };
        for id in self.open.iter().flatten().filter_map(|open| open.node) {
            if copy.nodes.contains(id) {
                copy.release_if_unused(id);
            }
        }
        copy
    }
}
