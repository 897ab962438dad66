//! Copy-on-write: before a mounted file is changed, a node takes its place. Its bytes follow only when written to.

use crate::data::{CHUNK, Data};
use crate::nodes::{Body, Directory, Id, Node, Slot};
use crate::resolve::{Lower, Place, Trail};
use crate::{Error, Fs, Intent, Kind, Metadata, Result};

impl Node {
    pub(crate) fn copy_of(metadata: &Metadata, body: Body) -> Self {
        let &Metadata { kind, device, mode, inode, accessed, modified, changed, .. } = metadata;
        // A copy parts from its other hard links, so it may not share their number.
        let inode = (kind == Kind::Directory || metadata.links == 1).then_some(inode);
        let links = if kind == Kind::Directory { metadata.links.clamp(2, u32::MAX.into()) as u32 } else { 1 };
        Self { device, inode, mode, links, accessed, modified, changed, body }
    }
}

impl Fs {
    /// Makes sure that the trail's place at `depth` is a node, and so all the places above it.
    pub(crate) fn copy_up(&mut self, trail: &mut Trail, depth: usize) -> Result<Id> {
        let nearest = (0..=depth).rev().find_map(|index| match trail.steps[index].1 {
            Place::Node(id) => Some((index, id)),
            _ => None,
        });
        let (start, mut parent) = nearest.ok_or(Error::ReadOnly)?;
        for index in start + 1..=depth {
            let Place::Lower(lower) = &trail.steps[index].1 else { return Err(Error::NotFound) };
            let name = trail.name_at(index);
            // Another trail of the same operation may have come this way already.
            parent = match self.nodes[parent].directory().and_then(|directory| directory.entries.get(name)) {
                Some(&Slot::Node(id)) => id,
                _ => {
                    let id = self.adopt(lower)?;
                    self.nodes.set_entry(parent, name, Some(Slot::Node(id)));
                    id
                }
            };
            trail.steps[index].1 = Place::Node(parent);
        }
        Ok(parent)
    }

    fn adopt(&mut self, Lower { path, metadata }: &Lower) -> Result<Id> {
        self.nodes.check_room(0, 1)?;
        let body = match metadata.kind {
            Kind::File => Body::Unloaded(path.clone()),
            Kind::Directory => Body::Directory(Directory { lower: Some(path.clone()), ..Directory::default() }),
            Kind::Symlink => Body::Symlink(self.backend(metadata.device)?.read_link(path)?),
            kind => Body::Foreign(kind),
        };
        let id = self.nodes.insert(Node::copy_of(metadata, body));
        // Whoever has the mounted file open must see what happens to it from now on.
        for open in self.open.iter_mut().flatten().filter(|open| open.is_of(metadata.device, path)) {
            open.node = Some(id);
        }
        Ok(id)
    }

    /// Brings an unloaded file's bytes into memory.
    pub(crate) fn load(&mut self, id: Id) -> Result<()> {
        let node = &self.nodes[id];
        let Body::Unloaded(path) = &node.body else { return Ok(()) };
        let file = self.backend(node.device)?.open(path, Intent::Read)?;
        let size = file.metadata()?.size;
        self.nodes.check_room(size, 0)?;
        let (mut data, mut buffer) = (Data::default(), vec![0; size.clamp(512, CHUNK as u64) as usize]);
        while let count @ 1.. = file.read_at(data.len(), &mut buffer)? {
            data.write_at(data.len(), &buffer[..count]);
            self.nodes.check_room(data.len(), 0)?;
        }
        self.nodes.set_data(id, data);
        Ok(())
    }
}
