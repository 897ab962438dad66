//! One piece of work on a session, from its start to its end, within its time limit.

use crate::session::{Event, Session, Stream, Work};
use std::task::Poll;
use std::time::{Duration, Instant};
use tellin_agent::reply::{Ending, TIMED_OUT};
use tellin_native_os::NativeOs;
use tellin_os::{Disposition, Os, Signal, Watch};

/// How long processes have between a first signal and `KILL`.
pub const GRACE: Duration = Duration::from_secs(2);
/// How long a flood of output may keep a front end from its other duties.
const TURN: Duration = Duration::from_millis(5);

pub struct Running {
    started: Instant,
    deadline: Option<Instant>,
    /// The signal that began to stop it.
    stopped_by: Option<Signal>,
    timed_out: bool,
}

pub enum Progress {
    Pause { longest: Option<Duration>, wants_input: bool },
    Finished(Finish),
}

pub struct Finish {
    pub ending: Ending,
    pub timed_out: bool,
    pub duration: Duration,
}

impl Running {
    pub fn start(session: &mut dyn Session, work: Work, limit: Option<Duration>) -> Result<Self, String> {
        let started = Instant::now();
        session.start(work)?;
        let deadline = limit.and_then(|limit| started.checked_add(limit));
        Ok(Self { started, deadline, stopped_by: None, timed_out: false })
    }

    /// Sends `signal` now, and `KILL` if the work is still there a little later. Returns false if it was already stopping.
    pub fn stop(&mut self, session: &mut dyn Session, signal: Signal) -> bool {
        let first = self.stopped_by.is_none();
        if first {
            self.stopped_by = Some(signal);
            self.deadline = Some(Instant::now() + GRACE);
            session.interrupt(signal);
        }
        first
    }

    /// The signal with which it was stopped, unless that was for its time limit.
    pub fn cancelled_by(&self) -> Option<Signal> {
        self.stopped_by.filter(|_| !self.timed_out)
    }

    pub fn advance(&mut self, session: &mut dyn Session, mut output: impl FnMut(Stream, &[u8])) -> Progress {
        let turn = Instant::now();
        if self.deadline.take_if(|deadline| *deadline <= turn).is_some() {
            if self.stopped_by.is_some() {
                session.interrupt(Signal::KILL);
            } else {
                self.timed_out = true;
                self.stop(session, Signal::TERM);
            }
        }
        while turn.elapsed() < TURN {
            match session.step() {
                Event::Output(stream, bytes) => output(stream, bytes),
                Event::Pause { longest, wants_input } => {
                    let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
                    return Progress::Pause { longest: earliest(longest, left), wants_input };
                }
                Event::Finished(mut ending) => {
                    if self.timed_out {
                        ending.status = TIMED_OUT;
                    }
                    let (timed_out, duration) = (self.timed_out, self.started.elapsed());
                    return Progress::Finished(Finish { ending, timed_out, duration });
                }
            }
        }
        Progress::Pause { longest: Some(Duration::ZERO), wants_input: false }
    }
}

/// The shorter of two waits, where `None` is endless.
pub fn earliest(first: Option<Duration>, second: Option<Duration>) -> Option<Duration> {
    first.into_iter().chain(second).min()
}

/// Waits for one of `watches`, the session, a signal or the end of `longest`. The session's watches are left at the end.
pub fn pause(session: &dyn Session, longest: Option<Duration>, watches: &mut Vec<Watch>) {
    watches.extend(session.descriptors().into_iter().map(Watch::readable));
    if watches.is_empty() && longest == Some(Duration::ZERO) {
        return;
    }
    let deadline = longest.and_then(|longest| NativeOs.monotonic().checked_add(longest));
    // Whatever ended the wait, the caller looks at everything again.
    let _: Poll<_> = NativeOs.poll_ready(watches, deadline);
}

/// The signals that ask a front end to stop.
const STOP_SIGNALS: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM];

/// A signal that was inherited as ignored stays so, for the shell to inherit in turn.
fn catch(signal: Signal) {
    if NativeOs.set_disposition(signal, Disposition::Catch) == Ok(Disposition::Ignore) {
        let _ = NativeOs.set_disposition(signal, Disposition::Ignore);
    }
}

/// Makes a write to a closed pipe, or past `ulimit -f`, fail rather than kill.
pub fn catch_broken_pipes() {
    catch(Signal::PIPE);
    catch(Signal::XFSZ);
}

pub fn catch_signals() {
    STOP_SIGNALS.into_iter().for_each(catch);
    catch_broken_pipes();
}

pub fn take_stop_signal() -> Option<Signal> {
    std::iter::from_fn(|| NativeOs.take_signal()).find(|signal| STOP_SIGNALS.contains(signal))
}
