//! Hands a tracked mount's changes out, path by path, and takes changes in. Modes do not stand in the way here.

use super::{History, Spot};
use crate::data::Data;
use crate::inspect::OVERLAY_INODES;
use crate::nodes::{Body, Directory, Id, Node, Slot};
use crate::resolve::Place;
use crate::{Error, Fs, Kind, Metadata, Result};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeSet;

/// A batch ends once it is about this large.
const BATCH_BYTES: usize = 1 << 20;
const BYTES_PER_PATH: usize = 64;
/// No more of a file than this travels with its name.
const FIRST_PIECE: usize = 64 << 10;

/// What is at a path now. It may be what was there all along.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Touched {
    /// From the top of the mount.
    pub path: ByteBuf,
    pub now: Option<Entity>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entity {
    /// A file that was moved or written in place still has the inode number that it had in the backend.
    pub metadata: Metadata,
    pub contents: Contents,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Contents {
    /// Of a directory or a special file.
    None,
    /// A link's target, or the start of a file.
    Bytes(ByteBuf),
    /// Those of the backend's file at this path.
    Mounted(ByteBuf),
    /// It is a hard link to the file at this path. Only [`Fs::put`] uses it.
    SharedWith(ByteBuf),
}

impl Fs {
    /// Whether [`Fs::take_touched`] may have something for one of the tracked mounts.
    pub fn has_untaken_changes(&self) -> bool {
        self.tracker.devices.iter().any(|device| {
            self.tracker
                .untaken
                .get(device)
                .is_none_or(|paths| !paths.is_empty())
        })
    }

    /// The next batch of paths that were touched since they were last taken. The first call, and one with `afresh`,
    /// starts on all that ever were.
    pub fn take_touched(&mut self, point: &[u8], afresh: bool) -> Result<Vec<Touched>> {
        let device = self.overlay_at(point)?;
        if afresh || !self.tracker.untaken.contains_key(&device) {
            self.compare_stale();
            let spots = self
                .tracker
                .differences
                .all
                .keys()
                .chain(self.tracker.spots.values().flatten());
            let paths = spots
                .filter(|spot| spot.device == device)
                .map(|spot| spot.path.clone())
                .collect();
            self.tracker.untaken.insert(device, paths);
        }
        self.tracker.marked = None;
        let (mut batch, mut size) = (Vec::new(), 0);
        while size < BATCH_BYTES
            && let Some(path) = self
                .tracker
                .untaken
                .get_mut(&device)
                .and_then(BTreeSet::pop_first)
        {
            let spot = Spot { device, path };
            let now = self.entity_at(&spot)?;
            size += BYTES_PER_PATH + spot.path.len();
            if let Some(Entity {
                contents: Contents::Bytes(bytes),
                ..
            }) = &now
            {
                size += bytes.len();
            }
            batch.push(Touched {
                path: spot.path.into(),
                now,
            });
        }
        Ok(batch)
    }

    fn entity_at(&self, spot: &Spot) -> Result<Option<Entity>> {
        let place = self.present_at(spot)?;
        let Some(metadata) = self.version(place.clone())?.map(|version| version.metadata) else {
            return Ok(None);
        };
        let contents = match (&place, self.link_target(&place)?) {
            (_, Some(target)) => Contents::Bytes(target.into()),
            _ if metadata.kind != Kind::File => Contents::None,
            (Place::Lower(lower), _) => Contents::Mounted(lower.path.clone().into()),
            (Place::Node(id), _) if let Body::Unloaded(path) = &self.nodes[*id].body => {
                Contents::Mounted(path.clone().into())
            }
            _ => Contents::Bytes(self.piece(&place, 0, FIRST_PIECE)?.into()),
        };
        Ok(Some(Entity { metadata, contents }))
    }

    /// More of a file that [`Fs::take_touched`] gave the start of.
    pub fn read_touched(&self, point: &[u8], path: &[u8], offset: u64) -> Result<Vec<u8>> {
        let spot = Spot {
            device: self.overlay_at(point)?,
            path: path.to_vec(),
        };
        self.piece(&self.present_at(&spot)?, offset, BATCH_BYTES)
    }

    fn piece(&self, place: &Place, offset: u64, most: usize) -> Result<Vec<u8>> {
        let left = self.place_metadata(place)?.size.saturating_sub(offset);
        let mut piece = vec![0; left.min(most as u64) as usize];
        let count = self.read_open(&self.open_to_read(place)?, offset, &mut piece)?;
        piece.truncate(count);
        Ok(piece)
    }

    /// Drops the mount's changes, and all rounds that could be taken back. Files that are open stay as they are, and
    /// their paths are returned.
    pub fn revert(&mut self, point: &[u8]) -> Result<Vec<ByteBuf>> {
        let device = self.overlay_at(point)?;
        self.refresh();
        let open = self
            .open
            .iter()
            .flatten()
            .filter_map(|open| self.tracker.spots.get(&open.node?));
        let spared: BTreeSet<Spot> = open
            .flatten()
            .filter(|spot| spot.device == device)
            .cloned()
            .collect();
        let mut waiting = vec![(Spot::top(device), self.overlay_root(device)?)];
        while let Some((spot, id)) = waiting.pop() {
            let Some(entries) = self.nodes[id]
                .directory()
                .map(|directory| directory.entries.clone())
            else {
                continue;
            };
            for (name, slot) in entries {
                let (child, inside) = (spot.child(&name), spot.child(&name).child(b""));
                let holds_spared = spared
                    .range(&inside..)
                    .next()
                    .is_some_and(|at| at.path.starts_with(&inside.path));
                match slot {
                    Slot::Node(id) if holds_spared || spared.contains(&child) => {
                        waiting.push((child, id))
                    }
                    _ => self.empty_slot(id, &name, None),
                }
            }
            if let Ok(Metadata {
                kind: Kind::Directory,
                mode,
                ..
            }) = self.place_metadata(&self.mounted_at_spot(&spot)?)
            {
                self.nodes.edit(id).mode = mode;
                self.nodes.set_lower(id, Some(spot.path));
            }
        }
        let tracker = &mut self.tracker;
        tracker.stale.extend(
            tracker
                .differences
                .all
                .keys()
                .filter(|spot| spot.device == device)
                .cloned(),
        );
        self.compare_stale();
        self.tracker.untaken.insert(device, BTreeSet::new());
        self.tracker.history = History::default();
        Ok(spared.into_iter().map(|spot| spot.path.into()).collect())
    }

    /// Makes a path what `touched` says, without giving it out again. Its parent must be there.
    pub fn put(&mut self, point: &[u8], touched: Touched) -> Result<()> {
        let spot = Spot {
            device: self.overlay_at(point)?,
            path: touched.path.into_vec(),
        };
        self.tracker.stale.insert(spot.clone());
        let Some(Entity { metadata, contents }) = touched.now else {
            return self.clear_spot(&spot);
        };
        let body = match (metadata.kind, contents) {
            (Kind::Directory, _) => Body::Directory(Directory::default()),
            (Kind::Symlink, Contents::Bytes(target)) => Body::Symlink(target.into_vec()),
            (Kind::File, Contents::Bytes(bytes)) => {
                let mut data = Data::default();
                data.write_at(0, &bytes);
                Body::File(data)
            }
            (Kind::File, Contents::Mounted(path)) => Body::Unloaded(path.into_vec()),
            (Kind::File, Contents::SharedWith(path)) => {
                return self.place_link(&spot, path.into_vec());
            }
            (Kind::File | Kind::Symlink, _) => return Err(Error::Invalid),
            (Kind::Fifo, _) => Body::Fifo,
            (kind, _) => Body::Foreign(kind),
        };
        let mut node = Node::copy_of(
            &Metadata {
                device: spot.device,
                links: 1,
                ..metadata
            },
            body,
        );
        // A number that an earlier overlay gave out may stand for another file in this one.
        node.inode.take_if(|inode| *inode >= OVERLAY_INODES);
        self.place_node(&spot, node, metadata.inode)
    }

    /// Adds to a file that [`Fs::put`] gave the start of.
    pub fn put_more(&mut self, point: &[u8], path: &[u8], bytes: &[u8]) -> Result<()> {
        let spot = Spot {
            device: self.overlay_at(point)?,
            path: path.to_vec(),
        };
        let Place::Node(id) = self.present_at(&spot)? else {
            return Err(Error::NotFound);
        };
        let (size, modified) = (self.nodes[id].usage().bytes, self.nodes[id].modified);
        self.nodes.check_room(bytes.len() as u64, 0)?;
        self.nodes.write(id, size, bytes, modified).map(drop)
    }

    /// The node at `spot`, which takes over from a mounted file if need be.
    fn node_at(&mut self, spot: &Spot) -> Result<Id> {
        let mut id = self.overlay_root(spot.device)?;
        for name in spot.names() {
            id = match self.child(&Place::Node(id), name, false)? {
                Place::Node(child) => child,
                Place::Lower(lower) => self.adopt(id, name, &lower)?,
                Place::Absent => return Err(Error::NotFound),
            };
        }
        Ok(id)
    }

    /// The directory that is to hold `spot`, with nothing under its name.
    fn make_way<'a>(&mut self, spot: &'a Spot) -> Result<(Id, &'a [u8])> {
        let (parent, name) = spot.parent_and_name().ok_or(Error::Busy)?;
        let parent = self.node_at(&parent)?;
        self.nodes[parent].directory().ok_or(Error::NotDirectory)?;
        self.empty_slot(parent, name, self.vacant_slot(parent, name));
        Ok((parent, name))
    }

    pub(super) fn clear_spot(&mut self, spot: &Spot) -> Result<()> {
        if matches!(self.present_at(spot)?, Place::Absent) {
            Ok(())
        } else {
            self.make_way(spot).map(drop)
        }
    }

    /// Gives up whatever `parent` holds under `name`, and leaves `slot` there.
    fn empty_slot(&mut self, parent: Id, name: &[u8], slot: Option<Slot>) {
        let held = self.nodes[parent]
            .directory()
            .and_then(|directory| directory.entries.get(name).copied());
        self.nodes.set_entry(parent, name, slot);
        self.tracker.marked = None;
        let (Some(Slot::Node(id)), Some(spot)) = (held, self.spot_in(parent, name)) else {
            return;
        };
        self.note_entry_change(parent, id, -1);
        for (spot, id) in self.subtree(spot, id) {
            self.forget_spot(id, &spot);
            self.mark(spot);
            self.drop_link(id);
        }
    }

    fn fill_slot(&mut self, parent: Id, name: &[u8], id: Id) {
        self.nodes.set_entry(parent, name, Some(Slot::Node(id)));
        self.note_entry_change(parent, id, 1);
        self.note_adopted(parent, name, id);
    }

    fn place_link(&mut self, spot: &Spot, existing: Vec<u8>) -> Result<()> {
        let id = self.node_at(&Spot {
            device: spot.device,
            path: existing,
        })?;
        if self.nodes[id].kind() != Kind::File {
            return Err(Error::NotPermitted);
        }
        self.nodes.edit(id).links += 1;
        let (parent, name) = self
            .make_way(spot)
            .inspect_err(|_| self.nodes.edit(id).links -= 1)?;
        self.fill_slot(parent, name, id);
        Ok(())
    }

    /// Puts `node` at `spot`. If a directory or the file numbered `inode` is there, that is changed in place, so that
    /// its entries, other names and open handles stay with it.
    pub(super) fn place_node(&mut self, spot: &Spot, node: Node, inode: u64) -> Result<()> {
        let present = self.place_metadata(&self.present_at(spot)?).ok();
        let stays = |found: &Metadata| match (found.kind, node.kind()) {
            (Kind::File, Kind::File) => found.inode == inode,
            kinds => kinds == (Kind::Directory, Kind::Directory),
        };
        if present.filter(stays).is_some() {
            return self
                .node_at(spot)
                .and_then(|id| self.overwrite_node(id, node));
        }
        let (parent, name) = self.make_way(spot)?;
        self.nodes.check_room(node.usage().bytes, 1)?;
        let is_directory = node.kind() == Kind::Directory;
        let id = self.nodes.insert(Node {
            links: if is_directory { 2 } else { 1 },
            ..node
        });
        self.fill_slot(parent, name, id);
        if is_directory
            && self
                .summary(&self.mounted_at_spot(spot)?)
                .is_ok_and(|found| found.kind == Kind::Directory)
        {
            self.show_mounted_directory(spot, id);
        }
        Ok(())
    }

    fn overwrite_node(
        &mut self,
        id: Id,
        Node {
            mode,
            modified,
            body,
            ..
        }: Node,
    ) -> Result<()> {
        let held = self.nodes[id].usage().bytes;
        match body {
            Body::Directory(_) => {}
            Body::File(data) => {
                self.nodes.check_room(data.len().saturating_sub(held), 0)?;
                self.nodes.set_data(id, data);
            }
            unloaded => {
                self.nodes.set_body(id, unloaded);
                if self.open.iter().flatten().any(|open| open.node == Some(id)) {
                    self.load(id)?;
                }
            }
        }
        let node = self.nodes.edit(id);
        (node.mode, node.modified) = (mode, modified);
        Ok(())
    }

    /// Lets the backend's entries show through a directory that has come back, but for those known to be deleted.
    fn show_mounted_directory(&mut self, spot: &Spot, id: Id) {
        self.nodes.set_lower(id, Some(spot.path.clone()));
        let inside = spot
            .below(&self.tracker.differences.all)
            .map(|(inner, _)| &inner.path[spot.path.len() + 1..]);
        let deleted: Vec<Vec<u8>> = inside
            .filter(|name| !name.contains(&b'/'))
            .map(Vec::from)
            .collect();
        for name in deleted {
            self.nodes.set_entry(id, &name, Some(Slot::Deleted));
        }
    }
}
