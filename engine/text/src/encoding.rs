//! Tells how text is encoded: by its first bytes, or by the locale.

/// UTF-8's.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

/// What a byte-order mark says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Utf8,
    Utf16(Utf16),
}

impl Mark {
    /// The mark that `bytes` start with, and what follows it.
    pub fn split(bytes: &[u8]) -> Option<(Self, &[u8])> {
        match bytes {
            [0xFF, 0xFE, rest @ ..] => Some((Self::Utf16(Utf16::LittleEndian), rest)),
            [0xFE, 0xFF, rest @ ..] => Some((Self::Utf16(Utf16::BigEndian), rest)),
            _ => Some((Self::Utf8, bytes.strip_prefix(BYTE_ORDER_MARK)?)),
        }
    }
}

/// Whether characters are UTF-8, rather than bytes. `variable` looks one up in the environment.
pub fn locale_is_utf8<T: AsRef<[u8]>>(variable: impl Fn(&str) -> Option<T>) -> bool {
    let mut settings = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .filter_map(variable);
    let Some(locale) = settings.find(|value| !value.as_ref().is_empty()) else {
        return false;
    };
    // `language_TERRITORY.encoding@modifier`, or on macOS the encoding alone.
    let mut parts = locale.as_ref().split(|byte| b".@".contains(byte));
    parts.any(|part| part.eq_ignore_ascii_case(b"utf-8") || part.eq_ignore_ascii_case(b"utf8"))
}

/// Text in UTF-16, as Windows programs save it: with a byte-order mark.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Utf16 {
    LittleEndian,
    BigEndian,
}

impl Utf16 {
    /// By the mark that `bytes` start with. That of UTF-32 starts the same way.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match Mark::split(bytes)? {
            (Mark::Utf8, _) | (Mark::Utf16(Self::LittleEndian), [0, 0, ..]) => None,
            (Mark::Utf16(order), _) => Some(order),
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
        Mark::split(bytes.strip_prefix(&[0, 0]).unwrap_or(bytes)),
        Some((Mark::Utf16(_), _))
    ) || matches!(
        bytes,
        [1..=255, 0, 1..=255, 0, ..]
            | [0, 1..=255, 0, 1..=255, ..]
            | [1..=255, 0, 0, 0, 1..=255, 0, 0, 0, ..]
    )
}

#[test]
fn the_first_locale_that_is_set_names_the_encoding() {
    let with_lang =
        |locale: &'static str| locale_is_utf8(|name| (name == "LANG").then_some(locale));
    assert!(
        ["C.UTF-8", "en_US.utf8", "de_DE.UTF-8@euro", "UTF-8"]
            .into_iter()
            .all(with_lang)
    );
    assert!(
        !["", "C", "de_DE@euro", "he_IL.ISO-8859-8"]
            .into_iter()
            .any(with_lang)
    );
    let with_all =
        |all| locale_is_utf8(|name| Some(if name == "LC_ALL" { all } else { "C.UTF-8" }));
    assert!(with_all("") && !with_all("C"));
}
