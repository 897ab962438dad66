//! The process that holds the shell, and the supervisor's end of the link to it.

use crate::Options;
use std::ffi::CString;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::task::Poll;
use std::time::{Duration, Instant};
use tellin_agent::Exported;
use tellin_agent::reply::Ending;
use tellin_native_os::supervision::{self, Children};
use tellin_native_os::{NativeOs, SharedNote, from_io};
use tellin_os::{Errno, Fd, Os, Pid, Result, STDERR, STDIN, STDOUT, Signal, Watch, finish_now};
use tellin_shell::{Hooks, Shell};

/// Makes the shell abandon its request. Nothing else sends it to a shell, and by default it is harmless.
pub const ABANDON: Signal = Signal::URG;
/// Scripts choose low descriptors and round ones, and some systems allow only 256.
const LINK_DESCRIPTOR: Fd = 243;
/// The state is saved after each request until that has cost this much, and from then on only in a lull.
const SAVING_ALLOWANCE: Duration = Duration::from_millis(5);

pub struct Worker {
    pub pid: Pid,
    /// For a shell that takes requests.
    link: Option<Link>,
}

struct Link {
    socket: UnixStream,
    received: Vec<u8>,
    children: Children,
    /// Of the request's pipes. Held until it ends, so that their ends do not each wake the supervisor.
    writers: Vec<OwnedFd>,
}

/// A shell with this process's environment, and `added`.
fn new_shell(added: &[CString]) -> Shell {
    let pair = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok()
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

/// Makes this process the shell, for a run that needs no supervisor.
pub fn run_directly(args: &[Vec<u8>], added: &[CString], hooks: Option<Rc<dyn Hooks>>) -> i32 {
    // The process is about to end, so freeing the shell would be wasted time.
    let mut shell = std::mem::ManuallyDrop::new(new_shell(added));
    if let Some(hooks) = hooks {
        shell.set_hooks(hooks);
    }
    complete(tellin_agent::run_main(&mut shell, args))
}

/// Makes `writers` the standard output and error. A single one is both.
fn attach(writers: &[OwnedFd]) -> Result<()> {
    writers
        .iter()
        .cycle()
        .zip([STDOUT, STDERR])
        .try_for_each(|(writer, fd)| NativeOs.dup2(writer.as_raw_fd(), fd))
}

fn detach() {
    supervision::leave_terminal();
    supervision::end_group_with_parent();
}

fn to_json(ending: &Ending) -> Vec<u8> {
    serde_json::to_vec(ending).expect("every key is a string")
}

/// Leaves the supervisor the directory and the environment. It learns the status by itself.
struct Reporter {
    note: Rc<SharedNote>,
    exported: Exported,
}

impl Hooks for Reporter {
    fn replacing(&self, shell: &Shell) {
        self.note
            .write(&to_json(&self.exported.clone().ending(shell, 0, true)));
    }
}

fn run_main(options: &Options, note: Rc<SharedNote>, args: &[Vec<u8>]) -> i32 {
    let mut shell = std::mem::ManuallyDrop::new(new_shell(&options.env));
    if options.agent.is_some() {
        detach();
        if options.captured {
            tellin_agent::mark_output(&mut shell);
        }
    }
    let reporter = Rc::new(Reporter {
        note,
        exported: Exported::of(&shell),
    });
    shell.set_hooks(reporter.clone());
    shell.report_termination();
    let status = complete(tellin_agent::run_main(&mut shell, args));
    reporter.replacing(&shell);
    status
}

/// Points the standard descriptors at those of the next request, and returns its script.
fn accept(mut link: &UnixStream) -> Result<Vec<u8>> {
    let mut length = [0; size_of::<usize>()];
    let (count, fds) = supervision::receive_descriptors(link, &mut length)?;
    link.read_exact(&mut length[count..]).map_err(from_io)?;
    let mut script = vec![0; usize::from_ne_bytes(length)];
    link.read_exact(&mut script).map_err(from_io)?;
    // The script may have used up the descriptors that it is allowed.
    let (writers, input) = fds.split_at_checked(2).ok_or(Errno::TooManyOpenFiles)?;
    attach(writers)?;
    input
        .iter()
        .try_for_each(|input| NativeOs.dup2(input.as_raw_fd(), STDIN))?;
    Ok(script)
}

fn is_quiet_for(link: &UnixStream, time: Duration) -> bool {
    NativeOs.poll_ready(
        &mut [Watch::readable(link.as_raw_fd())],
        Some(NativeOs.monotonic() + time),
    ) == Poll::Ready(Ok(0))
}

fn serve(options: &Options, note: &SharedNote, link: UnixStream) -> Result<i32> {
    let moved = NativeOs
        .dup(link.as_raw_fd(), LINK_DESCRIPTOR)
        .or_else(|_| NativeOs.dup(link.as_raw_fd(), 10))?;
    drop(link);
    let mut link = UnixStream::from(supervision::own(moved));
    supervision::point_at_null(&[STDIN, STDOUT, STDERR])?;
    detach();
    let state = note.read();
    // A saved state has the whole environment, as the requests left it.
    let shell = if state.is_empty() {
        new_shell(&options.env)
    } else {
        tellin_agent::new_shell(Rc::new(NativeOs), &[])
    };
    let mut shell = std::mem::ManuallyDrop::new(shell);
    shell.interrupt_on(ABANDON);
    complete(shell.run_request(&state));
    let (mut exported, mut spent) = (Exported::of(&shell), Duration::ZERO);
    while let Ok(script) = accept(&link) {
        tellin_agent::mark_output(&mut shell);
        let mut outcome = complete(shell.run_request(&script));
        outcome.exited &= !options.outlives_exit;
        let status = if outcome.exited {
            complete(shell.finish(outcome.status))
        } else {
            outcome.status
        };
        let mut line = to_json(&exported.ending(&shell, status, outcome.exited));
        line.push(b'\n');
        supervision::point_at_null(&[STDIN, STDOUT, STDERR])?;
        link.write_all(&line).map_err(from_io)?;
        if outcome.exited {
            return Ok(status);
        }
        if spent > SAVING_ALLOWANCE && is_quiet_for(&link, spent) {
            spent = Duration::ZERO;
        }
        if spent <= SAVING_ALLOWANCE {
            let began = Instant::now();
            note.write(&shell.dump_state());
            spent += began.elapsed();
        }
    }
    Ok(complete(shell.finish(0)))
}

impl Worker {
    /// Starts a shell that runs once, and leaves its ending in `note`. Without `writers` it has the real streams.
    /// It closes `private`, which are the supervisor's.
    pub fn for_main(
        options: &Options,
        note: &Rc<SharedNote>,
        args: Vec<Vec<u8>>,
        private: Vec<Fd>,
        writers: Vec<OwnedFd>,
    ) -> Result<Self> {
        let (options, note) = (options.clone(), note.clone());
        let pid = NativeOs.fork(Box::new(move |_| {
            private.into_iter().for_each(|fd| _ = NativeOs.close(fd));
            let attached = attach(&writers);
            drop(writers);
            Box::pin(std::future::ready(
                attached.map_or(1, |()| run_main(&options, note, &args)),
            ))
        }))?;
        Ok(Self { pid, link: None })
    }

    /// Starts a shell that takes up the state in `note`, and keeps it up to date.
    pub fn for_requests(options: &Options, note: &Rc<SharedNote>) -> Result<Self> {
        let (options, note) = (options.clone(), note.clone());
        let (socket, far_end) = UnixStream::pair().map_err(from_io)?;
        socket.set_nonblocking(true).map_err(from_io)?;
        let pid = supervision::fork(&[far_end.as_raw_fd()], move || {
            serve(&options, &note, far_end).unwrap_or(1)
        })?;
        Ok(Self {
            pid,
            link: Some(Link {
                socket,
                received: Vec::new(),
                children: Children::of(pid),
                writers: Vec::new(),
            }),
        })
    }

    pub fn children(&self) -> Option<&Children> {
        self.link.as_ref().map(|link| &link.children)
    }

    /// It becomes readable when a request has ended.
    pub fn descriptor(&self) -> Option<Fd> {
        self.link.as_ref().map(|link| link.socket.as_raw_fd())
    }

    pub fn send(&mut self, script: &[u8], stdin: &[u8], writers: Vec<OwnedFd>) -> Result<()> {
        let input = if stdin.is_empty() {
            None
        } else {
            Some(supervision::own(NativeOs.open_bytes(stdin)?))
        };
        let fds: Vec<Fd> = writers
            .iter()
            .chain(&input)
            .map(AsRawFd::as_raw_fd)
            .collect();
        let message = [&script.len().to_ne_bytes(), script].concat();
        let link = self.link.as_mut().ok_or(Errno::BadDescriptor)?;
        link.writers = writers;
        supervision::send_descriptors(&link.socket, &message, &fds)
    }

    /// The ending of the request, once all of it has arrived.
    pub fn receive(&mut self) -> Option<Ending> {
        let Link {
            socket,
            received,
            writers,
            ..
        } = self.link.as_mut()?;
        let mut block = [0; 4096];
        while !received.ends_with(b"\n") {
            let count = socket.read(&mut block).ok().filter(|&count| count > 0)?;
            received.extend_from_slice(&block[..count]);
        }
        writers.clear();
        serde_json::from_slice(&std::mem::take(received)).ok()
    }
}
