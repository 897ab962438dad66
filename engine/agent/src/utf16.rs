//! Text in UTF-16, as Windows programs save it: with a byte-order mark.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Utf16 {
    LittleEndian,
    BigEndian,
}

impl Utf16 {
    /// By the mark that `bytes` start with. That of UTF-32 starts the same way.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xFF, 0xFE, 0, 0, ..] => None,
            [0xFF, 0xFE, ..] => Some(Self::LittleEndian),
            [0xFE, 0xFF, ..] => Some(Self::BigEndian),
            _ => None,
        }
    }

    /// The same text in UTF-8, mark included. `None` if it is damaged.
    pub fn decode(self, bytes: &[u8]) -> Option<Vec<u8>> {
        let (pairs, []) = bytes.as_chunks::<2>() else {
            return None;
        };
        let unit = if self == Self::LittleEndian {
            u16::from_le_bytes
        } else {
            u16::from_be_bytes
        };
        let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
        text.ok().map(String::into_bytes)
    }

    /// `None` if `text` is not UTF-8.
    pub fn encode(self, text: &[u8]) -> Option<Vec<u8>> {
        let pair = if self == Self::LittleEndian {
            u16::to_le_bytes
        } else {
            u16::to_be_bytes
        };
        Some(
            str::from_utf8(text)
                .ok()?
                .encode_utf16()
                .flat_map(pair)
                .collect(),
        )
    }
}

/// Whether `bytes` start as UTF-16 or UTF-32 does, with a mark or without.
pub fn looks_wide(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 0, 0xFE, 0xFF, ..]
    ) || matches!(
        bytes,
        [1..=255, 0, 1..=255, 0, ..]
            | [0, 1..=255, 0, 1..=255, ..]
            | [1..=255, 0, 0, 0, 1..=255, 0, 0, 0, ..]
    )
}
