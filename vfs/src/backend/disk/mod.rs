//! A directory of the real disk. Every path goes through cap-std, which refuses to leave that directory.

mod census;
mod fetch;
mod guard;
mod hidden;
mod repositories;
mod survey;

pub use hidden::{Hidden, is_credential};
pub use repositories::work_tree;

use crate::{
    Backend, BackendFile, Edit, Entry, Error, Fetched, Intent, Kind, Lock, Metadata, Result, Run,
    Sight, Time, join,
};
use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, SystemTimeSpec};
use cap_std::fs::{self, Dir, DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use guard::LinkedSecrets;
use repositories::Repositories;
use rustix::fs::{FileType, FlockOperation, OFlags, RawMode};
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

/// Set-user-ID and set-group-ID never reach the disk.
const SAFE_MODE: u32 = 0o1777;

/// It trusts neither its caller's paths nor its caller's word that the mount is writable. Credentials are [`Hidden`].
pub struct Disk {
    root: Dir,
    /// Absolute, and free of links.
    directory: PathBuf,
    writable: bool,
    hidden: Hidden,
    left_out: Vec<Vec<u8>>,
    repositories: Repositories,
    linked_secrets: RefCell<Option<LinkedSecrets>>,
    /// The inode numbers of what was made through this mount.
    made_here: RefCell<HashSet<u64>>,
    /// That of the file that was fetched last, with its path.
    latest_folder: RefCell<Option<(Vec<u8>, Dir)>>,
}

impl Disk {
    pub fn read_only(directory: &Path) -> io::Result<Self> {
        let root = Dir::open_ambient_dir(directory, cap_std::ambient_authority())?;
        let (hidden, left_out, repositories, linked_secrets, made_here) = Default::default();
        let directory = directory.canonicalize()?;
        Ok(Self {
            root,
            directory,
            writable: false,
            hidden,
            left_out,
            repositories,
            linked_secrets,
            made_here,
            latest_folder: RefCell::default(),
        })
    }

    pub fn writable(directory: &Path) -> io::Result<Self> {
        let disk = Self::read_only(directory)?;
        Ok(Self {
            writable: true,
            repositories: Repositories::frozen(&disk.directory),
            ..disk
        })
    }

    #[must_use]
    pub fn hiding(self, hidden: Hidden) -> Self {
        Self { hidden, ..self }
    }

    /// If `folder`, which is absolute and free of links, lies inside, it is not even listed.
    #[must_use]
    pub fn leaving_out(mut self, folder: &Path) -> Self {
        let inside = folder
            .strip_prefix(&self.directory)
            .ok()
            .filter(|inside| !inside.as_os_str().is_empty());
        self.left_out
            .extend(inside.map(|inside| inside.as_os_str().as_bytes().to_vec()));
        self
    }

    /// The real path.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    fn check_writable(&self) -> Result<()> {
        if self.writable {
            Ok(())
        } else {
            Err(Error::ReadOnly)
        }
    }

    fn open_regular(&self, path: &[u8], intent: Intent) -> Result<DiskFile> {
        if !matches!(intent, Intent::Create { .. }) && self.metadata(path)?.kind != Kind::File {
            return Err(Error::NoDevice);
        }
        self.open_unchecked(path, intent)
    }

    fn open_unchecked(&self, path: &[u8], intent: Intent) -> Result<DiskFile> {
        DiskFile::open(&self.root, path, intent)
    }

    /// The entries of the folder that has `path` in the mount, and `inside` in `start`.
    fn entries_of(&self, path: &[u8], start: &Dir, inside: &[u8]) -> Result<Vec<Entry>> {
        let mut options = fs::OpenOptions::new();
        options.read(true).custom_flags(libc::O_DIRECTORY);
        let folder = start.open_with(relative(inside), &options)?;
        // cap-std's own listing would open the folder a second time.
        let mut listing = rustix::fs::Dir::new(folder).map_err(io::Error::from)?;
        let mut entries = Vec::new();
        while let Some(entry) = listing.read() {
            let entry = entry.map_err(io::Error::from)?;
            let name = entry.file_name().to_bytes();
            let is_left_out = !self.left_out.is_empty() && self.is_left_out(&join(path, name));
            if is_left_out || matches!(name, b"." | b"..") {
                continue;
            }
            let kind = match kind_of(entry.file_type()) {
                Some(kind) => kind,
                None => self.metadata(&join(path, name))?.kind,
            };
            let name = name.to_vec();
            entries.push(Entry { name, kind });
        }
        Ok(entries)
    }

    fn note_made(&self, path: &[u8]) {
        self.made_here
            .borrow_mut()
            .extend(self.metadata(path).map(|found| found.inode));
    }

    /// The machine knows one user only, so an editor in it cannot give its new file the owner of the old one.
    fn pass_on_owner(&self, from: &[u8], to: &[u8]) -> Option<()> {
        let old = self
            .root
            .symlink_metadata(relative(to))
            .ok()
            .filter(fs::Metadata::is_file)?;
        let DiskFile { file, .. } = self.open_regular(from, Intent::Read).ok()?;
        let new = file
            .metadata()
            .ok()
            .filter(|new| self.made_here.borrow().contains(&new.ino()))?;
        // Whoever may not give a file away may still be able to keep its group.
        let give = |owner| std::os::unix::fs::fchown(&file, owner, Some(old.gid()));
        ((old.uid(), old.gid()) != (new.uid(), new.gid()))
            .then(|| give(Some(old.uid())).or_else(|_| give(None)))?
            .ok()
    }
}

fn relative(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(if path.is_empty() { b"." } else { path }))
}

/// `None` for a type that the system does not name.
#[doc(hidden)]
pub fn kind_of(file_type: FileType) -> Option<Kind> {
    Some(match file_type {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Directory,
        FileType::Symlink => Kind::Symlink,
        FileType::Fifo => Kind::Fifo,
        FileType::Socket => Kind::Socket,
        FileType::CharacterDevice => Kind::CharDevice,
        FileType::BlockDevice => Kind::BlockDevice,
        FileType::Unknown => return None,
    })
}

fn convert(metadata: &fs::Metadata) -> Result<Metadata> {
    let time = |seconds, nanoseconds: i64| Time {
        seconds,
        nanoseconds: nanoseconds as u32,
    };
    Ok(Metadata {
        kind: kind_of(FileType::from_raw_mode(metadata.mode() as RawMode))
            .ok_or(Error::Unsupported)?,
        mode: metadata.mode() & 0o7777,
        size: metadata.len(),
        device: 0,
        inode: metadata.ino(),
        links: metadata.nlink(),
        accessed: time(metadata.atime(), metadata.atime_nsec()),
        modified: time(metadata.mtime(), metadata.mtime_nsec()),
        changed: time(metadata.ctime(), metadata.ctime_nsec()),
    })
}

fn time_spec(time: Option<Time>) -> Result<Option<SystemTimeSpec>> {
    let Some(Time {
        seconds,
        nanoseconds,
    }) = time
    else {
        return Ok(None);
    };
    let whole = Duration::from_secs(seconds.unsigned_abs());
    let moment = if seconds < 0 {
        UNIX_EPOCH.checked_sub(whole)
    } else {
        UNIX_EPOCH.checked_add(whole)
    };
    let moment =
        moment.and_then(|moment| moment.checked_add(Duration::from_nanos(nanoseconds.into())));
    Ok(Some(SystemTimeSpec::Absolute(
        cap_std::time::SystemTime::from_std(moment.ok_or(Error::Invalid)?),
    )))
}

impl Backend for Disk {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        if self.is_left_out(path) {
            return Err(Error::NotFound);
        }
        convert(&self.root.symlink_metadata(relative(path))?)
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>> {
        if self.is_left_out(path) {
            return Err(Error::NotFound);
        }
        self.entries_of(path, &self.root, path)
    }

    fn survey(&self, queries: &[&[u8]]) -> Result<Vec<Result<Sight>>> {
        Ok(self.survey_quickly(queries))
    }

    fn fetch(&self, path: &[u8]) -> Option<Fetched> {
        self.fetch_regular(path)
    }

    fn metadata_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<Run<Metadata>> {
        Some(Box::new(self.look_at_run(folder, names).into_iter()))
    }

    fn fetch_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<Run<Fetched>> {
        Some(Box::new(self.fetch_regular_run(folder, names).into_iter()))
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.check_name(path)?;
        Ok(self
            .root
            .read_link_contents(relative(path))?
            .into_os_string()
            .into_vec())
    }

    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>> {
        if intent != Intent::Read {
            self.check_writable()?;
            self.check_name(path)?;
        }
        let file = self.open_regular(path, intent)?;
        let found = file.metadata()?;
        match intent {
            _ if found.kind != Kind::File => return Err(Error::NoDevice),
            Intent::Read => self.check_shown(path, &found, Some(&file))?,
            Intent::Create { .. } => _ = self.made_here.borrow_mut().insert(found.inode),
            Intent::Write | Intent::ReadWrite => {}
        }
        Ok(Box::new(file))
    }

    fn permit_change(&self, path: &[u8]) -> Result<()> {
        self.check_name(path)
    }

    fn edit(&self, name: &[u8], edit: Edit) -> Result<()> {
        self.check_writable()?;
        self.check_name(name)?;
        if let Edit::MakeHardLink { existing: other } | Edit::Rename { to: other } = edit {
            self.check_name(other)?;
        }
        if let Edit::Rename { to } = edit {
            self.check_movable(name)?;
            self.pass_on_owner(name, to);
        }
        // A number that is given up may come to stand for a secret.
        let lost = match edit {
            Edit::RemoveFile | Edit::RemoveDirectory => self.metadata(name).ok(),
            Edit::Rename { to } => self.metadata(to).ok(),
            _ => None,
        };
        if let Some(lost) = lost {
            self.made_here.borrow_mut().remove(&lost.inode);
        }
        self.latest_folder.take();
        let (root, path) = (&self.root, relative(name));
        match edit {
            Edit::MakeDirectory { mode } => {
                root.create_dir_with(path, fs::DirBuilder::new().mode(mode & SAFE_MODE))
            }
            Edit::MakeSymlink { target } => root.symlink_contents(OsStr::from_bytes(target), path),
            Edit::MakeHardLink { existing } => root.hard_link(relative(existing), root, path),
            Edit::RemoveFile => root.remove_file(path),
            Edit::RemoveDirectory => root.remove_dir(path),
            Edit::Rename { to } => root.rename(path, root, relative(to)),
            Edit::SetMode { mode } => {
                root.set_permissions(path, fs::Permissions::from_mode(mode & SAFE_MODE))
            }
            Edit::SetTimes { accessed, modified } => {
                root.set_symlink_times(path, time_spec(accessed)?, time_spec(modified)?)
            }
        }?;
        if matches!(edit, Edit::MakeDirectory { .. } | Edit::MakeSymlink { .. }) {
            self.note_made(name);
        }
        Ok(())
    }
}

struct DiskFile {
    file: fs::File,
    appends: Cell<bool>,
}

impl DiskFile {
    fn open(start: &Dir, path: &[u8], intent: Intent) -> Result<Self> {
        let mut options = fs::OpenOptions::new();
        // Without O_NONBLOCK, a FIFO put in the file's place after it was checked would hang the call.
        options
            .follow(FollowSymlinks::No)
            .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
        options
            .read(intent != Intent::Write)
            .write(intent != Intent::Read);
        if let Intent::Create { mode } = intent {
            options.create_new(true).mode(mode & SAFE_MODE);
        }
        Ok(Self {
            file: start.open_with(relative(path), &options)?,
            appends: Cell::new(false),
        })
    }
}

impl BackendFile for DiskFile {
    fn metadata(&self) -> Result<Metadata> {
        convert(&self.file.metadata()?)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        Ok(self.file.read_at(buffer, offset)?)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<usize> {
        Ok(self.file.write_at(bytes, offset)?)
    }

    fn append(&self, bytes: &[u8]) -> Result<usize> {
        if !self.appends.get() {
            rustix::fs::fcntl_setfl(&self.file, OFlags::APPEND).map_err(io::Error::from)?;
            self.appends.set(true);
        }
        Ok((&self.file).write(bytes)?)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        Ok(self.file.set_len(len)?)
    }

    fn try_lock(&self, lock: Lock) -> Result<bool> {
        let operation = match lock {
            Lock::Shared => FlockOperation::NonBlockingLockShared,
            Lock::Exclusive => FlockOperation::NonBlockingLockExclusive,
            Lock::Release => FlockOperation::NonBlockingUnlock,
        };
        match rustix::fs::flock(&self.file, operation) {
            Err(rustix::io::Errno::WOULDBLOCK) => Ok(false),
            result => Ok(result.map(|()| true).map_err(io::Error::from)?),
        }
    }
}
