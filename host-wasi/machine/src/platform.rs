//! The little that a machine needs from outside.

use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::time::Duration;

/// Time and chance. Supply your own to make runs repeatable, or to follow a game's clock.
pub trait Clock {
    /// The time since the Unix epoch.
    fn now(&self) -> Duration;
    /// The time since some fixed moment. It must advance while the machine runs, since it ends time slices.
    fn monotonic(&self) -> Duration;
    fn sleep(&self, duration: Duration);
    fn fill_random(&self, buffer: &mut [u8]);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Where output goes, as it is written.
pub trait Console {
    /// Returns false if nobody reads any more.
    fn write(&self, stream: Stream, bytes: &[u8]) -> bool;
}

/// Output that waits to be taken, with the order of the two streams kept.
#[derive(Default)]
pub struct OutputQueue {
    pieces: VecDeque<(Stream, Vec<u8>)>,
    bytes: usize,
}

impl OutputQueue {
    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        self.bytes += bytes.len();
        match self.pieces.back_mut() {
            Some((last, held)) if *last == stream => held.extend_from_slice(bytes),
            _ => self.pieces.push_back((stream, bytes.to_vec())),
        }
    }

    pub fn pop(&mut self) -> Option<(Stream, Vec<u8>)> {
        self.pieces
            .pop_front()
            .inspect(|(_, piece)| self.bytes -= piece.len())
    }

    pub fn bytes_held(&self) -> usize {
        self.bytes
    }
}

impl Console for std::cell::RefCell<OutputQueue> {
    fn write(&self, stream: Stream, bytes: &[u8]) -> bool {
        self.borrow_mut().push(stream, bytes);
        true
    }
}
