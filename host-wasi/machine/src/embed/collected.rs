//! A request's exact output, held for the embedder up to a limit.

use super::{Job, Output};
use std::time::Duration;
use tellin_session::{Report, Sink, Stream};

pub struct Collected {
    streams: [Vec<u8>; 2],
    most_bytes: u64,
    time_limit: Option<Duration>,
    /// It has passed the limit, and has yet to be stopped for that.
    has_overflowed: bool,
}

impl Collected {
    pub fn new(most_bytes: u64, time_limit: Option<Duration>) -> Self {
        Self {
            streams: Default::default(),
            most_bytes,
            time_limit,
            has_overflowed: false,
        }
    }

    pub fn take(&mut self) -> (Vec<u8>, Vec<u8>) {
        std::mem::take(&mut self.streams).into()
    }

    fn is_full(&self) -> bool {
        self.streams.iter().map(Vec::len).sum::<usize>() as u64 > self.most_bytes
    }

    fn remark(&mut self, remark: &str) {
        self.streams[Stream::Stderr as usize].extend(format!("tellin: {remark}\n").bytes());
    }
}

impl Sink for Collected {
    type Reply = Output;

    fn show(&mut self, stream: Stream, text: &[u8]) {
        if self.is_full() {
            return;
        }
        self.streams[stream as usize].extend_from_slice(text);
        if self.is_full() {
            let most = self.most_bytes;
            self.remark(&format!(
                "stopped at the limit on output, {most} bytes (Limits::output)"
            ));
            self.has_overflowed = true;
        }
    }

    fn take_overflow(&mut self) -> bool {
        std::mem::take(&mut self.has_overflowed)
    }

    fn reply(&mut self, report: Report) -> Output {
        if let Some(limit) = self.time_limit.filter(|_| report.timed_out) {
            self.remark(&format!("stopped at the time limit, {limit:?}"));
        }
        let (stdout, stderr) = self.take();
        Output {
            status: report
                .job
                .as_ref()
                .map_or(report.ending.status, |_| Output::RUNNING),
            stdout,
            stderr,
            timed_out: report.timed_out,
            cwd: report.ending.cwd,
            job: report.job.map(Job),
            waiting_for_input: report.waiting_for_input,
            ..Output::default()
        }
    }
}
