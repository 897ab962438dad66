//! The native host. The shell is a forked process, so nothing that a script does can lose the reply.

mod family;
mod pipes;
mod worker;

use family::{Family, signal_all};
use pipes::{LARGEST_CAPACITY, Pipes};
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::rc::Rc;
use std::task::Poll;
use std::time::{Duration, Instant};
use tellin_agent::output::LogFolder;
use tellin_agent::reply::{Ending, text};
use tellin_native_os::supervision::{self, Children};
use tellin_native_os::{NativeOs, SharedNote};
use tellin_os::{Disposition, Fd, Os, Pid, Signal, WaitOptions};
use tellin_session::{Event, GRACE, Host, Pause, Stream, Work};
use worker::Worker;

pub use worker::run_directly;

/// How long output may follow the end of the work, as that of `cmd > >(tee log)` does.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// How long after `KILL` a shell has to abandon its request, and processes have to vanish.
const LAST_CHANCE: Duration = Duration::from_millis(500);
/// How often to look for the end of processes that are not the supervisor's children.
const TICK: Duration = Duration::from_millis(10);

/// The work that is running.
struct Active {
    pipes: Pipes,
    family: Family,
    /// It was told to stop, so it is over only when all its processes are.
    stopping: bool,
    killed: Option<Instant>,
    ending: Option<Ending>,
    /// When it was over, apart from its output.
    over: Option<Instant>,
    /// What was read after the time for last words had passed.
    late_bytes: usize,
    /// To add to its standard error.
    notice: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `NAME=value` pairs to add to the shell's environment.
    pub env: Vec<CString>,
    /// In agent mode, what the shell calls itself in messages. Background jobs then write to logs.
    pub agent: Option<&'static str>,
    /// The output is reported. Otherwise the shell has the real streams.
    pub captured: bool,
    /// Both streams are reported as one, in their order.
    pub merged: bool,
    /// `exit` ends a request and nothing else.
    pub outlives_exit: bool,
}

pub struct Supervisor {
    options: Options,
    children: Children,
    /// Everything that the session has started.
    family: Family,
    worker: Option<Worker>,
    /// From [`Work::Main`], its ending. From requests, the state that a new shell would need to take over.
    note: Rc<SharedNote>,
    active: Option<Active>,
    serves_requests: bool,
    cwd: String,
    buffer: Vec<u8>,
}

/// Where this user's logs go. `name` is what the shell calls itself.
pub fn log_folder(name: &'static str) -> LogFolder {
    LogFolder::new(
        Rc::new(NativeOs),
        name,
        std::env::var_os("TMPDIR")
            .map(OsStringExt::into_vec)
            .as_deref(),
    )
}

fn cannot_start(error: tellin_os::Errno) -> String {
    format!("cannot start the shell: {error}")
}

impl Supervisor {
    pub fn new(options: Options) -> Result<Self, String> {
        supervision::adopt_orphans();
        // Its arrival ends a pause.
        let _ = NativeOs.set_disposition(Signal::CHLD, Disposition::Catch);
        let children = Children::of(NativeOs.pid());
        Ok(Self {
            options,
            family: Family::begin(&[&children]),
            children,
            worker: None,
            note: Rc::new(SharedNote::new().map_err(cannot_start)?),
            active: None,
            serves_requests: false,
            cwd: text(NativeOs.cwd().unwrap_or_default()),
            buffer: vec![0; 256 << 10],
        })
    }

    /// Where the last request left the shell.
    pub fn cwd(&self) -> &str {
        &self.cwd
    }

    /// Stops the jobs that requests have left.
    pub fn shut_down(mut self) {
        // The jobs of a script that ran once are meant to outlive it.
        if !self.serves_requests {
            return;
        }
        let shell = self.worker.take().map(|worker| worker.pid);
        let members = |session: &Self| session.family.members(&[&session.children]);
        // The shell sees its link close, and runs its exit trap.
        signal_all(
            members(&self).into_iter().filter(|&pid| Some(pid) != shell),
            Signal::TERM,
        );
        let began = Instant::now();
        loop {
            self.reap();
            let left = members(&self);
            if left.is_empty() || began.elapsed() > GRACE + LAST_CHANCE {
                return;
            } else if began.elapsed() > GRACE {
                signal_all(left, Signal::KILL);
            }
            let _ = NativeOs.poll_ready(&mut [], Some(NativeOs.monotonic() + TICK));
        }
    }

    fn parents(&self) -> Vec<&Children> {
        [&self.children]
            .into_iter()
            .chain(self.worker.as_ref().and_then(Worker::children))
            .collect()
    }

    fn members(&self) -> Vec<Pid> {
        self.active
            .as_ref()
            .map(|active| active.family.members(&self.parents()))
            .unwrap_or_default()
    }

    fn launch(&mut self, work: Work) -> tellin_os::Result<Active> {
        self.reap();
        self.serves_requests = matches!(work, Work::Request { .. });
        if self.serves_requests && self.worker.is_none() {
            self.worker = Some(Worker::for_requests(&self.options, &self.note)?);
        }
        let family = Family::begin(&self.parents());
        let (pipes, writers) = if self.options.captured {
            Pipes::new(self.options.merged)?
        } else {
            Default::default()
        };
        match (work, &mut self.worker) {
            (Work::Request { script, stdin }, Some(worker)) => {
                worker.send(&script, &stdin, writers)?
            }
            (Work::Request { .. }, None) => return Err(tellin_os::Errno::NoProcess),
            (Work::Main(args), worker) => {
                let private = pipes
                    .descriptors()
                    .into_iter()
                    .chain(self.children.descriptor())
                    .collect();
                *worker = Some(Worker::for_main(
                    &self.options,
                    &self.note,
                    args,
                    private,
                    writers,
                )?);
            }
        }
        let (stopping, killed, ending, over, late_bytes, notice) = Default::default();
        Ok(Active {
            pipes,
            family,
            stopping,
            killed,
            ending,
            over,
            late_bytes,
            notice,
        })
    }

    /// Collects every child that has ended. If the shell is among them, so has its work.
    fn reap(&mut self) {
        while let Poll::Ready(Ok(Some((pid, status)))) = NativeOs.poll_wait(
            None,
            WaitOptions {
                block: false,
                stops: false,
            },
        ) {
            let Some(mut worker) = self.worker.take_if(|worker| worker.pid == pid) else {
                continue;
            };
            let Some(active) = self
                .active
                .as_mut()
                .filter(|active| active.ending.is_none())
            else {
                continue;
            };
            let unreported = || Ending {
                status: status.code(),
                cwd: self.cwd.clone(),
                ..Ending::default()
            };
            active.ending = Some(if self.serves_requests {
                worker.receive().unwrap_or_else(|| {
                    let name = self.options.agent.unwrap_or("tellin");
                    active.notice = Some(format!(
                        "{name}: the shell was killed; it goes on as it was before this request\n"
                    ));
                    unreported()
                })
            } else {
                let reported =
                    serde_json::from_slice(&self.note.read()).unwrap_or_else(|_| unreported());
                Ending {
                    status: status.code(),
                    exited: true,
                    ..reported
                }
            });
        }
    }

    /// Notes whether the work is over. If it is not, returns the longest time to wait before asking again.
    fn watch_processes(&mut self) -> Option<Duration> {
        if let (Some(active @ Active { ending: None, .. }), Some(worker)) =
            (&mut self.active, &mut self.worker)
        {
            active.ending = worker.receive();
        }
        self.reap();
        let members = if self.active.as_ref()?.stopping {
            self.members()
        } else {
            Vec::new()
        };
        let active = self.active.as_mut()?;
        let is_overdue = active
            .killed
            .is_some_and(|killed| killed.elapsed() > LAST_CHANCE);
        if active.killed.is_some() {
            let stuck = self
                .worker
                .as_ref()
                .filter(|_| is_overdue && active.ending.is_none());
            signal_all(
                members
                    .iter()
                    .copied()
                    .chain(stuck.map(|worker| worker.pid)),
                Signal::KILL,
            );
        }
        if active.ending.is_some() && (members.is_empty() || is_overdue) {
            active.over = Some(Instant::now());
        }
        active.stopping.then_some(TICK)
    }
}

impl Host for Supervisor {
    fn now(&self) -> Duration {
        NativeOs.monotonic()
    }

    fn start(&mut self, work: Work) -> Result<(), String> {
        self.active = Some(self.launch(work).map_err(cannot_start)?);
        Ok(())
    }

    fn step(&mut self) -> Event<'_> {
        let pause = |longest| Event::Pause(Pause::at_most(longest));
        let longest = if self
            .active
            .as_ref()
            .is_some_and(|active| active.over.is_some())
        {
            None
        } else {
            self.watch_processes()
        };
        let Some(active) = &mut self.active else {
            return pause(None);
        };
        let left = active
            .over
            .map(|over| LAST_WORDS.saturating_sub(over.elapsed()));
        // What the pipes held when the work ended is always read, however slow the caller is.
        if active.late_bytes < 2 * LARGEST_CAPACITY
            && let Some((stream, count)) = active.pipes.read(&mut self.buffer)
        {
            active.late_bytes += if left == Some(Duration::ZERO) {
                count
            } else {
                0
            };
            return Event::Output(stream, &self.buffer[..count]);
        }
        match left {
            None => return pause(longest),
            Some(left) if !left.is_zero() && !active.pipes.have_ended() => {
                return pause(Some(left));
            }
            Some(_) => {}
        }
        if let Some(notice) = active.notice.take() {
            self.buffer[..notice.len()].copy_from_slice(notice.as_bytes());
            return Event::Output(Stream::Stderr, &self.buffer[..notice.len()]);
        }
        let (pipes, ending) = (
            std::mem::take(&mut active.pipes),
            active.ending.take().unwrap_or_default(),
        );
        if !pipes.have_ended() {
            pipes.hand_to_logger(log_folder(self.options.agent.unwrap_or("tellin")));
        }
        self.active = None;
        self.cwd.clone_from(&ending.cwd);
        Event::Finished(ending)
    }

    fn descriptors(&self) -> Vec<Fd> {
        let Some(active) = &self.active else {
            return Vec::new();
        };
        let link = self
            .worker
            .as_ref()
            .and_then(Worker::descriptor)
            .filter(|_| active.ending.is_none());
        active.pipes.descriptors().into_iter().chain(link).collect()
    }

    /// The shell reads the real standard input itself.
    fn feed(&mut self, _: &[u8]) {}

    fn interrupt(&mut self, signal: Signal) {
        let Some(active) = self.active.as_mut().filter(|active| active.over.is_none()) else {
            return;
        };
        // A script may trap INT and go on, and its jobs ignore it.
        active.stopping |= signal != Signal::INT;
        active.killed = active
            .killed
            .or((signal == Signal::KILL).then(Instant::now));
        if let Some(worker) = self
            .worker
            .as_ref()
            .filter(|_| self.serves_requests && active.ending.is_none())
        {
            signal_all([worker.pid], worker::ABANDON);
        }
        signal_all(self.members(), signal);
    }
}
