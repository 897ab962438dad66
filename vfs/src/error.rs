//! Why an operation failed.

use serde::{Deserialize, Serialize};
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

/// Each stands for the `errno` that Linux gives in the same situation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Error {
    NotFound,
    Exists,
    NotDirectory,
    IsDirectory,
    NotEmpty,
    PermissionDenied,
    NotPermitted,
    ReadOnly,
    CrossDevice,
    Busy,
    Loop,
    NameTooLong,
    Invalid,
    NoDevice,
    Unsupported,
    TooManyOpenFiles,
    /// A mounted filesystem is full.
    NoSpace,
    /// [`Quota::bytes`](crate::Quota::bytes) is used up.
    ByteQuota,
    /// [`Quota::files`](crate::Quota::files) is used up.
    FileQuota,
    Io,
    /// The file is one that its mount hides.
    Hidden,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotFound => "No such file or directory",
            Self::Exists => "File exists",
            Self::NotDirectory => "Not a directory",
            Self::IsDirectory => "Is a directory",
            Self::NotEmpty => "Directory not empty",
            Self::PermissionDenied => "Permission denied",
            Self::NotPermitted => "Operation not permitted",
            Self::ReadOnly => "Read-only file system",
            Self::CrossDevice => "Invalid cross-device link",
            Self::Busy => "Device or resource busy",
            Self::Loop => "Too many levels of symbolic links",
            Self::NameTooLong => "File name too long",
            Self::Invalid => "Invalid argument",
            Self::NoDevice => "No such device or address",
            Self::Unsupported => "Operation not supported",
            Self::TooManyOpenFiles => "Too many open files",
            Self::NoSpace => "No space left on device",
            Self::ByteQuota => "No space left on device (the limit on file bytes)",
            Self::FileQuota => "No space left on device (the limit on files)",
            Self::Io => "Input/output error",
            Self::Hidden => "Permission denied (the file is hidden; --show reveals it)",
        })
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind;
        #[cfg(feature = "disk")]
        match error.raw_os_error() {
            Some(libc::ELOOP) => return Self::Loop,
            Some(libc::EPERM) => return Self::NotPermitted,
            Some(libc::ENXIO) => return Self::NoDevice,
            Some(libc::EMFILE | libc::ENFILE) => return Self::TooManyOpenFiles,
            _ => {}
        }
        match error.kind() {
            ErrorKind::NotFound => Self::NotFound,
            ErrorKind::AlreadyExists => Self::Exists,
            ErrorKind::NotADirectory => Self::NotDirectory,
            ErrorKind::IsADirectory => Self::IsDirectory,
            ErrorKind::DirectoryNotEmpty => Self::NotEmpty,
            ErrorKind::PermissionDenied => Self::PermissionDenied,
            ErrorKind::ReadOnlyFilesystem => Self::ReadOnly,
            ErrorKind::CrossesDevices => Self::CrossDevice,
            ErrorKind::ResourceBusy => Self::Busy,
            ErrorKind::InvalidFilename => Self::NameTooLong,
            ErrorKind::InvalidInput | ErrorKind::InvalidData => Self::Invalid,
            ErrorKind::Unsupported => Self::Unsupported,
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::NoSpace,
            _ => Self::Io,
        }
    }
}
