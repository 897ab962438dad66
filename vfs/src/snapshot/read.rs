//! Reading snapshots. Their contents are not trusted.

use super::SnapshotError::{self, Damaged, TooLarge};
use super::{Attributes, MAGIC, Record, Shape, Target, VERSION};
use crate::data::{CHUNK, Data};
use crate::mount::Mount;
use crate::nodes::{Body, Directory, Id, Node, Nodes, ROOT, Slot};
use crate::{Error, Fs, Kind, Quota};
use std::collections::BTreeMap;
use std::io::Read;
use std::rc::Rc;

type Result<T> = std::result::Result<T, SnapshotError>;

const LARGEST_RECORD: usize = 2 * CHUNK;
/// Beyond the quota on names, for nodes that have none: mount roots, and files that were open but unlinked.
const NAMELESS_NODES: u64 = 1 << 20;

/// Reads a snapshot and any checkpoints after it. Returns the filesystem, with nothing mounted, and the caller's state.
pub fn restore(input: &mut dyn Read, quota: Quota) -> Result<(Fs, Vec<u8>)> {
    let mut draft = Draft {
        quota,
        nodes: BTreeMap::new(),
        bytes: 0,
        mounts: Vec::new(),
        state: Vec::new(),
    };
    let mut first = true;
    loop {
        let mut magic = Vec::new();
        input.take(MAGIC.len() as u64).read_to_end(&mut magic)?;
        match (magic == MAGIC, first) {
            (true, _) => draft.read_segment(input)?,
            (false, false) if magic.is_empty() => return draft.finish(),
            (false, _) if MAGIC.starts_with(&magic) => return Err(SnapshotError::Cut),
            (false, true) => return Err(SnapshotError::NotASnapshot),
            (false, false) => return Err(Damaged("other bytes follow its end")),
        }
        first = false;
    }
}

struct Draft {
    quota: Quota,
    nodes: BTreeMap<Id, Node>,
    bytes: u64,
    mounts: Vec<Mount>,
    state: Vec<u8>,
}

fn is_name(name: &[u8]) -> bool {
    !matches!(name, b"" | b"." | b"..") && !name.contains(&b'/') && !name.contains(&0)
}

fn lower_path(path: &[u8]) -> Result<Vec<u8>> {
    let valid = path.is_empty() || path.split(|&byte| byte == b'/').all(is_name);
    valid
        .then(|| path.to_vec())
        .ok_or(Damaged("a path is not valid"))
}

impl Draft {
    fn read_segment(&mut self, input: &mut dyn Read) -> Result<()> {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(MAGIC);
        let word = |input: &mut dyn Read, checksum: &mut crc32fast::Hasher| {
            let mut bytes = [0; 4];
            input.read_exact(&mut bytes)?;
            checksum.update(&bytes);
            Result::Ok(u32::from_le_bytes(bytes))
        };
        match word(input, &mut checksum)? {
            VERSION => {}
            0 => return Err(Damaged("its version is 0")),
            version => return Err(SnapshotError::Newer { version }),
        }
        // A bad checksum explains any other fault, so a record's error waits for it.
        let (mut record, mut state, mut outcome) = (Vec::new(), None, Ok(()));
        while let len @ 1.. = word(input, &mut checksum)? as usize {
            if len > LARGEST_RECORD {
                return Err(Damaged("a record is too long"));
            }
            record.resize(len, 0);
            input.read_exact(&mut record)?;
            checksum.update(&record);
            outcome = outcome.and_then(|()| {
                self.apply(
                    postcard::from_bytes(&record)
                        .map_err(|_| Damaged("a record cannot be read"))?,
                    &mut state,
                )
            });
        }
        if checksum.clone().finalize() != word(input, &mut checksum)? {
            return Err(Damaged("its checksum does not match"));
        }
        if let Some(state) = state {
            self.state = state;
        }
        outcome
    }

    fn apply(&mut self, record: Record, state: &mut Option<Vec<u8>>) -> Result<()> {
        match record {
            Record::Node {
                id,
                fresh,
                attributes,
                body,
            } => self.set_node(id, fresh, attributes, body)?,
            Record::Free { id } => drop(self.take(id)),
            Record::Entry {
                directory,
                name,
                target,
            } => {
                let (Some(Body::Directory(directory)), true) =
                    (self.body(directory), is_name(name))
                else {
                    return Err(Damaged("a directory entry is not valid"));
                };
                match target {
                    Target::Nothing => directory.entries.remove(name),
                    Target::Deleted => directory.entries.insert(name.into(), Slot::Deleted),
                    Target::Node(id) => directory.entries.insert(name.into(), Slot::Node(id)),
                };
            }
            Record::Bytes { id, offset, bytes } => match self.body(id) {
                Some(Body::File(data))
                    if offset.saturating_add(bytes.len() as u64) <= data.len() =>
                {
                    data.write_at(offset, bytes);
                }
                _ => return Err(Damaged("bytes lie outside any file")),
            },
            Record::Mount {
                device,
                point,
                root,
            } => {
                let mount = Mount::detached(point.to_vec(), root);
                match usize::from(device).checked_sub(1) {
                    Some(index) if index < self.mounts.len() => self.mounts[index] = mount,
                    Some(index) if index == self.mounts.len() => self.mounts.push(mount),
                    _ => return Err(Damaged("mounts are out of order")),
                }
            }
            Record::State { bytes } => state.get_or_insert_default().extend_from_slice(bytes),
        }
        Ok(())
    }

    fn body(&mut self, id: Id) -> Option<&mut Body> {
        self.nodes.get_mut(&id).map(|node| &mut node.body)
    }

    fn take(&mut self, id: Id) -> Option<Node> {
        self.nodes
            .remove(&id)
            .inspect(|node| self.bytes -= node.usage().bytes)
    }

    fn set_node(
        &mut self,
        id: Id,
        fresh: bool,
        attributes: Attributes,
        shape: Shape,
    ) -> Result<()> {
        if u64::from(id) > self.quota.files.saturating_add(NAMELESS_NODES) {
            return Err(TooLarge(Error::FileQuota));
        }
        let previous = self.take(id).filter(|_| !fresh).map(|node| node.body);
        let body = match (shape, previous) {
            // While a checkpoint is read, a file may grow before another is freed.
            (Shape::File { len }, _) if self.bytes.saturating_add(len) / 2 > self.quota.bytes => {
                return Err(TooLarge(Error::ByteQuota));
            }
            (Shape::File { len }, previous) => {
                let mut data = if let Some(Body::File(data)) = previous {
                    data
                } else {
                    Data::default()
                };
                data.set_len(len);
                Body::File(data)
            }
            (Shape::Directory { lower }, previous) => {
                let kept = if let Some(Body::Directory(kept)) = previous {
                    kept
                } else {
                    Directory::default()
                };
                Body::Directory(Directory {
                    lower: lower.map(lower_path).transpose()?,
                    ..kept
                })
            }
            (Shape::Unloaded { path }, _) => Body::Unloaded(lower_path(path)?),
            (
                Shape::Symlink { target: [] }
                | Shape::Foreign {
                    kind: Kind::File | Kind::Directory | Kind::Symlink,
                },
                _,
            ) => {
                return Err(Damaged("a node is not valid"));
            }
            (Shape::Symlink { target }, _) => Body::Symlink(target.to_vec()),
            (Shape::Fifo, _) => Body::Fifo,
            (Shape::Foreign { kind }, _) => Body::Foreign(kind),
        };
        let Attributes {
            device,
            inode,
            mode,
            links,
            accessed,
            modified,
            changed,
        } = attributes;
        if [accessed, modified, changed]
            .iter()
            .any(|time| time.nanoseconds >= 1_000_000_000)
        {
            return Err(Damaged("a time is not valid"));
        }
        let node = Node {
            device,
            inode,
            mode: mode & 0o7777,
            links,
            accessed,
            modified,
            changed,
            body,
        };
        self.bytes += node.usage().bytes;
        self.nodes.insert(id, node);
        Ok(())
    }

    /// Keeps what the roots lead to, and checks that it is a tree.
    fn finish(mut self) -> Result<(Fs, Vec<u8>)> {
        let size = self
            .nodes
            .last_key_value()
            .map_or(0, |(&id, _)| id as usize + 1);
        let mut slots: Vec<Option<Rc<Node>>> = vec![None; size];
        let mounted = (1..)
            .zip(&self.mounts)
            .filter_map(|(device, mount)| Some((mount.root?, device)));
        let mut pending: Vec<(Id, u16)> = mounted.chain([(ROOT, 0)]).collect();
        if pending
            .iter()
            .any(|(id, _)| self.nodes.get(id).and_then(Node::directory).is_none())
        {
            return Err(Damaged("a root directory is missing"));
        }
        while let Some((id, device)) = pending.pop() {
            let slot = slots
                .get_mut(id as usize)
                .ok_or(Damaged("an entry leads nowhere"))?;
            let node = match (self.nodes.remove(&id), slot) {
                (Some(node), slot) => {
                    let children = node
                        .directory()
                        .into_iter()
                        .flat_map(|directory| directory.entries.values());
                    pending.extend(children.filter_map(|slot| match slot {
                        Slot::Node(child) => Some((*child, device)),
                        Slot::Deleted => None,
                    }));
                    let links = if node.kind() == Kind::Directory {
                        node.links.max(2)
                    } else {
                        1
                    };
                    slot.insert(Rc::new(Node { links, ..node }))
                }
                (None, Some(node)) if node.kind() != Kind::Directory => {
                    Rc::make_mut(node).links += 1;
                    node
                }
                (None, Some(_)) => return Err(Damaged("a directory has two names")),
                (None, None) => return Err(Damaged("an entry leads nowhere")),
            };
            if node.device != device {
                return Err(Damaged("a node is on the wrong mount"));
            }
        }
        let nodes = Nodes::from_slots(slots, self.quota);
        if nodes.usage.bytes > self.quota.bytes {
            return Err(TooLarge(Error::ByteQuota));
        }
        Ok((Fs::assemble(nodes, self.mounts), self.state))
    }
}
