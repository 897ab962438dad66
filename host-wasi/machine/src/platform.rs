//! The little that a machine needs from outside.

use std::collections::VecDeque;
use std::time::Duration;
use tellin_session::{Stream, WorkId};

/// Time and chance. Supply your own to make runs repeatable, or to follow a game's clock.
pub trait Clock {
    /// The time since the Unix epoch.
    fn now(&self) -> Duration;
    /// The time since some fixed moment. It must advance while the machine runs, since it ends time slices.
    fn monotonic(&self) -> Duration;
    fn sleep(&self, duration: Duration);
    fn fill_random(&self, buffer: &mut [u8]);

    /// Sleeps for `longest` at most, while a registered command waits for another thread, which will unpark this one.
    /// A clock whose sleep cannot be ended in that way takes a short one.
    fn park(&self, longest: Duration) {
        self.sleep(longest.min(Duration::from_millis(2)));
    }
}

/// Where output goes, as it is written.
pub trait Console {
    /// Returns false if nobody reads any more.
    fn write(&self, work: WorkId, stream: Stream, bytes: &[u8]) -> bool;
}

/// Bytes that one work wrote to one stream, with nothing between them.
pub struct Written {
    pub work: WorkId,
    pub stream: Stream,
    pub bytes: Vec<u8>,
}

/// Output that waits to be taken, in its order.
#[derive(Default)]
pub struct OutputQueue {
    pieces: VecDeque<Written>,
    bytes: usize,
}

impl OutputQueue {
    pub fn push(&mut self, work: WorkId, stream: Stream, bytes: &[u8]) {
        self.bytes += bytes.len();
        match self.pieces.back_mut() {
            Some(last) if (last.work, last.stream) == (work, stream) => {
                last.bytes.extend_from_slice(bytes)
            }
            _ => self.pieces.push_back(Written {
                work,
                stream,
                bytes: bytes.to_vec(),
            }),
        }
    }

    pub fn pop(&mut self) -> Option<Written> {
        self.pieces
            .pop_front()
            .inspect(|piece| self.bytes -= piece.bytes.len())
    }

    pub fn bytes_held(&self) -> usize {
        self.bytes
    }
}

impl Console for std::cell::RefCell<OutputQueue> {
    fn write(&self, work: WorkId, stream: Stream, bytes: &[u8]) -> bool {
        self.borrow_mut().push(work, stream, bytes);
        true
    }
}
