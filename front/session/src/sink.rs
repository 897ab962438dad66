//! Where the driver leaves a request's output, and what it says about the request.

use crate::{Ending, Stream};
use std::time::Duration;

/// Each front end has its own, and one goes with each request.
pub trait Sink {
    type Reply;

    /// The exact bytes.
    fn record(&mut self, _stream: Stream, _bytes: &[u8]) {}

    /// What the caller is to see of them, as the request's [`Display`](crate::Display) has it.
    fn show(&mut self, stream: Stream, text: &[u8]);

    /// True once, when it can hold no more. The work is then killed.
    fn take_overflow(&mut self) -> bool {
        false
    }

    /// The work has ended, whether or not anyone waits for it.
    fn end(&mut self, _ending: &Ending, _duration: Duration) {}

    /// Takes what has been shown since the last reply.
    fn reply(&mut self, report: Report) -> Self::Reply;
}

impl<S: Sink + ?Sized> Sink for Box<S> {
    type Reply = S::Reply;

    fn record(&mut self, stream: Stream, bytes: &[u8]) {
        (**self).record(stream, bytes);
    }

    fn show(&mut self, stream: Stream, text: &[u8]) {
        (**self).show(stream, text);
    }

    fn take_overflow(&mut self) -> bool {
        (**self).take_overflow()
    }

    fn end(&mut self, ending: &Ending, duration: Duration) {
        (**self).end(ending, duration);
    }

    fn reply(&mut self, report: Report) -> S::Reply {
        (**self).reply(report)
    }
}

/// How things stand when a wait is over.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// For a job, only the status is its own, and the rest is the session's.
    pub ending: Ending,
    /// The name of the job as which the work goes on. There is no status yet.
    pub job: Option<String>,
    /// Whether the work is a job, or was one.
    pub is_of_job: bool,
    pub timed_out: bool,
    pub waiting_for_input: bool,
    /// The size of output that was to be shown as text, and is not text.
    pub binary_bytes: Option<u64>,
    /// Since the work began.
    pub duration: Duration,
}
