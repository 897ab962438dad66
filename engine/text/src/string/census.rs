//! Finds the characters of UTF-8 text by number. A byte that is not part of a character counts as one of its own.

use crate::bytes::{is_ascii, positions};

/// How many characters lie between two marks.
const STRIDE: usize = 32;

/// The first character of `text`, which must not be empty, and its length.
#[inline]
pub fn first_char(text: &[u8]) -> (Option<char>, usize) {
    if text[0].is_ascii() {
        return (Some(text[0].into()), 1);
    }
    let tail = |byte: u8| u32::from(byte & 0x3f);
    let (point, least, length) = match *text {
        [first @ 0xc2..=0xdf, last @ 0x80..=0xbf, ..] => (tail(first) << 6 | tail(last), 0x80, 2),
        [
            first @ 0xe0..=0xef,
            second @ 0x80..=0xbf,
            last @ 0x80..=0xbf,
            ..,
        ] => (
            tail(first & 0x0f) << 12 | tail(second) << 6 | tail(last),
            0x800,
            3,
        ),
        [
            first @ 0xf0..=0xf4,
            second @ 0x80..=0xbf,
            third @ 0x80..=0xbf,
            last @ 0x80..=0xbf,
            ..,
        ] => (
            tail(first & 0x07) << 18 | tail(second) << 12 | tail(third) << 6 | tail(last),
            0x1_0000,
            4,
        ),
        _ => return (None, 1),
    };
    match char::from_u32(point).filter(|_| point >= least) {
        Some(character) => (Some(character), length),
        None => (None, 1),
    }
}

/// Where each character starts, from `start` on.
fn starts(text: &[u8], start: usize) -> impl Iterator<Item = usize> {
    let next =
        move |&at: &usize| Some(at + first_char(&text[at..]).1).filter(|&next| next < text.len());
    std::iter::successors(Some(start).filter(|&at| at < text.len()), next)
}

#[inline]
pub fn count(text: &[u8]) -> usize {
    if is_ascii(text) {
        return text.len();
    }
    let beyond_ascii = positions(text, |lanes| lanes);
    text.len()
        - beyond_ascii
            .map(|at| first_char(&text[at..]).1 - 1)
            .sum::<usize>()
}

/// Past the last character, it gives the length.
#[inline]
pub fn offset(text: &[u8], index: usize) -> usize {
    match &text[..index.min(text.len())] {
        before if is_ascii(before) => before.len(),
        _ => starts(text, 0).nth(index).unwrap_or(text.len()),
    }
}

/// What one pass over a long text has found, so that no later question needs another.
pub struct Census {
    /// Where every [`STRIDE`]th character starts. ASCII needs none.
    marks: Vec<usize>,
}

impl Census {
    pub fn of(text: &[u8]) -> Self {
        let marks = (!text.is_ascii()).then(|| starts(text, 0).step_by(STRIDE).collect());
        Self {
            marks: marks.unwrap_or_default(),
        }
    }

    pub fn is_ascii(&self) -> bool {
        self.marks.is_empty()
    }

    /// `end` lies between two characters.
    pub fn characters_before(&self, text: &[u8], end: usize) -> usize {
        if self.is_ascii() || end == 0 {
            return end;
        }
        let mark = self.marks.partition_point(|&mark| mark <= end) - 1;
        mark * STRIDE + count(&text[self.marks[mark]..end])
    }

    pub fn offset_of(&self, text: &[u8], index: usize) -> usize {
        match self.marks.get(index / STRIDE) {
            Some(&mark) => mark + offset(&text[mark..], index % STRIDE),
            None if self.is_ascii() => index.min(text.len()),
            None => text.len(),
        }
    }
}
