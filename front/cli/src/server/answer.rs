//! Turns a request's output into the lines that its client receives.

use serde::Serialize;
use serde_json::value::RawValue;
use tellin_agent::output::{Budget, Capture, Captured, LogFolder, STREAM_NAMES};
use tellin_agent::reply::{Reply, SessionFields};
use tellin_agent::smart::Summariser;
use tellin_session::{Finish, Stream};

#[derive(Serialize)]
struct Chunk<'a> {
    id: &'a Option<Box<RawValue>>,
    stream: &'static str,
    data: &'a str,
}

pub struct Answer {
    id: Option<Box<RawValue>>,
    captures: [Capture; 2],
    /// It takes the output first, and its summary is what gets captured.
    summariser: Option<Summariser>,
    /// How much of each stream's text has gone out in chunks, if the request asked for them.
    streamed: Option<[usize; 2]>,
}

/// `bytes` without a last character that has yet to arrive in full.
fn whole_characters(bytes: &[u8]) -> &[u8] {
    let unfinished = |start: &usize| {
        str::from_utf8(&bytes[*start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    &bytes[..(bytes.len().saturating_sub(3)..bytes.len())
        .find(unfinished)
        .unwrap_or(bytes.len())]
}

fn chunk(id: &Option<Box<RawValue>>, stream: usize, bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return String::new();
    }
    let chunk = Chunk {
        id,
        stream: STREAM_NAMES[stream],
        data: &String::from_utf8_lossy(bytes),
    };
    serde_json::to_string(&chunk).expect("every key is a string") + "\n"
}

impl Answer {
    pub fn new(
        id: Option<Box<RawValue>>,
        stream: bool,
        summariser: Option<Summariser>,
        budget: Budget,
        logs: &LogFolder,
    ) -> Self {
        let captures = STREAM_NAMES.map(|label| Capture::new(budget, logs.clone(), label));
        Self {
            id,
            captures,
            summariser,
            streamed: stream.then_some([0; 2]),
        }
    }

    /// Returns the line to send now, which may be empty.
    pub fn push(&mut self, stream: Stream, bytes: &[u8]) -> String {
        if let Some(summariser) = &mut self.summariser {
            summariser.push(stream, bytes);
            return String::new();
        }
        let index = stream as usize;
        self.captures[index].push(bytes);
        let Some(streamed) = &mut self.streamed else {
            return String::new();
        };
        let fresh = whole_characters(&self.captures[index].text()[streamed[index]..]);
        streamed[index] += fresh.len();
        chunk(&self.id, index, fresh)
    }

    /// Returns the last chunks and the reply.
    pub fn finish(mut self, finish: Finish) -> (String, Reply) {
        let remark = finish.timed_out.then_some("timed out");
        let summary = self
            .summariser
            .map(|summariser| summariser.finish(finish.ending.status, remark));
        for (capture, part) in self.captures.iter_mut().zip(summary.iter().flatten()) {
            capture.push(&part.text);
        }
        let mut captured = self.captures.map(Capture::finish);
        for (captured, part) in captured.iter_mut().zip(summary.into_iter().flatten()) {
            captured.truncated |= part.truncated;
            captured.log = part.log.or(captured.log.take());
        }
        let [stdout, stderr] = captured;
        let rest = |index: usize, captured: &Captured| match self.streamed {
            Some(streamed) => chunk(&self.id, index, &captured.text[streamed[index]..]),
            None => String::new(),
        };
        let chunks = rest(0, &stdout) + &rest(1, &stderr);
        let session = SessionFields {
            id: self.id,
            timed_out: finish.timed_out,
            exited: finish.ending.exited,
        };
        (
            chunks,
            Reply {
                session: Some(session),
                ..Reply::new(finish.ending, stdout, stderr, finish.duration)
            },
        )
    }
}
