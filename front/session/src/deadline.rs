//! When a request gets which signal.

use std::time::Duration;
use tellin_agent::reply::TIMED_OUT;
use tellin_os::Signal;

/// How long processes have between a first signal and `KILL`.
pub const GRACE: Duration = Duration::from_secs(2);

/// Times are those of any one monotonic clock. The caller sends each signal that a method returns.
#[derive(Clone, Debug)]
pub struct Deadline {
    next_signal_at: Option<Duration>,
    /// The signal that began to stop the request.
    stopped_by: Option<Signal>,
    has_timed_out: bool,
}

impl Deadline {
    pub fn new(now: Duration, limit: Option<Duration>) -> Self {
        Self {
            next_signal_at: limit.and_then(|limit| now.checked_add(limit)),
            stopped_by: None,
            has_timed_out: false,
        }
    }

    /// Begins to stop the request with `signal`, unless that has begun already. `KILL` falls due a little later.
    #[must_use]
    pub fn stop(&mut self, now: Duration, signal: Signal) -> Option<Signal> {
        if self.stopped_by.is_some() {
            return None;
        }
        self.stopped_by = Some(signal);
        self.next_signal_at = now.checked_add(GRACE);
        Some(signal)
    }

    /// The signal whose time has come, once.
    #[must_use]
    pub fn take_due(&mut self, now: Duration) -> Option<Signal> {
        self.next_signal_at.take_if(|due| *due <= now)?;
        if self.stopped_by.is_some() {
            return Some(Signal::KILL);
        }
        self.has_timed_out = true;
        self.stop(now, Signal::TERM)
    }

    /// Until the next signal falls due, if one ever will.
    pub fn time_left(&self, now: Duration) -> Option<Duration> {
        self.next_signal_at.map(|due| due.saturating_sub(now))
    }

    pub fn is_stopping(&self) -> bool {
        self.stopped_by.is_some()
    }

    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out
    }

    /// The signal with which the request was stopped, unless that was for its time limit.
    pub fn cancelled_by(&self) -> Option<Signal> {
        self.stopped_by.filter(|_| !self.has_timed_out)
    }

    /// The status of a request whose shell gave `own`.
    pub fn status(&self, own: i32) -> i32 {
        if self.has_timed_out { TIMED_OUT } else { own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn the_limit_brings_term_and_then_kill_once_each() {
        let mut deadline = Deadline::new(SECOND, Some(SECOND));
        let signals = [1, 2, 3, 4, 5].map(|seconds| deadline.take_due(seconds * SECOND));
        assert_eq!(
            signals,
            [None, Some(Signal::TERM), None, Some(Signal::KILL), None]
        );
        assert_eq!(
            (
                deadline.status(0),
                deadline.cancelled_by(),
                deadline.time_left(SECOND)
            ),
            (124, None, None)
        );
    }

    #[test]
    fn a_request_that_is_being_stopped_neither_times_out_nor_gets_a_new_grace() {
        let mut deadline = Deadline::new(Duration::ZERO, Some(SECOND));
        assert_eq!(
            deadline.stop(Duration::ZERO, Signal::HUP),
            Some(Signal::HUP)
        );
        assert_eq!(
            (
                deadline.stop(SECOND, Signal::TERM),
                deadline.take_due(SECOND)
            ),
            (None, None)
        );
        assert_eq!(deadline.take_due(GRACE), Some(Signal::KILL));
        assert_eq!(
            (deadline.status(7), deadline.cancelled_by()),
            (7, Some(Signal::HUP))
        );
    }
}
