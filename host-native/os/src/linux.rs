//! What Linux does its own way.

use crate::error::{Lift, check};
use crate::processes::Prepared;
use crate::signals::{self, Blocked};
use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::fs;
use std::mem::MaybeUninit;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::IntoRawFd;
use std::time::Duration;
use tellin_os::{Errno, Fd, Listener, Pid, ProcessInfo, Result};

pub fn pipe() -> Result<(Fd, Fd)> {
    let (reader, writer) = nix::unistd::pipe2(nix::fcntl::OFlag::O_CLOEXEC).lift()?;
    Ok((reader.into_raw_fd(), writer.into_raw_fd()))
}

pub fn anonymous_file() -> Result<Fd> {
    nix::sys::memfd::memfd_create(c"tellin", nix::sys::memfd::MFdFlags::MFD_CLOEXEC)
        .lift()
        .map(IntoRawFd::into_raw_fd)
}

pub fn discard(fd: Fd, start: libc::off_t, length: libc::off_t) -> Result<()> {
    use nix::fcntl::{FallocateFlags, fallocate};
    let file = crate::descriptors::file(fd)?;
    let leave_hole = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
    fallocate(
        &*file,
        FallocateFlags::FALLOC_FL_COLLAPSE_RANGE,
        start,
        length,
    )
    .or_else(|_| fallocate(&*file, leave_hole, start, length))
    .lift()
}

/// The kernel lists under a descriptor the locks that were taken through it.
pub fn holds_lock(fd: Fd) -> bool {
    let is_lock = |line: &str| line.starts_with("lock:") && line.contains(" FLOCK ");
    fs::read_to_string(format!("/proc/self/fdinfo/{fd}"))
        .is_ok_and(|details| details.lines().any(is_lock))
}

/// Signals are let in only inside the call, so none can arrive between the check and the wait.
pub fn poll(polled: &mut [libc::pollfd], timeout: Option<Duration>) -> Result<usize> {
    let blocked = Blocked::if_any_caught();
    signals::report_arrival()?;
    let timeout = timeout.map(|timeout| libc::timespec {
        tv_sec: timeout.as_secs().min(u32::MAX.into()) as _,
        tv_nsec: timeout.subsec_nanos().into(),
    });
    let timeout = timeout
        .as_ref()
        .map_or(std::ptr::null(), std::ptr::from_ref);
    let mask = blocked
        .as_ref()
        .map_or(std::ptr::null(), |blocked| blocked.previous.as_ref());
    // SAFETY: the pointer and length describe `polled`, and the other two are null or point to locals.
    check(unsafe { libc::ppoll(polled.as_mut_ptr(), polled.len() as _, timeout, mask) })
        .map(|count| count as usize)
}

pub fn widen_pipe(fd: Fd) {
    let _ = crate::descriptors::control(fd, libc::F_SETPIPE_SZ, 1 << 20);
}

pub fn adopt_orphans() {
    let _ = nix::sys::prctl::set_child_subreaper(true);
}

pub fn end_group_with_parent() {
    extern "C" fn kill_group(_: c_int) {
        // SAFETY: the call takes no pointer, and is allowed in a handler.
        unsafe { libc::kill(0, libc::SIGKILL) };
    }
    // SAFETY: the handler makes one system call, and `prctl` takes only integers here.
    unsafe {
        libc::signal(
            libc::SIGRTMAX(),
            kill_group as *const () as libc::sighandler_t,
        );
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGRTMAX() as libc::c_ulong);
    }
}

/// As `fork`, but the copy is a child of this process's parent.
pub fn fork_sibling() -> Result<Pid> {
    let flags = libc::c_long::from(libc::CLONE_PARENT | libc::SIGCHLD);
    // SAFETY: the process has one thread, and with no new stack the copy goes on in a copy of this one.
    check(unsafe { libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) })
        .map(|pid| pid as Pid)
}

struct Launch<'a> {
    program: &'a Prepared<'a>,
    blocked: Option<Blocked>,
    failure: Option<Errno>,
}

extern "C" fn launch(argument: *mut c_void) -> c_int {
    // SAFETY: `spawn` passed a `Launch`, and is suspended until this process execs or ends.
    let launch = unsafe { &mut *argument.cast::<Launch>() };
    if let Some(blocked) = &launch.blocked {
        signals::remove_handlers();
        blocked.restore();
    }
    launch.failure = Some(launch.program.exec());
    127
}

/// As `vfork` and `execve`. The C library's `posix_spawn` maps a stack and asks after all 64 signals each time.
pub fn spawn(program: &Prepared) -> Result<Pid> {
    let mut stack = MaybeUninit::<[u128; 2048]>::uninit();
    let mut shared = Launch {
        program,
        blocked: Blocked::if_any_caught(),
        failure: None,
    };
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the child runs on `stack`, which is aligned and grows down from its end. It only makes system calls,
    // with no handler able to run, and this process is suspended while they share memory.
    let pid = check(unsafe {
        libc::clone(
            launch,
            stack.as_mut_ptr().add(1).cast(),
            flags,
            (&raw mut shared).cast(),
        )
    })?;
    let Some(error) = shared.failure else {
        return Ok(pid);
    };
    let _ = nix::sys::wait::waitpid(nix::unistd::Pid::from_raw(pid), None);
    Err(error)
}

fn pids() -> Result<impl Iterator<Item = Pid>> {
    Ok(fs::read_dir("/proc")
        .lift()?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()))
}

/// The name comes in parentheses, and may itself hold any byte.
pub fn fields_after_name(stat: &[u8]) -> Option<impl Iterator<Item = &str>> {
    Some(
        str::from_utf8(&stat[memchr::memrchr(b')', stat)? + 1..])
            .ok()?
            .split_whitespace(),
    )
}

fn process(pid: Pid) -> Option<ProcessInfo> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = fields_after_name(&stat)?;
    let state = fields.next()?.bytes().next()?;
    let (parent, group) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let args = line
        .strip_suffix(b"\0")
        .unwrap_or(&line)
        .split(|&byte| byte == 0)
        .map(<[u8]>::to_vec)
        .collect();
    Some(ProcessInfo {
        pid,
        parent,
        group,
        state,
        args,
    })
}

pub fn age(pid: Pid) -> Option<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let ticks: u64 = fields_after_name(&stat)?
        .nth(19)?
        .parse()
        .ok()
        .filter(|&ticks| ticks > 0)?;
    let uptime: f64 = fs::read_to_string("/proc/uptime")
        .ok()?
        .split(' ')
        .next()?
        .parse()
        .ok()?;
    Duration::try_from_secs_f64(uptime - TICK.as_secs_f64() * ticks as f64).ok()
}

pub fn processes() -> Result<Vec<ProcessInfo>> {
    Ok(pids()?.filter_map(process).collect())
}

/// The address and inode in a row of /proc/net/tcp, if the socket is listening.
fn listening_socket(row: &str) -> Option<(SocketAddr, u64)> {
    const LISTENING: &str = "0A";
    let fields: Vec<&str> = row.split_whitespace().collect();
    let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else {
        return None;
    };
    let (address, port) = local.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..address.len()).step_by(8) {
        bytes.extend(
            u32::from_str_radix(address.get(start..start + 8)?, 16)
                .ok()?
                .to_ne_bytes(),
        );
    }
    let address = match <[u8; 4]>::try_from(&*bytes) {
        Ok(bytes) => IpAddr::from(bytes),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some((
        SocketAddr::new(address, u16::from_str_radix(port, 16).ok()?),
        inode.parse().ok()?,
    ))
}

pub fn listeners() -> Result<Vec<Listener>> {
    let mut owners = HashMap::<u64, Pid>::new();
    for pid in pids()? {
        for entry in fs::read_dir(format!("/proc/{pid}/fd"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let target = fs::read_link(entry.path()).unwrap_or_default();
            let inode = target.to_str().and_then(|text| {
                text.strip_prefix("socket:[")?
                    .strip_suffix(']')?
                    .parse()
                    .ok()
            });
            if let Some(inode) = inode {
                owners.entry(inode).or_insert(pid);
            }
        }
    }
    // The second table is missing where IPv6 is turned off.
    let rows = fs::read_to_string("/proc/net/tcp").lift()?
        + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let name = |pid| {
        fs::read(format!("/proc/{pid}/comm"))
            .unwrap_or_default()
            .trim_ascii_end()
            .to_vec()
    };
    let listener = |(address, inode)| Listener {
        address,
        process: owners.get(&inode).map(|&pid| (pid, name(pid))),
    };
    Ok(rows
        .lines()
        .filter_map(listening_socket)
        .map(listener)
        .collect())
}

/// A copy of what is at the front of a pipe, which stays there. It is empty if there is nothing, or no way to look.
pub fn peek_into_pipe(fd: Fd) -> Vec<u8> {
    let Ok((reader, writer)) = pipe() else {
        return Vec::new();
    };
    // SAFETY: it takes no pointers.
    let count = unsafe { libc::tee(fd, writer, libc::PIPE_BUF, libc::SPLICE_F_NONBLOCK) };
    let mut copy = vec![0; count.max(0) as usize];
    let copied = if copy.is_empty() {
        0
    } else {
        crate::descriptors::read(reader, &mut copy).unwrap_or(0)
    };
    copy.truncate(copied);
    let _ = (
        crate::descriptors::close(reader),
        crate::descriptors::close(writer),
    );
    copy
}
