//! The commonest patterns, which need no compiling: plain text, with or without a star on either side.

use super::Extent;
use crate::same_bytes;

#[derive(Clone, Copy, Debug)]
pub struct Framed<'a> {
    pub star_before: bool,
    pub text: &'a [u8],
    pub star_after: bool,
}

/// In less text than this, a loop finds a byte before `memchr` has set itself up.
const SHORT_SEARCH: usize = 32;

impl Framed<'_> {
    /// Whether the whole of `subject` matches.
    #[inline]
    pub fn matches(self, subject: &[u8]) -> bool {
        match (self.star_before, self.star_after) {
            (false, false) => same_bytes(subject, self.text),
            (false, true) => self.is_at(subject, 0),
            (true, false) => self.start_at_end(subject).is_some(),
            (true, true) => self.earliest(subject).is_some(),
        }
    }

    /// The length of a matching prefix.
    #[inline]
    pub fn prefix(self, subject: &[u8], extent: Extent) -> Option<usize> {
        let is_longest = extent == Extent::Longest;
        let start = match self.star_before {
            false => self.is_at(subject, 0).then_some(0)?,
            true if is_longest => self.latest(subject)?,
            true => self.earliest(subject)?,
        };
        Some(if self.star_after && is_longest {
            subject.len()
        } else {
            start + self.text.len()
        })
    }

    /// Where a matching suffix starts.
    #[inline]
    pub fn suffix(self, subject: &[u8], extent: Extent) -> Option<usize> {
        let is_longest = extent == Extent::Longest;
        let start = match self.star_after {
            false => self.start_at_end(subject)?,
            true if is_longest => self.earliest(subject)?,
            true => self.latest(subject)?,
        };
        Some(if self.star_before && is_longest {
            0
        } else {
            start
        })
    }

    #[inline(always)]
    fn is_at(self, subject: &[u8], start: usize) -> bool {
        subject
            .get(start..start + self.text.len())
            .is_some_and(|part| same_bytes(part, self.text))
    }

    #[inline(always)]
    fn start_at_end(self, subject: &[u8]) -> Option<usize> {
        subject
            .len()
            .checked_sub(self.text.len())
            .filter(|&start| self.is_at(subject, start))
    }

    fn earliest(self, subject: &[u8]) -> Option<usize> {
        let Some(&first) = self.text.first() else {
            return Some(0);
        };
        let mut start = 0;
        loop {
            start += match &subject[start..] {
                rest if rest.len() < SHORT_SEARCH => rest.iter().position(|&byte| byte == first)?,
                rest => memchr::memchr(first, rest)?,
            };
            if self.is_at(subject, start) {
                return Some(start);
            }
            start += 1;
        }
    }

    fn latest(self, subject: &[u8]) -> Option<usize> {
        let Some(&first) = self.text.first() else {
            return Some(subject.len());
        };
        let mut start = subject.len();
        loop {
            start = match &subject[..start] {
                rest if rest.len() < SHORT_SEARCH => {
                    rest.iter().rposition(|&byte| byte == first)?
                }
                rest => memchr::memrchr(first, rest)?,
            };
            if self.is_at(subject, start) {
                return Some(start);
            }
        }
    }
}
