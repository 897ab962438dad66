//! [`Os`] on Linux and macOS. The process that uses it must have one thread, since it forks.
//!
//! Small reads and writes are batched (see `streams`), so the process must end through [`exit`].

#![allow(
    unsafe_code,
    reason = "this crate is the boundary with the operating system"
)]

mod descriptors;
mod error;
mod files;
mod identity;
#[cfg(target_os = "linux")]
mod input_wait;
#[cfg(any(test, target_os = "macos"))]
mod netstat;
#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod platform;
#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod platform;
mod processes;
pub mod pty;
pub mod questions;
mod shared_note;
mod signals;
mod streams;
pub mod supervision;
mod terminal;

pub use error::from_io;
pub use processes::exit;
pub use shared_note::SharedNote;
pub use streams::flush_to;
pub use terminal::TerminalSettings;

use error::{Lift, check};
use files::path;
use nix::sys::stat::Mode;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::task::Poll;
use std::time::{Duration, SystemTime};
use std::{env, fs};
use streams::{flush, settle};
use tellin_os::*;

/// The running process. All its state belongs to the process, so every value is the same one.
#[derive(Clone, Copy, Debug)]
pub struct NativeOs;

/// Makes a call that may observe, or wait on, what this process has written.
fn flushed<T>(call: impl FnOnce() -> T) -> T {
    flush();
    call()
}

/// Makes a call that may also observe how far this process has read.
fn settled<T>(call: impl FnOnce() -> T) -> T {
    settle();
    call()
}

impl Os for NativeOs {
    fn poll_open(&self, path: &[u8], options: OpenOptions) -> Poll<Result<Fd>> {
        if options.truncate && path != b"/dev/null" {
            settle();
        }
        streams::note_new_descriptor();
        Poll::Ready(match flushed(|| descriptors::open(path, options)) {
            // That is the error for a socket.
            Err(Errno::NoDevice) if !options.write => questions::open(path),
            opened => opened,
        })
    }

    fn poll_read(&self, fd: Fd, buffer: &mut [u8]) -> Poll<Result<usize>> {
        Poll::Ready(settled(|| descriptors::read(fd, buffer)))
    }

    fn poll_read_until(
        &self,
        fd: Fd,
        delimiter: u8,
        limit: usize,
        line: &mut Vec<u8>,
    ) -> Poll<Result<usize>> {
        Poll::Ready(streams::read_until(fd, delimiter, limit, line))
    }

    fn poll_write(&self, fd: Fd, bytes: &[u8]) -> Poll<Result<usize>> {
        Poll::Ready(streams::write(fd, bytes))
    }

    fn poll_ready(&self, watches: &mut [Watch], deadline: Option<Duration>) -> Poll<Result<usize>> {
        Poll::Ready(settled(|| descriptors::ready(watches, deadline)))
    }

    fn close(&self, fd: Fd) -> Result<()> {
        let written = streams::release(fd);
        descriptors::close(fd).and(written)
    }

    fn dup(&self, fd: Fd, lowest: Fd) -> Result<Fd> {
        streams::note_new_descriptor();
        descriptors::control(fd, libc::F_DUPFD_CLOEXEC, lowest)
    }

    fn dup2(&self, from: Fd, to: Fd) -> Result<()> {
        let _ = streams::release(to);
        descriptors::dup2(from, to).inspect(|()| streams::follow_copy(from, to))
    }

    fn closes_on_exec(&self, fd: Fd) -> Result<bool> {
        streams::closes_on_exec(fd)
    }

    fn pipe(&self) -> Result<(Fd, Fd)> {
        platform::pipe()
    }

    fn open_bytes(&self, contents: &[u8]) -> Result<Fd> {
        descriptors::open_bytes(contents).inspect(|&fd| streams::foresee(fd, contents))
    }

    fn connect(&self, protocol: Protocol, host: &[u8], port: &[u8]) -> Result<Fd> {
        flushed(|| descriptors::connect(protocol, host, port))
    }

    fn seek(&self, fd: Fd, to: SeekFrom) -> Result<u64> {
        settled(|| descriptors::seek(fd, to))
    }

    fn truncate(&self, fd: Fd, length: u64) -> Result<()> {
        settled(|| descriptors::file(fd)?.set_len(length).lift())
    }

    fn discard(&self, fd: Fd, range: std::ops::Range<u64>) -> Result<()> {
        let length = range.end.saturating_sub(range.start);
        let offset = |bytes: u64| bytes.try_into().map_err(|_| Errno::Invalid);
        settled(|| platform::discard(fd, offset(range.start)?, offset(length)?))
    }

    fn sync(&self, fd: Fd) -> Result<()> {
        flush_to(fd)?;
        descriptors::file(fd)?.sync_data().lift()
    }

    fn try_lock(&self, fd: Fd, lock: Lock) -> Result<()> {
        let operation = match lock {
            Lock::Shared => libc::LOCK_SH,
            Lock::Exclusive => libc::LOCK_EX,
            Lock::Release => libc::LOCK_UN,
        };
        // SAFETY: the call takes no pointer.
        settled(|| check(unsafe { libc::flock(fd, operation | libc::LOCK_NB) }).map(drop))
    }

    #[cfg(target_os = "linux")]
    fn holds_lock(&self, fd: Fd) -> bool {
        platform::holds_lock(fd)
    }

    fn fstat(&self, fd: Fd) -> Result<Metadata> {
        flushed(|| files::fstat(fd))
    }

    fn terminal_size(&self, fd: Fd) -> Option<(u16, u16)> {
        descriptors::terminal_size(fd)
    }

    fn set_terminal_mode(&self, fd: Fd, mode: TerminalMode) -> Result<TerminalMode> {
        descriptors::set_terminal_mode(fd, mode)
    }

    fn set_foreground(&self, fd: Fd, group: Pid) -> Result<()> {
        // With signals blocked, a background process is not stopped by TTOU for asking.
        let _blocked = signals::Blocked::all();
        nix::unistd::tcsetpgrp(&*descriptors::file(fd)?, nix::unistd::Pid::from_raw(group)).lift()
    }

    fn stat(&self, name: &[u8]) -> Result<Metadata> {
        flushed(|| nix::sys::stat::stat(name).lift().map(files::metadata))
    }

    fn lstat(&self, name: &[u8]) -> Result<Metadata> {
        flushed(|| nix::sys::stat::lstat(name).lift().map(files::metadata))
    }

    fn access(&self, name: &[u8], access: Access) -> Result<()> {
        flushed(|| files::access(name, access))
    }

    fn read_dir(&self, name: &[u8]) -> Result<Vec<DirEntry>> {
        flushed(|| files::read_dir(name))
    }

    fn read_link(&self, name: &[u8]) -> Result<Vec<u8>> {
        Ok(flushed(|| fs::read_link(path(name)))
            .lift()?
            .into_os_string()
            .into_vec())
    }

    fn real_path(&self, name: &[u8]) -> Result<Vec<u8>> {
        Ok(flushed(|| fs::canonicalize(path(name)))
            .lift()?
            .into_os_string()
            .into_vec())
    }

    fn mkdir(&self, name: &[u8], mode: u32) -> Result<()> {
        flushed(|| fs::DirBuilder::new().mode(mode).create(path(name)).lift())
    }

    fn mkfifo(&self, name: &[u8], mode: u32) -> Result<()> {
        flushed(|| nix::unistd::mkfifo(name, Mode::from_bits_truncate(mode as libc::mode_t)).lift())
    }

    fn rmdir(&self, name: &[u8]) -> Result<()> {
        flushed(|| fs::remove_dir(path(name)).lift())
    }

    fn unlink(&self, name: &[u8]) -> Result<()> {
        flushed(|| fs::remove_file(path(name)).lift())
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        flushed(|| fs::rename(path(from), path(to)).lift())
    }

    fn link(&self, existing: &[u8], new: &[u8]) -> Result<()> {
        flushed(|| fs::hard_link(path(existing), path(new)).lift())
    }

    fn symlink(&self, target: &[u8], link: &[u8]) -> Result<()> {
        flushed(|| std::os::unix::fs::symlink(path(target), path(link)).lift())
    }

    fn chmod(&self, name: &[u8], mode: u32) -> Result<()> {
        flushed(|| fs::set_permissions(path(name), fs::Permissions::from_mode(mode)).lift())
    }

    fn chown(&self, name: &[u8], uid: Option<u32>, gid: Option<u32>, links: Links) -> Result<()> {
        flushed(|| match links {
            Links::Follow => std::os::unix::fs::chown(path(name), uid, gid).lift(),
            Links::Keep => std::os::unix::fs::lchown(path(name), uid, gid).lift(),
        })
    }

    fn set_times(
        &self,
        name: &[u8],
        accessed: Option<Time>,
        modified: Option<Time>,
        links: Links,
    ) -> Result<()> {
        flushed(|| files::set_times(name, accessed, modified, links))
    }

    fn space(&self, name: &[u8]) -> Result<Space> {
        flushed(|| files::space(name))
    }

    fn chdir(&self, name: &[u8]) -> Result<()> {
        env::set_current_dir(path(name)).lift()
    }

    fn bookmark(&self) -> Result<Bookmark> {
        // Looking up `.` needs the same permission as returning will. The copy is clear of the standard descriptors.
        let here = std::fs::File::open(".")
            .and_then(|here| here.try_clone())
            .lift()?;
        Ok(Box::new(move || nix::unistd::fchdir(here).lift()))
    }

    fn cwd(&self) -> Result<Vec<u8>> {
        Ok(env::current_dir().lift()?.into_os_string().into_vec())
    }

    fn umask(&self, mask: u32) -> u32 {
        nix::sys::stat::umask(Mode::from_bits_truncate(mask as libc::mode_t)).bits() as _
    }

    fn undoable_requests(&self) -> Result<usize> {
        let answer = questions::Question::Undoable.ask()?;
        let count = std::io::read_to_string(answer).map_err(from_io)?;
        count.parse().map_err(|_| Errno::Io)
    }

    fn take_back_request(&self) -> Result<()> {
        settled(|| questions::Question::Undo.ask().map(drop))
    }

    fn fork(&self, body: ForkBody) -> Result<Pid> {
        settled(|| processes::fork(body))
    }

    fn spawn(&self, command: &Command) -> Result<Pid> {
        settled(|| processes::spawn(command, &[]))
    }

    #[cfg(target_os = "linux")]
    fn spawn_redirected(&self, command: &Command, redirections: &[Redirection]) -> Result<Pid> {
        settled(|| processes::spawn(command, redirections))
    }

    fn begin_exec(&self, command: &Command) -> Result<()> {
        Err(settled(|| processes::exec(command)))
    }

    fn poll_wait(
        &self,
        child: Option<Pid>,
        options: WaitOptions,
    ) -> Poll<Result<Option<(Pid, WaitStatus)>>> {
        Poll::Ready(settled(|| processes::wait(child, options)))
    }

    fn kill(&self, target: Pid, signal: Signal) -> Result<()> {
        let number = signal.number();
        // SAFETY: the call takes no pointer.
        settled(|| check(unsafe { libc::kill(target, number) }).map(drop))
    }

    fn pid(&self) -> Pid {
        processes::pid()
    }

    fn parent_pid(&self) -> Pid {
        nix::unistd::getppid().as_raw()
    }

    fn group(&self) -> Pid {
        nix::unistd::getpgrp().as_raw()
    }

    fn set_group(&self, process: Pid, group: Pid) -> Result<()> {
        processes::set_group(process, group)
    }

    fn processes(&self) -> Result<Vec<ProcessInfo>> {
        flushed(platform::processes)
    }

    fn listeners(&self) -> Result<Vec<Listener>> {
        flushed(platform::listeners)
    }

    fn limit(&self, resource: Resource) -> Result<Limit> {
        processes::limit(resource)
    }

    fn set_limit(&self, resource: Resource, limit: Limit) -> Result<()> {
        flushed(|| processes::set_limit(resource, limit))
    }

    fn cpu_times(&self) -> CpuTimes {
        processes::cpu_times()
    }

    fn poll_yield(&self) -> Poll<()> {
        flush();
        Poll::Ready(())
    }

    fn set_disposition(&self, signal: Signal, disposition: Disposition) -> Result<Disposition> {
        flushed(|| signals::set_disposition(signal, disposition))
    }

    fn take_signal(&self) -> Option<Signal> {
        signals::take()
    }

    fn now(&self) -> Time {
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Time {
            seconds: since.as_secs() as i64,
            nanoseconds: since.subsec_nanos(),
        }
    }

    fn monotonic(&self) -> Duration {
        descriptors::monotonic()
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        for chunk in buffer.chunks_mut(256) {
            // SAFETY: the pointer and length describe `chunk`. The call cannot fail for 256 bytes or fewer.
            unsafe { libc::getentropy(chunk.as_mut_ptr().cast(), chunk.len()) };
        }
    }

    fn credentials(&self) -> Credentials {
        identity::credentials()
    }

    fn user(&self, key: UserKey) -> Option<User> {
        identity::user(key)
    }

    fn group_name(&self, gid: u32) -> Option<Vec<u8>> {
        identity::group_name(gid)
    }

    fn system(&self) -> System {
        identity::system()
    }
}

/// Linux can be asked. Elsewhere the mask has to be changed for a moment, so it is one that harms no other thread's file.
pub fn current_umask() -> u32 {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let reported = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let digits = status
            .lines()
            .find_map(|line| line.strip_prefix("Umask:"))?;
        u32::from_str_radix(digits.trim(), 8).ok()
    };
    reported().unwrap_or_else(|| {
        let _turn = TURN.lock();
        let mask = NativeOs.umask(0o077);
        NativeOs.umask(mask);
        mask
    })
}
