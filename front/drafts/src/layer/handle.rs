//! Reaches files that untrusted programs may be changing. No link is followed, and their modes do not stand in the way.

use crate::disk::{Found, Name, OWNER_ALL, is_absence};
use crate::key::Key;
use rustix::fs::{self, FileType, Mode, OFlags};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::rc::Rc;
use tellin_machine::vfs::Kind;

pub const READ: u32 = 0o400;
pub const WRITE: u32 = 0o200;
pub const SEARCH: u32 = 0o100;

/// A regular file or a folder, on which its owner has certain rights for as long as this lives.
pub struct Handle {
    file: Rc<File>,
    /// The mode to go back to.
    lifted: Option<u32>,
}

impl Handle {
    pub fn new(file: &Rc<File>, kind: FileType, rights: u32) -> io::Result<Self> {
        let mode = fs::fstat(file)?.st_mode;
        if FileType::from_raw_mode(mode) != kind {
            return Err(ErrorKind::NotADirectory.into());
        }
        let mut handle = Self {
            file: file.clone(),
            lifted: None,
        };
        if mode & rights != rights {
            fs::chmod(handle.path(), Mode::from_raw_mode(mode | rights))?;
            handle.lifted = Some(mode);
        }
        Ok(handle)
    }

    /// What is at `key`, which must be of this `kind`.
    pub fn find(top: &Rc<File>, key: &Key, kind: FileType, rights: u32) -> io::Result<Self> {
        let mut file = top.clone();
        for name in key.names() {
            file = Self::new(&file, FileType::Directory, SEARCH)?.locate(name)?;
        }
        Self::new(&file, kind, rights)
    }

    /// The folder that holds `key`. For the top, that is itself.
    pub fn around(top: &Rc<File>, key: &Key, rights: u32) -> io::Result<(Self, Name)> {
        let parent = key.parent().unwrap_or_else(|| key.clone());
        let folder = Self::find(top, &parent, FileType::Directory, rights | SEARCH)?;
        let name = folder.name(if key.path.is_empty() {
            b"."
        } else {
            key.name()
        });
        Ok((folder, name))
    }

    pub fn look(top: &Rc<File>, key: &Key) -> io::Result<Option<Found>> {
        match Self::around(top, key, 0).and_then(|(_folder, name)| name.look()) {
            Err(error) if is_absence(&error) => Ok(None),
            found => found.map(Some),
        }
    }

    /// A path that leads to this very file, whatever has become of its name.
    pub fn path(&self) -> String {
        format!("/proc/self/fd/{}", self.file.as_raw_fd())
    }

    pub fn locate(&self, name: &[u8]) -> io::Result<Rc<File>> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Rc::new(
            fs::openat(&self.file, name, flags, Mode::empty())?.into(),
        ))
    }

    pub fn folder(&self, name: &[u8], rights: u32) -> io::Result<Self> {
        Self::new(&self.locate(name)?, FileType::Directory, rights)
    }

    pub fn name(&self, name: &[u8]) -> Name {
        Name::new(&self.file, name)
    }

    /// Each name in a folder, with its type.
    pub fn entries(&self) -> io::Result<Vec<(Vec<u8>, FileType)>> {
        let mut entries = Vec::new();
        for entry in fs::Dir::new(self.name(b".").open()?)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name != b"." && name != b".." {
                entries.push((name.to_vec(), entry.file_type()));
            }
        }
        Ok(entries)
    }

    pub fn set_mode(mut self, mode: u32) -> io::Result<()> {
        self.lifted = None;
        Ok(fs::chmod(self.path(), Mode::from_raw_mode(mode))?)
    }

    /// Removes what is called `name` in this folder, with all that is in it.
    pub fn remove_all(&self, name: &[u8]) -> io::Result<()> {
        match self.name(name).look() {
            Err(error) if is_absence(&error) => return Ok(()),
            Ok(found) if found.state.kind == Kind::Directory => {
                let inner = self.folder(name, OWNER_ALL)?;
                inner
                    .entries()?
                    .iter()
                    .try_for_each(|(name, _)| inner.remove_all(name))?;
            }
            _ => {}
        }
        self.name(name).remove()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(mode) = self.lifted {
            // If this fails, the wider mode shows as a change.
            let _ = fs::chmod(self.path(), Mode::from_raw_mode(mode));
        }
    }
}
