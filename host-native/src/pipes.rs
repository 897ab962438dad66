//! The pipes that carry one piece of work's output to the supervisor.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use tellin_agent::output::{Log, LogFolder};
use tellin_native_os::{NativeOs, supervision};
use tellin_os::{Fd, Os, Result, STDERR, STDIN, STDOUT, Watch};
use tellin_session::Stream;

/// What a pipe holds at first, and at most.
const USUAL_CAPACITY: usize = 64 << 10;
pub const LARGEST_CAPACITY: usize = 1 << 20;

struct Pipe {
    stream: Stream,
    reader: File,
    widened: bool,
}

#[derive(Default)]
pub struct Pipes {
    /// Those that have yet to end. The one that was read last is at the back.
    open: Vec<Pipe>,
}

impl Pipes {
    /// Returns the writing ends too, for standard output and then for standard error.
    pub fn new(merged: bool) -> Result<(Self, Vec<OwnedFd>)> {
        let (mut pipes, mut writers) = (Self::default(), Vec::new());
        for stream in [Stream::Stdout, Stream::Stderr]
            .into_iter()
            .take(if merged { 1 } else { 2 })
        {
            let (reader, writer) = NativeOs.pipe()?;
            pipes.open.push(Pipe {
                stream,
                reader: supervision::own(reader).into(),
                widened: false,
            });
            writers.push(supervision::own(writer));
            supervision::set_nonblocking(reader)?;
        }
        Ok((pipes, writers))
    }

    pub fn descriptors(&self) -> Vec<Fd> {
        self.open
            .iter()
            .map(|pipe| pipe.reader.as_raw_fd())
            .collect()
    }

    pub fn have_ended(&self) -> bool {
        self.open.is_empty()
    }

    /// Reads whatever is there now, and returns how many bytes of `buffer` it fills.
    pub fn read(&mut self, buffer: &mut [u8]) -> Option<(Stream, usize)> {
        for _ in 0..self.open.len() {
            let mut pipe = self.open.remove(0);
            match pipe.reader.read(buffer) {
                Ok(count @ 1..) => {
                    if count >= USUAL_CAPACITY && !std::mem::replace(&mut pipe.widened, true) {
                        supervision::widen_pipe(pipe.reader.as_raw_fd());
                    }
                    let stream = pipe.stream;
                    self.open.push(pipe);
                    return Some((stream, count));
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    self.open.push(pipe)
                }
                _ => {}
            }
        }
        None
    }

    /// Leaves the pipes to a process that logs whatever still comes. Closing them would kill a daemon that writes.
    pub fn hand_to_logger(mut self, logs: LogFolder) {
        let _ = supervision::fork(&self.descriptors(), move || {
            let _ = supervision::point_at_null(&[STDIN, STDOUT, STDERR]).and(NativeOs.chdir(b"/"));
            supervision::leave_terminal();
            let (mut buffer, mut log) = (vec![0; USUAL_CAPACITY], None::<Result<Log>>);
            while !self.have_ended() {
                let _ = NativeOs.poll_ready(
                    &mut Vec::from_iter(self.descriptors().into_iter().map(Watch::readable)),
                    None,
                );
                if let Some((_, count)) = self.read(&mut buffer)
                    && let Ok(log) = log.get_or_insert_with(|| logs.create("late"))
                {
                    log.write(&buffer[..count]);
                }
            }
            i32::from(log.is_some_and(|log| log.and_then(Log::finish).is_err()))
        });
    }
}
