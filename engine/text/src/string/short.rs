//! Strings that fit in two machine words. They are built and compared in registers, since a call to `memcpy` or
//! `memcmp` costs more than the work, above all in WebAssembly.

use crate::bytes::two_words;

pub const CAPACITY: usize = 16;

/// A whole word, so that a string moves as words. Its unused values serve the enums that hold one as their tags.
#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
enum Length { L0, L1, L2, L3, L4, L5, L6, L7, L8, L9, L10, L11, L12, L13, L14, L15, L16 }

const LENGTHS: [Length; CAPACITY + 1] = {
    use Length::*;
    [
        L0, L1, L2, L3, L4, L5, L6, L7, L8, L9, L10, L11, L12, L13, L14, L15, L16,
    ]
};

/// The bytes past its length are zero.
#[derive(Clone, Copy)]
pub struct Short {
    halves: [[u8; 8]; 2],
    length: Length,
}

impl Short {
    #[inline(always)]
    pub const fn from_words(low: u64, high: u64, length: usize) -> Self {
        Self {
            halves: [low.to_le_bytes(), high.to_le_bytes()],
            length: LENGTHS[length],
        }
    }

    #[inline(always)]
    fn words(&self) -> (u64, u64) {
        (
            u64::from_le_bytes(self.halves[0]),
            u64::from_le_bytes(self.halves[1]),
        )
    }

    /// `None` if it does not fit.
    #[inline(always)]
    pub fn new(text: &[u8]) -> Option<Self> {
        let (low, high) = (text.len() <= CAPACITY).then(|| two_words(text))?;
        Some(Self::from_words(low, high, text.len()))
    }

    /// `None` unless the number has eight digits at most, and no sign.
    #[inline]
    pub fn of_number(number: i64) -> Option<Self> {
        let mut rest = u32::try_from(number)
            .ok()
            .filter(|&rest| rest < 100_000_000)?;
        let (mut digits, mut length) = (0, 0);
        loop {
            digits = digits << 8 | u64::from(b'0' + (rest % 10) as u8);
            (rest, length) = (rest / 10, length + 1);
            if rest == 0 {
                return Some(Self::from_words(digits, 0, length));
            }
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.halves.as_flattened()[..self.length as usize]
    }

    /// Returns false if there is no room.
    #[inline(always)]
    pub fn push(&mut self, more: &[u8]) -> bool {
        let length = self.length as usize + more.len();
        if length > CAPACITY {
            return false;
        }
        let ((low, high), (next, last)) = (self.words(), two_words(more));
        *self = match self.length as u32 * 8 {
            0 => Self::from_words(next, last, length),
            bits @ ..64 => Self::from_words(
                low | next << bits,
                last << bits | next >> (64 - bits),
                length,
            ),
            bits => Self::from_words(low, high | next.wrapping_shl(bits - 64), length),
        };
        true
    }
}

impl PartialEq for Short {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.length == other.length && self.words() == other.words()
    }
}
