//! Where some bytes stand in a text.

use super::{LANES, Lanes, STRIPE, equal, load, low_bits, mask};
use std::ops::Range;

/// How far a search goes before it is left to `memchr`, which is quicker once it has started.
const NEAR: usize = 8 * LANES;

/// The positions of the bytes that pass a test, in order. One look serves all that are in a stripe.
pub struct Positions<'a, Test> {
    text: &'a [u8],
    test: Test,
    /// Where the current stripe starts, and which of its bytes are still to be given.
    start: usize,
    left: u64,
    end: usize,
}

#[inline(always)]
pub fn positions<Test: Fn(Lanes) -> Lanes>(text: &[u8], test: Test) -> Positions<'_, Test> {
    Positions::within(text, 0..text.len(), test)
}

impl<'a, Test: Fn(Lanes) -> Lanes> Positions<'a, Test> {
    /// Only those in `part`. Having the text after it to hand allows loads of full size.
    #[inline(always)]
    pub fn within(text: &'a [u8], part: Range<usize>, test: Test) -> Self {
        Self {
            text,
            test,
            start: part.start.wrapping_sub(STRIPE),
            left: 0,
            end: part.end,
        }
    }

    /// The next one, which is not used up.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<usize> {
        while self.left == 0 {
            self.next_stripe()?;
        }
        Some(self.start + self.left.trailing_zeros() as usize)
    }

    #[inline(always)]
    fn next_stripe(&mut self) -> Option<()> {
        self.start = Some(self.start.wrapping_add(STRIPE)).filter(|&next| next < self.end)?;
        let rest = &self.text[self.start..];
        let found = match rest.first_chunk() {
            Some(stripe) => mask(stripe, &self.test),
            None => self.short_mask(rest),
        };
        self.left = found & low_bits(self.end - self.start);
        Some(())
    }

    #[inline(always)]
    fn short_mask(&self, rest: &[u8]) -> u64 {
        let (mut found, mut at) = (0, 0);
        while at < rest.len() {
            found |= u64::from((self.test)(load(&rest[at..])).to_bitmask()) << at;
            at += LANES;
        }
        found
    }
}

impl<Test: Fn(Lanes) -> Lanes> Iterator for Positions<'_, Test> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let at = self.peek()?;
        self.left &= self.left - 1;
        Some(at)
    }

    #[inline(always)]
    fn nth(&mut self, mut skipped: usize) -> Option<usize> {
        while let Some(later) = skipped.checked_sub(self.left.count_ones() as usize) {
            (skipped, self.left) = (later, 0);
            self.next_stripe()?;
        }
        for _ in 0..skipped {
            self.left &= self.left - 1;
        }
        self.next()
    }
}

/// Where the lines of `block` lie, without their delimiters. The last one need not have any.
#[inline(always)]
pub fn line_spans(block: &[u8], delimiter: u8) -> impl Iterator<Item = Range<usize>> {
    LineSpans {
        ends: positions(block, move |lanes| equal(lanes, delimiter)),
        start: 0,
    }
}

struct LineSpans<'a, Test> {
    ends: Positions<'a, Test>,
    start: usize,
}

impl<Test: Fn(Lanes) -> Lanes> Iterator for LineSpans<'_, Test> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        if self.start >= self.ends.end {
            return None;
        }
        let line = self.start..self.ends.next().unwrap_or(self.ends.end);
        self.start = line.end + 1;
        Some(line)
    }
}

/// How often `needle` is there.
pub fn count(needle: u8, haystack: &[u8]) -> usize {
    let mut found = positions(haystack, |lanes| equal(lanes, needle));
    let mut total = 0;
    while found.next_stripe().is_some() {
        total += found.left.count_ones() as usize;
    }
    total
}

/// `memchr` for a byte that is probably close.
#[inline(always)]
pub fn find_near(needle: u8, haystack: &[u8]) -> Option<usize> {
    let Some(first) = haystack.first_chunk() else {
        return find_from(needle, haystack, 0);
    };
    match equal(Lanes::from_array(*first), needle).to_bitmask() {
        0 => find_from(needle, haystack, LANES),
        found => Some(found.trailing_zeros() as usize),
    }
}

#[inline]
fn find_from(needle: u8, haystack: &[u8], mut at: usize) -> Option<usize> {
    while at < haystack.len() {
        if at == NEAR {
            return memchr::memchr(needle, &haystack[at..]).map(|found| at + found);
        }
        let found = equal(load(&haystack[at..]), needle).to_bitmask();
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize).filter(|&at| at < haystack.len());
        }
        at += LANES;
    }
    None
}

/// `memrchr` for a byte that is probably close.
#[inline]
pub fn rfind_near(needle: u8, haystack: &[u8]) -> Option<usize> {
    let mut end = haystack.len();
    while end > 0 {
        if haystack.len() - end == NEAR {
            return memchr::memrchr(needle, &haystack[..end]);
        }
        let start = end.saturating_sub(LANES);
        let found = equal(load(&haystack[start..]), needle).to_bitmask();
        if let Some(last) = (u64::from(found) & low_bits(end - start)).checked_ilog2() {
            return Some(start + last as usize);
        }
        end = start;
    }
    None
}
