//! One piece of work on a host, from its start to its end, within its time limit.

use crate::deadline::Deadline;
use crate::host::{Event, Host, Pause, Work, earliest};
use std::ops::ControlFlow;
use std::time::Duration;
use tellin_agent::output::Stream;
use tellin_agent::reply::Ending;
use tellin_os::Signal;

/// How long a flood of output may keep a front end from its other duties.
const TURN: Duration = Duration::from_millis(5);

pub struct Running {
    started: Duration,
    deadline: Deadline,
}

pub struct Finish {
    pub ending: Ending,
    pub timed_out: bool,
    /// The signal with which the caller stopped the work.
    pub cancelled_by: Option<Signal>,
    pub duration: Duration,
}

impl Running {
    pub fn start(host: &mut dyn Host, work: Work, limit: Option<Duration>) -> Result<Self, String> {
        let started = host.now();
        host.start(work)?;
        Ok(Self {
            started,
            deadline: Deadline::new(started, limit),
        })
    }

    /// Sends `signal` now, and `KILL` if the work is still there a little later. Returns false if it was already stopping.
    pub fn stop(&mut self, host: &mut dyn Host, signal: Signal) -> bool {
        let Some(signal) = self.deadline.stop(host.now(), signal) else {
            return false;
        };
        host.interrupt(signal);
        true
    }

    /// Hands `output` what there is, and says how long to wait before the next call, or how the work has ended.
    pub fn advance(
        &mut self,
        host: &mut dyn Host,
        mut output: impl FnMut(Stream, &[u8]),
    ) -> ControlFlow<Finish, Pause> {
        let turn_began = host.now();
        if let Some(signal) = self.deadline.take_due(turn_began) {
            host.interrupt(signal);
        }
        while host.now().saturating_sub(turn_began) < TURN {
            match host.step() {
                Event::Output(stream, bytes) => output(stream, bytes),
                Event::Pause(pause) => {
                    let longest = earliest(pause.longest, self.deadline.time_left(host.now()));
                    return ControlFlow::Continue(Pause { longest, ..pause });
                }
                Event::Finished(ending) => {
                    return ControlFlow::Break(self.finish(ending, host.now()));
                }
            }
        }
        ControlFlow::Continue(Pause::NONE)
    }

    fn finish(&self, ending: Ending, now: Duration) -> Finish {
        Finish {
            ending: Ending {
                status: self.deadline.status(ending.status),
                ..ending
            },
            timed_out: self.deadline.has_timed_out(),
            cancelled_by: self.deadline.cancelled_by(),
            duration: now.saturating_sub(self.started),
        }
    }
}
