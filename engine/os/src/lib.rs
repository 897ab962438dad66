//! The operating system as the engine sees it: one trait, [`Os`], that each host implements.
//!
//! A call that can block is named `poll_*`. A native host blocks inside it and is always ready. A virtual host notes
//! what the process waits for and returns `Pending`, so no waker is involved. Callers use the `async` forms on
//! `dyn Os`.

mod blocking;
mod errno;
mod file;
mod process;
mod program;
mod redirection;
mod signal;

pub use blocking::{Task, finish_now};
pub use errno::{Errno, Result};
pub use file::*;
pub use process::*;
pub use program::{Invocation, Program};
pub use redirection::{Redirection, Source};
pub use signal::{Disposition, Signal};

use std::ops::Range;
use std::task::Poll;
use std::time::Duration;

/// One process's view of its host. Paths are bytes, and relative ones start at the process's directory.
///
/// When a caught signal arrives, the `poll_*` call that is blocked fails once with [`Errno::Interrupted`].
pub trait Os {
    // Descriptors. New ones take the lowest free number and are closed on exec.

    fn poll_open(&self, path: &[u8], options: OpenOptions) -> Poll<Result<Fd>>;
    fn poll_read(&self, fd: Fd, buffer: &mut [u8]) -> Poll<Result<usize>>;
    /// Appends to `line` at most `limit` bytes, ending at the first `delimiter`, and consumes nothing beyond them.
    /// It may stop short of both. Returns the count, which is 0 at the end of input.
    fn poll_read_until(
        &self,
        fd: Fd,
        delimiter: u8,
        limit: usize,
        line: &mut Vec<u8>,
    ) -> Poll<Result<usize>>;
    /// A host may hold bytes back until this process's next call of any other kind.
    fn poll_write(&self, fd: Fd, bytes: &[u8]) -> Poll<Result<usize>>;
    /// Waits until a watch is ready, and marks those that are; or until [`Os::monotonic`] reaches `deadline`.
    /// Returns how many are ready. With no watches it is a sleep.
    fn poll_ready(&self, watches: &mut [Watch], deadline: Option<Duration>) -> Poll<Result<usize>>;
    fn close(&self, fd: Fd) -> Result<()>;
    /// Copies `fd` to the lowest free number that is at least `lowest`.
    fn dup(&self, fd: Fd, lowest: Fd) -> Result<Fd>;
    /// Makes `to` a copy of `from` that stays open on exec, even when the two are equal.
    fn dup2(&self, from: Fd, to: Fd) -> Result<()>;
    /// Whether `fd` is closed on exec. Fails if it is not open.
    fn closes_on_exec(&self, fd: Fd) -> Result<bool>;
    /// Returns the reading end, then the writing end.
    fn pipe(&self) -> Result<(Fd, Fd)>;
    /// A descriptor that reads `contents`, whatever their size, and has no name in the filesystem.
    fn open_bytes(&self, contents: &[u8]) -> Result<Fd>;
    fn connect(&self, protocol: Protocol, host: &[u8], port: &[u8]) -> Result<Fd>;
    fn seek(&self, fd: Fd, to: SeekFrom) -> Result<u64>;
    fn truncate(&self, fd: Fd, length: u64) -> Result<()>;
    /// Frees the room of whole blocks in the middle of a file, with no harm to what others append meanwhile. What
    /// follows moves up if the filesystem can do that; otherwise the range reads as NULs.
    fn discard(&self, _fd: Fd, _range: Range<u64>) -> Result<()> {
        Err(Errno::Unsupported)
    }
    /// Waits until the file's contents are on lasting storage.
    fn sync(&self, fd: Fd) -> Result<()>;
    /// Takes or drops an advisory lock. Fails with [`Errno::WouldBlock`] if another holds it.
    fn try_lock(&self, fd: Fd, lock: Lock) -> Result<()>;
    /// Whether it is through `fd`, or a copy of it, that a lock is held. False if the host cannot tell.
    fn holds_lock(&self, _fd: Fd) -> bool {
        false
    }
    fn fstat(&self, fd: Fd) -> Result<Metadata>;

    // Terminals.

    /// Columns and rows, if `fd` is a terminal.
    fn terminal_size(&self, fd: Fd) -> Option<(u16, u16)>;
    /// Changes how a terminal delivers input, and returns the mode it had.
    fn set_terminal_mode(&self, fd: Fd, mode: TerminalMode) -> Result<TerminalMode>;
    /// Hands the terminal to a process group.
    fn set_foreground(&self, fd: Fd, group: Pid) -> Result<()>;

    // Files.

    fn stat(&self, path: &[u8]) -> Result<Metadata>;
    fn lstat(&self, path: &[u8]) -> Result<Metadata>;
    fn access(&self, path: &[u8], access: Access) -> Result<()>;
    /// The entries in no set order, without `.` and `..`.
    fn read_dir(&self, path: &[u8]) -> Result<Vec<DirEntry>>;
    /// For each path below `folder`: its entries if it ends in a slash, and else what `lstat` gives. No link is followed,
    /// even on the way. It is for a host on which one call costs much more than one file.
    fn survey(&self, _folder: &[u8], _paths: &[&[u8]]) -> Result<Vec<Result<Sight>>> {
        Err(Errno::Unsupported)
    }
    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>>;
    /// The absolute path of an existing file, with every link resolved.
    fn real_path(&self, path: &[u8]) -> Result<Vec<u8>>;
    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()>;
    fn mkfifo(&self, path: &[u8], mode: u32) -> Result<()>;
    fn rmdir(&self, path: &[u8]) -> Result<()>;
    fn unlink(&self, path: &[u8]) -> Result<()>;
    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()>;
    fn link(&self, existing: &[u8], new: &[u8]) -> Result<()>;
    fn symlink(&self, target: &[u8], link: &[u8]) -> Result<()>;
    fn chmod(&self, path: &[u8], mode: u32) -> Result<()>;
    fn chown(&self, path: &[u8], uid: Option<u32>, gid: Option<u32>, links: Links) -> Result<()>;
    fn set_times(
        &self,
        path: &[u8],
        accessed: Option<Time>,
        modified: Option<Time>,
        links: Links,
    ) -> Result<()>;
    fn space(&self, path: &[u8]) -> Result<Space>;
    fn chdir(&self, path: &[u8]) -> Result<()>;
    /// A way back to the working directory, even if it is renamed meanwhile.
    fn bookmark(&self) -> Result<Bookmark>;
    fn cwd(&self) -> Result<Vec<u8>>;
    /// Sets the creation mask, and returns the previous one.
    fn umask(&self, mask: u32) -> u32;

    // Processes.

    /// Runs `body` in a copy of this process. Caught signals go back to their defaults in the copy.
    fn fork(&self, body: ForkBody) -> Result<Pid>;
    /// Starts a program. Fails as `execve` does, so with [`Errno::ExecFormat`] for a script that has no `#!` line.
    fn spawn(&self, command: &Command) -> Result<Pid>;
    /// The same with `redirections` made first, in order. It also fails if one of them does. A host on which the
    /// program can run before this returns, and see this process's descriptors, must leave those as they are.
    fn spawn_redirected(&self, command: &Command, redirections: &[Redirection]) -> Result<Pid> {
        redirection::spawn_and_restore(self, command, redirections)
    }
    /// Replaces this process with a program. After `Ok` the caller must only wait: see `exec` on `dyn Os`.
    fn begin_exec(&self, command: &Command) -> Result<()>;
    /// Reaps `child`, or any child. `None` means that none has changed and `options` said not to block.
    fn poll_wait(
        &self,
        child: Option<Pid>,
        options: WaitOptions,
    ) -> Poll<Result<Option<(Pid, WaitStatus)>>>;
    /// Signals a process, or a group if `target` is negative or 0. [`Signal::NONE`] only checks that it exists.
    fn kill(&self, target: Pid, signal: Signal) -> Result<()>;
    fn pid(&self) -> Pid;
    fn parent_pid(&self) -> Pid;
    fn group(&self) -> Pid;
    /// As `setpgid`: 0 stands for this process, and for a new group.
    fn set_group(&self, process: Pid, group: Pid) -> Result<()>;
    fn processes(&self) -> Result<Vec<ProcessInfo>>;
    fn listeners(&self) -> Result<Vec<Listener>>;
    fn limit(&self, resource: Resource) -> Result<Limit>;
    fn set_limit(&self, resource: Resource, limit: Limit) -> Result<()>;
    fn cpu_times(&self) -> CpuTimes;
    /// For the `nice` of a host that has its own utilities. Children inherit it.
    fn niceness(&self) -> i32 {
        0
    }
    fn set_niceness(&self, _niceness: i32) -> Result<()> {
        Err(Errno::NotPermitted)
    }
    /// Lets other processes run. Long computations call it about every 100 microseconds, and call it again until it
    /// is ready. It is also where a virtual process stops or dies after signalling itself.
    fn poll_yield(&self) -> Poll<()>;
    /// For code that cannot suspend: calls `is_done`, and between calls runs the processes that it starts, for a short
    /// while. Returns whether it came true. Where calls block, it does so the first time.
    fn wait_in_place(&self, is_done: &mut dyn FnMut() -> bool) -> bool {
        is_done()
    }

    // Signals.

    /// Returns the previous disposition.
    fn set_disposition(&self, signal: Signal, disposition: Disposition) -> Result<Disposition>;
    /// Removes one caught signal from those that have arrived. Costs no system call.
    fn take_signal(&self) -> Option<Signal>;

    // Time and identity.

    fn now(&self) -> Time;
    fn monotonic(&self) -> Duration;
    fn fill_random(&self, buffer: &mut [u8]);
    fn credentials(&self) -> Credentials;
    fn user(&self, key: UserKey) -> Option<User>;
    fn group_name(&self, gid: u32) -> Option<Vec<u8>>;
    fn system(&self) -> System;

    // What only some hosts can do.

    /// The name and summary of each program that is part of the host, for `help`.
    fn programs(&self) -> Vec<(String, String)> {
        Vec::new()
    }
    /// What to say of a program that is not in `PATH`, if there is more to say than [`System::missing_program`].
    fn why_missing(&self, _name: &[u8]) -> Option<&'static str> {
        None
    }
    /// Asks the host to keep the log that `fd` appends to small, with `notice` in place of what it cuts out.
    /// Returns whether it will.
    fn bound_log(&self, _fd: Fd, _notice: &[u8]) -> bool {
        false
    }

    // Hosts that keep changes from the real disk.

    /// Says that something may have gone otherwise on the real machine. A rehearsal is then not applied.
    fn note_departure(&self, _what: &str) {}
    /// Called by whatever reports that a command was not found.
    fn note_missing(&self, name: &[u8]) {
        self.note_departure(&format!(
            "a command was not found: {}",
            String::from_utf8_lossy(name)
        ));
    }
    /// How many earlier requests [`Os::take_back_request`] can take back.
    fn undoable_requests(&self) -> Result<usize> {
        Err(Errno::Unsupported)
    }
    /// Takes back what the last request that changed the copy-on-write mounts did to them.
    fn take_back_request(&self) -> Result<()> {
        Err(Errno::Unsupported)
    }
}
