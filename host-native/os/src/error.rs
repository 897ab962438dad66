//! The host's error numbers as [`Errno`].

use nix::errno::Errno as Native;
use std::io;
use tellin_os::{Errno, Result};

pub fn from_native(error: Native) -> Errno {
    match error {
        Native::EPERM => Errno::NotPermitted,
        Native::ENOENT => Errno::NotFound,
        Native::ESRCH => Errno::NoProcess,
        Native::EINTR => Errno::Interrupted,
        Native::EIO => Errno::Io,
        Native::ENXIO => Errno::NoDevice,
        Native::E2BIG => Errno::ArgumentsTooLong,
        Native::ENOEXEC => Errno::ExecFormat,
        Native::EBADF => Errno::BadDescriptor,
        Native::ECHILD => Errno::NoChild,
        Native::EAGAIN => Errno::WouldBlock,
        Native::ENOMEM => Errno::NoMemory,
        Native::EACCES => Errno::PermissionDenied,
        Native::EBUSY => Errno::Busy,
        Native::EEXIST => Errno::Exists,
        Native::EXDEV => Errno::CrossDevice,
        Native::ENOTDIR => Errno::NotDirectory,
        Native::EISDIR => Errno::IsDirectory,
        Native::EINVAL => Errno::Invalid,
        Native::EMFILE => Errno::TooManyOpenFiles,
        Native::ENOTTY => Errno::NotTerminal,
        Native::ETXTBSY => Errno::TextBusy,
        Native::EFBIG => Errno::FileTooLarge,
        Native::ENOSPC => Errno::NoSpace,
        Native::ESPIPE => Errno::IllegalSeek,
        Native::EROFS => Errno::ReadOnly,
        Native::EMLINK => Errno::TooManyLinks,
        Native::EPIPE => Errno::BrokenPipe,
        Native::ENAMETOOLONG => Errno::NameTooLong,
        Native::ENOTEMPTY => Errno::NotEmpty,
        Native::ELOOP => Errno::Loop,
        Native::EOPNOTSUPP => Errno::Unsupported,
        Native::ENETUNREACH => Errno::NetworkUnreachable,
        Native::ECONNREFUSED => Errno::ConnectionRefused,
        Native::ETIMEDOUT => Errno::TimedOut,
        other => Errno::Other(other.desc()),
    }
}

/// An error of the standard library as the engine words it.
pub fn from_io(error: io::Error) -> Errno {
    error.raw_os_error().map_or(Errno::Invalid, |number| {
        from_native(Native::from_raw(number))
    })
}

/// The result of a C call that returns -1 on failure.
pub fn check<T: From<i8> + PartialEq>(result: T) -> Result<T> {
    if result == T::from(-1) {
        Err(from_native(Native::last()))
    } else {
        Ok(result)
    }
}

pub trait Lift<T> {
    fn lift(self) -> Result<T>;
}

impl<T> Lift<T> for nix::Result<T> {
    fn lift(self) -> Result<T> {
        self.map_err(from_native)
    }
}

impl<T> Lift<T> for io::Result<T> {
    fn lift(self) -> Result<T> {
        self.map_err(from_io)
    }
}
