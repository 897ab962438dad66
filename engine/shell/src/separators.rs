//! What `IFS` says.

use crate::characters::characters;
use crate::values::Str;

#[derive(Clone)]
pub struct Separators {
    text: Str,
    /// A bit for each byte that starts a separator.
    starts: [u64; 4],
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
        for character in characters(&text, utf8) {
            starts[usize::from(character[0] >> 6)] |= 1 << (character[0] & 63);
        }
        Self { text, starts, utf8 }
    }

    /// What `"$*"` puts between its items.
    pub fn first(&self) -> &[u8] {
        characters(&self.text, self.utf8).next().unwrap_or_default()
    }

    #[inline]
    pub fn may_start(&self, byte: u8) -> bool {
        self.starts[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1
    }

    #[inline]
    pub fn splits_numbers(&self) -> bool {
        self.starts[0] & (0x3ff << b'0' | 1 << b'-') != 0
    }

    /// The separator that `text` starts with.
    #[inline]
    pub fn at(&self, text: &[u8]) -> Option<Separator> {
        match *text.first().filter(|&&byte| self.may_start(byte))? {
            b' ' | b'\t'..=b'\r' => Some(Separator::Blank),
            0..0x80 => Some(Separator::Other(1)),
            _ => characters(&self.text, self.utf8)
                .find(|one| text.starts_with(one))
                .map(|one| Separator::Other(one.len())),
        }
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
