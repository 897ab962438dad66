//! Opening, reading and writing files.

use crate::data::Data;
use crate::metadata::{OWNER_READ, OWNER_WRITE};
use crate::nodes::{Body, Id};
use crate::resolve::{Ending, Last, Lower, Place, Trail};
use crate::{
    BackendFile, Error, Fetched, Fs, Intent, Kind, Links, Location, Lock, Metadata, Result, join,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpenOptions {
    pub read: bool,
    pub write: bool,
    pub truncate: bool,
    /// Makes the file, with this mode, if it is missing.
    pub create: Option<u32>,
    /// With `create`: fails if the name exists, even as a dangling link.
    pub exclusive: bool,
}

/// An open file or directory. It stays usable after the file's last name is removed. It keeps no offset, and whoever
/// holds it sees to it that it is used only as it was opened.
#[derive(Debug)]
pub struct Handle(pub(crate) usize);

#[derive(Debug)]
pub enum Opened {
    File(Handle),
    /// A FIFO made here, or a mounted character device. What it does is up to the caller.
    Special(Metadata),
}

pub(crate) struct Open {
    pub node: Option<Id>,
    /// Where it was found, if that was in a backend.
    lower: Option<Box<Lower>>,
    /// Holds the bytes unless the node does.
    file: Option<Box<dyn BackendFile>>,
}

impl Open {
    pub fn is_of(&self, device: u16, path: &[u8]) -> bool {
        self.node.is_none()
            && self
                .lower
                .as_ref()
                .is_some_and(|at| at.metadata.device == device && at.path == path)
    }

    fn of_node(id: Id) -> Self {
        Self {
            node: Some(id),
            lower: None,
            file: None,
        }
    }

    fn file(&self) -> Result<&dyn BackendFile> {
        self.file.as_deref().ok_or(Error::IsDirectory)
    }
}

impl Fs {
    pub fn open<'a>(
        &mut self,
        location: impl Into<Location<'a>>,
        options: OpenOptions,
    ) -> Result<Opened> {
        let location = location.into();
        let exclusive = options.exclusive && options.create.is_some();
        let last = match options.create {
            Some(_) if exclusive => Last::Name,
            Some(_) => Last::Create,
            None if options.read && !options.write => Last::Fetch,
            None => Last::Follow,
        };
        if last == Last::Fetch
            && let Some((lower, fetched)) = self.fetch_ahead(location)
            && lower.metadata.mode & OWNER_READ != 0
        {
            return Ok(Opened::File(self.add_fetched(lower, fetched)));
        }
        let mut trail = self.trail(location, last)?;
        let open = match options.create {
            Some(_) if trail.ending == Ending::Slash => return Err(Error::IsDirectory),
            Some(mode) if !trail.exists() => match self.create(&mut trail, mode) {
                // Another process has just made it on the real disk.
                Err(Error::Exists) if !exclusive => {
                    return self.open(
                        location,
                        OpenOptions {
                            create: None,
                            ..options
                        },
                    );
                }
                created => created?,
            },
            Some(_) if exclusive => return Err(Error::Exists),
            _ => {
                let kind = self.check_exists(&trail)?;
                let summary = self.summary(trail.place())?;
                if kind == Kind::Directory && (options.write || options.create.is_some()) {
                    return Err(Error::IsDirectory);
                }
                if kind == Kind::File && options.write {
                    self.check_not_read_only(summary.device)?;
                }
                summary.require(
                    u32::from(options.read) * OWNER_READ + u32::from(options.write) * OWNER_WRITE,
                )?;
                if let (Some(fetched), Place::Lower(lower)) = (trail.fetched.take(), trail.place())
                {
                    return Ok(Opened::File(self.add_fetched(Lower::clone(lower), fetched)));
                }
                match (kind, trail.place()) {
                    (Kind::File, _) if options.write => self.open_to_write(&mut trail, options)?,
                    (Kind::File | Kind::Directory, place) => self.open_to_read(place)?,
                    (_, Place::Node(id)) if matches!(self.nodes[*id].body, Body::Fifo) => {
                        return self.node_metadata(*id).map(Opened::Special);
                    }
                    (Kind::CharDevice, Place::Lower(lower)) => {
                        return Ok(Opened::Special(lower.metadata));
                    }
                    _ => return Err(Error::NoDevice),
                }
            }
        };
        Ok(Opened::File(self.add_open(open)))
    }

    fn add_open(&mut self, open: Open) -> Handle {
        let index = self
            .open
            .iter()
            .position(Option::is_none)
            .unwrap_or_else(|| {
                self.open.push(None);
                self.open.len() - 1
            });
        self.open[index] = Some(open);
        Handle(index)
    }

    fn add_fetched(&mut self, lower: Lower, fetched: Fetched) -> Handle {
        let handle = self.add_open(Open {
            node: None,
            lower: Some(Box::new(lower)),
            file: Some(fetched.file),
        });
        self.keep_fresh(&handle, fetched.metadata, fetched.contents);
        handle
    }

    fn create(&mut self, trail: &mut Trail, mode: u32) -> Result<Open> {
        self.check_may_edit(trail)?;
        let Some(parent) = self.written_through(trail.parent()) else {
            return self
                .add_node(trail, mode, Body::File(Data::default()))
                .map(Open::of_node);
        };
        let (device, path) = (parent.metadata.device, join(&parent.path, trail.name()));
        let file = self.backend(device)?.open(&path, Intent::Create { mode })?;
        self.forget_directory(device, &parent.path);
        let metadata = Metadata {
            device,
            ..Metadata::new(Kind::File, mode, 0, 0)
        };
        Ok(Open {
            node: None,
            lower: Some(Box::new(Lower { path, metadata })),
            file: Some(file),
        })
    }

    pub(crate) fn open_to_read(&self, place: &Place) -> Result<Open> {
        let open = |device, path| self.backend(device)?.open(path, Intent::Read);
        match place {
            Place::Node(id) => match &self.nodes[*id].body {
                Body::Unloaded(path) => Ok(Open {
                    file: Some(open(self.nodes[*id].device, path)?),
                    ..Open::of_node(*id)
                }),
                _ => Ok(Open::of_node(*id)),
            },
            Place::Lower(lower) => {
                let file = (lower.metadata.kind == Kind::File)
                    .then(|| open(lower.metadata.device, &lower.path));
                Ok(Open {
                    node: None,
                    lower: Some(lower.clone()),
                    file: file.transpose()?,
                })
            }
            Place::Absent => Err(Error::NotFound),
        }
    }

    fn open_to_write(&mut self, trail: &mut Trail, options: OpenOptions) -> Result<Open> {
        self.forget_fresh();
        if let Some(lower) = self.written_through(trail.place()) {
            self.forget_fetched();
            let intent = if options.read {
                Intent::ReadWrite
            } else {
                Intent::Write
            };
            let file = self
                .backend(lower.metadata.device)?
                .open(&lower.path, intent)?;
            if options.truncate {
                file.set_len(0)?;
            }
            return Ok(Open {
                node: None,
                lower: Some(Box::new(lower.clone())),
                file: Some(file),
            });
        }
        let found = self.place_metadata(trail.place())?;
        let has_other_names = matches!(trail.place(), Place::Lower(_)) && found.links > 1;
        let id = self.copy_up(trail, trail.depth())?;
        if has_other_names {
            self.written_links
                .entry((found.device, found.inode))
                .or_insert(id);
        }
        self.note_change(id);
        if options.truncate {
            self.nodes.set_data(id, Data::default());
            self.nodes.set_len(id, 0, self.now)?;
        } else {
            self.load(id)?;
        }
        Ok(Open::of_node(id))
    }

    pub fn close(&mut self, handle: Handle) {
        self.forget_fresh();
        if let Some(id) = self
            .open
            .get_mut(handle.0)
            .and_then(Option::take)
            .and_then(|open| open.node)
        {
            self.release_if_unused(id);
        }
    }

    pub(crate) fn release_if_unused(&mut self, id: Id) {
        if self.nodes[id].links == 0
            && !self.open.iter().flatten().any(|open| open.node == Some(id))
        {
            self.nodes.remove(id);
        }
    }

    fn opened(&self, handle: &Handle) -> Result<&Open> {
        self.open
            .get(handle.0)
            .and_then(Option::as_ref)
            .ok_or(Error::Invalid)
    }

    pub fn handle_metadata(&self, handle: &Handle) -> Result<Metadata> {
        match self.opened(handle)? {
            Open { node: Some(id), .. } => self.node_metadata(*id),
            _ if let Some(found) = self.fresh_metadata(handle) => Ok(found),
            Open {
                lower: Some(lower),
                file: Some(file),
                ..
            } => Ok(Metadata {
                device: lower.metadata.device,
                ..file.metadata()?
            }),
            Open { lower, .. } => Ok(lower.as_ref().ok_or(Error::Invalid)?.metadata),
        }
    }

    pub fn read_at(&self, handle: &Handle, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        match self.opened(handle)? {
            Open { node: None, .. }
                if let Some(count) = self.read_fresh(handle, offset, buffer) =>
            {
                Ok(count)
            }
            open => self.read_open(open, offset, buffer),
        }
    }

    pub(crate) fn read_open(&self, open: &Open, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        match open.node.map(|id| &self.nodes[id].body) {
            Some(Body::File(data)) => Ok(data.read_at(offset, buffer)),
            _ => open.file()?.read_at(offset, buffer),
        }
    }

    fn file_to_change<'a>(&self, open: &'a Open) -> Result<&'a dyn BackendFile> {
        self.forget_fetched();
        open.file()
    }

    /// Writes what fits, and fails only if nothing does.
    pub fn write_at(&mut self, handle: &Handle, offset: u64, bytes: &[u8]) -> Result<usize> {
        let open = self.opened(handle)?;
        match open.node {
            Some(id) => {
                self.note_change(id);
                self.nodes.write(id, offset, bytes, self.now)
            }
            None => self.file_to_change(open)?.write_at(offset, bytes),
        }
    }

    /// As [`Fs::write_at`], at the end. On a read-write mount, others may be adding to the file too.
    pub fn append(&mut self, handle: &Handle, bytes: &[u8]) -> Result<usize> {
        let open = self.opened(handle)?;
        match open.node {
            Some(id) => self.write_at(handle, self.nodes[id].usage().bytes, bytes),
            None => self.file_to_change(open)?.append(bytes),
        }
    }

    /// Passes a lock on to a read-write mount. Returns false if someone there holds the file.
    pub fn try_lock(&self, handle: &Handle, lock: Lock) -> Result<bool> {
        // Whoever held the lock may have written until now.
        self.forget_fetched();
        match self.opened(handle)? {
            Open {
                lower: Some(lower),
                file: Some(file),
                ..
            } if self.is_written_through(lower.metadata.device) => file.try_lock(lock),
            _ => Ok(true),
        }
    }

    /// Whether this is a mounted file that was written through another of its names, which does not show here.
    pub fn misses_writes(&self, handle: &Handle) -> bool {
        let written = || {
            let found = self.handle_metadata(handle).ok()?;
            self.written_links.get(&(found.device, found.inode))
        };
        let is_other = |&id: &Id| self.opened(handle).is_ok_and(|open| open.node != Some(id));
        !self.written_links.is_empty() && written().is_some_and(is_other)
    }

    pub fn set_len(&mut self, handle: &Handle, len: u64) -> Result<()> {
        let open = self.opened(handle)?;
        match open.node {
            Some(id) => {
                self.note_change(id);
                self.nodes.set_len(id, len, self.now)
            }
            None => self.file_to_change(open)?.set_len(len),
        }
    }

    /// Refuses a mounted file that is larger than the quota.
    pub fn read_file<'a>(&self, location: impl Into<Location<'a>>) -> Result<Vec<u8>> {
        let trail = self.resolve_existing(location.into(), Links::Follow)?;
        self.read_place(trail.place())
    }

    pub(crate) fn read_place(&self, place: &Place) -> Result<Vec<u8>> {
        let size = match self.place_metadata(place)? {
            Metadata {
                kind: Kind::Directory,
                ..
            } => return Err(Error::IsDirectory),
            Metadata {
                kind: Kind::File,
                size,
                ..
            } => size,
            _ => return Err(Error::NoDevice),
        };
        let open = self.open_to_read(place)?;
        let (mut contents, mut wanted) = (Vec::new(), size);
        loop {
            if wanted > self.quota().bytes {
                return Err(Error::ByteQuota);
            }
            let filled = contents.len();
            contents.resize(wanted as usize + 1, 0);
            let count = self.read_open(&open, filled as u64, &mut contents[filled..])?;
            contents.truncate(filled + count);
            if count == 0 {
                return Ok(contents);
            }
            if contents.len() as u64 > wanted {
                wanted = (2 * wanted)
                    .min(self.quota().bytes)
                    .max(contents.len() as u64);
            }
        }
    }

    /// Makes or replaces a file.
    pub fn write_file<'a>(
        &mut self,
        location: impl Into<Location<'a>>,
        contents: &[u8],
    ) -> Result<()> {
        let options = OpenOptions {
            write: true,
            truncate: true,
            create: Some(0o644),
            ..OpenOptions::default()
        };
        let Opened::File(handle) = self.open(location, options)? else {
            return Err(Error::NoDevice);
        };
        let result = self.write_all_at(&handle, 0, contents);
        self.close(handle);
        result
    }

    pub fn write_all_at(
        &mut self,
        handle: &Handle,
        mut offset: u64,
        mut bytes: &[u8],
    ) -> Result<()> {
        while !bytes.is_empty() {
            match self.write_at(handle, offset, bytes)? {
                0 => return Err(Error::Io),
                count => (offset, bytes) = (offset + count as u64, &bytes[count..]),
            }
        }
        Ok(())
    }
}
