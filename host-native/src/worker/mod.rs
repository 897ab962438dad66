//! A process that holds a shell, as the supervisor sees it.

mod launched;
mod once;
mod order;
mod serving;

pub use launched::{LAUNCH_FLAG, Launcher, Launching, run_launched};
pub use once::run_directly;
pub use order::Assignment;

use crate::Options;
use crate::streams::FarEnds;
use order::Order;
use std::ffi::CString;
use std::io::{ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::time::Duration;
use tellin_native_os::supervision::{self, Children};
use tellin_native_os::{NativeOs, SharedNote, from_io};
use tellin_os::{Errno, Fd, Os, Pid, Result, STDERR, STDIN, STDOUT, Watch, finish_now};
use tellin_session::{Ending, Placement};
use tellin_shell::Shell;

/// A shell makes its copy at once, unless something has stopped it.
const LONGEST_COPYING: Duration = Duration::from_secs(10);
/// A shell that sends more is cut off, which ends it.
const LONGEST_LINE: usize = 256 << 20;

pub struct Worker {
    pub pid: Pid,
    /// For a shell that takes requests.
    link: Option<Link>,
    children: Option<Children>,
}

struct Link {
    socket: UnixStream,
    received: Vec<u8>,
    is_closed: bool,
}

/// A shell with this process's environment, and `added`.
fn new_shell(added: &[CString]) -> Shell {
    let pair = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        CString::from_vec_with_nul([name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat()).ok()
    };
    let env: Vec<CString> = std::env::vars_os()
        .filter_map(pair)
        .chain(added.iter().cloned())
        .collect();
    tellin_agent::new_shell(Rc::new(NativeOs), &env)
}

/// Native calls block rather than suspend, so a task is done when it is first polled.
fn complete<T>(task: impl Future<Output = T>) -> T {
    finish_now(task).expect("no native call is ever pending")
}

/// Makes `streams` the standard ones.
fn attach(streams: FarEnds) -> Result<()> {
    let outputs = streams.outputs.iter().cycle().zip([STDOUT, STDERR]);
    (outputs.chain(streams.input.iter().zip([STDIN])))
        .try_for_each(|(end, fd)| NativeOs.dup2(end.as_raw_fd(), fd))
}

fn detach() {
    supervision::leave_terminal();
    supervision::end_group_with_parent();
}

fn to_json(ending: &Ending) -> Vec<u8> {
    serde_json::to_vec(ending).expect("every key is a string")
}

impl Link {
    /// With the shell's end.
    fn new() -> Result<(Self, UnixStream)> {
        let (socket, far_end) = UnixStream::pair().map_err(from_io)?;
        socket.set_nonblocking(true).map_err(from_io)?;
        let link = Self {
            socket,
            received: Vec::new(),
            is_closed: false,
        };
        Ok((link, far_end))
    }

    /// The next line, once all of it has arrived.
    fn take_line(&mut self) -> Option<Vec<u8>> {
        let (mut block, mut searched) = ([0; 4096], 0);
        loop {
            if let Some(end) = self.received[searched..]
                .iter()
                .position(|&byte| byte == b'\n')
            {
                let rest = self.received.split_off(searched + end + 1);
                return Some(std::mem::replace(&mut self.received, rest));
            }
            searched = self.received.len();
            match self.socket.read(&mut block) {
                Ok(count @ 1..) if searched < LONGEST_LINE => {
                    self.received.extend_from_slice(&block[..count])
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    return None;
                }
                _ => {
                    (self.is_closed, self.received) = (true, Vec::new());
                    let _ = self.socket.shutdown(std::net::Shutdown::Both);
                    return None;
                }
            }
        }
    }

    /// A copy begins by saying which process it is.
    fn await_copy(mut self, is_confined: bool) -> Option<Worker> {
        let (os, deadline): (&dyn Os, _) = (&NativeOs, NativeOs.monotonic() + LONGEST_COPYING);
        while !self.is_closed && os.monotonic() < deadline {
            let watches = &mut [Watch::readable(self.socket.as_raw_fd())];
            // The end of any other child interrupts the wait.
            if complete(os.ready(watches, Some(deadline)))
                .is_err_and(|error| error != Errno::Interrupted)
            {
                return None;
            }
            if let Some(line) = self.take_line() {
                let mut pid = serde_json::from_slice(&line).ok()?;
                if is_confined {
                    // Whatever number it gives, only a process behind the wall can come of it.
                    pid = supervision::confined_child(pid)?;
                }
                return Some(Worker::linked(pid, self));
            }
        }
        None
    }
}

impl Worker {
    /// Starts a shell that runs once, and leaves its ending in `note`. It closes `private`, which are the supervisor's.
    pub fn for_main(
        options: &Options,
        note: &Rc<SharedNote>,
        args: Vec<Vec<u8>>,
        private: Vec<Fd>,
        streams: FarEnds,
    ) -> Result<Self> {
        let (options, note) = (options.clone(), note.clone());
        let pid = NativeOs.fork(Box::new(move |_| {
            private.into_iter().for_each(|fd| _ = NativeOs.close(fd));
            Box::pin(std::future::ready(once::run(
                &options, note, &args, streams,
            )))
        }))?;
        Ok(Self::unlinked(pid))
    }

    /// Starts a shell that takes up the state in `note`, and keeps it up to date.
    pub fn for_requests(options: &Options, note: &Rc<SharedNote>) -> Result<Self> {
        let (options, note) = (options.clone(), note.clone());
        let (link, far_end) = Link::new()?;
        let pid = supervision::fork(&[far_end.as_raw_fd()], move || {
            serving::serve(&options, note, far_end, false).unwrap_or(1)
        })?;
        Ok(Self::linked(pid, link))
    }

    fn unlinked(pid: Pid) -> Self {
        Self {
            pid,
            link: None,
            children: None,
        }
    }

    fn linked(pid: Pid, link: Link) -> Self {
        Self {
            pid,
            link: Some(link),
            children: Some(Children::of(pid)),
        }
    }

    pub fn takes_requests(&self) -> bool {
        self.link.is_some()
    }

    pub fn children(&self) -> Option<&Children> {
        self.children.as_ref()
    }

    /// It becomes readable when a request has ended.
    pub fn descriptor(&self) -> Option<Fd> {
        let open = self.link.as_ref().filter(|link| !link.is_closed);
        open.map(|link| link.socket.as_raw_fd())
    }

    /// For work that is not plainly in the foreground, returns the copy that the shell has made, if it could.
    pub fn assign(
        &mut self,
        assignment: Assignment,
        streams: &FarEnds,
        is_confined: bool,
    ) -> Result<Option<Self>> {
        let needs_copy = assignment.placement != Placement::Foreground;
        let (link_of_copy, far_end) = needs_copy.then(Link::new).transpose()?.unzip();
        let fds = order::descriptors_for(streams, far_end.as_ref());
        self.send(&Order::Run(assignment), &fds)?;
        drop(far_end);
        Ok(link_of_copy.and_then(|link| link.await_copy(is_confined)))
    }

    /// Tells one of the two shells of provisional work whether it goes on with the session.
    pub fn decide(&self, stays: bool) {
        // One that has gone is noticed when it is reaped.
        let _ = self.send(if stays { &Order::Stay } else { &Order::Leave }, &[]);
    }

    fn send(&self, order: &Order, fds: &[Fd]) -> Result<()> {
        order.send(&self.link.as_ref().ok_or(Errno::BadDescriptor)?.socket, fds)
    }

    /// The ending of the request, once all of it has arrived.
    pub fn receive(&mut self) -> Option<Ending> {
        serde_json::from_slice(&self.link.as_mut()?.take_line()?).ok()
    }

    /// Where the supervisor cannot adopt a copy, only its link shows that it has gone.
    pub fn has_vanished(&self) -> bool {
        !supervision::IS_LINUX && self.link.as_ref().is_some_and(|link| link.is_closed)
    }
}
