//! A bounded queue of bytes between processes.

use std::collections::VecDeque;
use tellin_os::Pid;

const CAPACITY: usize = 64 << 10;
/// A write of up to this size is never split.
const ATOMIC: usize = 4096;

#[derive(Default)]
pub struct Pipe {
    pub(super) inode: u64,
    bytes: VecDeque<u8>,
    pub(super) readers: Ends,
    pub(super) writers: Ends,
    /// The next read that finds nothing reports the end of input, as after Ctrl-D on a terminal.
    pub(super) ends_once: bool,
    pub(super) waiting: Vec<Pid>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Ends {
    pub open: u32,
    /// Lets the opener of a FIFO notice a peer that has come and gone.
    pub ever: u32,
}

impl Pipe {
    pub(super) fn is_readable(&self) -> bool {
        !self.bytes.is_empty() || self.writers.open == 0 || self.ends_once
    }

    pub(super) fn is_writable(&self) -> bool {
        self.bytes.len() + ATOMIC <= CAPACITY || self.readers.open == 0
    }

    pub(super) fn wait(&mut self, pid: Pid) {
        if !self.waiting.contains(&pid) {
            self.waiting.push(pid);
        }
    }

    /// Offers the oldest bytes to `consume`, which says how many it took.
    pub(super) fn take(&mut self, consume: impl FnOnce(&[u8]) -> usize) -> usize {
        self.ends_once &= !self.bytes.is_empty();
        let count = consume(self.bytes.as_slices().0);
        if count == self.bytes.len() {
            // Clearing also moves the start back, which keeps the next bytes in one piece.
            self.bytes.clear();
        } else {
            self.bytes.drain(..count);
        }
        count
    }

    /// Returns how many bytes fit.
    pub(super) fn put(&mut self, bytes: &[u8]) -> usize {
        let room = CAPACITY.saturating_sub(self.bytes.len());
        let count = if bytes.len() <= ATOMIC && bytes.len() > room {
            0
        } else {
            room.min(bytes.len())
        };
        self.force(&bytes[..count]);
        count
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
    }

    /// Adds bytes whatever the capacity.
    pub(super) fn force(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }
}
