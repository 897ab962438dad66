//! A file's bytes, in chunks, so that growing or copying a file never moves all of it.

use std::ops::Range;
use std::rc::Rc;

pub(crate) const CHUNK: usize = 64 << 10;

/// Whatever lies within `len` but outside the stored chunks reads as zeros.
#[derive(Clone, Default)]
pub(crate) struct Data {
    chunks: Vec<Rc<Vec<u8>>>,
    len: u64,
}

fn split(offset: u64) -> (usize, usize) {
    (
        (offset / CHUNK as u64) as usize,
        (offset % CHUNK as u64) as usize,
    )
}

impl Data {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    pub fn chunk(&self, index: usize) -> &[u8] {
        self.chunks.get(index).map_or(&[], |chunk| chunk)
    }

    /// The size of the chunks that no other copy has.
    pub fn unshared_bytes(&self) -> u64 {
        self.chunks
            .iter()
            .filter(|chunk| Rc::strong_count(chunk) == 1)
            .map(|chunk| chunk.len() as u64)
            .sum()
    }

    pub fn has_same(&self, other: &Self) -> bool {
        let is_same = |index| {
            let (ours, theirs) = (self.chunk(index), other.chunk(index));
            let common = ours.len().min(theirs.len());
            let is_rest_zero = || {
                ours[common..]
                    .iter()
                    .chain(&theirs[common..])
                    .all(|&byte| byte == 0)
            };
            std::ptr::eq(ours, theirs) || (ours[..common] == theirs[..common] && is_rest_zero())
        };
        self.len == other.len && (0..self.chunk_count().max(other.chunk_count())).all(is_same)
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> usize {
        let count = self.len.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut done = 0;
        while done < count {
            let (index, start) = split(offset + done as u64);
            let target = &mut buffer[done..count.min(done + CHUNK - start)];
            let stored = self.chunk(index).get(start..).unwrap_or_default();
            let (copied, hole) = target.split_at_mut(stored.len().min(target.len()));
            copied.copy_from_slice(&stored[..copied.len()]);
            hole.fill(0);
            done += target.len();
        }
        count
    }

    /// Returns the chunks that it touched.
    pub fn write_at(&mut self, mut offset: u64, mut bytes: &[u8]) -> Range<usize> {
        let first = split(offset).0;
        let mut touched = first..first;
        while !bytes.is_empty() {
            let (index, start) = split(offset);
            let (piece, rest) = bytes.split_at(bytes.len().min(CHUNK - start));
            if index >= self.chunks.len() {
                self.chunks.resize_with(index + 1, Rc::default);
            }
            let chunk = Rc::make_mut(&mut self.chunks[index]);
            let end = start + piece.len();
            if end > chunk.capacity() {
                let wanted = if index > 0 && start == 0 && end > CHUNK / 16 {
                    CHUNK
                } else {
                    2 * chunk.capacity()
                };
                chunk.reserve_exact(wanted.clamp(end, CHUNK) - chunk.len());
            }
            if chunk.len() < start {
                chunk.resize(start, 0);
            }
            let (over, beyond) = piece.split_at(piece.len().min(chunk.len() - start));
            chunk[start..start + over.len()].copy_from_slice(over);
            chunk.extend_from_slice(beyond);
            (offset, bytes, touched.end) = (offset + piece.len() as u64, rest, index + 1);
            self.len = self.len.max(offset);
        }
        touched
    }

    pub fn set_len(&mut self, len: u64) {
        let (index, kept) = split(len);
        self.chunks.truncate(index + usize::from(kept > 0));
        if let Some(last) = self.chunks.get_mut(index).filter(|last| last.len() > kept) {
            *last = Rc::new(last[..kept].to_vec());
        }
        self.len = len;
    }
}
