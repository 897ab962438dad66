//! A request's exact output, which travels beside its JSON reply and not in it.

use crate::Stream;
use crate::replier::{Replied, Replies, reply_to};
use crate::sink::{Report, Sink};

/// For one reply, so that a job which nobody follows cannot fill the memory.
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Raw {
    untaken: [Vec<u8>; 2],
    bytes_since_reply: usize,
    has_overflowed: bool,
}

impl Sink for Raw {
    type Reply = Replied;

    fn show(&mut self, stream: Stream, text: &[u8]) {
        if self.bytes_since_reply > MOST_BYTES {
            return;
        }
        self.untaken[stream as usize].extend_from_slice(text);
        self.bytes_since_reply += text.len();
        if self.bytes_since_reply > MOST_BYTES {
            let mebibytes = MOST_BYTES >> 20;
            let notice = format!("tellin: stopped at the limit on output, {mebibytes} MiB\n");
            self.untaken[Stream::Stderr as usize].extend(notice.bytes());
            self.has_overflowed = true;
        }
    }

    fn take_overflow(&mut self) -> bool {
        std::mem::take(&mut self.has_overflowed)
    }

    fn reply(&mut self, report: Report) -> Replied {
        let mut reply = reply_to(report, Default::default());
        reply.truncated = std::mem::take(&mut self.bytes_since_reply) > MOST_BYTES;
        (reply, std::mem::take(&mut self.untaken))
    }
}

impl Replies for Raw {
    fn take_fresh(&mut self, stream: Stream) -> Vec<u8> {
        std::mem::take(&mut self.untaken[stream as usize])
    }
}
