//! What a supervising process needs beyond `Os`.

use crate::error::Lift;
use crate::{NativeOs, descriptors, platform};
use nix::sys::socket::{self, ControlMessage, ControlMessageOwned, MsgFlags};
use std::io::{IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;
use tellin_os::{Errno, Fd, OpenOptions, Os, Pid, Result, STDERR, STDIN};

/// Points each of `targets` at `/dev/null`.
pub fn point_at_null(targets: &[Fd]) -> Result<()> {
    let null = descriptors::open(
        b"/dev/null",
        OpenOptions {
            read: true,
            ..OpenOptions::WRITE
        },
    )?;
    targets
        .iter()
        .try_for_each(|&target| NativeOs.dup2(null, target))?;
    if targets.contains(&null) {
        Ok(())
    } else {
        descriptors::close(null)
    }
}

/// Leaves standard input empty if it is a terminal, and opens any standard descriptor that is closed.
pub fn drop_terminal_input() {
    for fd in STDIN..=STDERR {
        if NativeOs.closes_on_exec(fd).is_err()
            || (fd == STDIN && descriptors::terminal_size(fd).is_some())
        {
            let _ = point_at_null(&[fd]);
        }
    }
}

/// Gives this process a session of its own, without a terminal.
pub fn leave_terminal() {
    let _ = nix::unistd::setsid();
}

/// Where the system allows, this process's group is killed if its parent dies.
pub fn end_group_with_parent() {
    platform::end_group_with_parent();
}

/// Where the system allows, makes this process the parent of every orphan among its descendants.
pub fn adopt_orphans() {
    platform::adopt_orphans();
}

/// Whether [`adopt_orphans`] does anything, and whether [`is_blocked_on`] can ever be true.
pub const IS_LINUX: bool = cfg!(target_os = "linux");

/// Whether one of `root` and its descendants waits to read `input`, and none of them can run. Only Linux tells.
pub fn is_blocked_on(input: BorrowedFd, root: Pid, quiet: Duration) -> bool {
    #[cfg(target_os = "linux")]
    return crate::input_wait::is_blocked_on(input, root, quiet);
    #[cfg(not(target_os = "linux"))]
    {
        let _ = (input, root, quiet);
        false
    }
}

/// The leader of the session that `process` is in.
pub fn session_of(process: Pid) -> Option<Pid> {
    let session = nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(process)));
    session.ok().map(nix::unistd::Pid::as_raw)
}

pub fn open_descriptors() -> Vec<Fd> {
    let entries = NativeOs.read_dir(b"/dev/fd").unwrap_or_default();
    let number = |entry: &tellin_os::DirEntry| str::from_utf8(&entry.name).ok()?.parse().ok();
    entries.iter().filter_map(number).collect()
}

/// Runs `body` in a new process, which has `kept` and only those other descriptors that a program would inherit.
pub fn fork(kept: &[Fd], body: impl FnOnce() -> i32 + 'static) -> Result<Pid> {
    let kept = kept.to_vec();
    NativeOs.fork(Box::new(move |_| {
        for fd in open_descriptors() {
            if !kept.contains(&fd) && NativeOs.closes_on_exec(fd) == Ok(true) {
                let _ = NativeOs.close(fd);
            }
        }
        Box::pin(std::future::ready(body()))
    }))
}

/// Returns twice: with the new process's ID in this one, and with none in that.
pub fn split() -> Result<Option<Pid>> {
    crate::settled(crate::processes::split)
}

/// As [`split`], but the new process is a child of this one's parent. Only Linux can do that.
pub fn split_sibling() -> Result<Option<Pid>> {
    #[cfg(target_os = "linux")]
    return crate::settled(|| crate::processes::split_by(platform::fork_sibling));
    #[cfg(not(target_os = "linux"))]
    Err(Errno::Unsupported)
}

/// The child of this process that lives in an inner namespace of process IDs, and is `inner` there.
pub fn confined_child(inner: Pid) -> Option<Pid> {
    let numbers = |pid: Pid| {
        let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("NSpid:"))?;
        Some(Vec::from_iter(
            line.split_whitespace()
                .filter_map(|number| number.parse::<Pid>().ok()),
        ))
    };
    let mut newest_first = Children::of(NativeOs.pid()).list().into_iter().rev();
    newest_first.find(|&child| numbers(child) == Some(vec![child, inner]))
}

/// How long ago a process started, to within 10 ms, where the system tells.
pub fn age(process: Pid) -> Option<Duration> {
    platform::age(process)
}

/// Makes reads from a descriptor that no other process shares fail rather than wait.
pub fn set_nonblocking(fd: Fd) -> Result<()> {
    descriptors::control(fd, libc::F_SETFL, libc::O_NONBLOCK).map(drop)
}

/// Takes over a descriptor that `Os` made.
pub fn own(fd: Fd) -> OwnedFd {
    // SAFETY: the caller gives up the number, which is open.
    unsafe { OwnedFd::from_raw_fd(fd) }
}

/// Sends a short message with copies of some descriptors.
pub fn send_descriptors(channel: &UnixStream, message: &[u8], fds: &[Fd]) -> Result<()> {
    let (data, rights) = ([IoSlice::new(message)], [ControlMessage::ScmRights(fds)]);
    let rights = &rights[..fds.len().min(1)];
    let sent = socket::sendmsg::<()>(channel.as_raw_fd(), &data, rights, MsgFlags::empty(), None)
        .lift()?;
    descriptors::write_all(channel.as_raw_fd(), &message[sent..])
}

/// Receives the start of such a message, and returns its length with the descriptors.
pub fn receive_descriptors(
    channel: &UnixStream,
    message: &mut [u8],
) -> Result<(usize, Vec<OwnedFd>)> {
    let (mut data, mut space) = ([IoSliceMut::new(message)], nix::cmsg_space!([Fd; 4]));
    let received = loop {
        match socket::recvmsg::<()>(
            channel.as_raw_fd(),
            &mut data,
            Some(&mut space),
            MsgFlags::empty(),
        )
        .lift()
        {
            Err(Errno::Interrupted) => {}
            received => break received?,
        }
    };
    let mut fds = Vec::new();
    for control in received.cmsgs().lift()? {
        if let ControlMessageOwned::ScmRights(rights) = control {
            fds.extend(rights.into_iter().map(own));
        }
    }
    Ok((received.bytes, fds))
}

/// Lets a pipe hold more, where the system allows, so that a flood needs fewer switches between processes.
pub fn widen_pipe(fd: Fd) {
    platform::widen_pipe(fd);
}

/// Lists the children of one process, cheaply enough to ask before every request.
pub struct Children {
    parent: Pid,
    listing: Option<std::fs::File>,
    others: Option<Box<Self>>,
}

impl Children {
    pub fn of(parent: Pid) -> Self {
        Self {
            parent,
            listing: std::fs::File::open(format!("/proc/{parent}/task/{parent}/children")).ok(),
            others: None,
        }
    }

    /// With those of a second parent.
    pub fn and(self, parent: Pid) -> Self {
        Self {
            others: Some(Box::new(Self::of(parent))),
            ..self
        }
    }

    /// The one that it keeps open.
    pub fn descriptor(&self) -> Option<Fd> {
        self.listing.as_ref().map(AsRawFd::as_raw_fd)
    }

    /// Where the kernel keeps no such list, orphans that stayed in the parent's group are included.
    pub fn list(&self) -> Vec<Pid> {
        let mut all = self.list_own();
        all.extend(self.others.iter().flat_map(|others| others.list()));
        all
    }

    fn list_own(&self) -> Vec<Pid> {
        use std::os::unix::fs::FileExt;
        let Some(listing) = &self.listing else {
            let related = |pids: [Pid; 2]| pids.contains(&self.parent);
            let all = platform::processes().unwrap_or_default().into_iter();
            let found = all.filter(|process| {
                process.pid != self.parent && related([process.parent, process.group])
            });
            return found.map(|process| process.pid).collect();
        };
        let (mut text, mut block) = (String::new(), [0; 1024]);
        while let Ok(count @ 1..) = listing.read_at(&mut block, text.len() as u64) {
            text.extend(block[..count].iter().map(|&byte| char::from(byte)));
            if count < block.len() {
                break;
            }
        }
        text.split_whitespace()
            .filter_map(|pid| pid.parse().ok())
            .collect()
    }
}
