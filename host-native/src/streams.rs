//! The pipes, or the terminal, between one piece of work and the supervisor.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;
use tellin_agent::output::{Log, LogFolder};
use tellin_native_os::{NativeOs, TerminalSettings, from_io, pty, supervision};
use tellin_os::{Errno, Fd, Os, Result, STDERR, STDIN, STDOUT, Watch, finish_now};
use tellin_session::{Input, Stream, Terminal};

/// What a pipe holds at first, and at most.
const USUAL_CAPACITY: usize = 64 << 10;
pub const LARGEST_CAPACITY: usize = 1 << 20;
/// Ctrl-D.
const END_OF_INPUT: u8 = 4;

struct Outlet {
    stream: Stream,
    reader: File,
    is_widened: bool,
}

struct Inlet {
    writer: File,
    /// What the work has had no room for yet.
    backlog: VecDeque<u8>,
    /// A pipe is closed once the backlog has gone.
    is_ending: bool,
    is_mid_line: bool,
}

/// The work's own ends. One that is missing is not to be changed.
#[derive(Default)]
pub struct FarEnds {
    pub input: Option<OwnedFd>,
    /// For standard output, and then for standard error. A single one is both.
    pub outputs: Vec<OwnedFd>,
}

#[derive(Default)]
pub struct Streams {
    /// Those that have yet to end. The one that was read last is at the back.
    outlets: Vec<Outlet>,
    inlet: Option<Inlet>,
    /// Held until the work ends, so that they do not each wake the supervisor by closing.
    pub far_ends: FarEnds,
    is_terminal: bool,
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

/// The reading end, and the writing end.
fn pipe() -> Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = NativeOs.pipe()?;
    Ok((supervision::own(reader), supervision::own(writer)))
}

impl Streams {
    pub fn pipes(input: Option<&Input>, is_merged: bool) -> Result<Self> {
        let mut streams = Self::default();
        let count = if is_merged { 1 } else { 2 };
        for stream in [Stream::Stdout, Stream::Stderr].into_iter().take(count) {
            let (reader, writer) = pipe()?;
            streams.add_outlet(stream, reader, writer)?;
        }
        match input {
            Some(Input::Given(bytes)) if !bytes.is_empty() => {
                streams.far_ends.input = Some(supervision::own(NativeOs.open_bytes(bytes)?));
            }
            Some(Input::Fed) => {
                pipe().and_then(|(reader, writer)| streams.set_inlet(writer, reader))?
            }
            _ => {}
        }
        Ok(streams)
    }

    pub fn terminal(
        (near, far): (OwnedFd, OwnedFd),
        Terminal { columns, rows, .. }: Terminal,
    ) -> Result<Self> {
        pty::set_up(&far, columns, rows)?;
        let copy = |fd: &OwnedFd| fd.try_clone().map_err(from_io);
        let mut streams = Self {
            is_terminal: true,
            ..Self::default()
        };
        streams.set_inlet(copy(&near)?, copy(&far)?)?;
        streams
            .add_outlet(Stream::Stdout, near, far)
            .map(|()| streams)
    }

    fn add_outlet(&mut self, stream: Stream, near: OwnedFd, far: OwnedFd) -> Result<()> {
        supervision::set_nonblocking(near.as_raw_fd())?;
        self.outlets.push(Outlet {
            stream,
            reader: near.into(),
            is_widened: false,
        });
        self.far_ends.outputs.push(far);
        Ok(())
    }

    fn set_inlet(&mut self, near: OwnedFd, far: OwnedFd) -> Result<()> {
        supervision::set_nonblocking(near.as_raw_fd())?;
        self.inlet = Some(Inlet {
            writer: near.into(),
            backlog: VecDeque::new(),
            is_ending: false,
            is_mid_line: false,
        });
        self.far_ends.input = Some(far);
        Ok(())
    }

    /// The shell has ended, so only what it has left behind can still write.
    pub fn release(&mut self) {
        (self.far_ends, self.inlet) = Default::default();
    }

    pub fn readers(&self) -> impl Iterator<Item = Fd> {
        self.outlets.iter().map(|outlet| outlet.reader.as_raw_fd())
    }

    pub fn watches(&self) -> impl Iterator<Item = Watch> {
        let full = self.inlet.iter().filter(|inlet| !inlet.backlog.is_empty());
        let writable = full.map(|inlet| Watch::writable(inlet.writer.as_raw_fd()));
        self.readers().map(Watch::readable).chain(writable)
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn have_ended(&self) -> bool {
        self.outlets.is_empty()
    }

    /// The work's end of its input, if more can come and it has read all that has.
    pub fn drained_input(&self) -> Option<BorrowedFd<'_>> {
        self.inlet
            .as_ref()
            .filter(|inlet| inlet.backlog.is_empty())?;
        let input = self.far_ends.input.as_ref()?;
        (!is_any_readable([input.as_raw_fd()])).then(|| input.as_fd())
    }

    pub fn has_output(&self) -> bool {
        is_any_readable(self.readers())
    }

    /// No bytes mean the end of input.
    pub fn feed(&mut self, bytes: &[u8]) {
        let Some(inlet) = &mut self.inlet else { return };
        match bytes.last() {
            Some(last) => {
                inlet.backlog.extend(bytes);
                inlet.is_mid_line = !matches!(last, b'\n' | b'\r' | &END_OF_INPUT);
            }
            None if self.is_terminal => {
                // The first key only hands over a line that has no end.
                let settings = TerminalSettings::of(inlet.writer.as_raw_fd());
                let is_held = std::mem::take(&mut inlet.is_mid_line)
                    && settings.is_some_and(|settings| settings.edits_lines());
                inlet
                    .backlog
                    .extend([END_OF_INPUT].repeat(1 + usize::from(is_held)));
            }
            None => inlet.is_ending = true,
        }
        self.write_backlog();
    }

    pub fn write_backlog(&mut self) {
        let Some(inlet) = &mut self.inlet else { return };
        while !inlet.backlog.is_empty() {
            match inlet.writer.write(inlet.backlog.as_slices().0) {
                Ok(count) => drop(inlet.backlog.drain(..count)),
                Err(error) if is_transient(&error) => return,
                Err(_) => inlet.backlog.clear(),
            }
        }
        inlet.backlog.shrink_to_fit();
        self.inlet.take_if(|inlet| inlet.is_ending);
    }

    /// Reads whatever is there now, and returns how many bytes of `buffer` it fills.
    pub fn read(&mut self, buffer: &mut [u8]) -> Option<(Stream, usize)> {
        for _ in 0..self.outlets.len() {
            let mut outlet = self.outlets.remove(0);
            match outlet.reader.read(buffer) {
                Ok(count @ 1..) => {
                    if count >= USUAL_CAPACITY && !std::mem::replace(&mut outlet.is_widened, true) {
                        supervision::widen_pipe(outlet.reader.as_raw_fd());
                    }
                    let stream = outlet.stream;
                    self.outlets.push(outlet);
                    return Some((stream, count));
                }
                Err(error) if is_transient(&error) => self.outlets.push(outlet),
                _ => {}
            }
        }
        None
    }

    /// Leaves the outputs to a process that logs whatever still comes. Closing them would kill a daemon that writes.
    pub fn hand_to_logger(mut self, logs: LogFolder) {
        let _ = supervision::fork(&Vec::from_iter(self.readers()), move || {
            let _ = supervision::point_at_null(&[STDIN, STDOUT, STDERR]).and(NativeOs.chdir(b"/"));
            supervision::leave_terminal();
            let (mut buffer, mut log) = (vec![0; USUAL_CAPACITY], None::<Result<Log>>);
            while !self.have_ended() {
                let _ = NativeOs.poll_ready(&mut Vec::from_iter(self.watches()), None);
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

pub fn is_any_readable(fds: impl IntoIterator<Item = Fd>) -> bool {
    let mut watches = Vec::from_iter(fds.into_iter().map(Watch::readable));
    let os: &dyn Os = &NativeOs;
    loop {
        match finish_now(os.ready(&mut watches, Some(Duration::ZERO))) {
            Some(Err(Errno::Interrupted)) => {}
            answer => return answer != Some(Ok(0)),
        }
    }
}
