//! Copy-on-write: before a mounted file is changed, a node takes its place. Its bytes follow only when written to.

use crate::data::{CHUNK, Data};
use crate::nodes::{Body, Directory, Id, Node, Slot};
use crate::resolve::{Lower, Place, Trail};
use crate::{Entry, Error, Fs, Intent, Kind, Metadata, Result};

impl Node {
    pub(crate) fn copy_of(metadata: &Metadata, body: Body) -> Self {
        let &Metadata {
            kind,
            device,
            mode,
            inode,
            accessed,
            modified,
            changed,
            ..
        } = metadata;
        let links = if kind == Kind::Directory {
            metadata.links.clamp(2, u32::MAX.into()) as u32
        } else {
            1
        };
        Self {
            device,
            inode: Some(inode),
            mode,
            links,
            accessed,
            modified,
            changed,
            body,
        }
    }
}

impl Fs {
    /// Makes sure that the trail's place at `depth` is a node, and so all the places above it.
    pub(crate) fn copy_up(&mut self, trail: &mut Trail, depth: usize) -> Result<Id> {
        let nearest = (0..=depth)
            .rev()
            .find_map(|index| match trail.steps[index].1 {
                Place::Node(id) => Some((index, id)),
                _ => None,
            });
        let (start, mut parent) = nearest.ok_or(Error::ReadOnly)?;
        for index in start + 1..=depth {
            let Place::Lower(lower) = &trail.steps[index].1 else {
                return Err(Error::NotFound);
            };
            let name = trail.name_at(index);
            // Another trail of the same operation may have come this way already.
            parent = match self.nodes[parent]
                .directory()
                .and_then(|directory| directory.entries.get(name))
            {
                Some(&Slot::Node(id)) => id,
                _ => self.adopt(parent, name, lower)?,
            };
            trail.steps[index].1 = Place::Node(parent);
        }
        Ok(parent)
    }

    pub(crate) fn adopt(
        &mut self,
        parent: Id,
        name: &[u8],
        Lower { path, metadata }: &Lower,
    ) -> Result<Id> {
        self.backend(metadata.device)?.permit_change(path)?;
        self.nodes.check_room(0, 1)?;
        let body = match metadata.kind {
            Kind::File => Body::Unloaded(path.clone()),
            Kind::Directory => Body::Directory(Directory {
                lower: Some(path.clone()),
                ..Directory::default()
            }),
            Kind::Symlink => Body::Symlink(self.backend(metadata.device)?.read_link(path)?),
            kind => Body::Foreign(kind),
        };
        let id = self.nodes.insert(Node::copy_of(metadata, body));
        self.nodes.set_entry(parent, name, Some(Slot::Node(id)));
        self.note_adopted(parent, name, id);
        // Whoever has the mounted file open must see what happens to it from now on.
        for open in self
            .open
            .iter_mut()
            .flatten()
            .filter(|open| open.is_of(metadata.device, path))
        {
            open.node = Some(id);
        }
        Ok(id)
    }

    /// Makes nodes of all that is mounted below `top`, which is about to move. Returns them, `top` included.
    pub(crate) fn adopt_all(&mut self, top: Id) -> Result<Vec<Id>> {
        let (mut found, mut waiting) = (Vec::new(), vec![top]);
        while let Some(id) = waiting.pop() {
            found.push(id);
            if self.nodes[id].directory().is_none() || self.nodes[id].device == 0 {
                continue;
            }
            for Entry { name, .. } in self.list(&Place::Node(id))? {
                match self.child(&Place::Node(id), &name, false)? {
                    Place::Node(child) => waiting.push(child),
                    Place::Lower(lower) => waiting.push(self.adopt(id, &name, &lower)?),
                    Place::Absent => {}
                }
            }
        }
        Ok(found)
    }

    /// Cuts nodes that have moved loose from their old paths in the backend, where anything may come to be. Files keep
    /// to those paths only if they cannot be read, or would take more than half of the room that is left.
    pub(crate) fn cut_loose(&mut self, moved: &[Id]) {
        let is_unloaded = |id: &Id| matches!(self.nodes[*id].body, Body::Unloaded(_));
        let files: Vec<Id> = moved.iter().copied().filter(is_unloaded).collect();
        let bytes: u64 = files
            .iter()
            .filter_map(|&id| self.node_metadata(id).ok())
            .map(|found| found.size)
            .sum();
        if bytes <= self.nodes.free_bytes() / 2 {
            files.into_iter().for_each(|id| _ = self.load(id));
        }
        for &id in moved {
            let Some(directory) = self.nodes[id]
                .directory()
                .filter(|found| found.lower.is_some())
            else {
                continue;
            };
            let deleted = directory
                .entries
                .iter()
                .filter(|(_, slot)| **slot == Slot::Deleted);
            for name in Vec::from_iter(deleted.map(|(name, _)| name.clone())) {
                self.nodes.set_entry(id, &name, None);
            }
            self.nodes.set_lower(id, None);
        }
    }

    /// Brings an unloaded file's bytes into memory.
    pub(crate) fn load(&mut self, id: Id) -> Result<()> {
        let node = &self.nodes[id];
        let Body::Unloaded(path) = &node.body else {
            return Ok(());
        };
        let file = self.backend(node.device)?.open(path, Intent::Read)?;
        let size = file.metadata()?.size;
        self.nodes.check_room(size, 0)?;
        let (mut data, mut buffer) = (
            Data::default(),
            vec![0; size.clamp(512, CHUNK as u64) as usize],
        );
        while let count @ 1.. = file.read_at(data.len(), &mut buffer)? {
            data.write_at(data.len(), &buffer[..count]);
            self.nodes.check_room(data.len(), 0)?;
        }
        self.nodes.set_data(id, data);
        Ok(())
    }
}
