//! Longer strings: stretches of buffers that they share.

use super::census::Census;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

/// A buffer up to this size is used again when its last string goes, and any string may keep it alive.
const SMALL: usize = 256;
const MAX_SPARE: usize = 32;

thread_local! {
    static SPARE: RefCell<Vec<Rc<Buffer>>> = const { RefCell::new(Vec::new()) };
}

struct Buffer {
    bytes: Vec<u8>,
    census: OnceCell<Box<Census>>,
}

#[derive(Clone)]
pub struct Shared {
    buffer: Rc<Buffer>,
    /// How many of the buffer's bytes lie before it, in the low half, and how many after it, in the high half.
    margins: u64,
}

impl Shared {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self {
            buffer: Rc::new(Buffer {
                bytes,
                census: OnceCell::new(),
            }),
            margins: 0,
        }
    }

    #[inline(never)]
    pub fn joining(first: &[u8], second: &[u8]) -> Self {
        let length = first.len() + second.len();
        let take_spare = |spare: &RefCell<Vec<_>>| spare.borrow_mut().pop();
        let spare = (length <= SMALL).then(|| SPARE.try_with(take_spare).ok()?);
        let mut shared = match spare.flatten() {
            Some(buffer) => Self { buffer, margins: 0 },
            None => Self::new(Vec::with_capacity(length)),
        };
        let buffer = Rc::get_mut(&mut shared.buffer).expect("nothing else has a spare buffer");
        buffer.bytes.clear();
        buffer.bytes.extend_from_slice(first);
        if !second.is_empty() {
            buffer.bytes.extend_from_slice(second);
        }
        shared
    }

    #[inline(always)]
    fn range(&self) -> Range<usize> {
        self.margins as u32 as usize..self.buffer.bytes.len() - (self.margins >> 32) as usize
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.buffer.bytes.get(self.range()).unwrap_or_default()
    }

    /// Appends in place, unless the buffer is shared.
    #[inline(never)]
    pub fn push(&mut self, more: &[u8]) {
        match Rc::get_mut(&mut self.buffer) {
            Some(buffer) if self.margins == 0 => {
                let stays_true = |census: &Census| census.is_ascii() && more.is_ascii();
                if buffer
                    .census
                    .get()
                    .is_some_and(|census| !stays_true(census))
                {
                    buffer.census.take();
                }
                buffer.bytes.extend_from_slice(more);
            }
            _ => *self = Self::joining(self.bytes(), more),
        }
    }

    /// `None` if `part` lies elsewhere, would keep much more than itself alive, or cuts through a character, which
    /// would make the buffer's census wrong for it.
    #[inline]
    pub fn part(&self, part: &[u8]) -> Option<Self> {
        let whole = &self.buffer.bytes;
        let before = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
        let after = whole.len().checked_sub(before + part.len())?;
        let cuts = |at: usize| whole.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
        if whole.len() > SMALL.max(part.len().saturating_mul(4))
            || cuts(before)
            || cuts(before + part.len())
        {
            return None;
        }
        let (before, after) = (u32::try_from(before).ok()?, u32::try_from(after).ok()?);
        Some(Self {
            buffer: self.buffer.clone(),
            margins: u64::from(before) | u64::from(after) << 32,
        })
    }

    fn census(&self) -> &Census {
        self.buffer
            .census
            .get_or_init(|| Box::new(Census::of(&self.buffer.bytes)))
    }

    pub fn character_count(&self) -> usize {
        let before = |offset| self.census().characters_before(&self.buffer.bytes, offset);
        before(self.range().end) - before(self.range().start)
    }

    pub fn character_offset(&self, index: usize) -> usize {
        let (census, whole, range) = (self.census(), &self.buffer.bytes, self.range());
        let index = census
            .characters_before(whole, range.start)
            .saturating_add(index);
        census.offset_of(whole, index).min(range.end) - range.start
    }

    #[inline(never)]
    fn keep_as_spare(&self) {
        if self.buffer.bytes.capacity() <= SMALL && self.buffer.census.get().is_none() {
            // While its thread ends, the list may be gone.
            let _ = SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                if spare.len() < MAX_SPARE {
                    spare.push(self.buffer.clone());
                }
            });
        }
    }
}

impl Drop for Shared {
    #[inline]
    fn drop(&mut self) {
        if Rc::strong_count(&self.buffer) == 1 {
            self.keep_as_spare();
        }
    }
}
