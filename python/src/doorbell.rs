//! Wakes the thread of a sandbox.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::thread::{self, Thread};
use std::time::Duration;
use tellin::session::Session;
use tellin_native_os::NativeOs;
use tellin_os::{Os, Watch};

pub enum Doorbell {
    /// It takes no descriptor, so a process can have thousands.
    Parking(Thread),
    /// For a session that waits for descriptors too: the end to read, and the end to write.
    Sockets(UnixStream, UnixStream),
}

impl Doorbell {
    /// For the present thread.
    pub fn new(session: &dyn Session) -> io::Result<Self> {
        if session.watches().is_empty() {
            return Ok(Self::Parking(thread::current()));
        }
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        Ok(Self::Sockets(reader, writer))
    }

    pub fn ring(&self) {
        match self {
            Self::Parking(thread) => thread.unpark(),
            // If it is full, it is ringing already.
            Self::Sockets(_, writer) => _ = (&*writer).write(&[0]),
        }
    }

    /// It may return early.
    pub fn wait(&self, mut watches: Vec<Watch>, longest: Option<Duration>) {
        let Self::Sockets(reader, _) = self else {
            return thread::park_timeout(longest.unwrap_or(Duration::MAX));
        };
        watches.push(Watch::readable(reader.as_raw_fd()));
        let deadline = longest.and_then(|longest| NativeOs.monotonic().checked_add(longest));
        let _ = NativeOs.poll_ready(&mut watches, deadline);
        let _ = (&*reader).read(&mut [0; 1024]);
    }
}
