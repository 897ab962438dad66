//! How a copy-on-write mount differs from its backend. The cost follows what was touched, not the size of the tree.

use crate::data::CHUNK;
use crate::nodes::{Body, Slot};
use crate::resolve::Place;
use crate::{Error, Fs, Kind, Metadata, Result, join};
use std::collections::BTreeSet;

/// A path whose kind, mode or contents differ. Times alone are no change.
pub struct Change {
    /// From the top of the mount, which is the empty path.
    pub path: Vec<u8>,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// One side of a [`Change`]. It is good until the filesystem next changes.
pub struct Version {
    pub metadata: Metadata,
    place: Place,
}

impl Version {
    pub fn is_directory(&self) -> bool {
        self.metadata.kind == Kind::Directory
    }
}

impl Fs {
    /// The changes to the mount at `point`. A directory comes before what is in it, and names are in order.
    pub fn changes(&self, point: &[u8]) -> Result<Vec<Change>> {
        let (device, mount) = self
            .attached()
            .find(|(_, mount)| mount.point == point)
            .ok_or(Error::Invalid)?;
        let Some(root) = mount.root else {
            return Ok(Vec::new());
        };
        let mut changes = Vec::new();
        let mut pending = vec![(
            Vec::new(),
            self.look_lower(device, Vec::new(), false)?,
            Place::Node(root),
        )];
        while let Some((path, before, after)) = pending.pop() {
            let (before, after) = (self.version(before)?, self.version(after)?);
            let directory = |side: &Option<Version>| {
                side.as_ref()
                    .filter(|at| at.is_directory())
                    .map(|at| at.place.clone())
            };
            let (old, new) = (directory(&before), directory(&after));
            for name in self
                .names_to_compare(&path, old.as_ref(), new.as_ref())?
                .into_iter()
                .rev()
            {
                let child = |side: &Option<Place>| {
                    side.as_ref()
                        .map_or(Ok(Place::Absent), |at| self.child(at, &name, false))
                };
                pending.push((join(&path, &name), child(&old)?, child(&new)?));
            }
            if !self.is_same(&path, before.as_ref(), after.as_ref())? {
                changes.push(Change {
                    path,
                    before,
                    after,
                });
            }
        }
        Ok(changes)
    }

    /// A file's bytes, or a link's target.
    pub fn contents(&self, version: &Version) -> Result<Vec<u8>> {
        self.link_target(&version.place)?
            .map_or_else(|| self.read_place(&version.place), Ok)
    }

    pub(crate) fn version(&self, place: Place) -> Result<Option<Version>> {
        match self.place_metadata(&place) {
            Ok(metadata) => Ok(Some(Version { metadata, place })),
            Err(Error::NotFound) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn names_to_compare(
        &self,
        path: &[u8],
        old: Option<&Place>,
        new: Option<&Place>,
    ) -> Result<BTreeSet<Vec<u8>>> {
        match new {
            Some(Place::Lower(lower)) if lower.path == path => return Ok(BTreeSet::new()),
            Some(Place::Node(id))
                if let Body::Directory(directory) = &self.nodes[*id].body
                    && directory.lower.as_deref() == Some(path) =>
            {
                let entries = directory
                    .entries
                    .iter()
                    .filter(|(_, slot)| old.is_some() || **slot != Slot::Deleted);
                return Ok(entries.map(|(name, _)| name.to_vec()).collect());
            }
            _ => {}
        }
        let mut names = BTreeSet::new();
        for side in old.into_iter().chain(new) {
            names.extend(self.list(side)?.into_iter().map(|entry| entry.name));
        }
        Ok(names)
    }

    pub(crate) fn is_same(
        &self,
        path: &[u8],
        before: Option<&Version>,
        after: Option<&Version>,
    ) -> Result<bool> {
        let (Some(before), Some(after)) = (before, after) else {
            return Ok(before.is_none() && after.is_none());
        };
        let (old, new) = (before.metadata, after.metadata);
        match (old.kind, &after.place) {
            _ if old.kind != new.kind => Ok(false),
            (Kind::Symlink, _) => Ok(self.contents(before)? == self.contents(after)?),
            _ if old.mode != new.mode => Ok(false),
            (Kind::File, _) if old.size != new.size => Ok(false),
            (Kind::File, Place::Node(id)) if matches!(&self.nodes[*id].body, Body::Unloaded(at) if at == path) => {
                Ok(true)
            }
            (Kind::File, _) => self.has_same(&before.place, &after.place, old.size),
            _ => Ok(true),
        }
    }

    fn has_same(&self, left: &Place, right: &Place, size: u64) -> Result<bool> {
        // A mounted file that may not be read can still be replaced.
        let (Ok(left), Ok(right)) = (self.open_to_read(left), self.open_to_read(right)) else {
            return Ok(false);
        };
        let mut ours = vec![0; size.clamp(1, CHUNK as u64) as usize];
        let (mut theirs, mut offset) = (ours.clone(), 0);
        while offset < size {
            let count = self.read_open(&left, offset, &mut ours)?;
            let count = self.read_open(&right, offset, &mut theirs[..count])?;
            if count == 0 || ours[..count] != theirs[..count] {
                return Ok(false);
            }
            offset += count as u64;
        }
        Ok(true)
    }
}
