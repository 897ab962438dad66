//! Characters in text that need not be UTF-8. A stray byte counts as one character.

use tellin_text::bytes::{Lanes, append, equal, is_ascii};
use tellin_text::census;
pub use tellin_text::census::first_char;
use unicode_width::UnicodeWidthChar;

/// The bytes of each character.
pub fn characters(mut text: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = if utf8 && !text.is_empty() {
            first_char(text).1
        } else {
            1
        };
        text.split_off(..length)
    })
}

pub fn count_chars(text: &[u8], utf8: bool) -> usize {
    if utf8 {
        census::count(text)
    } else {
        text.len()
    }
}

/// Where the character numbered `count` starts, or the end.
pub fn char_offset(text: &[u8], count: usize, utf8: bool) -> usize {
    if utf8 {
        census::offset(text, count)
    } else {
        count.min(text.len())
    }
}

/// The columns that `text` takes on a terminal.
pub fn display_width(text: &[u8]) -> usize {
    characters(text, true)
        .map(|bytes| {
            first_char(bytes)
                .0
                .map_or(1, |found| found.width().unwrap_or(0))
        })
        .sum()
}

#[inline]
pub fn push_char(out: &mut Vec<u8>, character: char) {
    if character.is_ascii() {
        return out.push(character as u8);
    }
    append(out, character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// Appends `text` in one case. As in the C library, each character maps to exactly one.
pub fn push_in_case(out: &mut Vec<u8>, text: &[u8], upper: bool, utf8: bool) {
    if !utf8 || is_ascii(text) {
        out.extend(text.iter().map(|byte| {
            if upper {
                byte.to_ascii_uppercase()
            } else {
                byte.to_ascii_lowercase()
            }
        }));
        return;
    }
    for bytes in characters(text, true) {
        let mapped = first_char(bytes).0.and_then(|found| match upper {
            true if found.is_ascii() => Some(found.to_ascii_uppercase()),
            true => found
                .to_uppercase()
                .next()
                .filter(|_| found.to_uppercase().len() == 1),
            false => found.to_lowercase().next(),
        });
        match mapped {
            Some(character) => push_char(out, character),
            None => append(out, bytes),
        }
    }
}

#[inline]
pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

#[inline(always)]
pub fn blanks(lanes: Lanes) -> Lanes {
    equal(lanes, b' ') | equal(lanes, b'\t')
}

/// As C's `isspace`, which unlike Rust's counts the vertical tab.
#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// `word` with `value` for each `placeholder`.
pub fn replace_all(word: &[u8], placeholder: &[u8], value: &[u8]) -> Vec<u8> {
    let (mut out, mut copied) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(word, placeholder) {
        append(&mut out, &word[copied..at]);
        append(&mut out, value);
        copied = at + placeholder.len();
    }
    append(&mut out, &word[copied..]);
    out
}

#[test]
fn characters_are_decoded_as_the_library_does() {
    let edges = b"a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5";
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let text = &[0; 4].map(|_| edges[random.usize(..edges.len())])[random.usize(..4)..];
        let valid = text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let first = valid.chars().next();
        assert_eq!(first_char(text), (first, first.map_or(1, char::len_utf8)));
        assert_eq!(count_chars(text, true), characters(text, true).count());
    }
}
