//! Why a call failed.

use std::fmt;

pub type Result<T> = std::result::Result<T, Errno>;

/// Displays as the GNU C library words it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errno {
    NotPermitted,
    NotFound,
    NoProcess,
    Interrupted,
    Io,
    NoDevice,
    ArgumentsTooLong,
    ExecFormat,
    BadDescriptor,
    NoChild,
    WouldBlock,
    NoMemory,
    PermissionDenied,
    Busy,
    Exists,
    CrossDevice,
    NotDirectory,
    IsDirectory,
    Invalid,
    TooManyOpenFiles,
    NotTerminal,
    TextBusy,
    FileTooLarge,
    NoSpace,
    IllegalSeek,
    ReadOnly,
    TooManyLinks,
    BrokenPipe,
    NameTooLong,
    NotEmpty,
    Loop,
    Unsupported,
    NetworkUnreachable,
    ConnectionRefused,
    TimedOut,
    /// Any other failure, in the host's words. A host also uses it to name a limit that was reached.
    Other(&'static str),
}

impl Errno {
    pub fn message(self) -> &'static str {
        match self {
            Self::NotPermitted => "Operation not permitted",
            Self::NotFound => "No such file or directory",
            Self::NoProcess => "No such process",
            Self::Interrupted => "Interrupted system call",
            Self::Io => "Input/output error",
            Self::NoDevice => "No such device or address",
            Self::ArgumentsTooLong => "Argument list too long",
            Self::ExecFormat => "Exec format error",
            Self::BadDescriptor => "Bad file descriptor",
            Self::NoChild => "No child processes",
            Self::WouldBlock => "Resource temporarily unavailable",
            Self::NoMemory => "Cannot allocate memory",
            Self::PermissionDenied => "Permission denied",
            Self::Busy => "Device or resource busy",
            Self::Exists => "File exists",
            Self::CrossDevice => "Invalid cross-device link",
            Self::NotDirectory => "Not a directory",
            Self::IsDirectory => "Is a directory",
            Self::Invalid => "Invalid argument",
            Self::TooManyOpenFiles => "Too many open files",
            Self::NotTerminal => "Inappropriate ioctl for device",
            Self::TextBusy => "Text file busy",
            Self::FileTooLarge => "File too large",
            Self::NoSpace => "No space left on device",
            Self::IllegalSeek => "Illegal seek",
            Self::ReadOnly => "Read-only file system",
            Self::TooManyLinks => "Too many links",
            Self::BrokenPipe => "Broken pipe",
            Self::NameTooLong => "File name too long",
            Self::NotEmpty => "Directory not empty",
            Self::Loop => "Too many levels of symbolic links",
            Self::Unsupported => "Operation not supported",
            Self::NetworkUnreachable => "Network is unreachable",
            Self::ConnectionRefused => "Connection refused",
            Self::TimedOut => "Connection timed out",
            Self::Other(message) => message,
        }
    }
}

impl fmt::Display for Errno {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.message())
    }
}

impl std::error::Error for Errno {}
