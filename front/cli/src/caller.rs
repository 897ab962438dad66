//! The front end's own standard streams.

use std::io;
use tellin_native_os::NativeOs;
use tellin_os::{Errno, Os, STDERR, STDOUT, finish_now};
use tellin_session::Stream;

pub fn print(stream: Stream, bytes: &[u8]) -> tellin_os::Result<()> {
    let os: &dyn Os = &NativeOs;
    let fd = if stream == Stream::Stdout {
        STDOUT
    } else {
        STDERR
    };
    finish_now(os.write_all(fd, bytes)).unwrap_or(Err(Errno::WouldBlock))?;
    tellin_native_os::flush_to(fd)
}

/// Standard output for code that wants a writer. It has no buffer.
pub struct Stdout;

impl io::Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        print(Stream::Stdout, bytes)
            .map(|()| bytes.len())
            .map_err(|error| match error {
                Errno::BrokenPipe => io::ErrorKind::BrokenPipe.into(),
                error => io::Error::other(error.to_string()),
            })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn complain(name: &str, message: &str) {
    // There is nowhere to report that standard error failed.
    let _ = print(Stream::Stderr, format!("{name}: {message}\n").as_bytes());
}

/// The status to end with: `status`, unless the output did not reach the caller.
pub fn delivered(name: &str, status: i32, printed: tellin_os::Result<()>) -> i32 {
    match printed {
        Ok(()) => status,
        Err(Errno::BrokenPipe) => 128 + tellin_os::Signal::PIPE.number(),
        Err(error) => {
            complain(name, &format!("write error: {error}"));
            1
        }
    }
}
