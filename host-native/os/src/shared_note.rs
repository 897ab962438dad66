//! A few bytes that a forked process leaves for its parent, however it ends.

use crate::error::from_native;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use tellin_os::{Fd, Result};

/// Only the pages that are written take up memory.
const SIZE: usize = 16 << 20;
const HEADER: usize = size_of::<AtomicUsize>();

/// Shared memory: unlike a file, it has no descriptor for a script to close, and no `ulimit -f` applies to it.
pub struct SharedNote {
    start: *mut u8,
}

impl SharedNote {
    pub fn new() -> Result<Self> {
        Self::map(libc::MAP_ANON, -1)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn in_file() -> Result<(Self, OwnedFd)> {
        Err(tellin_os::Errno::Unsupported)
    }

    /// One that a process can share which is not forked from this one, by means of the file that is returned.
    #[cfg(target_os = "linux")]
    pub fn in_file() -> Result<(Self, OwnedFd)> {
        use crate::error::Lift;
        use nix::fcntl::{FcntlArg, SealFlag, fcntl};
        use nix::sys::memfd::{MFdFlags, memfd_create};
        let file = memfd_create(
            c"tellin",
            MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING,
        )
        .lift()?;
        nix::unistd::ftruncate(&file, SIZE as _).lift()?;
        // To read a part that had been cut off would kill the reader.
        fcntl(
            &file,
            FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_SHRINK | SealFlag::F_SEAL_GROW),
        )
        .lift()?;
        Ok((Self::map(0, file.as_raw_fd())?, file))
    }

    pub fn of_file(file: OwnedFd) -> Result<Self> {
        Self::map(0, file.as_raw_fd())
    }

    fn map(kind: libc::c_int, file: Fd) -> Result<Self> {
        let (access, flags) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_SHARED | libc::MAP_NORESERVE | kind,
        );
        // SAFETY: the system chooses the address, so no existing memory is affected.
        match unsafe { libc::mmap(std::ptr::null_mut(), SIZE, access, flags, file, 0) } {
            libc::MAP_FAILED => Err(from_native(nix::errno::Errno::last())),
            start => Ok(Self {
                start: start.cast(),
            }),
        }
    }

    fn length(&self) -> &AtomicUsize {
        // SAFETY: the mapping is aligned, starts as zeros, and lasts as long as `self`.
        unsafe { AtomicUsize::from_ptr(self.start.cast()) }
    }

    /// Replaces the note, unless `bytes` do not fit. A writer that is killed half way leaves it empty.
    pub fn write(&self, bytes: &[u8]) {
        if bytes.len() <= SIZE - HEADER {
            self.length().swap(0, Acquire);
            // SAFETY: the bytes fit in the mapping, to which no reference is ever made.
            unsafe {
                self.start
                    .add(HEADER)
                    .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
            };
            self.length().store(bytes.len(), Release);
        }
    }

    /// The writer must have ended.
    pub fn read(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.length().load(Acquire).min(SIZE - HEADER)];
        // SAFETY: that many bytes lie within both the mapping and the vector.
        unsafe {
            self.start
                .add(HEADER)
                .copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
        };
        bytes
    }
}

impl Drop for SharedNote {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and nothing else points into it.
        unsafe { libc::munmap(self.start.cast(), SIZE) };
    }
}
