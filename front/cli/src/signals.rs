//! The signals that reach a front end, and its waits, which they end.

use crate::session::Session;
use std::task::Poll;
use std::time::Duration;
use tellin_native_os::NativeOs;
use tellin_os::{Disposition, Os, Signal, Watch};

/// How long a session may compute, or pour out output, before its front end sees to its other duties.
pub const TURN: Duration = Duration::from_millis(4);

/// Waits for one of `watches`, the session, a signal or the end of `longest`. The session's watches are left at the end.
pub fn pause(session: &dyn Session, longest: Option<Duration>, watches: &mut Vec<Watch>) {
    watches.extend(session.watches());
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
