//! A signal that would end git lets it take its lock files away first.

use std::future::poll_fn;
use std::task::Poll;
use tellin_os::{Disposition, Os, Signal, Task};

const ENDING: [Signal; 5] = [
    Signal::HUP,
    Signal::INT,
    Signal::PIPE,
    Signal::QUIT,
    Signal::TERM,
];

/// Runs `work`. If such a signal comes, it drops that while the process still lives, and then dies of the signal.
pub async fn with_cleanup(os: &dyn Os, mut work: Task<'_, i32>) -> i32 {
    for signal in ENDING {
        if os.set_disposition(signal, Disposition::Catch) == Ok(Disposition::Ignore) {
            let _ = os.set_disposition(signal, Disposition::Ignore);
        }
    }
    let ended = poll_fn(|context| {
        let mut signal = os.take_signal();
        let mut polled = Poll::Pending;
        if signal.is_none() {
            polled = work.as_mut().poll(context);
            signal = os.take_signal();
        }
        signal.map_or(polled.map(Ok), |signal| Poll::Ready(Err(signal)))
    });
    let signal = match ended.await {
        Ok(status) => return status,
        Err(signal) => signal,
    };
    drop(work);
    let _ = os.set_disposition(signal, Disposition::Default);
    let _ = os.signal(os.pid(), signal).await;
    128 + signal.number()
}
