//! Operations that make, move and remove names, or change attributes. Checks come in the order that Linux makes them.

use crate::metadata::{OWNER_SEARCH, OWNER_WRITE};
use crate::nodes::{Body, Directory, Id, Node, Slot};
use crate::resolve::{Ending, LONGEST_PATH, Place, Trail};
use crate::{Edit, Error, Fs, Kind, Links, Location, Result, Time, join};

impl Fs {
    pub fn mkdir<'a>(&mut self, location: impl Into<Location<'a>>, mode: u32) -> Result<()> {
        let body = Body::Directory(Directory::default());
        self.make(
            location.into(),
            mode,
            body,
            Some(Edit::MakeDirectory { mode }),
        )
    }

    pub fn mkfifo<'a>(&mut self, location: impl Into<Location<'a>>, mode: u32) -> Result<()> {
        self.make(location.into(), mode, Body::Fifo, None)
    }

    pub fn symlink<'a>(&mut self, target: &[u8], link: impl Into<Location<'a>>) -> Result<()> {
        match target.len() {
            0 => Err(Error::NotFound),
            1..=LONGEST_PATH => self.make(
                link.into(),
                0o777,
                Body::Symlink(target.to_vec()),
                Some(Edit::MakeSymlink { target }),
            ),
            _ => Err(Error::NameTooLong),
        }
    }

    pub fn link<'a>(
        &mut self,
        existing: impl Into<Location<'a>>,
        new: impl Into<Location<'a>>,
    ) -> Result<()> {
        let mut old = self.resolve_existing(existing.into(), Links::Keep)?;
        let mut new = self.resolve_new(new.into(), false)?;
        let (source, directory) = (self.summary(old.place())?, self.summary(new.parent())?);
        self.check_not_read_only(directory.device)?;
        if source.device != directory.device {
            return Err(Error::CrossDevice);
        }
        self.check_may_edit(&new)?;
        if source.kind == Kind::Directory {
            return Err(Error::NotPermitted);
        }
        if let Some(lower) = self.written_through(old.place())
            && let Some(result) = self.edit_name(
                &new,
                Edit::MakeHardLink {
                    existing: &lower.path,
                },
            )
        {
            return result;
        }
        let id = self.copy_up_last(&mut old)?;
        let parent = self.copy_up_parent(&mut new)?;
        self.nodes.check_room(0, 1)?;
        self.note_change(id);
        self.attach(parent, new.name(), id);
        self.touch(id).links += 1;
        Ok(())
    }

    pub fn unlink<'a>(&mut self, location: impl Into<Location<'a>>) -> Result<()> {
        let mut trail = self.resolve_name(location.into())?;
        if !trail.is_named() {
            return Err(Error::IsDirectory);
        }
        let kind = self.check_exists(&trail)?;
        if trail.ending != Ending::Slash {
            self.check_may_edit(&trail)?;
        }
        if kind == Kind::Directory {
            return Err(Error::IsDirectory);
        }
        self.edit_name(&trail, Edit::RemoveFile)
            .unwrap_or_else(|| self.remove(&mut trail))
    }

    pub fn rmdir<'a>(&mut self, location: impl Into<Location<'a>>) -> Result<()> {
        let mut trail = self.resolve_name(location.into())?;
        match trail.ending {
            Ending::Dot => return Err(Error::Invalid),
            Ending::DotDot => return Err(Error::NotEmpty),
            Ending::Root => return Err(Error::Busy),
            Ending::Name | Ending::Slash => {}
        }
        let kind = self.summary(trail.place())?.kind;
        self.check_may_edit(&trail)?;
        if kind != Kind::Directory {
            return Err(Error::NotDirectory);
        }
        self.check_empty(&trail)?;
        self.edit_name(&trail, Edit::RemoveDirectory)
            .unwrap_or_else(|| self.remove(&mut trail))
    }

    pub fn rename<'a>(
        &mut self,
        from: impl Into<Location<'a>>,
        to: impl Into<Location<'a>>,
    ) -> Result<()> {
        let (mut from, mut to) = (
            self.resolve_name(from.into())?,
            self.resolve_name(to.into())?,
        );
        if !self.check_rename(&from, &to)? {
            return Ok(());
        }
        if let Some(parent) = self.written_through(to.parent())
            && let Some(result) = self.edit_name(
                &from,
                Edit::Rename {
                    to: &join(&parent.path, to.name()),
                },
            )
        {
            return result;
        }
        let id = self.copy_up_last(&mut from)?;
        let (old_parent, new_parent) = (
            self.copy_up_parent(&mut from)?,
            self.copy_up_parent(&mut to)?,
        );
        let moved = self.adopt_all(id)?;
        if to.exists() {
            self.remove(&mut to)?;
        }
        self.detach(old_parent, from.name(), id);
        self.cut_loose(&moved);
        self.attach(new_parent, to.name(), id);
        self.touch(id);
        Ok(())
    }

    /// Whether there is anything to do.
    fn check_rename(&self, from: &Trail, to: &Trail) -> Result<bool> {
        let inside = |inner: &Trail, outer: &Trail| inner.path.starts_with(&join(&outer.path, b""));
        if self.summary(from.parent())?.device != self.summary(to.parent())?.device
            && from.is_named()
            && to.is_named()
        {
            return Err(Error::CrossDevice);
        }
        if !from.is_named() || !to.is_named() {
            return Err(Error::Busy);
        }
        let source = self.place_metadata(from.place())?;
        let moves_directory = source.kind == Kind::Directory;
        if inside(to, from) {
            return Err(Error::Invalid);
        }
        if inside(from, to) {
            return Err(Error::NotEmpty);
        }
        if !moves_directory && (from.ending == Ending::Slash || to.ending == Ending::Slash) {
            return Err(Error::NotDirectory);
        }
        let target = to
            .exists()
            .then(|| self.place_metadata(to.place()))
            .transpose()?;
        if target
            .is_some_and(|target| (target.device, target.inode) == (source.device, source.inode))
        {
            return Ok(false);
        }
        self.check_may_edit(from)?;
        self.check_may_edit(to)?;
        match target.map(|target| (moves_directory, target.kind == Kind::Directory)) {
            Some((true, false)) => Err(Error::NotDirectory),
            Some((false, true)) => Err(Error::IsDirectory),
            _ if self.leads_to_mount(&from.path) => Err(Error::Busy),
            Some((true, true)) => self.check_empty(to).map(|()| true),
            _ => Ok(true),
        }
    }

    pub fn set_mode<'a>(&mut self, location: impl Into<Location<'a>>, mode: u32) -> Result<()> {
        let trail = self.resolve_existing(location.into(), Links::Follow)?;
        self.set_attributes(trail, Edit::SetMode { mode }, |node| {
            node.mode = mode & 0o7777
        })
    }

    pub fn set_times<'a>(
        &mut self,
        location: impl Into<Location<'a>>,
        accessed: Option<Time>,
        modified: Option<Time>,
        links: Links,
    ) -> Result<()> {
        let trail = self.resolve_existing(location.into(), links)?;
        self.set_attributes(trail, Edit::SetTimes { accessed, modified }, |node| {
            node.accessed = accessed.unwrap_or(node.accessed);
            node.modified = modified.unwrap_or(node.modified);
        })
    }

    fn set_attributes(
        &mut self,
        mut trail: Trail,
        edit: Edit,
        change: impl FnOnce(&mut Node),
    ) -> Result<()> {
        self.check_not_read_only(self.summary(trail.place())?.device)?;
        if let Some(lower) = self.written_through(trail.place()) {
            return self.edit_backend(lower.metadata.device, &lower.path, edit);
        }
        let id = self.copy_up_last(&mut trail)?;
        self.note_change(id);
        change(self.touch(id));
        Ok(())
    }

    fn resolve_new(&self, location: Location, directory: bool) -> Result<Trail> {
        let trail = self.resolve_name(location)?;
        if trail.exists() {
            Err(Error::Exists)
        } else if trail.ending == Ending::Slash && !directory {
            Err(Error::NotFound)
        } else {
            Ok(trail)
        }
    }

    fn make(
        &mut self,
        location: Location,
        mode: u32,
        body: Body,
        edit: Option<Edit>,
    ) -> Result<()> {
        let mut trail = self.resolve_new(location, matches!(body, Body::Directory(_)))?;
        self.check_may_edit(&trail)?;
        if self.written_through(trail.parent()).is_some() {
            return edit
                .and_then(|edit| self.edit_name(&trail, edit))
                .unwrap_or(Err(Error::NotPermitted));
        }
        self.add_node(&mut trail, mode, body).map(drop)
    }

    pub(crate) fn add_node(&mut self, trail: &mut Trail, mode: u32, body: Body) -> Result<Id> {
        let parent = self.copy_up_parent(trail)?;
        let node = Node::new(self.nodes[parent].device, mode, self.now, body);
        self.nodes.check_room(node.usage().bytes, 1)?;
        let id = self.nodes.insert(node);
        self.attach(parent, trail.name(), id);
        Ok(id)
    }

    fn remove(&mut self, trail: &mut Trail) -> Result<()> {
        // Deleting must work when the quota is used up, although on an overlay it takes a name.
        let quota = self.nodes.quota;
        self.nodes.quota.files = u64::MAX;
        let copied = self.copy_up_last(trail);
        self.nodes.quota = quota;
        let (id, parent) = (copied?, self.copy_up_parent(trail)?);
        self.detach(parent, trail.name(), id);
        self.drop_link(id);
        Ok(())
    }

    pub(crate) fn drop_link(&mut self, id: Id) {
        let node = self.touch(id);
        node.links = if node.kind() == Kind::Directory {
            0
        } else {
            node.links - 1
        };
        self.release_if_unused(id);
    }

    fn attach(&mut self, parent: Id, name: &[u8], id: Id) {
        self.nodes.set_entry(parent, name, Some(Slot::Node(id)));
        self.note_entry_change(parent, id, 1);
        self.note_attached(parent, name, id);
    }

    /// What `parent` has to hold under `name` for nothing to be there.
    pub(crate) fn vacant_slot(&self, parent: Id, name: &[u8]) -> Option<Slot> {
        let below = self.nodes[parent]
            .directory()
            .and_then(|directory| directory.lower.as_ref());
        let device = self.nodes[parent].device;
        let hides = below.is_some_and(|lower| {
            !matches!(
                self.look_lower(device, join(lower, name), false),
                Ok(Place::Absent)
            )
        });
        hides.then_some(Slot::Deleted)
    }

    fn detach(&mut self, parent: Id, name: &[u8], id: Id) {
        self.nodes
            .set_entry(parent, name, self.vacant_slot(parent, name));
        self.note_entry_change(parent, id, -1);
        self.note_detached(parent, name, id);
    }

    pub(crate) fn note_entry_change(&mut self, parent: Id, child: Id, added: i32) {
        let subdirectories = if self.nodes[child].kind() == Kind::Directory {
            added
        } else {
            0
        };
        let parent = self.touch(parent);
        parent.modified = parent.changed;
        parent.links = parent.links.saturating_add_signed(subdirectories).max(2);
    }

    fn touch(&mut self, id: Id) -> &mut Node {
        let node = self.nodes.edit(id);
        node.changed = self.now;
        node
    }

    fn copy_up_last(&mut self, trail: &mut Trail) -> Result<Id> {
        self.copy_up(trail, trail.depth())
    }

    fn copy_up_parent(&mut self, trail: &mut Trail) -> Result<Id> {
        self.copy_up(trail, trail.depth() - 1)
    }

    /// Whether the trail's last name may be made or removed.
    pub(crate) fn check_may_edit(&self, trail: &Trail) -> Result<()> {
        let parent = self.summary(trail.parent())?;
        self.check_not_read_only(parent.device)?;
        parent.require(OWNER_WRITE | OWNER_SEARCH)
    }

    fn check_empty(&self, trail: &Trail) -> Result<()> {
        if self.leads_to_mount(&trail.path) {
            return Err(Error::Busy);
        }
        if self.list(trail.place())?.is_empty() {
            Ok(())
        } else {
            Err(Error::NotEmpty)
        }
    }

    /// Hands the edit to the backend, if the trail's last name is on a read-write mount.
    fn edit_name(&self, trail: &Trail, edit: Edit) -> Option<Result<()>> {
        let parent = self.written_through(trail.parent())?;
        Some(self.edit_backend(
            parent.metadata.device,
            &join(&parent.path, trail.name()),
            edit,
        ))
    }
}
