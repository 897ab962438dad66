//! Calls to the runner, within the time that they may take.

use crate::Channel;
use crate::messages::{HttpAnswer, HttpCall, HttpFault};
use crate::program::{Cause, Context, Outcome};
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

#[derive(Clone, Copy, Default)]
pub struct Patience {
    /// On the monotonic clock.
    pub started: Duration,
    /// From then, for the whole transfer with its redirects.
    pub whole: Option<Duration>,
    pub connecting: Option<Duration>,
    /// For each piece that is sent or received.
    pub idle: Option<Duration>,
}

pub struct Exchange<'a> {
    cx: &'a Context,
    channel: Box<dyn Channel>,
    patience: Patience,
}

impl<'a> Exchange<'a> {
    pub fn new(cx: &'a Context, patience: Patience) -> Self {
        Self {
            channel: (cx.open)(),
            cx,
            patience,
        }
    }

    pub async fn ask(&self, call: HttpCall) -> Outcome<Vec<u8>> {
        let (os, patience) = (&self.cx.os, self.patience);
        let own_limit = match call {
            HttpCall::Begin(_) => patience.connecting,
            _ => patience.idle,
        };
        let ends = [
            (os.monotonic(), own_limit),
            (patience.started, patience.whole),
        ];
        let ends = ends.map(|(start, limit)| start.checked_add(limit?));
        let deadline = ends.into_iter().flatten().min();
        self.channel.post(call);
        let answer = poll_fn(|_| match self.channel.take_answer() {
            None => os.poll_ready(&mut [], deadline).map(|_| None),
            answer => Poll::Ready(answer),
        });
        let (fault, message) = match answer.await {
            Some(HttpAnswer::Bytes(bytes)) => return Ok(bytes.into_vec()),
            Some(HttpAnswer::Failed(fault, message)) => (fault, message),
            None => {
                let waited = os.monotonic().saturating_sub(patience.started).as_millis();
                let message = format!("Operation timed out after {waited} milliseconds");
                return Err(Cause::TimedOut.stop(message));
            }
        };
        Err(match fault {
            HttpFault::Refused => {
                os.note_departure("it tried to use the network");
                Cause::Connecting.refusal(message)
            }
            HttpFault::Malformed => Cause::Url.refusal(message),
            HttpFault::Resolving => Cause::Resolving.stop(message),
            HttpFault::Connecting => Cause::Connecting.stop(message),
            HttpFault::Handshake => Cause::Handshake.stop(message),
            HttpFault::Certificate => Cause::Certificate.stop(message),
            HttpFault::Sending => Cause::Sending.stop(message),
            HttpFault::Receiving => Cause::Receiving.stop(message),
        })
    }
}
