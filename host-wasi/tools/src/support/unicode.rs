//! Characters in text that need not be UTF-8. A stray byte counts as one character.

use unicode_width::UnicodeWidthChar;

/// The first character of `text`, which must not be empty, and its length.
#[inline]
pub fn first_char(text: &[u8]) -> (Option<char>, usize) {
    if text[0].is_ascii() {
        return (Some(text[0].into()), 1);
    }
    let character = text[..text.len().min(4)]
        .utf8_chunks()
        .next()
        .and_then(|chunk| chunk.valid().chars().next());
    (character, character.map_or(1, char::len_utf8))
}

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
    if !utf8 || text.is_ascii() {
        text.len()
    } else {
        characters(text, true).count()
    }
}

/// Where the character numbered `count` starts, or the end.
pub fn char_offset(text: &[u8], count: usize, utf8: bool) -> usize {
    let plain = count.min(text.len());
    if !utf8 || text[..plain].is_ascii() {
        plain
    } else {
        characters(text, true).take(count).map(<[u8]>::len).sum()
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

pub fn push_char(out: &mut Vec<u8>, character: char) {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// Appends `text` in one case. As in the C library, each character maps to exactly one.
pub fn push_in_case(out: &mut Vec<u8>, text: &[u8], upper: bool, utf8: bool) {
    if !utf8 || text.is_ascii() {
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
            true => found
                .to_uppercase()
                .next()
                .filter(|_| found.to_uppercase().len() == 1),
            false => found.to_lowercase().next(),
        });
        match mapped {
            Some(character) => push_char(out, character),
            None => out.extend_from_slice(bytes),
        }
    }
}

pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// As C's `isspace`, which unlike Rust's counts the vertical tab.
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// `word` with `value` for each `placeholder`.
pub fn replace_all(word: &[u8], placeholder: &[u8], value: &[u8]) -> Vec<u8> {
    let (mut out, mut copied) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(word, placeholder) {
        out.extend([&word[copied..at], value].concat());
        copied = at + placeholder.len();
    }
    [&out, &word[copied..]].concat()
}
