//! What `IFS` says.

use crate::characters::characters;
use crate::values::Str;

/// A bit for each byte that can make a field a pattern.
const WILD: [u64; 4] = [1 << b'*' | 1 << b'?' | 1 << b'(', 1 << (b'[' - 64), 0, 0];

#[inline(always)]
pub fn may_be_wild(byte: u8) -> bool {
    matches!(byte, b'*' | b'?' | b'[' | b'(')
}

#[inline(always)]
pub fn may_be_special_in_pattern(byte: u8) -> bool {
    may_be_wild(byte) || byte == b'\\'
}

#[derive(Clone)]
pub struct Separators {
    text: Str,
    /// A bit for each byte that starts a separator.
    starts: [u64; 4],
    starts_and_wild: [u64; 4],
    utf8: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    Blank,
    /// With its length.
    Other(usize),
}

impl Separators {
    pub fn new(ifs: Option<Str>, utf8: bool) -> Self {
        let text = ifs.unwrap_or_else(|| " \t\n".into());
        let mut starts = [0; 4];
        let mut note = |byte: u8| starts[usize::from(byte >> 6)] |= 1 << (byte & 63);
        if text.iter().all(u8::is_ascii) {
            text.iter().copied().for_each(note);
        } else {
            characters(&text, utf8).for_each(|character| note(character[0]));
        }
        let starts_and_wild = std::array::from_fn(|index| starts[index] | WILD[index]);
        Self {
            text,
            starts,
            starts_and_wild,
            utf8,
        }
    }

    /// What `"$*"` puts between its items.
    pub fn first(&self) -> &[u8] {
        characters(&self.text, self.utf8).next().unwrap_or_default()
    }

    #[inline]
    pub fn may_start(&self, byte: u8) -> bool {
        self.starts[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1
    }

    #[inline(always)]
    pub fn may_start_or_be_wild(&self, byte: u8) -> bool {
        self.starts_and_wild[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1
    }

    /// Appends the fields of a word that is all one expansion, `text`, which lies in `whole`. Returns false and leaves
    /// them as they were if it has a separator that is not ASCII, or if it `globs` and may hold a pattern.
    pub fn split_plainly(
        &self,
        whole: &Str,
        text: &[u8],
        globs: bool,
        fields: &mut Vec<Str>,
    ) -> bool {
        let (count, mut start, mut after_blank) = (fields.len(), 0, false);
        for (at, &byte) in text.iter().enumerate() {
            if !self.may_start_or_be_wild(byte) {
                continue;
            } else if self.may_start(byte) && byte.is_ascii() {
                let is_blank = matches!(byte, b' ' | b'\t'..=b'\r');
                if start < at || !(is_blank || after_blank) {
                    fields.push(whole.part(&text[start..at]));
                    after_blank = is_blank;
                } else {
                    after_blank &= is_blank;
                }
                start = at + 1;
            } else if globs || !byte.is_ascii() {
                fields.truncate(count);
                return false;
            }
        }
        if start < text.len() {
            fields.push(whole.part(&text[start..]));
        }
        true
    }

    #[inline]
    pub fn splits_numbers(&self) -> bool {
        self.starts[0] & (0x3ff << b'0' | 1 << b'-') != 0
    }

    /// The separator that `text` starts with.
    #[inline(always)]
    pub fn at(&self, text: &[u8]) -> Option<Separator> {
        match *text.first().filter(|&&byte| self.may_start(byte))? {
            b' ' | b'\t'..=b'\r' => Some(Separator::Blank),
            0..0x80 => Some(Separator::Other(1)),
            _ => self.wide_at(text),
        }
    }

    #[cold]
    fn wide_at(&self, text: &[u8]) -> Option<Separator> {
        characters(&self.text, self.utf8)
            .find(|one| text.starts_with(one))
            .map(|one| Separator::Other(one.len()))
    }
}

impl Separator {
    pub fn length(self) -> usize {
        if let Self::Other(length) = self {
            length
        } else {
            1
        }
    }

    pub fn is_blank(self) -> bool {
        self == Self::Blank
    }
}
