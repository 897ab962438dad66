//! Any filesystem of the `vfs` crate, as a backend.

use crate::{Backend, BackendFile, Edit, Entry, Error, Intent, Kind, Metadata, Result, Time, join};
use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};
use vfs::error::VfsErrorKind;
use vfs::{FileSystem, SeekAndRead, VfsError, VfsFileType};

/// A write into the middle of a file rewrites all of it in memory, so its size needs a bound.
const LARGEST_REWRITE: u64 = 256 << 20;

/// Files show mode 644 and directories 755. There are no links.
///
/// `cmd > file` reaches the filesystem as one `create_file` with the first bytes written, so a live object never sees
/// an empty value in between, and an error from `write` or `flush` fails the command.
pub struct Adapter(Rc<dyn FileSystem>);

impl Adapter {
    pub fn new(filesystem: impl FileSystem) -> Self {
        Self(Rc::new(filesystem))
    }
}

impl From<VfsError> for Error {
    fn from(error: VfsError) -> Self {
        match error.kind() {
            VfsErrorKind::IoError(error) => io::Error::from(error.kind()).into(),
            VfsErrorKind::FileNotFound => Self::NotFound,
            VfsErrorKind::InvalidPath => Self::Invalid,
            VfsErrorKind::DirectoryExists | VfsErrorKind::FileExists => Self::Exists,
            VfsErrorKind::NotSupported => Self::Unsupported,
            VfsErrorKind::Other(_) => Self::Io,
        }
    }
}

/// The `vfs` crate's paths start with a slash, except for the root, which is empty.
fn rooted(path: &[u8]) -> Result<String> {
    let path = str::from_utf8(path).map_err(|_| Error::Invalid)?;
    if path.split('/').any(|name| name == "..") {
        return Err(Error::PermissionDenied);
    }
    Ok(if path.is_empty() {
        String::new()
    } else {
        format!("/{path}")
    })
}

fn metadata(filesystem: &dyn FileSystem, path: &str) -> Result<Metadata> {
    let found = filesystem.metadata(path)?;
    let (kind, mode) = match found.file_type {
        VfsFileType::File => (Kind::File, 0o644),
        VfsFileType::Directory => (Kind::Directory, 0o755),
    };
    let mut inode = DefaultHasher::new();
    path.hash(&mut inode);
    let modified = found.modified.map(Time::from).unwrap_or_default();
    let accessed = found.accessed.map_or(modified, Time::from);
    Ok(Metadata {
        accessed,
        modified,
        changed: modified,
        ..Metadata::new(kind, mode, found.len, inode.finish() >> 32)
    })
}

impl Backend for Adapter {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        metadata(&*self.0, &rooted(path)?)
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let names = self.0.read_dir(&rooted(path)?)?.map(String::into_bytes);
        let entries = names.filter_map(|name| match self.metadata(&join(path, &name)) {
            Err(Error::NotFound) => None,
            found => Some(found.map(|metadata| Entry {
                name,
                kind: metadata.kind,
            })),
        });
        entries.collect()
    }

    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>> {
        let path = rooted(path)?;
        let reader = if intent == Intent::Read {
            Some(self.0.open_file(&path)?)
        } else {
            None
        };
        if let Intent::Create { .. } = intent {
            self.0.create_file(&path)?.flush()?;
        }
        Ok(Box::new(File {
            filesystem: self.0.clone(),
            path,
            reader: RefCell::new(reader),
            emptied: Cell::new(false),
        }))
    }

    fn edit(&self, path: &[u8], edit: Edit) -> Result<()> {
        let (filesystem, path) = (&*self.0, rooted(path)?);
        match edit {
            Edit::MakeDirectory { .. } => Ok(filesystem.create_dir(&path)?),
            Edit::RemoveFile => Ok(filesystem.remove_file(&path)?),
            Edit::RemoveDirectory => Ok(filesystem.remove_dir(&path)?),
            Edit::Rename { to } => rename(filesystem, &path, &rooted(to)?),
            Edit::SetTimes {
                modified:
                    Some(Time {
                        seconds,
                        nanoseconds,
                    }),
                ..
            } => {
                let seconds = u32::try_from(seconds).map_err(|_| Error::Invalid)?;
                let time = UNIX_EPOCH + Duration::new(seconds.into(), nanoseconds);
                match filesystem
                    .set_modification_time(&path, time)
                    .map_err(Error::from)
                {
                    Err(Error::Unsupported) => Ok(()),
                    result => result,
                }
            }
            // As on FAT, what cannot be stored is dropped: otherwise `cp` and `sed -i` would fail.
            Edit::SetTimes { .. } | Edit::SetMode { .. } => Ok(()),
            Edit::MakeSymlink { .. } | Edit::MakeHardLink { .. } => Err(Error::NotPermitted),
        }
    }
}

fn rename(filesystem: &dyn FileSystem, from: &str, to: &str) -> Result<()> {
    if metadata(filesystem, from)?.kind == Kind::Directory {
        // `mv` answers a cross-device error by copying.
        return filesystem
            .move_dir(from, to)
            .map_err(|error| match error.into() {
                Error::Unsupported => Error::CrossDevice,
                error => error,
            });
    }
    match filesystem.move_file(from, to).map_err(Error::from) {
        Err(Error::Unsupported) => {
            let (mut source, mut target) =
                (filesystem.open_file(from)?, filesystem.create_file(to)?);
            io::copy(&mut source, &mut target)?;
            target.flush()?;
            Ok(filesystem.remove_file(from)?)
        }
        result => result,
    }
}

struct File {
    filesystem: Rc<dyn FileSystem>,
    path: String,
    reader: RefCell<Option<Box<dyn SeekAndRead + Send>>>,
    /// Whether the file was cut to nothing, and the filesystem has not been told yet.
    emptied: Cell<bool>,
}

impl File {
    fn replace(&self, contents: &[u8]) -> Result<()> {
        self.emptied.set(false);
        let mut writer = self.filesystem.create_file(&self.path)?;
        writer.write_all(contents)?;
        Ok(writer.flush()?)
    }

    fn rewrite(&self, len: u64, change: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        if len.max(self.metadata()?.size) > LARGEST_REWRITE {
            return Err(Error::NoSpace);
        }
        let mut contents = Vec::new();
        if !self.emptied.get() {
            self.filesystem
                .open_file(&self.path)?
                .read_to_end(&mut contents)?;
        }
        change(&mut contents);
        self.replace(&contents)
    }
}

impl BackendFile for File {
    fn metadata(&self) -> Result<Metadata> {
        let found = metadata(&*self.filesystem, &self.path)?;
        Ok(if self.emptied.get() {
            Metadata { size: 0, ..found }
        } else {
            found
        })
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        // Some readers of the `vfs` crate panic when they are positioned past their end.
        let mut slot = self.reader.borrow_mut();
        let reader = match &mut *slot {
            _ if self.emptied.get() => return Ok(0),
            Some(reader) => reader,
            None => slot.insert(self.filesystem.open_file(&self.path)?),
        };
        if offset >= reader.seek(SeekFrom::End(0))? {
            return Ok(0);
        }
        reader.seek(SeekFrom::Start(offset))?;
        Ok(reader.read(buffer)?)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<usize> {
        self.reader.take();
        let size = self.metadata()?.size;
        if offset == size && size > 0 {
            match self.filesystem.append_file(&self.path).map_err(Error::from) {
                Err(Error::Unsupported) => {}
                writer => {
                    let mut writer = writer?;
                    writer.write_all(bytes)?;
                    writer.flush()?;
                    return Ok(bytes.len());
                }
            }
        }
        let end = offset.saturating_add(bytes.len() as u64);
        self.rewrite(end, |contents| {
            contents.resize(contents.len().max(end as usize), 0);
            contents[offset as usize..end as usize].copy_from_slice(bytes);
        })?;
        Ok(bytes.len())
    }

    fn set_len(&self, len: u64) -> Result<()> {
        self.reader.take();
        if len == 0 {
            self.emptied.set(true);
            return Ok(());
        }
        self.rewrite(len, |contents| contents.resize(len as usize, 0))
    }
}

impl Drop for File {
    fn drop(&mut self) {
        if self.emptied.get() {
            // Closing a file has nobody to report to.
            let _ = self.replace(&[]);
        }
    }
}
