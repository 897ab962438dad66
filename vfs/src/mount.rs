//! The table of mounts.

use crate::nodes::{Body, Directory, Id, Node};
use crate::resolve::{Lower, Place};
use crate::{Backend, Edit, Error, Fs, Kind, Links, Location, Metadata, Result};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

const REMEMBERED_DIRECTORIES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MountMode {
    ReadOnly,
    /// Writes stay in memory. What has not been written to shows the backend's present state.
    CopyOnWrite,
    ReadWrite,
}

#[derive(Clone)]
pub(crate) struct Mount {
    /// Absolute, and free of links.
    pub point: Vec<u8>,
    /// A second path at which it shows.
    alias: Option<Vec<u8>>,
    pub mode: MountMode,
    /// The top of the overlay, on a copy-on-write mount.
    pub root: Option<Id>,
    /// `None` on a mount that came from a snapshot and has not been mounted again.
    pub backend: Option<Rc<dyn Backend>>,
    /// Directories that paths have led through, so that a deep path costs the backend one look-up.
    directories: RefCell<BTreeMap<Vec<u8>, Metadata>>,
}

impl Mount {
    pub fn detached(point: Vec<u8>, root: Option<Id>) -> Self {
        Self {
            point,
            alias: None,
            mode: MountMode::CopyOnWrite,
            root,
            backend: None,
            directories: RefCell::default(),
        }
    }

    pub fn places(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::once(&self.point[..]).chain(self.alias.as_deref())
    }
}

impl Fs {
    /// Shows `backend` at `point`, hiding whatever is there. Missing parents are made. Returns the mount's device.
    ///
    /// A copy-on-write mount takes up the changes that a snapshot holds for the same point.
    pub fn mount(
        &mut self,
        point: &[u8],
        backend: Rc<dyn Backend>,
        mode: MountMode,
    ) -> Result<u16> {
        let top = backend.metadata(b"")?;
        if top.kind != Kind::Directory {
            return Err(Error::NotDirectory);
        }
        self.ahead.take();
        self.make_parents(point)?;
        let point = self.resolve(point.into(), Links::Follow)?.path;
        let index = self
            .mounts
            .iter()
            .position(|mount| mount.point == point)
            .unwrap_or(self.mounts.len());
        let device = u16::try_from(index + 1).map_err(|_| Error::NoSpace)?;
        if point == b"/"
            || self
                .mounts
                .get(index)
                .is_some_and(|mount| mount.backend.is_some())
        {
            return Err(Error::Busy);
        }
        let saved = self.mounts.get(index).and_then(|mount| mount.root);
        let root = match (mode, saved) {
            (MountMode::CopyOnWrite, Some(root)) => Some(root),
            (MountMode::CopyOnWrite, None) => {
                let body = Body::Directory(Directory {
                    lower: Some(Vec::new()),
                    ..Directory::default()
                });
                Some(
                    self.nodes
                        .insert(Node::copy_of(&Metadata { device, ..top }, body)),
                )
            }
            (_, Some(root)) if self.holds_changes(root) => return Err(Error::Busy),
            (_, Some(root)) => {
                self.nodes.remove(root);
                None
            }
            (_, None) => None,
        };
        let mount = Mount {
            mode,
            backend: Some(backend),
            ..Mount::detached(point, root)
        };
        match self.mounts.get_mut(index) {
            Some(slot) => *slot = mount,
            None => self.mounts.push(mount),
        }
        Ok(device)
    }

    /// Shows what is mounted at `point` at `alias` too. Missing parents are made.
    pub fn bind(&mut self, point: &[u8], alias: &[u8]) -> Result<()> {
        self.ahead.take();
        self.make_parents(alias)?;
        let (point, alias) = (
            self.real_path(point)?,
            self.resolve(alias.into(), Links::Follow)?.path,
        );
        if alias == b"/" || self.mounted_at(&alias, true).is_some() {
            return Err(Error::Busy);
        }
        self.mounts
            .iter_mut()
            .find(|mount| mount.point == point)
            .ok_or(Error::Invalid)?
            .alias = Some(alias);
        Ok(())
    }

    /// Gives the copy-on-write mount at `point` another backend, and keeps its changes. Returns whether there is one.
    pub fn replace_backend(&mut self, point: &[u8], backend: Rc<dyn Backend>) -> bool {
        self.ahead.take();
        let overlay = self
            .mounts
            .iter_mut()
            .find(|mount| mount.point == point && mount.root.is_some());
        overlay.map(|mount| mount.backend = Some(backend)).is_some()
    }

    /// The points at which a snapshot holds changes to a mount that is not mounted now.
    pub fn missing_mounts(&self) -> impl Iterator<Item = &[u8]> {
        let detached = self.mounts.iter().filter(|mount| mount.backend.is_none());
        detached
            .filter(|mount| mount.root.is_some_and(|root| self.holds_changes(root)))
            .map(|mount| &*mount.point)
    }

    /// Forgets what is remembered of mounted files. Call it when others may have changed them.
    pub fn refresh(&self) {
        self.forget_fresh();
        self.ahead.borrow_mut().interrupt();
        for mount in &self.mounts {
            mount.directories.borrow_mut().clear();
        }
    }

    /// For a mounted directory whose times have changed.
    pub(crate) fn forget_directory(&self, device: u16, path: &[u8]) {
        if let Some(mount) = self.mount_of(device) {
            mount.directories.borrow_mut().remove(path);
        }
    }

    /// Makes the directories that lead to `location`.
    pub fn make_parents<'a>(&mut self, location: impl Into<Location<'a>>) -> Result<()> {
        let Location { directory, path } = location.into();
        for end in (1..path.len()).filter(|&end| path[end] == b'/') {
            match self.mkdir(
                Location {
                    directory,
                    path: &path[..end],
                },
                0o755,
            ) {
                Ok(()) | Err(Error::Exists) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn holds_changes(&self, root: Id) -> bool {
        self.nodes[root].usage().files > 0
    }

    pub(crate) fn attached(&self) -> impl Iterator<Item = (u16, &Mount)> {
        (1..)
            .zip(&self.mounts)
            .filter(|(_, mount)| mount.backend.is_some())
    }

    fn mount_of(&self, device: u16) -> Option<&Mount> {
        self.mounts.get(usize::from(device).checked_sub(1)?)
    }

    pub(crate) fn backend(&self, device: u16) -> Result<&dyn Backend> {
        self.mount_of(device)
            .and_then(|mount| mount.backend.as_deref())
            .ok_or(Error::Io)
    }

    /// The root of whatever is mounted at `path`.
    pub(crate) fn mounted_at(&self, path: &[u8], passing: bool) -> Option<Result<Place>> {
        let (device, mount) = self
            .attached()
            .find(|(_, mount)| mount.places().any(|at| at == path))?;
        Some(mount.root.map_or_else(
            || self.look_lower(device, Vec::new(), passing),
            |root| Ok(Place::Node(root)),
        ))
    }

    pub(crate) fn leads_to_mount(&self, path: &[u8]) -> bool {
        let mut places = self.attached().flat_map(|(_, mount)| mount.places());
        places.any(|at| {
            at.strip_prefix(path)
                .is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
        })
    }

    /// Asks a backend about `path`. `passing` says that more of the path follows.
    pub(crate) fn look_lower(&self, device: u16, path: Vec<u8>, passing: bool) -> Result<Place> {
        let directories = &self.mount_of(device).ok_or(Error::Io)?.directories;
        if passing && let Some(&metadata) = directories.borrow().get(&path) {
            return Ok(Place::Lower(Box::new(Lower { path, metadata })));
        }
        let metadata = match self.backend(device)?.metadata(&path) {
            Ok(metadata) => Metadata { device, ..metadata },
            Err(Error::NotFound | Error::NotDirectory) => return Ok(Place::Absent),
            Err(error) => return Err(error),
        };
        if metadata.kind == Kind::Directory {
            let mut directories = directories.borrow_mut();
            if directories.len() == REMEMBERED_DIRECTORIES {
                directories.clear();
            }
            directories.insert(path.clone(), metadata);
        }
        Ok(Place::Lower(Box::new(Lower { path, metadata })))
    }

    pub(crate) fn check_not_read_only(&self, device: u16) -> Result<()> {
        match self.mount_of(device) {
            Some(Mount {
                mode: MountMode::ReadOnly,
                ..
            }) => Err(Error::ReadOnly),
            _ => Ok(()),
        }
    }

    /// The mounted file at `place`, if changes to it go to its backend and not to memory.
    pub(crate) fn written_through<'a>(&self, place: &'a Place) -> Option<&'a Lower> {
        let Place::Lower(lower) = place else {
            return None;
        };
        self.is_written_through(lower.metadata.device)
            .then_some(lower)
    }

    pub(crate) fn is_written_through(&self, device: u16) -> bool {
        self.mount_of(device)
            .is_some_and(|mount| mount.mode == MountMode::ReadWrite)
    }

    pub(crate) fn edit_backend(&self, device: u16, path: &[u8], edit: Edit) -> Result<()> {
        self.forget_fetched();
        self.refresh();
        self.backend(device)?.edit(path, edit)
    }
}
