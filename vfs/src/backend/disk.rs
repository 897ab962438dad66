//! A directory of the real disk. Every path goes through cap-std, which refuses to leave that directory.

use crate::{Backend, BackendFile, Edit, Entry, Error, Intent, Kind, Metadata, Result, Time};
use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, SystemTimeSpec};
use cap_std::fs::{self, Dir, DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

/// Set-user-ID and set-group-ID never reach the disk.
const SAFE_MODE: u32 = 0o1777;

/// It trusts neither its caller's paths nor its caller's word that the mount is writable.
pub struct Disk {
    root: Dir,
    writable: bool,
}

impl Disk {
    pub fn read_only(directory: &Path) -> io::Result<Self> {
        Ok(Self { root: Dir::open_ambient_dir(directory, cap_std::ambient_authority())?, writable: false })
    }

    pub fn writable(directory: &Path) -> io::Result<Self> {
        Ok(Self { writable: true, ..Self::read_only(directory)? })
    }

    fn check_writable(&self) -> Result<()> {
        if self.writable { Ok(()) } else { Err(Error::ReadOnly) }
    }
}

fn relative(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(if path.is_empty() { b"." } else { path }))
}

fn kind(file_type: fs::FileType) -> Option<Kind> {
    let kinds = [
        (file_type.is_file(), Kind::File),
        (file_type.is_dir(), Kind::Directory),
        (file_type.is_symlink(), Kind::Symlink),
        (file_type.is_fifo(), Kind::Fifo),
        (file_type.is_socket(), Kind::Socket),
        (file_type.is_char_device(), Kind::CharDevice),
        (file_type.is_block_device(), Kind::BlockDevice),
    ];
    kinds.into_iter().find_map(|(matches, kind)| matches.then_some(kind))
}

fn convert(metadata: &fs::Metadata) -> Result<Metadata> {
    let time = |seconds, nanoseconds: i64| Time { seconds, nanoseconds: nanoseconds as u32 };
    Ok(Metadata {
        kind: kind(metadata.file_type()).ok_or(Error::Unsupported)?,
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
    let Some(Time { seconds, nanoseconds }) = time else { return Ok(None) };
    let whole = Duration::from_secs(seconds.unsigned_abs());
    let moment = if seconds < 0 { UNIX_EPOCH.checked_sub(whole) } else { UNIX_EPOCH.checked_add(whole) };
    let moment = moment.and_then(|moment| moment.checked_add(Duration::from_nanos(nanoseconds.into())));
    Ok(Some(SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(moment.ok_or(Error::Invalid)?))))
}

impl Backend for Disk {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        convert(&self.root.symlink_metadata(relative(path))?)
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let entries = self.root.read_dir(relative(path))?.map(|entry| {
            let entry = entry?;
            let kind = match kind(entry.file_type()?) {
                Some(kind) => kind,
                None => convert(&entry.metadata()?)?.kind,
            };
            Ok(Entry { name: entry.file_name().into_vec(), kind })
        });
        entries.collect()
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        Ok(self.root.read_link_contents(relative(path))?.into_os_string().into_vec())
    }

    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>> {
        let mut options = fs::OpenOptions::new();
        // Without O_NONBLOCK, a FIFO put in the file's place after the check below would hang the call.
        options.follow(FollowSymlinks::No).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
        options.read(intent != Intent::Write).write(intent != Intent::Read);
        if intent != Intent::Read {
            self.check_writable()?;
        }
        if let Intent::Create { mode } = intent {
            options.create_new(true).mode(mode & SAFE_MODE);
        } else if self.metadata(path)?.kind != Kind::File {
            return Err(Error::NoDevice);
        }
        let file = self.root.open_with(relative(path), &options)?;
        if !file.metadata()?.is_file() {
            return Err(Error::NoDevice);
        }
        Ok(Box::new(file))
    }

    fn edit(&self, path: &[u8], edit: Edit) -> Result<()> {
        self.check_writable()?;
        let (root, path) = (&self.root, relative(path));
        Ok(match edit {
            Edit::MakeDirectory { mode } => root.create_dir_with(path, fs::DirBuilder::new().mode(mode & SAFE_MODE)),
            Edit::MakeSymlink { target } => root.symlink_contents(OsStr::from_bytes(target), path),
            Edit::MakeHardLink { existing } => root.hard_link(relative(existing), root, path),
            Edit::RemoveFile => root.remove_file(path),
            Edit::RemoveDirectory => root.remove_dir(path),
            Edit::Rename { to } => root.rename(path, root, relative(to)),
            Edit::SetMode { mode } => root.set_permissions(path, fs::Permissions::from_mode(mode & SAFE_MODE)),
            Edit::SetTimes { accessed, modified } => {
                root.set_symlink_times(path, time_spec(accessed)?, time_spec(modified)?)
            }
        }?)
    }
}

impl BackendFile for fs::File {
    fn metadata(&self) -> Result<Metadata> {
        convert(&fs::File::metadata(self)?)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        Ok(FileExt::read_at(self, buffer, offset)?)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<usize> {
        Ok(FileExt::write_at(self, bytes, offset)?)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        Ok(fs::File::set_len(self, len)?)
    }
}
