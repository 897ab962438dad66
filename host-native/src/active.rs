//! One piece of work, from its start until all its output has been read.

use crate::family::{Family, Parents, signal_all};
use crate::streams::{LARGEST_CAPACITY, Streams};
use crate::worker::Worker;
use std::time::{Duration, Instant};
use tellin_native_os::supervision::{self, Children};
use tellin_os::{Pid, Signal, Watch};
use tellin_session::{Ending, InputMode, InputWait, Placement, Stream};
use tellin_shell::ABANDON;

/// How long output may follow the end of the work, as that of `cmd > >(tee log)` does.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// How long after `KILL` a shell has to abandon its request, and processes have to vanish.
pub const LAST_CHANCE: Duration = Duration::from_millis(500);
/// The kernel announces neither the end of another's child nor a wait for input. Each is looked for less often the
/// longer nothing happens, between these bounds.
const LOOKS_FOR_AN_END: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(250)];
const LOOKS_FOR_INPUT: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(40)];

fn next_look(quiet_since: Instant, [soonest, latest]: [Duration; 2]) -> Duration {
    (quiet_since.elapsed() / 8).clamp(soonest, latest)
}

/// What the supervisor knows of all processes.
pub struct Neighbours<'a> {
    pub children: &'a Children,
    /// Every shell that takes requests.
    pub shells: &'a [Pid],
}

pub enum Poll {
    /// So many bytes of the buffer.
    Output(Stream, usize),
    /// Nothing will happen for so long, unless a descriptor or a signal says so.
    Pending(Option<Duration>),
    Over,
}

pub struct Active {
    pub placement: Placement,
    /// The shell that runs it, while that lives.
    pub runner: Option<Worker>,
    runner_pid: Pid,
    /// For provisional work, the shell as it was before.
    pub keeper: Option<Worker>,
    pub streams: Streams,
    pub family: Family,
    /// Since then it is over only when all its processes are.
    stopping: Option<Instant>,
    /// That begins too if the shell ends with this status, from a signal that was passed on.
    signalled_status: Option<i32>,
    killed: Option<Instant>,
    pub ending: Option<Ending>,
    /// When it was over, apart from its output.
    over: Option<Instant>,
    /// What was read after the time for last words had passed.
    late_bytes: usize,
    /// To add to its standard error.
    pub notice: Option<String>,
    /// When it was last fed, or wrote.
    last_traffic: Instant,
}

impl Active {
    pub fn new(
        placement: Placement,
        runner: Worker,
        keeper: Option<Worker>,
        streams: Streams,
        family: Family,
    ) -> Self {
        Self {
            placement,
            runner_pid: runner.pid,
            runner: Some(runner),
            keeper,
            streams,
            family,
            stopping: None,
            signalled_status: None,
            killed: None,
            ending: None,
            over: None,
            late_bytes: 0,
            notice: None,
            last_traffic: Instant::now(),
        }
    }

    /// The runner, until it has said how the work ended.
    fn busy_runner(&self) -> Option<&Worker> {
        self.runner.as_ref().filter(|_| self.ending.is_none())
    }

    pub fn watches(&self) -> impl Iterator<Item = Watch> {
        let link = self.busy_runner().and_then(Worker::descriptor);
        self.streams.watches().chain(link.map(Watch::readable))
    }

    pub fn receive_ending(&mut self) {
        if let (None, Some(runner)) = (&self.ending, &mut self.runner) {
            self.ending = runner.receive();
        }
    }

    fn members(&self, neighbours: &Neighbours) -> Vec<Pid> {
        self.family.members(&Parents {
            adopted: neighbours.children,
            shells: neighbours.shells,
            runner: self.runner_pid,
            started: self.runner.as_ref().and_then(Worker::children),
        })
    }

    pub fn interrupt(&mut self, signal: Signal, neighbours: &Neighbours) {
        if self.over.is_some() {
            return;
        }
        // A script may trap INT and go on, and its jobs ignore it.
        if signal != Signal::INT {
            self.stopping = Some(Instant::now());
        }
        if signal == Signal::KILL {
            self.killed.get_or_insert_with(Instant::now);
        }
        let serving = self.busy_runner().filter(|runner| runner.takes_requests());
        signal_all(serving.map(|runner| runner.pid), ABANDON);
        signal_all(self.members(neighbours), signal);
    }

    pub fn signal(&mut self, signal: Signal, neighbours: &Neighbours) {
        if self.over.is_none() {
            self.signalled_status = (signal != Signal::INT).then_some(128 + signal.number());
            // The shell comes first, or it might start the next command when one ends.
            let shell = self.busy_runner().map(|runner| runner.pid);
            signal_all(shell.into_iter().chain(self.members(neighbours)), signal);
            if signal == Signal::KILL {
                self.killed.get_or_insert_with(Instant::now);
            }
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.last_traffic = Instant::now();
        self.streams.feed(bytes);
    }

    pub fn input_wait(&self) -> InputWait {
        let Some(runner) = self.busy_runner().filter(|_| supervision::IS_LINUX) else {
            return InputWait::Not { ask_again_in: None };
        };
        // Looking costs far more than reading does, so it waits for a lull.
        let quiet = self.last_traffic.elapsed();
        let is_blocked = quiet >= LOOKS_FOR_INPUT[0]
            && (self.streams.drained_input())
                .is_some_and(|input| supervision::is_blocked_on(input, runner.pid, quiet))
            && !self.streams.has_output();
        if is_blocked {
            // Only a caller that stands in for the terminal has a use for the mode.
            return InputWait::Blocked(InputMode {
                echo: true,
                lines: true,
            });
        }
        InputWait::Not {
            ask_again_in: Some(next_look(self.last_traffic, LOOKS_FOR_INPUT)),
        }
    }

    pub fn poll(&mut self, buffer: &mut [u8], neighbours: &Neighbours) -> Poll {
        self.streams.write_backlog();
        let longest = self.watch_processes(neighbours);
        let left = self
            .over
            .map(|over| LAST_WORDS.saturating_sub(over.elapsed()));
        // What the pipes held when the work ended is always read, however slow the caller is.
        if self.late_bytes < 2 * LARGEST_CAPACITY
            && let Some((stream, count)) = self.streams.read(buffer)
        {
            if left == Some(Duration::ZERO) {
                self.late_bytes += count;
            }
            self.last_traffic = Instant::now();
            return Poll::Output(stream, count);
        }
        match left {
            None => return Poll::Pending(longest),
            Some(left) if !left.is_zero() && !self.streams.have_ended() => {
                return Poll::Pending(Some(left));
            }
            Some(_) => {}
        }
        match self.notice.take() {
            Some(notice) => {
                buffer[..notice.len()].copy_from_slice(notice.as_bytes());
                Poll::Output(Stream::Stderr, notice.len())
            }
            None => Poll::Over,
        }
    }

    /// Notes whether the work is over. If it is not, returns the longest time to wait before asking again.
    fn watch_processes(&mut self, neighbours: &Neighbours) -> Option<Duration> {
        if self.over.is_some() {
            return None;
        }
        let status = self.ending.as_ref().map(|ending| ending.status);
        if status.is_some() && status == self.signalled_status {
            self.stopping.get_or_insert_with(Instant::now);
        }
        let members = self
            .stopping
            .map(|_| self.members(neighbours))
            .unwrap_or_default();
        let is_overdue = self
            .killed
            .is_some_and(|killed| killed.elapsed() > LAST_CHANCE);
        if self.killed.is_some() {
            let stuck = self
                .busy_runner()
                .filter(|_| is_overdue)
                .map(|runner| runner.pid);
            signal_all(members.iter().copied().chain(stuck), Signal::KILL);
        }
        if status.is_some() && (members.is_empty() || is_overdue) {
            self.over = Some(Instant::now());
            self.streams.release();
        }
        let since = self.killed.or(self.stopping);
        since.map(|since| next_look(since, LOOKS_FOR_AN_END))
    }
}
