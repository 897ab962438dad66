//! What macOS does its own way.

use crate::error::{Lift, check};
use crate::processes::Prepared;
use crate::signals;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags};
use std::ffi::c_int;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::IntoRawFd;
use std::time::Duration;
use tellin_os::{Fd, Listener, Pid, ProcessInfo, Result, Signal};

// The engine's numbers are the system's.
const _: () = {
    use libc::*;
    assert!(
        Signal::USR1.number() == SIGUSR1
            && Signal::USR2.number() == SIGUSR2
            && Signal::URG.number() == SIGURG
    );
    assert!(Signal::CHLD.number() == SIGCHLD && Signal::CONT.number() == SIGCONT);
    assert!(Signal::STOP.number() == SIGSTOP && Signal::TSTP.number() == SIGTSTP);
};

pub fn pipe() -> Result<(Fd, Fd)> {
    let (reader, writer) = std::io::pipe().lift()?;
    Ok((reader.into_raw_fd(), writer.into_raw_fd()))
}

pub fn discard(fd: Fd, start: libc::off_t, length: libc::off_t) -> Result<()> {
    let hole = libc::fpunchhole_t {
        fp_flags: 0,
        reserved: 0,
        fp_offset: start,
        fp_length: length,
    };
    // SAFETY: this command reads one `fpunchhole_t`.
    check(unsafe { libc::fcntl(fd, libc::F_PUNCHHOLE, &raw const hole) }).map(drop)
}

pub fn anonymous_file() -> Result<Fd> {
    let create = |folder: std::path::PathBuf| nix::unistd::mkstemp(&folder.join("tellin-XXXXXX"));
    let (file, path) = create(std::env::temp_dir())
        .or_else(|_| create("/tmp".into()))
        .lift()?;
    std::fs::remove_file(path).lift()?;
    let fd = file.into_raw_fd();
    crate::descriptors::control(fd, libc::F_SETFD, libc::FD_CLOEXEC).map(|_| fd)
}

/// There is no `ppoll`, so it waits in slices: a signal that comes just before one is noticed after it.
pub fn poll(polled: &mut [libc::pollfd], timeout: Option<Duration>) -> Result<usize> {
    signals::report_arrival()?;
    let slice = timeout
        .unwrap_or(Duration::MAX)
        .as_micros()
        .div_ceil(1000)
        .min(250) as c_int;
    // SAFETY: the pointer and length describe `polled`.
    let count = check(unsafe { libc::poll(polled.as_mut_ptr(), polled.len() as _, slice) })?;
    // `poll` calls devices such as /dev/tty invalid here, though they are open.
    let is_open =
        |one: &libc::pollfd| crate::descriptors::control(one.fd, libc::F_GETFD, 0).is_ok();
    let can_select =
        |one: &libc::pollfd| (0..libc::FD_SETSIZE as Fd).contains(&one.fd) && is_open(one);
    if polled.iter().any(|one| one.revents & libc::POLLNVAL != 0) && polled.iter().all(can_select) {
        return select(polled, slice);
    }
    Ok(count as usize)
}

/// Every descriptor must be below `FD_SETSIZE`.
fn select(polled: &mut [libc::pollfd], milliseconds: c_int) -> Result<usize> {
    // SAFETY: all zeros is an empty set.
    let mut sets: [libc::fd_set; 2] = unsafe { std::mem::zeroed() };
    let set_of = |one: &libc::pollfd| usize::from(one.events & libc::POLLOUT != 0);
    for one in polled.iter() {
        // SAFETY: the set has room for the descriptor.
        unsafe { libc::FD_SET(one.fd, &mut sets[set_of(one)]) };
    }
    let end = polled.iter().map(|one| one.fd + 1).max().unwrap_or(0);
    let mut timeout = libc::timeval {
        tv_sec: 0,
        tv_usec: milliseconds * 1000,
    };
    let [readers, writers] = &mut sets;
    // SAFETY: every pointer is valid or null.
    let count =
        check(unsafe { libc::select(end, readers, writers, std::ptr::null_mut(), &mut timeout) })?;
    for one in polled {
        // SAFETY: the set has room for the descriptor.
        one.revents = if unsafe { libc::FD_ISSET(one.fd, &sets[set_of(one)]) } {
            one.events
        } else {
            0
        };
    }
    Ok(count as usize)
}

// The system offers none of these three.

pub fn widen_pipe(_: Fd) {}

/// Orphans go to launchd here, so there is never one to tell apart by its age.
pub fn age(_: Pid) -> Option<Duration> {
    None
}

pub fn adopt_orphans() {}

pub fn end_group_with_parent() {}

pub fn spawn(program: &Prepared) -> Result<Pid> {
    let command = program.command;
    let mut actions = PosixSpawnFileActions::init().lift()?;
    for &(from, to) in command.dups {
        actions.add_dup2(from, to).lift()?;
    }
    let mut attributes = PosixSpawnAttr::init().lift()?;
    if let Some(group) = command.group {
        attributes
            .set_flags(PosixSpawnFlags::POSIX_SPAWN_SETPGROUP)
            .lift()?;
        attributes
            .set_pgroup(nix::unistd::Pid::from_raw(group))
            .lift()?;
    }
    let pid = nix::spawn::posix_spawn(
        program.path.as_c_str(),
        &actions,
        &attributes,
        command.args,
        command.env,
    );
    Ok(pid.lift()?.as_raw())
}

/// Calls a libproc function that fills a buffer and returns the number of bytes it wrote.
///
/// # Safety
/// All zeros must be a valid `T`, and so must whatever `fill` writes.
unsafe fn filled<T>(most: usize, fill: impl FnOnce(*mut libc::c_void, c_int) -> c_int) -> Vec<T> {
    // SAFETY: the caller's promise.
    let mut items: Vec<T> = std::iter::repeat_with(|| unsafe { std::mem::zeroed() })
        .take(most)
        .collect();
    let bytes = fill(items.as_mut_ptr().cast(), size_of_val(&*items) as c_int);
    items.truncate(bytes.max(0) as usize / size_of::<T>());
    items
}

fn all_processes() -> impl Iterator<Item = libc::proc_bsdinfo> {
    const ALL_PIDS: u32 = 1;
    // SAFETY: the call writes at most `size` bytes of integers.
    let pids: Vec<Pid> = unsafe {
        filled(100_000, |buffer, size| {
            libc::proc_listpids(ALL_PIDS, 0, buffer, size)
        })
    };
    pids.into_iter().filter_map(|pid| {
        // SAFETY: this flavour writes one `proc_bsdinfo`, which is plain data.
        unsafe {
            filled(1, |buffer, size| {
                libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, buffer, size)
            })
        }
        .pop()
    })
}

fn name(info: &libc::proc_bsdinfo) -> Vec<u8> {
    info.pbi_comm
        .iter()
        .take_while(|&&byte| byte != 0)
        .map(|&byte| byte as u8)
        .collect()
}

pub fn processes() -> Result<Vec<ProcessInfo>> {
    let describe = |info: libc::proc_bsdinfo| ProcessInfo {
        pid: info.pbi_pid as Pid,
        parent: info.pbi_ppid as Pid,
        group: info.pbi_pgid as Pid,
        state: match info.pbi_status {
            libc::SRUN => b'R',
            libc::SSTOP => b'T',
            libc::SZOMB => b'Z',
            _ => b'S',
        },
        args: vec![name(&info)],
    };
    Ok(all_processes().map(describe).collect())
}

/// The fields of `struct socket_fdinfo` in <sys/proc_info.h> that describe a TCP socket.
#[repr(C, align(8))]
struct SocketInfo {
    _file_and_statistics: [u8; 184],
    family: c_int,
    _options_and_queues: [u8; 68],
    kind: c_int,
    _reserved_and_foreign_port: [u8; 8],
    local_port: c_int,
    _flags_and_foreign_address: [u8; 40],
    local_address: [u8; 16],
    _ip_options: [u8; 16],
    state: c_int,
    _rest: [u8; 444],
}

fn listening_address(pid: Pid, fd: Fd) -> Option<SocketAddr> {
    const SOCKET_INFO: c_int = 3;
    const TCP: c_int = 2;
    const LISTENING: c_int = 1;
    // SAFETY: the call writes at most `size` bytes, and any bytes are a valid `SocketInfo`.
    let socket: SocketInfo = unsafe {
        filled(1, |buffer, size| {
            libc::proc_pidfdinfo(pid, fd, SOCKET_INFO, buffer, size)
        })
    }
    .pop()?;
    let address = match socket.family {
        libc::AF_INET6 => IpAddr::from(socket.local_address),
        _ => IpAddr::from(*socket.local_address.last_chunk::<4>()?),
    };
    let port = u16::from_be(socket.local_port as u16);
    (socket.kind == TCP && socket.state == LISTENING).then_some(SocketAddr::new(address, port))
}

pub fn listeners() -> Result<Vec<Listener>> {
    let mut listeners = Vec::<Listener>::new();
    for info in all_processes() {
        let (pid, most) = (info.pbi_pid as Pid, info.pbi_nfiles as usize);
        // SAFETY: this flavour writes at most `size` bytes of `proc_fdinfo`, which is plain data.
        let open: Vec<libc::proc_fdinfo> = unsafe {
            filled(most, |buffer, size| {
                libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, buffer, size)
            })
        };
        let sockets = open
            .iter()
            .filter(|open| open.proc_fdtype == libc::PROX_FDTYPE_SOCKET as u32);
        for address in sockets.filter_map(|open| listening_address(pid, open.proc_fd)) {
            if listeners.iter().all(|known| known.address != address) {
                listeners.push(Listener {
                    address,
                    process: Some((pid, name(&info))),
                });
            }
        }
    }
    // Other users' descriptors cannot be looked at.
    let listing = std::process::Command::new("/usr/sbin/netstat")
        .args(["-anl", "-p", "tcp"])
        .output()
        .lift()?;
    for address in crate::netstat::listening_addresses(&String::from_utf8_lossy(&listing.stdout)) {
        if listeners.iter().all(|known| known.address != address) {
            listeners.push(Listener {
                address,
                process: None,
            });
        }
    }
    Ok(listeners)
}

/// There is no way to look into a pipe here.
pub fn peek_into_pipe(_: Fd) -> Vec<u8> {
    Vec::new()
}
