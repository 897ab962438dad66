//! Backslash escapes.

/// The dialects differ in octal escapes, quotes and `\c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escapes {
    /// `echo -e`: octal starts with 0, and `\c` ends the output.
    Echo,
    /// `printf %b`: as for `echo`, and the 0 is optional.
    Argument,
    /// The format of `printf`: quotes may be escaped.
    Format,
    /// `$'..'`: as for a format, and `\cX` is a control character.
    Dollar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    /// How many bytes after the backslash were read.
    Read(usize),
    Stop,
}

/// Appends `text` with its escapes replaced. Returns false if `\c` cut it short.
pub fn unescape(text: &[u8], dialect: Escapes, out: &mut Vec<u8>) -> bool {
    unescape_in_locale(text, dialect, true, out)
}

/// Without `utf8`, `\u` gives only ASCII characters, and the others stay escapes.
pub fn unescape_in_locale(
    mut text: &[u8],
    dialect: Escapes,
    utf8: bool,
    out: &mut Vec<u8>,
) -> bool {
    while let Some(at) = memchr::memchr(b'\\', text) {
        out.extend_from_slice(&text[..at]);
        match push_escape_in_locale(&text[at + 1..], dialect, utf8, out) {
            Escape::Read(length) => text = &text[at + 1 + length..],
            Escape::Stop => return false,
        }
    }
    out.extend_from_slice(text);
    true
}

/// Appends the meaning of the escape whose backslash came just before `text`.
pub fn push_escape(text: &[u8], dialect: Escapes, out: &mut Vec<u8>) -> Escape {
    push_escape_in_locale(text, dialect, true, out)
}

pub fn push_escape_in_locale(
    text: &[u8],
    dialect: Escapes,
    utf8: bool,
    out: &mut Vec<u8>,
) -> Escape {
    let like_echo = matches!(dialect, Escapes::Echo | Escapes::Argument);
    let (byte, length) = match *text {
        [b'a', ..] => (7, 1),
        [b'b', ..] => (8, 1),
        [b'e' | b'E', ..] => (27, 1),
        [b'f', ..] => (12, 1),
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b't', ..] => (b'\t', 1),
        [b'v', ..] => (11, 1),
        [b'\\', ..] => (b'\\', 1),
        [quote @ (b'\'' | b'"' | b'?'), ..] if !like_echo => (quote, 1),
        [b'c', ..] if like_echo => return Escape::Stop,
        [b'c', b'\\', b'\\', ..] if dialect == Escapes::Dollar => (28, 3),
        [b'c', b'?', ..] if dialect == Escapes::Dollar => (127, 2),
        [b'c', key, ..] if dialect == Escapes::Dollar => (key & 31, 2),
        [b'0', ..] if like_echo => low_byte(digits(text, 8, 4), 0),
        [b'0'..=b'7', ..] if dialect != Escapes::Echo => low_byte(digits(text, 8, 3), 0),
        [b'x', b'{', ..] if dialect == Escapes::Dollar => {
            let (byte, length) = low_byte(digits(&text[2..], 16, usize::MAX), 2);
            (byte, length + usize::from(text.get(length) == Some(&b'}')))
        }
        [b'x', first, ..] if first.is_ascii_hexdigit() => low_byte(digits(&text[1..], 16, 2), 1),
        [kind @ (b'u' | b'U'), first, ..] if first.is_ascii_hexdigit() => {
            let (code, length) = digits(&text[1..], 16, if kind == b'u' { 4 } else { 8 });
            match code {
                0x80..=0xffff if !utf8 => out.extend(format!("\\u{code:04X}").bytes()),
                0x1_0000.. if !utf8 => out.extend(format!("\\U{code:08X}").bytes()),
                _ => push_code_point(code, out),
            }
            return Escape::Read(length + 1);
        }
        _ => (b'\\', 0),
    };
    out.push(byte);
    Escape::Read(length)
}

fn digits(text: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let values = text
        .iter()
        .take(most)
        .map_while(|&byte| char::from(byte).to_digit(radix));
    values.fold((0u32, 0), |(value, length), digit| {
        (value.wrapping_mul(radix).wrapping_add(digit), length + 1)
    })
}

fn low_byte((value, length): (u32, usize), prefix: usize) -> (u8, usize) {
    (value as u8, length + prefix)
}

/// The original 31-bit UTF-8, since bash also encodes surrogates and values past the last character.
fn push_code_point(code: u32, out: &mut Vec<u8>) {
    let limits = [0x80, 0x800, 0x1_0000, 0x20_0000, 0x400_0000, 0x8000_0000];
    match limits.iter().position(|&limit| code < limit) {
        None => {}
        Some(0) => out.push(code as u8),
        Some(following) => {
            out.push((0xff80 >> following) as u8 | (code >> (6 * following)) as u8);
            out.extend(
                (0..following)
                    .rev()
                    .map(|place| 0x80 | (code >> (6 * place)) as u8 & 0x3f),
            );
        }
    }
}
