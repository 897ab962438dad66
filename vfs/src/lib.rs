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

mod ahead;
mod backend;
mod changes;
mod data;
mod error;
mod fetch;
mod files;
mod inspect;
mod metadata;
mod mount;
mod names;
mod nodes;
mod overlay;
mod resolve;
pub mod snapshot;
mod survey;
mod tracking;

pub use ahead::{LONGEST_RUN, Run};
#[cfg(feature = "adapter")]
pub use backend::adapter::Adapter;
#[cfg(feature = "disk")]
pub use backend::disk::{Disk, Hidden, is_credential, kind_of, work_tree};
pub use backend::metered::Meter;
pub use backend::{Backend, BackendFile, Edit, Intent, Lock};
pub use changes::{Change, Version};
pub use error::{Error, Result};
pub use fetch::{Fetched, LARGEST_FETCH};
pub use files::{Handle, OpenOptions, Opened};
pub use metadata::{Entry, Kind, Metadata, Time};
pub use mount::MountMode;
pub use nodes::{Quota, Usage};
pub use resolve::{Links, Location, join};
pub use survey::{LARGEST_SURVEY, Sight, is_plain_query};
pub use tracking::{Contents, Difference, Entity, Listing, State, Touched};

use ahead::Ahead;
use fetch::Fresh;
use files::Open;
use mount::Mount;
use nodes::{Body, Directory, Id, Node, Nodes};
use std::cell::RefCell;
use std::collections::BTreeMap;
use tracking::Tracker;

/// A tree of files. Clones share storage until they are written to, and share what is mounted.
pub struct Fs {
    nodes: Nodes,
    mounts: Vec<Mount>,
    open: Vec<Option<Open>>,
    fresh: RefCell<Option<Fresh>>,
    ahead: RefCell<Ahead>,
    now: Time,
    tracker: Tracker,
    /// The mounted files with several names that were written through one of them, by device and inode.
    written_links: BTreeMap<(u16, u64), Id>,
}

impl Fs {
    /// An empty root directory.
    pub fn new(quota: Quota) -> Self {
        let mut nodes = Nodes::new(quota);
        nodes.insert(Node::new(
            0,
            0o755,
            Time::default(),
            Body::Directory(Directory::default()),
        ));
        Self::assemble(nodes, Vec::new())
    }

    fn assemble(nodes: Nodes, mounts: Vec<Mount>) -> Self {
        let (open, fresh, ahead, now, tracker, written_links) = Default::default();
        Self {
            nodes,
            mounts,
            open,
            fresh,
            ahead,
            now,
            tracker,
            written_links,
        }
    }

    /// Sets the time that later changes are stamped with.
    pub fn set_now(&mut self, now: Time) {
        self.now = now;
    }

    pub fn quota(&self) -> Quota {
        self.nodes.quota
    }

    /// A number that every change to a file in memory alters.
    pub fn revision(&self) -> u32 {
        self.nodes.revision
    }

    pub fn usage(&self) -> Usage {
        self.nodes.usage
    }
}

impl Clone for Fs {
    /// Handles are not carried over.
    fn clone(&self) -> Self {
        let mut copy = Self::assemble(self.nodes.share(), self.mounts.clone());
        (copy.now, copy.tracker, copy.written_links) =
            (self.now, self.tracker.clone(), self.written_links.clone());
        for id in self.open.iter().flatten().filter_map(|open| open.node) {
            if copy.nodes.contains(id) {
                copy.release_if_unused(id);
            }
        }
        copy
    }
}
