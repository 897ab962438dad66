//! Unbuffered calls on descriptors.

use crate::error::{Lift, check};
use crate::{platform, signals};
use nix::fcntl::OFlag;
use nix::sys::stat::Mode;
use nix::sys::termios::{self, LocalFlags, SetArg, SpecialCharacterIndices};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::mem::ManuallyDrop;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::os::fd::{FromRawFd, IntoRawFd};
use std::time::Duration;
use tellin_os::{Errno, Fd, OpenOptions, Protocol, Result, SeekFrom, TerminalMode, Watch};

/// A longer here document gets a file.
pub const LONGEST_PIPED: usize = libc::PIPE_BUF;

/// Lends `fd` to the standard library.
pub fn file(fd: Fd) -> Result<ManuallyDrop<File>> {
    if fd < 0 {
        return Err(Errno::BadDescriptor);
    }
    // SAFETY: the file is never dropped, so it closes nothing, and calls on a closed number only fail.
    Ok(ManuallyDrop::new(unsafe { File::from_raw_fd(fd) }))
}

pub fn open(path: &[u8], options: OpenOptions) -> Result<Fd> {
    let mut flags = OFlag::O_CLOEXEC | OFlag::O_NOCTTY;
    flags |= match (options.read, options.write) {
        (true, true) => OFlag::O_RDWR,
        (false, true) => OFlag::O_WRONLY,
        (_, false) => OFlag::O_RDONLY,
    };
    flags.set(OFlag::O_APPEND, options.append);
    flags.set(OFlag::O_TRUNC, options.truncate);
    flags.set(OFlag::O_CREAT, options.create);
    flags.set(OFlag::O_EXCL, options.exclusive);
    let mode = Mode::from_bits_truncate(options.mode as libc::mode_t);
    nix::fcntl::open(path, flags, mode)
        .lift()
        .map(IntoRawFd::into_raw_fd)
}

/// Blocks even if whoever shares the descriptor has made it non-blocking.
fn blocking<T>(watch: Watch, mut call: impl FnMut() -> Result<T>) -> Result<T> {
    loop {
        match call() {
            Err(Errno::WouldBlock) => ready(&mut [watch], None)?,
            result => return result,
        };
    }
}

pub fn read(fd: Fd, buffer: &mut [u8]) -> Result<usize> {
    signals::report_arrival()?;
    signals::reporting(blocking(Watch::readable(fd), || {
        file(fd)?.read(buffer).lift()
    }))
}

pub fn write(fd: Fd, bytes: &[u8]) -> Result<usize> {
    signals::reporting(blocking(Watch::writable(fd), || {
        file(fd)?.write(bytes).lift()
    }))
}

pub fn write_all(fd: Fd, mut bytes: &[u8]) -> Result<()> {
    while !bytes.is_empty() {
        match write(fd, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::Interrupted) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub fn seek(fd: Fd, to: SeekFrom) -> Result<u64> {
    file(fd)?.seek(to).lift()
}

pub fn close(fd: Fd) -> Result<()> {
    // SAFETY: the call takes no pointer, and the engine owns its descriptors by number.
    check(unsafe { libc::close(fd) }).map(drop)
}

pub fn control(fd: Fd, command: libc::c_int, argument: libc::c_int) -> Result<libc::c_int> {
    // SAFETY: only commands that take an integer are passed.
    check(unsafe { libc::fcntl(fd, command, argument) })
}

pub fn dup2(from: Fd, to: Fd) -> Result<()> {
    if from == to {
        return control(from, libc::F_SETFD, 0).map(drop);
    }
    // SAFETY: the call takes no pointer, and the engine owns its descriptors by number.
    check(unsafe { libc::dup2(from, to) }).map(drop)
}

pub fn monotonic() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn ready(watches: &mut [Watch], deadline: Option<Duration>) -> Result<usize> {
    let events = |watch: &Watch| {
        if watch.writing {
            libc::POLLOUT
        } else {
            libc::POLLIN
        }
    };
    let mut polled: Vec<_> = watches
        .iter()
        .map(|watch| libc::pollfd {
            fd: watch.fd,
            events: events(watch),
            revents: 0,
        })
        .collect();
    loop {
        let timeout = deadline.map(|deadline| deadline.saturating_sub(monotonic()));
        let count = signals::reporting(platform::poll(&mut polled, timeout))?;
        if count > 0 || deadline.is_some_and(|deadline| monotonic() >= deadline) {
            for (watch, polled) in watches.iter_mut().zip(&polled) {
                watch.ready = polled.revents != 0;
            }
            return Ok(count);
        }
    }
}

pub fn open_bytes(contents: &[u8]) -> Result<Fd> {
    let (fd, filled) = if contents.len() <= LONGEST_PIPED {
        let (reader, writer) = platform::pipe()?;
        (reader, write_all(writer, contents).and(close(writer)))
    } else {
        let fd = platform::anonymous_file()?;
        (
            fd,
            write_all(fd, contents).and(seek(fd, SeekFrom::Start(0)).map(drop)),
        )
    };
    filled
        .map(|()| fd)
        .or_else(|error| close(fd).and(Err(error)))
}

pub fn connect(protocol: Protocol, host: &[u8], port: &[u8]) -> Result<Fd> {
    let port: u16 = str::from_utf8(port)
        .ok()
        .and_then(|port| port.parse().ok())
        .ok_or(Errno::Invalid)?;
    let resolved = str::from_utf8(host)
        .ok()
        .and_then(|host| (host, port).to_socket_addrs().ok());
    let addresses: Vec<SocketAddr> = resolved
        .ok_or(Errno::Other("Name or service not known"))?
        .collect();
    match protocol {
        Protocol::Tcp => TcpStream::connect(&*addresses)
            .lift()
            .map(IntoRawFd::into_raw_fd),
        Protocol::Udp => {
            let socket = match addresses.first() {
                Some(SocketAddr::V6(_)) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)),
                _ => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)),
            };
            socket
                .and_then(|socket| socket.connect(&*addresses).map(|()| socket.into_raw_fd()))
                .lift()
        }
    }
}

pub fn terminal_size(fd: Fd) -> Option<(u16, u16)> {
    let mut size = libc::winsize {
        ws_row: 0,
        ws_col: 0,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    // SAFETY: this request writes one `winsize`.
    check(unsafe { libc::ioctl(fd, libc::TIOCGWINSZ, &mut size) }).ok()?;
    Some(if size.ws_col == 0 {
        (80, 24)
    } else {
        (size.ws_col, size.ws_row)
    })
}

pub fn set_terminal_mode(fd: Fd, mode: TerminalMode) -> Result<TerminalMode> {
    let terminal = file(fd)?;
    let mut settings = termios::tcgetattr(&*terminal).lift()?;
    let flags = &mut settings.local_flags;
    let previous = TerminalMode {
        echo: flags.contains(LocalFlags::ECHO),
        lines: flags.contains(LocalFlags::ICANON),
    };
    flags.set(LocalFlags::ECHO, mode.echo);
    flags.set(LocalFlags::ICANON, mode.lines);
    settings.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
    settings.control_chars[SpecialCharacterIndices::VTIME as usize] = 0;
    termios::tcsetattr(&*terminal, SetArg::TCSADRAIN, &settings).lift()?;
    Ok(previous)
}
