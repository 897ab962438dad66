//! Calls on named files.

use crate::descriptors;
use crate::error::Lift;
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::sys::stat::{FileStat, UtimensatFlags};
use nix::sys::time::TimeSpec;
use nix::unistd::AccessFlags;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use tellin_os::{Access, DirEntry, Fd, FileKind, Links, Metadata, Result, Space, Time};

pub fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn fstat(fd: Fd) -> Result<Metadata> {
    nix::sys::stat::fstat(&*descriptors::file(fd)?)
        .lift()
        .map(metadata)
}

pub fn is_null_device(file: &Metadata) -> bool {
    nix::sys::stat::stat("/dev/null").is_ok_and(|null| metadata(null).is_same_file(file))
}

pub fn metadata(stat: FileStat) -> Metadata {
    let time = |seconds, nanoseconds| Time {
        seconds,
        nanoseconds: nanoseconds as u32,
    };
    Metadata {
        kind: match stat.st_mode & libc::S_IFMT {
            libc::S_IFDIR => FileKind::Directory,
            libc::S_IFLNK => FileKind::Symlink,
            libc::S_IFIFO => FileKind::Fifo,
            libc::S_IFSOCK => FileKind::Socket,
            libc::S_IFCHR => FileKind::CharDevice,
            libc::S_IFBLK => FileKind::BlockDevice,
            _ => FileKind::File,
        },
        mode: (stat.st_mode & 0o7777) as _,
        size: stat.st_size as _,
        blocks: stat.st_blocks as _,
        device: stat.st_dev as _,
        inode: stat.st_ino,
        links: stat.st_nlink as _,
        uid: stat.st_uid,
        gid: stat.st_gid,
        accessed: time(stat.st_atime, stat.st_atime_nsec),
        modified: time(stat.st_mtime, stat.st_mtime_nsec),
        changed: time(stat.st_ctime, stat.st_ctime_nsec),
    }
}

pub fn access(name: &[u8], access: Access) -> Result<()> {
    let wanted = match access {
        Access::Read => AccessFlags::R_OK,
        Access::Write => AccessFlags::W_OK,
        Access::Execute => AccessFlags::X_OK,
    };
    nix::unistd::faccessat(AT_FDCWD, name, wanted, AtFlags::AT_EACCESS).lift()
}

pub fn read_dir(name: &[u8]) -> Result<Vec<DirEntry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(path(name)).lift()? {
        let entry = entry.lift()?;
        let kind = match entry.file_type() {
            Ok(kind) if kind.is_dir() => FileKind::Directory,
            Ok(kind) if kind.is_symlink() => FileKind::Symlink,
            Ok(kind) if kind.is_fifo() => FileKind::Fifo,
            Ok(kind) if kind.is_socket() => FileKind::Socket,
            Ok(kind) if kind.is_char_device() => FileKind::CharDevice,
            Ok(kind) if kind.is_block_device() => FileKind::BlockDevice,
            _ => FileKind::File,
        };
        entries.push(DirEntry {
            name: entry.file_name().into_vec(),
            kind,
        });
    }
    Ok(entries)
}

pub fn set_times(
    name: &[u8],
    accessed: Option<Time>,
    modified: Option<Time>,
    links: Links,
) -> Result<()> {
    let spec = |time: Option<Time>| {
        time.map_or(TimeSpec::UTIME_OMIT, |time| {
            TimeSpec::new(time.seconds, time.nanoseconds.into())
        })
    };
    let flags = match links {
        Links::Follow => UtimensatFlags::FollowSymlink,
        Links::Keep => UtimensatFlags::NoFollowSymlink,
    };
    nix::sys::stat::utimensat(AT_FDCWD, name, &spec(accessed), &spec(modified), flags).lift()
}

#[allow(
    clippy::useless_conversion,
    reason = "the counts are narrower on macOS"
)]
pub fn space(name: &[u8]) -> Result<Space> {
    let stat = nix::sys::statvfs::statvfs(name).lift()?;
    Ok(Space {
        total_bytes: u64::from(stat.blocks()).saturating_mul(stat.fragment_size()),
        free_bytes: u64::from(stat.blocks_available()).saturating_mul(stat.fragment_size()),
        total_files: stat.files().into(),
        free_files: stat.files_available().into(),
    })
}
