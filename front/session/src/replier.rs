//! Turns a request's output into JSON replies that keep to the budget.

use crate::Stream;
use crate::sink::{Report, Sink};
use crate::view::whole_characters;
use tellin_agent::output::{Budget, Capture, Captured, LogFolder, Logging, STREAM_NAMES};
use tellin_agent::reply::{Reply, SessionFields};
use tellin_agent::smart::Summariser;

/// What a job shows of its output while the summary is still to come.
const PREVIEW: Budget = Budget {
    lines: 20,
    bytes: 2 << 10,
};

/// A reply, and the output of each stream that is still to be sent ahead of it.
pub type Replied = (Reply, [Vec<u8>; 2]);

/// A sink whose output can be sent as it comes.
pub trait Replies: Sink<Reply = Replied> {
    /// The output that is certain to belong to the next reply, and has not been taken before.
    fn take_fresh(&mut self, stream: Stream) -> Vec<u8>;
}

pub struct Replier {
    captures: Option<[Capture; 2]>,
    /// With where its summary goes.
    summariser: Option<(Summariser, [Capture; 2])>,
    /// How much of each stream's text has been taken ahead of the reply.
    streamed: Option<[usize; 2]>,
}

fn captures(budget: Budget, logs: &LogFolder, may_become_job: bool) -> [Capture; 2] {
    STREAM_NAMES.map(|label| {
        let capture = Capture::new(budget, logs.clone(), label);
        if may_become_job {
            capture.always_recording()
        } else {
            capture
        }
    })
}

impl Replier {
    /// With a `summariser`, the last reply has a summary in place of the output.
    pub fn new(
        budget: Budget,
        logs: &LogFolder,
        summariser: Option<Summariser>,
        may_become_job: bool,
    ) -> Self {
        let for_output = match summariser {
            None => Some(budget),
            Some(_) => may_become_job.then_some(PREVIEW),
        };
        Self {
            captures: for_output.map(|budget| captures(budget, logs, may_become_job)),
            summariser: summariser.map(|summariser| (summariser, captures(budget, logs, false))),
            streamed: None,
        }
    }

    fn summarise(&mut self, report: &Report) -> Option<[Captured; 2]> {
        let (summariser, mut captures) = self.summariser.take()?;
        let remark = report.timed_out.then_some("timed out");
        let summary = summariser.finish(report.ending.status, remark);
        for (capture, part) in captures.iter_mut().zip(&summary) {
            capture.push(&part.text);
        }
        let mut captured = captures.map(Capture::finish);
        for (captured, part) in captured.iter_mut().zip(summary) {
            captured.truncated |= part.truncated;
            captured.log = part.log.or(captured.log.take());
        }
        Some(captured)
    }

    fn take_captured(&mut self, report: &Report) -> [Captured; 2] {
        let has_ended = report.job.is_none();
        if has_ended && let Some(summary) = self.summarise(report) {
            return summary;
        }
        let Some([stdout, stderr]) = &mut self.captures else {
            return Default::default();
        };
        let logging = match (report.is_of_job, has_ended) {
            (false, _) => Logging::IfCut,
            (true, false) => Logging::SoFar,
            (true, true) => Logging::Whole,
        };
        let stdout = match report.binary_bytes.filter(|_| self.streamed.is_none()) {
            Some(size) => stdout.take_as_binary(size, logging),
            None => stdout.take(logging),
        };
        [stdout, stderr.take(logging)]
    }
}

impl Sink for Replier {
    type Reply = Replied;

    fn record(&mut self, stream: Stream, bytes: &[u8]) {
        if let Some(captures) = &mut self.captures {
            captures[stream as usize].record(bytes);
        }
        if let Some((summariser, _)) = &mut self.summariser {
            summariser.push(stream, bytes);
        }
    }

    fn show(&mut self, stream: Stream, text: &[u8]) {
        if let Some(captures) = &mut self.captures {
            captures[stream as usize].show(text);
        }
    }

    fn reply(&mut self, report: Report) -> Self::Reply {
        let captured = self.take_captured(&report);
        let streamed = self.streamed.take();
        let rest =
            |streamed: [usize; 2]| [0, 1].map(|at| captured[at].text[streamed[at]..].to_vec());
        let rest = streamed.map(rest).unwrap_or_default();
        (reply_to(report, captured), rest)
    }
}

impl Replies for Replier {
    fn take_fresh(&mut self, stream: Stream) -> Vec<u8> {
        let streamed = &mut self.streamed.get_or_insert_default()[stream as usize];
        let Some(captures) = self.captures.as_ref().filter(|_| self.summariser.is_none()) else {
            return Vec::new();
        };
        let fresh = whole_characters(&captures[stream as usize].text()[*streamed..]);
        *streamed += fresh.len();
        fresh.into()
    }
}

pub(crate) fn reply_to(report: Report, [stdout, stderr]: [Captured; 2]) -> Reply {
    let session = SessionFields {
        id: None,
        timed_out: report.timed_out,
        exited: report.ending.exited,
    };
    let mut reply = Reply::new(report.ending, stdout, stderr, report.duration);
    reply.session = Some(session);
    if report.is_of_job {
        reply
            .extra
            .set("waiting_for_input", report.waiting_for_input);
    }
    if let Some(job) = report.job {
        reply.status = None;
        reply.extra.set("job", job);
    }
    reply
}
