//! The table of nodes. Every change passes through it, so it also keeps the quota and the journal.

use crate::data::{CHUNK, Data};
use crate::{Error, Kind, Result, Time};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::rc::Rc;

pub(crate) type Id = u32;
pub(crate) const ROOT: Id = 0;

/// The most that a filesystem may hold in memory. Mounted files count only once they are changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    pub bytes: u64,
    /// Of names, so each hard link counts.
    pub files: u64,
}

impl Default for Quota {
    fn default() -> Self {
        Self {
            bytes: 512 << 20,
            files: 1_000_000,
        }
    }
}

/// How much of the [`Quota`] is in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub bytes: u64,
    pub files: u64,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub device: u16,
    /// The inode number of the mounted file that this node took over from.
    pub inode: Option<u64>,
    pub mode: u32,
    pub links: u32,
    pub accessed: Time,
    pub modified: Time,
    pub changed: Time,
    pub body: Body,
}

#[derive(Clone)]
pub(crate) enum Body {
    File(Data),
    /// A file whose bytes are still those at this path of its mount.
    Unloaded(Vec<u8>),
    Directory(Directory),
    Symlink(Vec<u8>),
    Fifo,
    /// A mounted FIFO, socket or device. It can be moved and removed, but not opened.
    Foreign(Kind),
}

#[derive(Clone, Default)]
pub(crate) struct Directory {
    pub entries: BTreeMap<Box<[u8]>, Slot>,
    /// The mounted directory that shows through wherever `entries` has no such name.
    pub lower: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Node(Id),
    /// Hides the lower directory's entry.
    Deleted,
}

impl Node {
    pub fn new(device: u16, mode: u32, now: Time, body: Body) -> Self {
        let links = if matches!(body, Body::Directory(_)) {
            2
        } else {
            1
        };
        Self {
            device,
            inode: None,
            mode: mode & 0o7777,
            links,
            accessed: now,
            modified: now,
            changed: now,
            body,
        }
    }

    pub fn kind(&self) -> Kind {
        match self.body {
            Body::File(_) | Body::Unloaded(_) => Kind::File,
            Body::Directory(_) => Kind::Directory,
            Body::Symlink(_) => Kind::Symlink,
            Body::Fifo => Kind::Fifo,
            Body::Foreign(kind) => kind,
        }
    }

    pub fn directory(&self) -> Option<&Directory> {
        if let Body::Directory(directory) = &self.body {
            Some(directory)
        } else {
            None
        }
    }

    pub fn usage(&self) -> Usage {
        match &self.body {
            Body::File(data) => Usage {
                bytes: data.len(),
                files: 0,
            },
            Body::Symlink(target) => Usage {
                bytes: target.len() as u64,
                files: 0,
            },
            Body::Directory(directory) => Usage {
                bytes: 0,
                files: directory.entries.len() as u64,
            },
            _ => Usage::default(),
        }
    }
}

/// What has happened to a node since the last checkpoint, besides changes to its attributes.
#[derive(Default)]
pub(crate) struct Dirt {
    pub whole: bool,
    pub names: BTreeSet<Box<[u8]>>,
    /// For each chunk that was written to, the first byte in it that was. An append thus costs only what it adds.
    pub chunks: BTreeMap<usize, usize>,
}

pub(crate) struct Nodes {
    slots: Rc<Vec<Option<Rc<Node>>>>,
    free: Vec<Id>,
    pub quota: Quota,
    pub usage: Usage,
    /// `None` until a checkpoint is taken.
    pub journal: Option<BTreeMap<Id, Dirt>>,
    pub revision: u32,
}

impl Index<Id> for Nodes {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        self.get(id)
            .expect("entries and handles refer only to live nodes")
    }
}

impl Nodes {
    pub fn new(quota: Quota) -> Self {
        Self::from_slots(Vec::new(), quota)
    }

    pub fn from_slots(slots: Vec<Option<Rc<Node>>>, quota: Quota) -> Self {
        let free = (0..slots.len() as Id)
            .filter(|&id| slots[id as usize].is_none())
            .collect();
        let usage =
            slots
                .iter()
                .flatten()
                .map(|node| node.usage())
                .fold(Usage::default(), |sum, usage| Usage {
                    bytes: sum.bytes + usage.bytes,
                    files: sum.files + usage.files,
                });
        Self {
            slots: Rc::new(slots),
            free,
            quota,
            usage,
            journal: None,
            revision: 0,
        }
    }

    pub fn share(&self) -> Self {
        Self {
            slots: self.slots.clone(),
            free: self.free.clone(),
            journal: None,
            ..*self
        }
    }

    pub fn get(&self, id: Id) -> Option<&Node> {
        self.slots.get(id as usize)?.as_deref()
    }

    pub fn contains(&self, id: Id) -> bool {
        self.get(id).is_some()
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        (0..self.slots.len() as Id).filter(|&id| self.contains(id))
    }

    pub fn free_bytes(&self) -> u64 {
        self.quota.bytes.saturating_sub(self.usage.bytes)
    }

    pub fn check_room(&self, bytes: u64, files: u64) -> Result<()> {
        if bytes > self.free_bytes() {
            Err(Error::ByteQuota)
        } else if files > self.quota.files.saturating_sub(self.usage.files) {
            Err(Error::FileQuota)
        } else {
            Ok(())
        }
    }

    fn dirt(&mut self, id: Id) -> Option<&mut Dirt> {
        self.revision = self.revision.wrapping_add(1);
        Some(self.journal.as_mut()?.entry(id).or_default()).filter(|dirt| !dirt.whole)
    }

    fn mark_whole(&mut self, id: Id) {
        if let Some(dirt) = self.dirt(id) {
            *dirt = Dirt {
                whole: true,
                ..Dirt::default()
            };
        }
    }

    pub fn insert(&mut self, node: Node) -> Id {
        self.usage.bytes += node.usage().bytes;
        let slots = Rc::make_mut(&mut self.slots);
        let id = self.free.pop().unwrap_or_else(|| {
            slots.push(None);
            slots.len() as Id - 1
        });
        slots[id as usize] = Some(Rc::new(node));
        self.mark_whole(id);
        id
    }

    pub fn remove(&mut self, id: Id) {
        let usage = self[id].usage();
        self.usage.bytes -= usage.bytes;
        self.usage.files -= usage.files;
        Rc::make_mut(&mut self.slots)[id as usize] = None;
        self.free.push(id);
        self.mark_whole(id);
    }

    /// For changes to attributes. The body has methods of its own.
    pub fn edit(&mut self, id: Id) -> &mut Node {
        self.dirt(id);
        let slot = Rc::make_mut(&mut self.slots)[id as usize].as_mut();
        Rc::make_mut(slot.expect("entries and handles refer only to live nodes"))
    }

    pub fn set_entry(&mut self, directory: Id, name: &[u8], slot: Option<Slot>) {
        let Body::Directory(Directory { entries, .. }) = &mut self.edit(directory).body else {
            return;
        };
        let previous = match slot {
            Some(slot) => entries.insert(name.into(), slot),
            None => entries.remove(name),
        };
        let count = entries.len();
        self.usage.files =
            self.usage.files + u64::from(slot.is_some()) - u64::from(previous.is_some());
        if let Some(dirt) = self.dirt(directory) {
            dirt.names.insert(name.into());
            // Names that come and go must not pile up.
            if dirt.names.len() > 2 * count + 16 {
                self.mark_whole(directory);
            }
        }
    }

    pub fn set_data(&mut self, id: Id, data: Data) {
        self.set_body(id, Body::File(data));
    }

    /// For a regular file.
    pub fn set_body(&mut self, id: Id, body: Body) {
        self.usage.bytes -= self[id].usage().bytes;
        self.edit(id).body = body;
        self.usage.bytes += self[id].usage().bytes;
        self.mark_whole(id);
    }

    pub fn set_lower(&mut self, directory: Id, path: Option<Vec<u8>>) {
        if let Body::Directory(Directory { lower, .. }) = &mut self.edit(directory).body {
            *lower = path;
        }
    }

    /// Writes as much as the quota allows, and fails only if that is nothing.
    pub fn write(&mut self, id: Id, offset: u64, bytes: &[u8], now: Time) -> Result<usize> {
        let before = self[id].usage().bytes;
        let room = before
            .saturating_add(self.free_bytes())
            .saturating_sub(offset);
        if room == 0 && !bytes.is_empty() {
            return Err(Error::ByteQuota);
        }
        let count = room.min(bytes.len() as u64) as usize;
        let node = self.edit(id);
        let Body::File(data) = &mut node.body else {
            return Err(Error::Invalid);
        };
        let touched = data.write_at(offset, &bytes[..count]);
        let after = data.len();
        (node.modified, node.changed) = (now, now);
        self.usage.bytes += after - before;
        if let Some(dirt) = self.dirt(id) {
            for index in touched {
                let first = offset.saturating_sub(index as u64 * CHUNK as u64) as usize;
                let known = dirt.chunks.entry(index).or_insert(first);
                *known = first.min(*known);
            }
        }
        Ok(count)
    }

    pub fn set_len(&mut self, id: Id, len: u64, now: Time) -> Result<()> {
        let before = self[id].usage().bytes;
        self.check_room(len.saturating_sub(before), 0)?;
        let node = self.edit(id);
        let Body::File(data) = &mut node.body else {
            return Err(Error::Invalid);
        };
        data.set_len(len);
        (node.modified, node.changed) = (now, now);
        self.usage.bytes = self.usage.bytes + len - before;
        if len < before {
            self.mark_whole(id);
        }
        Ok(())
    }
}
