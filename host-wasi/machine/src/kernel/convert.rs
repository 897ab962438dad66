//! The filesystem's types, as the engine's.

use super::USER_ID;
use std::time::Duration;
use tellin_os::{Errno, FileKind, Links, Lock, Metadata, Time};
use tellin_vfs::{self as vfs, Error, Kind};

pub fn errno(error: Error) -> Errno {
    match error {
        Error::NotFound => Errno::NotFound,
        Error::Exists => Errno::Exists,
        Error::NotDirectory => Errno::NotDirectory,
        Error::IsDirectory => Errno::IsDirectory,
        Error::NotEmpty => Errno::NotEmpty,
        Error::PermissionDenied => Errno::PermissionDenied,
        Error::NotPermitted => Errno::NotPermitted,
        Error::ReadOnly => Errno::ReadOnly,
        Error::CrossDevice => Errno::CrossDevice,
        Error::Busy => Errno::Busy,
        Error::Loop => Errno::Loop,
        Error::NameTooLong => Errno::NameTooLong,
        Error::Invalid => Errno::Invalid,
        Error::NoDevice => Errno::NoDevice,
        Error::Unsupported => Errno::Unsupported,
        Error::TooManyOpenFiles => Errno::TooManyOpenFiles,
        Error::NoSpace => Errno::NoSpace,
        Error::ByteQuota => Errno::Other(
            "No space left on device (the limit on file bytes; --max-file-bytes raises it)",
        ),
        Error::FileQuota => {
            Errno::Other("No space left on device (the limit on files; --max-files raises it)")
        }
        Error::Io => Errno::Io,
        Error::Hidden => Errno::Other("Permission denied (the file is hidden; --show reveals it)"),
    }
}

pub fn kind(kind: Kind) -> FileKind {
    match kind {
        Kind::File => FileKind::File,
        Kind::Directory => FileKind::Directory,
        Kind::Symlink => FileKind::Symlink,
        Kind::Fifo => FileKind::Fifo,
        Kind::Socket => FileKind::Socket,
        Kind::CharDevice => FileKind::CharDevice,
        Kind::BlockDevice => FileKind::BlockDevice,
    }
}

pub fn links(links: Links) -> vfs::Links {
    match links {
        Links::Follow => vfs::Links::Follow,
        Links::Keep => vfs::Links::Keep,
    }
}

pub fn lock(lock: Lock) -> vfs::Lock {
    match lock {
        Lock::Shared => vfs::Lock::Shared,
        Lock::Exclusive => vfs::Lock::Exclusive,
        Lock::Release => vfs::Lock::Release,
    }
}

pub fn file_time(since_epoch: Duration) -> vfs::Time {
    vfs::Time {
        seconds: since_epoch.as_secs().cast_signed(),
        nanoseconds: since_epoch.subsec_nanos(),
    }
}

pub fn time(
    vfs::Time {
        seconds,
        nanoseconds,
    }: vfs::Time,
) -> Time {
    Time {
        seconds,
        nanoseconds,
    }
}

pub fn metadata(found: vfs::Metadata) -> Metadata {
    Metadata {
        kind: kind(found.kind),
        mode: found.mode,
        size: found.size,
        // As on a disk with blocks of 4 KiB, where a link's target lives in its inode.
        blocks: if found.kind == Kind::Symlink {
            0
        } else {
            found.size.div_ceil(4096) * 8
        },
        device: u64::from(found.device) + 1,
        inode: found.inode,
        links: found.links,
        uid: USER_ID,
        gid: USER_ID,
        accessed: time(found.accessed),
        modified: time(found.modified),
        changed: time(found.changed),
    }
}

pub fn sight(sight: tellin_vfs::Sight) -> tellin_os::Sight {
    let entry = |entry: tellin_vfs::Entry| tellin_os::DirEntry {
        name: entry.name,
        kind: kind(entry.kind),
    };
    match sight {
        tellin_vfs::Sight::Metadata(found) => tellin_os::Sight::Metadata(metadata(found)),
        tellin_vfs::Sight::Entries(all) => {
            tellin_os::Sight::Entries(all.into_iter().map(entry).collect())
        }
    }
}
