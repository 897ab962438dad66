//! Stand-ins for the caller's standard streams.
//!
//! A descriptor is more than its bytes. Through that of a file or a terminal, a program could change the mode, open the
//! thing again with other rights, or type. So only pipes go in as they are, and a process outside relays the rest.

use crate::sys;
use crate::wall::Wall;
use nix::sys::signal::{SigSet, Signal};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{self, FileType, SeekFrom};
use rustix::net::{AddressFamily, SocketType, sockopt};
use rustix::process::{Pid, WaitOptions};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{self, OptionalActions, OutputModes, isatty};
use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::thread;
use tellin_native_os::supervision;

const PIPE_FILESYSTEM: fs::FsWord = 0x5049_5045;

pub struct Streams {
    /// For standard input, output and error.
    pub ends: Vec<OwnedFd>,
    /// The one that is the program's controlling terminal.
    pub terminal: Option<usize>,
    relay: Option<(i32, PipeWriter)>,
}

#[derive(Default)]
struct Relay {
    /// The pipe for standard input: the end that is read inside, and the other.
    input: Option<(OwnedFd, OwnedFd)>,
    /// What to read, and the real stream to write it to.
    outputs: Vec<(OwnedFd, BorrowedFd<'static>)>,
    /// The master of the terminal inside, the real terminal, and whether keys go through.
    terminal: Option<(OwnedFd, BorrowedFd<'static>, bool)>,
}

/// Whether the descriptor leads to whoever is at its other end, and can be made to lead nowhere else.
fn is_harmless(fd: BorrowedFd) -> bool {
    fs::fstatfs(fd).is_ok_and(|found| found.f_type == PIPE_FILESYSTEM)
        || (sockopt::socket_domain(fd) == Ok(AddressFamily::UNIX)
            && sockopt::socket_type(fd) == Ok(SocketType::STREAM)
            && rustix::net::getpeername(fd).is_ok())
}

fn is_same(first: impl AsFd, second: impl AsFd) -> bool {
    let identity = |found: fs::Stat| (found.st_dev, found.st_ino);
    fs::fstat(first).map(identity) == fs::fstat(second).map(identity)
}

impl Streams {
    /// With `is_captured`, the caller takes the output itself. A shell that `prompts` gets the keys in any case.
    pub fn new(wall: &Wall, is_captured: bool, prompts: bool) -> io::Result<Self> {
        let null = wall.open_null()?;
        let (mut relay, mut ends, mut slave) =
            (Relay::default(), Vec::<OwnedFd>::new(), None::<OwnedFd>);
        let is_foreground = termios::tcgetpgrp(stdin())
            .ok()
            .is_none_or(|group| group == rustix::process::getpgrp());
        let takes_keys =
            !is_captured && isatty(stdin()) && is_foreground && (prompts || isatty(stdout()));
        let mut terminal = None;
        for (number, real) in [stdin(), stdout(), stderr()].into_iter().enumerate() {
            let is_input = number == 0;
            let end = if is_same(real, &null) || (is_captured && !is_input) {
                null.try_clone()?
            } else if is_harmless(real) {
                real.try_clone_to_owned()?
            } else if isatty(real) && (takes_keys || !is_input) {
                terminal = terminal.or(takes_keys.then_some(number));
                match &slave {
                    Some(slave) => slave.try_clone()?,
                    None => slave
                        .insert(relay.add_terminal(wall, real, takes_keys)?)
                        .try_clone()?,
                }
            } else if number == 2 && is_same(stdout(), real) {
                ends[1].try_clone()?
            } else {
                relay.add_pipe(real, is_input)?
            };
            ends.push(end);
        }
        if let Some((master, ..)) = &relay.terminal {
            let shown = [stderr(), stdout()].into_iter().find(|real| isatty(real));
            relay
                .outputs
                .push((master.try_clone()?, shown.unwrap_or(stdin())));
        }
        let is_needed = relay.input.is_some() || !relay.outputs.is_empty();
        Ok(Self {
            ends,
            terminal,
            relay: is_needed.then(|| relay.start()).transpose()?,
        })
    }

    /// Writes to standard error, in order with what the programs write there.
    pub fn tell(&self, text: &[u8]) {
        let _ = self.ends[2]
            .try_clone()
            .and_then(|end| File::from(end).write_all(text));
    }

    /// Call once nothing runs inside. Fails if some of the output could not be written.
    pub fn finish(self) -> io::Result<()> {
        drop(self.ends);
        let Some((pid, lifeline)) = self.relay else {
            return Ok(());
        };
        drop(lifeline);
        let wait = || rustix::process::waitpid(Pid::from_raw(pid), WaitOptions::empty());
        let ended = rustix::io::retry_on_intr(wait).ok().flatten();
        match ended.and_then(|(_, status)| status.exit_status()) {
            Some(error @ 1..) => Err(io::Error::from_raw_os_error(error)),
            _ => Ok(()),
        }
    }
}

fn copy(from: impl AsFd, to: impl AsFd) -> io::Result<()> {
    let (mut from, mut to) = (
        File::from(from.as_fd().try_clone_to_owned()?),
        File::from(to.as_fd().try_clone_to_owned()?),
    );
    let mut buffer = vec![0; 64 << 10];
    // A terminal says with an error that its other side has closed.
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        to.write_all(&buffer[..count])?;
    }
    Ok(())
}

/// Never waits while it holds `turn`, so whoever takes that finds all that was read in the pipe.
fn copy_file(pipe: OwnedFd, turn: &Mutex<()>) -> io::Result<()> {
    let mut piece = [0; libc::PIPE_BUF];
    loop {
        poll(&mut [PollFd::new(&pipe, PollFlags::OUT)], None)?;
        let _turn = turn.lock();
        match rustix::io::read(stdin(), &mut piece)? {
            0 => return Ok(()),
            count => rustix::io::write(&pipe, &piece[..count])?,
        };
    }
}

impl Relay {
    fn add_pipe(&mut self, real: BorrowedFd<'static>, is_input: bool) -> io::Result<OwnedFd> {
        let (reader, writer) = io::pipe()?;
        if is_input {
            self.input = Some((reader.try_clone()?.into(), writer.into()));
            return Ok(reader.into());
        }
        self.outputs.push((reader.into(), real));
        Ok(writer.into())
    }

    /// Returns the slave.
    fn add_terminal(
        &mut self,
        wall: &Wall,
        real: BorrowedFd<'static>,
        takes_keys: bool,
    ) -> io::Result<OwnedFd> {
        let (master, slave) = wall.open_terminal()?;
        let mut settings = termios::tcgetattr(real)?;
        if !takes_keys {
            // The real terminal still does that.
            settings.output_modes.remove(OutputModes::OPOST);
        }
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
        termios::tcsetwinsize(&master, termios::tcgetwinsize(real)?)?;
        self.terminal = Some((master, real, takes_keys));
        Ok(slave)
    }

    /// The relay goes on until the pipe that is returned is closed, and then until the output has ended.
    fn start(self) -> io::Result<(i32, PipeWriter)> {
        let (mut lifeline, held) = io::pipe()?;
        let inputs = self
            .input
            .iter()
            .flat_map(|(reader, writer)| [reader, writer]);
        let own = inputs
            .chain(self.outputs.iter().map(|(from, _)| from))
            .chain(self.terminal.iter().map(|(master, ..)| master));
        let kept: Vec<_> = own
            .map(AsRawFd::as_raw_fd)
            .chain([lifeline.as_raw_fd()])
            .collect();
        let pid = supervision::fork(&kept, move || {
            // It must outlive the caller, to put the terminal right.
            sys::ignore(&[
                libc::SIGHUP,
                libc::SIGINT,
                libc::SIGPIPE,
                libc::SIGQUIT,
                libc::SIGTERM,
                libc::SIGTTIN,
                libc::SIGXFSZ,
            ]);
            self.run(|| _ = lifeline.read(&mut [0]))
                .map_or_else(|error| error.raw_os_error().unwrap_or(libc::EIO), |()| 0)
        });
        Ok((
            pid.map_err(|error| io::Error::other(error.to_string()))?,
            held,
        ))
    }

    fn run(self, await_end: impl FnOnce()) -> io::Result<()> {
        let resized = SigSet::from(Signal::SIGWINCH);
        resized.thread_block()?;
        let mut cooked = None;
        if let Some((master, real, takes_keys)) = self.terminal {
            if takes_keys {
                let mut raw = cooked.insert(termios::tcgetattr(real)?).clone();
                raw.make_raw();
                termios::tcsetattr(real, OptionalActions::Drain, &raw)?;
                let master = master.try_clone()?;
                thread::spawn(move || copy(real, master));
            }
            thread::spawn(move || {
                while resized.wait().is_ok() {
                    let _ = termios::tcgetwinsize(real)
                        .and_then(|size| termios::tcsetwinsize(&master, size));
                }
            });
        }
        let is_file =
            fs::fstat(stdin()).is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_file());
        let (turn, mut unread) = (Arc::new(Mutex::new(())), None);
        if let Some((reader, writer)) = self.input {
            let turn = turn.clone();
            unread = is_file.then_some(reader);
            thread::spawn(move || {
                if is_file {
                    copy_file(writer, &turn)
                } else {
                    copy(stdin(), writer)
                }
            });
        }
        let copiers = self
            .outputs
            .into_iter()
            .map(|(from, to)| thread::spawn(move || copy(from, to)));
        let copiers: Vec<_> = copiers.collect();
        await_end();
        let outcomes: Vec<_> = copiers
            .into_iter()
            .filter_map(|copier| copier.join().ok())
            .collect();
        if let Some(settings) = cooked {
            termios::tcsetattr(stdin(), OptionalActions::Drain, &settings)?;
        }
        // The next reader of the file goes on where the programs stopped.
        std::mem::forget(turn.lock());
        if let Some(Ok(count)) = unread.map(rustix::io::ioctl_fionread) {
            fs::seek(stdin(), SeekFrom::Current(-count.cast_signed()))?;
        }
        outcomes.into_iter().collect()
    }
}
