//! The commonest patterns, which need no compiling: plain text, with or without a star on either side.

use super::Extent;
use crate::bytes::same;
use crate::bytes::{LANES, equal, find_near, load, rfind_near};

#[derive(Clone, Copy, Debug)]
pub struct Framed<'a> {
    pub star_before: bool,
    pub text: &'a [u8],
    pub star_after: bool,
}

impl Framed<'_> {
    /// Whether the whole of `subject` matches.
    #[inline]
    pub fn matches(self, subject: &[u8]) -> bool {
        match (self.star_before, self.star_after) {
            (false, false) => same(subject, self.text),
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
            .is_some_and(|part| same(part, self.text))
    }

    #[inline(always)]
    fn start_at_end(self, subject: &[u8]) -> Option<usize> {
        subject
            .len()
            .checked_sub(self.text.len())
            .filter(|&start| self.is_at(subject, start))
    }

    fn earliest(self, subject: &[u8]) -> Option<usize> {
        match *self.text {
            [] => Some(0),
            [only] => find_near(only, subject),
            _ => self.stretches(subject).find_map(|start| {
                let mut places = self.likely_places(subject, start);
                while places != 0 && !self.is_at(subject, start + places.trailing_zeros() as usize)
                {
                    places &= places - 1;
                }
                (places != 0).then(|| start + places.trailing_zeros() as usize)
            }),
        }
    }

    fn latest(self, subject: &[u8]) -> Option<usize> {
        match *self.text {
            [] => Some(subject.len()),
            [only] => rfind_near(only, subject),
            _ => self.stretches(subject).rev().find_map(|start| {
                let mut places = self.likely_places(subject, start);
                while !self.is_at(subject, start + places.checked_ilog2()? as usize) {
                    places ^= 1 << places.ilog2();
                }
                Some(start + places.ilog2() as usize)
            }),
        }
    }

    /// The first of each sixteen places where the text could start.
    #[inline(always)]
    fn stretches(self, subject: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
        (0..(subject.len() + 1).saturating_sub(self.text.len())).step_by(LANES)
    }

    /// A bit for each of those places that has the first byte of the text and its last two. One would not do, since
    /// scripts search lists for an item with the separator on both sides.
    #[inline(always)]
    fn likely_places(self, subject: &[u8], start: usize) -> u32 {
        let agrees = |offset: usize| equal(load(&subject[start + offset..]), self.text[offset]);
        let last = self.text.len() - 1;
        (agrees(0) & agrees(last - 1) & agrees(last)).to_bitmask()
    }
}

#[test]
fn it_finds_what_a_plain_search_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut some = |most| Vec::from_iter((0..random.usize(1..most)).map(|_| random.u8(..3)));
        let (subject, text) = (some(70), some(6));
        let framed = Framed {
            star_before: true,
            text: &text,
            star_after: true,
        };
        let places = || subject.windows(text.len());
        assert_eq!(
            framed.earliest(&subject),
            places().position(|part| part == text)
        );
        assert_eq!(
            framed.latest(&subject),
            places().rposition(|part| part == text)
        );
    }
}
