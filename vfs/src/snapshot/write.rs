//! Writing snapshots and checkpoints.

use super::{Attributes, MAGIC, Record, Shape, Target, VERSION};
use crate::Fs;
use crate::data::CHUNK;
use crate::nodes::{Body, Dirt, Id, Node, Slot};
use serde_bytes::Bytes;
use std::collections::BTreeMap;
use std::io::{self, Write};

struct Segment<'a> {
    output: &'a mut dyn Write,
    pending: Vec<u8>,
    checksum: crc32fast::Hasher,
}

impl<'a> Segment<'a> {
    fn new(output: &'a mut dyn Write) -> Self {
        Self {
            output,
            pending: [&MAGIC[..], &VERSION.to_le_bytes()].concat(),
            checksum: crc32fast::Hasher::new(),
        }
    }

    fn put(&mut self, record: &Record) -> io::Result<()> {
        let start = self.pending.len();
        self.pending.extend([0; 4]);
        postcard::to_io(record, &mut self.pending).map_err(io::Error::other)?;
        let len = (self.pending.len() - start - 4) as u32;
        self.pending[start..start + 4].copy_from_slice(&len.to_le_bytes());
        if self.pending.len() >= CHUNK {
            self.checksum.update(&self.pending);
            self.output.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }

    fn put_node(&mut self, id: Id, node: &Node, dirt: &Dirt) -> io::Result<()> {
        let &Node {
            device,
            inode,
            mode,
            links,
            accessed,
            modified,
            changed,
            ..
        } = node;
        let body = match &node.body {
            Body::File(data) => Shape::File { len: data.len() },
            Body::Unloaded(path) => Shape::Unloaded { path },
            Body::Directory(directory) => Shape::Directory {
                lower: directory.lower.as_deref(),
            },
            Body::Symlink(target) => Shape::Symlink { target },
            Body::Fifo => Shape::Fifo,
            &Body::Foreign(kind) => Shape::Foreign { kind },
        };
        let attributes = Attributes {
            device,
            inode,
            mode,
            links,
            accessed,
            modified,
            changed,
        };
        self.put(&Record::Node {
            id,
            fresh: dirt.whole,
            attributes,
            body,
        })?;
        match &node.body {
            Body::File(data) => {
                let all = 0..if dirt.whole { data.chunk_count() } else { 0 };
                let written = dirt.chunks.iter().map(|(&index, &first)| (index, first));
                for (index, first) in all.map(|index| (index, 0)).chain(written) {
                    if let Some(bytes @ [_, ..]) = data.chunk(index).get(first..) {
                        self.put(&Record::Bytes {
                            id,
                            offset: index as u64 * CHUNK as u64 + first as u64,
                            bytes: Bytes::new(bytes),
                        })?;
                    }
                }
            }
            Body::Directory(directory) => {
                for name in directory
                    .entries
                    .keys()
                    .take_while(|_| dirt.whole)
                    .chain(&dirt.names)
                {
                    let target = match directory.entries.get(name) {
                        None => Target::Nothing,
                        Some(Slot::Deleted) => Target::Deleted,
                        Some(&Slot::Node(id)) => Target::Node(id),
                    };
                    self.put(&Record::Entry {
                        directory: id,
                        name,
                        target,
                    })?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self, fs: &Fs, state: Option<&[u8]>) -> io::Result<()> {
        for (device, mount) in (1..).zip(&fs.mounts) {
            self.put(&Record::Mount {
                device,
                point: &mount.point,
                root: mount.root,
            })?;
        }
        if let Some(state) = state {
            for piece in state.chunks(CHUNK).chain(state.is_empty().then_some(state)) {
                self.put(&Record::State {
                    bytes: Bytes::new(piece),
                })?;
            }
        }
        self.pending.extend([0; 4]);
        self.checksum.update(&self.pending);
        self.pending.extend(self.checksum.finalize().to_le_bytes());
        self.output.write_all(&self.pending)
    }
}

impl Fs {
    /// Writes everything that is in memory, and `state`, which is the caller's own.
    pub fn snapshot(&self, state: &[u8], output: &mut dyn Write) -> io::Result<()> {
        let mut segment = Segment::new(output);
        let whole = Dirt {
            whole: true,
            ..Dirt::default()
        };
        for id in self.nodes.ids() {
            segment.put_node(id, &self.nodes[id], &whole)?;
        }
        segment.finish(self, Some(state))
    }

    /// Starts to track changes from the present state, for [`Fs::checkpoint`].
    pub fn start_journal(&mut self) {
        self.nodes.journal = Some(BTreeMap::new());
    }

    pub fn has_unsaved_changes(&self) -> bool {
        self.nodes
            .journal
            .as_ref()
            .is_none_or(|journal| !journal.is_empty())
    }

    /// Writes what changed since [`Fs::start_journal`] or the last checkpoint, and `state` if that changed too.
    pub fn checkpoint(&mut self, state: Option<&[u8]>, output: &mut dyn Write) -> io::Result<()> {
        let journal = self
            .nodes
            .journal
            .as_mut()
            .ok_or_else(|| io::Error::other("the journal was not started"))?;
        let mut segment = Segment::new(output);
        for (id, dirt) in std::mem::take(journal) {
            match self.nodes.get(id) {
                Some(node) => segment.put_node(id, node, &dirt)?,
                None => segment.put(&Record::Free { id })?,
            }
        }
        segment.finish(self, state)
    }
}
