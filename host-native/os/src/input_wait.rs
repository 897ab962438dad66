//! Asks Linux whether some processes are asleep until there is input. Nothing is guessed from what they have printed.

use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, IsTerminal};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tellin_os::Pid;

/// The device number of `/dev/tty`.
const CONTROLLING_TERMINAL: u64 = libc::makedev(5, 0);
/// A program that watches more descriptors than this is not waiting for a person.
const MOST_WATCHED: u64 = 4096;
/// A wait that gives up this soon may be for the rest of a key, as vim's is after Escape, with more output to follow.
const LONGEST_GLANCE: Duration = Duration::from_secs(1);

/// Whether one of `root` and its descendants waits to read `input`, and none of them can run.
///
/// A pipe counts only in `read`, since programs that merely pass their input on watch it all the time. A wait with a
/// short limit counts once the processes have been `quiet` for longer than that.
pub fn is_blocked_on(input: BorrowedFd, root: Pid, quiet: Duration) -> bool {
    let own_path = PathBuf::from(format!("/proc/self/fd/{}", input.as_raw_fd()));
    let (Some(threads), Ok(wanted)) = (sleeping_threads(root), fs::metadata(&own_path)) else {
        return false;
    };
    let is_terminal = input.is_terminal();
    let reads_input = |thread: &PathBuf| {
        let is_input = |fd: u64| {
            fs::metadata(thread.join(format!("fd/{fd}"))).is_ok_and(|file| {
                (file.dev(), file.ino()) == (wanted.dev(), wanted.ino())
                    || (is_terminal && file.rdev() == CONTROLLING_TERMINAL)
            })
        };
        let is_glance = |limit: Duration| limit <= LONGEST_GLANCE && quiet <= limit + limit / 4;
        system_call_wait(thread, is_terminal).is_some_and(|wait| {
            !wait.limit.is_some_and(is_glance) && wait.descriptors.into_iter().any(is_input)
        })
    };
    (is_terminal && has_reader(&own_path)) || threads.iter().any(reads_input)
}

/// A read of a terminal holds a lock while it sleeps, and one of no bytes finds that out. Unlike `/proc`, this works
/// for programs such as `sudo`.
fn has_reader(terminal: &Path) -> bool {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let read = options
        .open(terminal)
        .and_then(|mut file| std::io::Read::read(&mut file, &mut []));
    read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// The folders in `/proc` of every thread of `root` and its descendants, unless one of them is busy.
fn sleeping_threads(root: Pid) -> Option<Vec<PathBuf>> {
    let (mut processes, mut threads) = (vec![root], Vec::new());
    while let Some(pid) = processes.pop() {
        for thread in fs::read_dir(format!("/proc/{pid}/task")).ok()? {
            let thread = thread.ok()?.path();
            let stat = fs::read(thread.join("stat")).ok()?;
            if matches!(
                crate::platform::fields_after_name(&stat)?.next()?,
                "R" | "D"
            ) {
                return None;
            }
            let children = fs::read_to_string(thread.join("children")).unwrap_or_default();
            processes.extend(
                children
                    .split_whitespace()
                    .filter_map(|pid| pid.parse::<Pid>().ok()),
            );
            threads.push(thread);
        }
    }
    Some(threads)
}

struct Wait {
    /// Those that it would read.
    descriptors: Vec<u64>,
    limit: Option<Duration>,
}

/// What the thread's system call waits for. Only with `counts_watching` is that call more than a `read`.
fn system_call_wait(thread: &Path, counts_watching: bool) -> Option<Wait> {
    let line = fs::read_to_string(thread.join("syscall")).ok()?;
    let mut fields = line.split_whitespace();
    let call: libc::c_long = fields.next()?.parse().ok()?;
    let mut next = || u64::from_str_radix(fields.next()?.strip_prefix("0x")?, 16).ok();
    let [first, second, third, fourth, fifth] = [next()?, next()?, next()?, next()?, next()?];
    // A negative number, like a null pointer, means no limit.
    let milliseconds = |count: u64| u64::try_from(count as i32).ok().map(Duration::from_millis);
    let timespec = |address| time_at(thread, address, Duration::from_nanos);
    let (descriptors, limit) = match call {
        libc::SYS_read | libc::SYS_readv | libc::SYS_splice => (vec![first], None),
        _ if !counts_watching => return None,
        libc::SYS_ppoll => (polled(thread, first, second)?, timespec(third)),
        libc::SYS_pselect6 => (selected(thread, second, first)?, timespec(fifth)),
        libc::SYS_epoll_pwait => (registered(thread, first)?, milliseconds(fourth)),
        libc::SYS_epoll_pwait2 => (registered(thread, first)?, timespec(fourth)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => (polled(thread, first, second)?, milliseconds(third)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_select => {
            let timeval = time_at(thread, fifth, Duration::from_micros);
            (selected(thread, second, first)?, timeval)
        }
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => (registered(thread, first)?, milliseconds(fourth)),
        _ => return None,
    };
    Some(Wait { descriptors, limit })
}

/// Reads whole seconds, and then a fraction of one.
fn time_at(thread: &Path, address: u64, fraction: fn(u64) -> Duration) -> Option<Duration> {
    let bytes = memory(thread, address, 16)?;
    let [seconds, rest] = [0, 1].map(|at| u64::from_ne_bytes(bytes.as_chunks().0[at]));
    Duration::from_secs(seconds).checked_add(fraction(rest))
}

fn memory(thread: &Path, address: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    let memory = File::open(thread.join("mem")).ok()?;
    memory
        .read_exact_at(&mut bytes, address)
        .ok()
        .map(|()| bytes)
}

fn polled(thread: &Path, address: u64, count: u64) -> Option<Vec<u64>> {
    const SIZE: usize = size_of::<libc::pollfd>();
    let list = memory(thread, address, count.min(MOST_WATCHED) * SIZE as u64)?;
    let readable = |&[a, b, c, d, low, high, ..]: &[u8; SIZE]| {
        let wants_input = i16::from_ne_bytes([low, high]) & libc::POLLIN != 0;
        u64::try_from(i32::from_ne_bytes([a, b, c, d]))
            .ok()
            .filter(|_| wants_input)
    };
    Some(list.as_chunks().0.iter().filter_map(readable).collect())
}

fn selected(thread: &Path, address: u64, count: u64) -> Option<Vec<u64>> {
    let count = count.min(MOST_WATCHED);
    let set = memory(thread, address, count.div_ceil(64) * 8)?;
    let words = set.as_chunks::<8>().0;
    let is_set = |fd: &u64| u64::from_ne_bytes(words[*fd as usize / 64]) >> (fd % 64) & 1 == 1;
    Some((0..count).filter(is_set).collect())
}

/// From lines such as `tfd: 0 events: 19 data: 0`.
fn registered(thread: &Path, epoll: u64) -> Option<Vec<u64>> {
    let listing = fs::read_to_string(thread.join(format!("fdinfo/{epoll}"))).ok()?;
    let readable = |line: &str| {
        let mut fields = line.strip_prefix("tfd:")?.split_whitespace();
        let (fd, events) = (fields.next()?.parse().ok()?, fields.nth(1)?);
        (u32::from_str_radix(events, 16).ok()? & libc::EPOLLIN as u32 != 0).then_some(fd)
    };
    Some(listing.lines().filter_map(readable).collect())
}
