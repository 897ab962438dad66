//! Operations that only look.

use crate::metadata::{OWNER_READ, OWNER_WRITE};
use crate::nodes::{Body, Id, Slot};
use crate::resolve::Place;
use crate::{Entry, Error, Fs, Kind, Links, Location, Metadata, Result};

const DIRECTORY_SIZE: u64 = 4096;
/// Keeps the inode numbers of new files on a mount apart from the backend's.
pub(crate) const OVERLAY_INODES: u64 = 1 << 48;

/// The part of the metadata that is at hand without asking a backend.
#[derive(Clone, Copy)]
pub(crate) struct Summary {
    pub kind: Kind,
    pub mode: u32,
    pub device: u16,
}

impl Summary {
    pub fn require(self, bits: u32) -> Result<()> {
        if self.mode & bits == bits {
            Ok(())
        } else {
            Err(Error::PermissionDenied)
        }
    }
}

impl Fs {
    pub fn metadata<'a>(
        &self,
        location: impl Into<Location<'a>>,
        links: Links,
    ) -> Result<Metadata> {
        let location = location.into();
        match self.metadata_ahead(location) {
            Some(found) => Ok(found),
            None => self.place_metadata(self.resolve_existing(location, links)?.place()),
        }
    }

    /// Checks that the owner has `bits`, given as in a mode: 0o400, 0o200 and 0o100.
    pub fn access<'a>(&self, location: impl Into<Location<'a>>, bits: u32) -> Result<()> {
        let summary = self.summary(
            self.resolve_existing(location.into(), Links::Follow)?
                .place(),
        )?;
        if bits & OWNER_WRITE != 0 && matches!(summary.kind, Kind::File | Kind::Directory) {
            self.check_not_read_only(summary.device)?;
        }
        summary.require(bits)
    }

    /// The entries, sorted by name.
    pub fn read_dir<'a>(&self, location: impl Into<Location<'a>>) -> Result<Vec<Entry>> {
        let location = location.into();
        let trail = self.resolve_existing(location, Links::Follow)?;
        let summary = self.summary(trail.place())?;
        if summary.kind != Kind::Directory {
            return Err(Error::NotDirectory);
        }
        summary.require(OWNER_READ)?;
        let mut entries = self.list(trail.place())?;
        let prefix = crate::join(&trail.path, b"");
        let mounted = self
            .attached()
            .flat_map(|(_, mount)| mount.places())
            .filter_map(|at| at.strip_prefix(&*prefix));
        for name in mounted.filter(|name| !name.contains(&b'/')) {
            match entries.binary_search_by(|entry| (*entry.name).cmp(name)) {
                Ok(index) => entries[index].kind = Kind::Directory,
                Err(index) => entries.insert(
                    index,
                    Entry {
                        name: name.to_vec(),
                        kind: Kind::Directory,
                    },
                ),
            }
        }
        if summary.device != 0 {
            self.ahead.borrow_mut().note_listing(location, &entries);
        }
        Ok(entries)
    }

    pub fn read_link<'a>(&self, location: impl Into<Location<'a>>) -> Result<Vec<u8>> {
        self.link_target(self.resolve_existing(location.into(), Links::Keep)?.place())?
            .ok_or(Error::Invalid)
    }

    /// The absolute path of an existing file, with no link in it.
    pub fn real_path<'a>(&self, location: impl Into<Location<'a>>) -> Result<Vec<u8>> {
        Ok(self.resolve_existing(location.into(), Links::Follow)?.path)
    }

    /// The real path of the parent, and then the last name, which need not exist.
    pub fn absolute_name<'a>(&self, location: impl Into<Location<'a>>) -> Result<Vec<u8>> {
        Ok(self.resolve_name(location.into())?.path)
    }

    /// The real path of as much of `location` as exists, followed by the rest of it; and the device that it got to.
    pub fn furthest(&self, Location { directory, path }: Location) -> Option<(Vec<u8>, u16)> {
        let mut ends = (0..=path.len())
            .rev()
            .filter(|&end| end == 0 || matches!(path.get(end), None | Some(b'/')));
        let (trail, end) = ends.find_map(|end| {
            let start: &[u8] = if path.starts_with(b"/") { b"/" } else { b"." };
            let known = if end == 0 { start } else { &path[..end] };
            Some((
                self.resolve(
                    Location {
                        directory,
                        path: known,
                    },
                    Links::Follow,
                )
                .ok()?,
                end,
            ))
        })?;
        let nearest = if trail.exists() {
            trail.place()
        } else {
            trail.parent()
        };
        let rest = path[end..]
            .split(|&byte| byte == b'/')
            .filter(|name| !name.is_empty());
        let device = self.summary(nearest).ok()?.device;
        Some((
            rest.fold(trail.path, |path, name| crate::join(&path, name)),
            device,
        ))
    }

    pub(crate) fn summary(&self, place: &Place) -> Result<Summary> {
        match place {
            Place::Node(id) => {
                let node = &self.nodes[*id];
                Ok(Summary {
                    kind: node.kind(),
                    mode: node.mode,
                    device: node.device,
                })
            }
            Place::Lower(lower) => {
                let Metadata {
                    kind, mode, device, ..
                } = lower.metadata;
                Ok(Summary { kind, mode, device })
            }
            Place::Absent => Err(Error::NotFound),
        }
    }

    pub(crate) fn place_metadata(&self, place: &Place) -> Result<Metadata> {
        match place {
            Place::Node(id) => self.node_metadata(*id),
            Place::Lower(lower) => Ok(lower.metadata),
            Place::Absent => Err(Error::NotFound),
        }
    }

    pub(crate) fn node_metadata(&self, id: Id) -> Result<Metadata> {
        let node = &self.nodes[id];
        let size = match &node.body {
            Body::Unloaded(path) => self.backend(node.device)?.metadata(path)?.size,
            Body::Directory(_) => DIRECTORY_SIZE,
            _ => node.usage().bytes,
        };
        Ok(Metadata {
            kind: node.kind(),
            mode: node.mode,
            size,
            device: node.device,
            inode: self.inode_of(id),
            links: node.links.into(),
            accessed: node.accessed,
            modified: node.modified,
            changed: node.changed,
        })
    }

    pub(crate) fn inode_of(&self, id: Id) -> u64 {
        let node = &self.nodes[id];
        node.inode
            .unwrap_or(u64::from(id) + if node.device == 0 { 1 } else { OVERLAY_INODES })
    }

    /// A directory's entries, sorted by name.
    pub(crate) fn list(&self, place: &Place) -> Result<Vec<Entry>> {
        let mut entries = match place {
            Place::Node(id) => {
                let node = &self.nodes[*id];
                let directory = node.directory().ok_or(Error::NotDirectory)?;
                let own = directory
                    .entries
                    .iter()
                    .filter_map(|(name, slot)| match slot {
                        Slot::Node(id) => Some(Entry {
                            name: name.to_vec(),
                            kind: self.nodes[*id].kind(),
                        }),
                        Slot::Deleted => None,
                    });
                let Some(lower) = &directory.lower else {
                    return Ok(own.collect());
                };
                let mut entries = match self.backend(node.device)?.read_dir(lower) {
                    Err(Error::NotFound | Error::NotDirectory) => Vec::new(),
                    entries => entries?,
                };
                entries.retain(|entry| !directory.entries.contains_key(&*entry.name));
                entries.extend(own);
                entries
            }
            Place::Lower(lower) => self.backend(lower.metadata.device)?.read_dir(&lower.path)?,
            Place::Absent => return Err(Error::NotFound),
        };
        entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        Ok(entries)
    }
}
