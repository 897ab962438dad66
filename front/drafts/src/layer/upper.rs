//! How an overlay writes down changes in its upper folder, and what they mean for the disk below.

use super::handle::{Handle, READ, SEARCH};
use crate::disk::{Found, OWNER_ALL, Tree, is_absence};
use crate::error::Result;
use crate::key::Key;
use rustix::fs::{self, FileType};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::rc::Rc;
use tellin_machine::vfs::{Kind, Metadata};

const OPAQUE: &str = "user.overlay.opaque";
const LONGEST_PATH: usize = 4096;
/// Keeps the numbers of new files apart from those on the disk.
const NEW_INODES: u64 = 1 << 63;

/// One entry of the upper folder.
#[derive(Clone)]
pub struct Mark {
    pub found: Found,
    /// Of a folder: nothing of the disk's shows through it.
    pub is_opaque: bool,
    /// Whether its last change was so long ago that the next will give it another time.
    pub is_settled: bool,
}

pub type Marks = BTreeMap<Key, Mark>;

impl Mark {
    pub fn is_folder(&self) -> bool {
        self.found.state.is_directory()
    }

    /// No program inside can make any other device.
    pub fn is_removal(&self) -> bool {
        self.found.state.kind == Kind::CharDevice
    }

    /// Whether what the disk has below its path is gone.
    pub fn covers(&self) -> bool {
        self.is_opaque || !self.is_folder()
    }

    pub fn is_still(&self, now: &Self) -> bool {
        let (earlier, later) = (&self.found.state, &now.found.state);
        match earlier.kind {
            _ if earlier.kind != later.kind => false,
            Kind::Directory => (earlier.mode, self.is_opaque) == (later.mode, now.is_opaque),
            Kind::CharDevice => true,
            _ => self.found == now.found && self.is_settled,
        }
    }

    pub fn metadata(&self) -> Metadata {
        let metadata = metadata_of(&self.found);
        Metadata {
            inode: metadata.inode | NEW_INODES,
            ..metadata
        }
    }
}

pub fn metadata_of(Found { state, changed, .. }: &Found) -> Metadata {
    Metadata {
        links: state.links,
        modified: state.modified,
        changed: *changed,
        ..Metadata::new(state.kind, state.mode, state.size, state.inode)
    }
}

pub fn is_opaque(folder: &Handle) -> bool {
    let mut value = [0];
    fs::getxattr(folder.path(), OPAQUE, &mut value).is_ok() && value == *b"y"
}

pub fn clear_opaque(folder: &Handle) -> io::Result<()> {
    match fs::removexattr(folder.path(), OPAQUE) {
        Err(rustix::io::Errno::NODATA) => Ok(()),
        removed => Ok(removed?),
    }
}

/// Folders inside each other take a descriptor and a frame each.
pub fn check_length(key: &Key) -> io::Result<()> {
    match key.path.len() {
        ..=LONGEST_PATH => Ok(()),
        _ => Err(rustix::io::Errno::NAMETOOLONG.into()),
    }
}

/// Whether `key` is gone because of what has taken the place of a folder above it.
pub fn is_covered(marks: &Marks, key: &Key) -> bool {
    key.ancestors()
        .any(|folder| marks.get(&folder).is_some_and(Mark::covers))
}

/// Adds every path that the disk has below `key`.
pub fn add_disk_paths(tree: &Tree, key: &Key, paths: &mut BTreeSet<Key>) -> Result<()> {
    let mut waiting = vec![key.clone()];
    while let Some(key) = waiting.pop() {
        if tree
            .look(&key)?
            .is_some_and(|found| found.state.is_directory())
        {
            let entries = tree.with(&key, |name| name.entries())?;
            let inner = entries.iter().map(|entry| key.child(entry.text()));
            waiting.extend(inner.inspect(|inner| _ = paths.insert(inner.clone())));
        }
    }
    Ok(())
}

pub struct Upper(pub Rc<File>);

impl Upper {
    /// `folder` holds it.
    pub fn of(folder: &Rc<File>) -> io::Result<Self> {
        Handle::new(folder, FileType::Directory, SEARCH)?
            .locate(b"upper")
            .map(Self)
    }

    pub fn folder(&self, key: &Key, rights: u32) -> io::Result<Handle> {
        Handle::find(&self.0, key, FileType::Directory, rights)
    }

    pub fn mark(&self, key: &Key) -> io::Result<Option<Mark>> {
        let Some(found) = Handle::look(&self.0, key)? else {
            return Ok(None);
        };
        Ok(Some(Mark {
            is_opaque: found.state.is_directory() && is_opaque(&self.folder(key, READ)?),
            is_settled: true,
            found,
        }))
    }

    pub fn open(&self, key: &Key) -> io::Result<File> {
        File::open(Handle::find(&self.0, key, FileType::RegularFile, READ)?.path())
    }

    pub fn read_link(&self, key: &Key) -> io::Result<Vec<u8>> {
        let (_folder, name) = Handle::around(&self.0, key, 0)?;
        name.read_link()
    }

    /// Adds the marks of `key` and of all below it.
    pub fn add_marks(&self, key: &Key, marks: &mut Marks) -> io::Result<()> {
        let mut waiting = vec![key.clone()];
        while let Some(key) = waiting.pop() {
            check_length(&key)?;
            let Some(mark) = self.mark(&key)? else {
                continue;
            };
            if mark.is_folder() {
                let entries = self.folder(&key, READ | SEARCH)?.entries()?;
                waiting.extend(entries.iter().map(|(name, _)| key.child(name)));
            }
            marks.insert(key, mark);
        }
        Ok(())
    }

    /// Removes all but what is `kept`, and the folders that lead to that. Nothing may be using the overlay.
    pub fn prune(&self, tree: &Tree, top: &Key, kept: &BTreeSet<Key>) -> io::Result<()> {
        let on_the_way: BTreeSet<Key> = kept.iter().flat_map(Key::ancestors).collect();
        let mut waiting = vec![top.clone()];
        while let Some(key) = waiting.pop() {
            let folder = match self.folder(&key, OWNER_ALL) {
                Err(error) if is_absence(&error) => continue,
                folder => folder?,
            };
            clear_opaque(&folder)?;
            for (name, kind) in folder.entries()? {
                let inner = key.child(&name);
                if on_the_way.contains(&inner) && kind == FileType::Directory {
                    waiting.push(inner);
                } else if !kept.contains(&inner) {
                    folder.remove_all(&name)?;
                }
            }
            if let Ok(Some(Found { state, .. })) = tree.look(&key)
                && state.is_directory()
            {
                folder.set_mode(state.mode)?;
            }
        }
        Ok(())
    }
}
