//! Byte strings that are cheap to copy, to cut and to extend.

pub mod census;
mod shared;
mod short;

use crate::bytes::same;
use shared::Shared;
use short::Short;
use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::{cmp, fmt};

/// Up to this many bytes, counting characters afresh is quicker than keeping a census.
const QUICK_TO_COUNT: usize = 128;

/// Short strings are stored in place, and long ones shared.
pub struct Str(Storage);

enum Storage {
    Short(Short),
    Shared(Shared),
}

impl Str {
    pub const EMPTY: Self = Self(Storage::Short(Short::from_words(0, 0, 0)));

    #[inline]
    pub const fn of_byte(byte: u8) -> Self {
        Self(Storage::Short(Short::from_words(byte as u64, 0, 1)))
    }

    /// `items` with `gap` between them. A lone one is not copied.
    #[inline]
    pub fn joining(items: &[Self], gap: &[u8]) -> Self {
        let mut text = items.first().cloned().unwrap_or_default();
        for item in items.iter().skip(1) {
            text.push(gap);
            text.push(item);
        }
        text
    }

    /// Appends in place, unless the string is shared.
    #[inline]
    pub fn push(&mut self, more: &[u8]) {
        match &mut self.0 {
            Storage::Shared(shared) => shared.push(more),
            Storage::Short(short) => {
                if !short.push(more) {
                    self.0 = Storage::Shared(Shared::joining(short.bytes(), more));
                }
            }
        }
    }

    /// The same as `part.into()`, but a long slice of this string shares its storage.
    #[inline]
    pub fn part(&self, part: &[u8]) -> Self {
        Self(match (Short::new(part), &self.0) {
            (Some(short), _) => Storage::Short(short),
            (None, Storage::Shared(whole)) if let Some(part) = whole.part(part) => {
                Storage::Shared(part)
            }
            _ => Storage::Shared(Shared::joining(part, b"")),
        })
    }

    /// In UTF-8, where a byte that is not part of a character counts as one. A long string is read only once.
    pub fn character_count(&self) -> usize {
        match &self.0 {
            Storage::Shared(shared) if self.len() > QUICK_TO_COUNT => shared.character_count(),
            _ => census::count(self),
        }
    }

    /// Where the character of this number starts, or the length if there are too few.
    pub fn character_offset(&self, index: usize) -> usize {
        match &self.0 {
            Storage::Shared(shared) if index.min(self.len()) > QUICK_TO_COUNT => {
                shared.character_offset(index)
            }
            _ => census::offset(self, index),
        }
    }
}

impl Clone for Str {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self(match &self.0 {
            Storage::Short(short) => Storage::Short(*short),
            Storage::Shared(shared) => Storage::Shared(shared.clone()),
        })
    }
}

impl Default for Str {
    #[inline]
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Short(short) => short.bytes(),
            Storage::Shared(shared) => shared.bytes(),
        }
    }
}

impl From<&[u8]> for Str {
    #[inline]
    fn from(text: &[u8]) -> Self {
        Self(match Short::new(text) {
            Some(short) => Storage::Short(short),
            None => Storage::Shared(Shared::joining(text, b"")),
        })
    }
}

impl From<Vec<u8>> for Str {
    fn from(text: Vec<u8>) -> Self {
        Self(match Short::new(&text) {
            Some(short) => Storage::Short(short),
            None => Storage::Shared(Shared::new(text)),
        })
    }
}

impl From<&str> for Str {
    #[inline]
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Str {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<i64> for Str {
    #[inline]
    fn from(number: i64) -> Self {
        match Short::of_number(number) {
            Some(short) => Self(Storage::Short(short)),
            None => itoa::Buffer::new().format(number).into(),
        }
    }
}

impl AsRef<[u8]> for Str {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Str {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Storage::Short(left), Storage::Short(right)) => left == right,
            _ => same(self, other),
        }
    }
}

impl PartialEq<str> for Str {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        **self == *other.as_bytes()
    }
}

impl Eq for Str {}

impl Ord for Str {
    fn cmp(&self, other: &Self) -> cmp::Ordering {
        (**self).cmp(other)
    }
}

impl PartialOrd for Str {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Str {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

/// For messages: bytes that are not UTF-8 show as replacement characters.
impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&String::from_utf8_lossy(self))
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        bstr::BStr::new(self).fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: [&[u8]; 7] = [
        b"a",
        b"bc",
        b"0123456789",
        "é".as_bytes(),
        "€".as_bytes(),
        b"\x82",
        b"\xe2",
    ];

    fn character_starts(text: &[u8]) -> Vec<usize> {
        let mut starts = vec![0];
        for chunk in text.utf8_chunks() {
            let valid = chunk.valid().chars().map(char::len_utf8);
            for length in valid.chain(chunk.invalid().iter().map(|_| 1)) {
                starts.push(starts[starts.len() - 1] + length);
            }
        }
        starts
    }

    #[test]
    fn it_behaves_as_a_vector_however_it_was_built() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..300 {
            let pieces = &PIECES[..if round % 3 == 0 { 3 } else { PIECES.len() }];
            let (mut text, mut model) = (Str::EMPTY, Vec::new());
            let mut earlier = (text.clone(), model.clone());
            for _ in 0..40 {
                match random.u8(..8) {
                    0 => earlier = (text.clone(), model.clone()),
                    1 | 2 => {
                        let start = random.usize(..=model.len() / 4);
                        let end = model.len() - random.usize(..=model.len() / 4);
                        (text, model) = (text.part(&text[start..end]), model[start..end].to_vec());
                    }
                    _ => {
                        let count = random.usize(..=round / 8 + 1);
                        let more = (0..count).flat_map(|_| pieces[random.usize(..pieces.len())]);
                        let more: Vec<u8> = more.copied().collect();
                        text.push(&more);
                        model.extend(more);
                    }
                }
                assert_eq!((&text[..], &earlier.0[..]), (&model[..], &earlier.1[..]));
                assert_eq!(text, Str::from(&model[..]));
                assert_eq!(text == earlier.0, model == earlier.1);
                let starts = character_starts(&model);
                let index = random.usize(..starts.len() + 2);
                assert_eq!(text.character_count(), starts.len() - 1);
                assert_eq!(
                    text.character_offset(index),
                    starts[index.min(starts.len() - 1)]
                );
            }
        }
    }

    #[test]
    fn numbers_are_written_in_decimal() {
        for number in [0, 7, 10, 1005, 99_999_999, 100_000_000, -1, i64::MIN] {
            assert_eq!(Str::from(number), Str::from(number.to_string()));
        }
    }
}
