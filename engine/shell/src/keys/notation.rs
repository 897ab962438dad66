//! How readline spells keys: `"\C-x\e[A"`, or `Control-x`.

use bstr::ByteSlice;

const ESCAPE: u8 = 0x1B;
const DELETE: u8 = 0x7F;

fn control(key: u8) -> u8 {
    if key == b'?' { DELETE } else { key & 0x1F }
}

/// Reads as many as `most` digits.
fn take_number(rest: &mut &[u8], radix: u32, most: usize) -> u8 {
    let digits: Vec<u32> = rest
        .iter()
        .take(most)
        .map_while(|&digit| char::from(digit).to_digit(radix))
        .collect();
    *rest = &rest[digits.len()..];
    digits
        .into_iter()
        .fold(0, |number, digit| number * radix + digit) as u8
}

/// What follows a backslash.
fn take_escape(rest: &mut &[u8]) -> u8 {
    if matches!(rest, [b'0'..=b'7', ..]) {
        return take_number(rest, 8, 3);
    }
    match rest.split_off_first().copied().unwrap_or(b'\\') {
        b'x' if rest.first().is_some_and(u8::is_ascii_hexdigit) => take_number(rest, 16, 2),
        b'a' => 7,
        b'b' => 8,
        b'd' => DELETE,
        b'e' => ESCAPE,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 11,
        other => other,
    }
}

/// The bytes of a sequence that stood in quotes. Meta is a leading Escape.
pub fn read_keys(mut rest: &[u8]) -> Vec<u8> {
    let (mut keys, mut has_control) = (Vec::new(), false);
    while let Some(&byte) = rest.split_off_first() {
        if let (b'\\', [modifier @ (b'C' | b'M'), b'-', after @ ..]) = (byte, rest) {
            has_control |= *modifier == b'C';
            keys.extend((*modifier == b'M').then_some(ESCAPE));
            rest = after;
            continue;
        }
        let key = if byte == b'\\' {
            take_escape(&mut rest)
        } else {
            byte
        };
        keys.push(if std::mem::take(&mut has_control) {
            control(key)
        } else {
            key
        });
    }
    keys
}

/// The bytes of one key that is given by name.
pub fn read_named_key(name: &[u8]) -> Vec<u8> {
    let (modifiers, last) = name
        .rsplit_once_str("-")
        .filter(|parts| !parts.1.is_empty())
        .unwrap_or((b"", name));
    let key = match &last.to_ascii_lowercase()[..] {
        b"del" | b"rubout" => DELETE,
        b"esc" | b"escape" => ESCAPE,
        b"lfd" | b"newline" => b'\n',
        b"ret" | b"return" => b'\r',
        b"spc" | b"space" => b' ',
        b"tab" => b'\t',
        _ => last.first().copied().unwrap_or(0),
    };
    let modifiers = modifiers.to_ascii_lowercase();
    let has = |letter: u8| {
        modifiers
            .split_str("-")
            .any(|word| word.trim_start_with(|c| c == '\\').starts_with(&[letter]))
    };
    let key = if has(b'c') { control(key) } else { key };
    if has(b'm') {
        vec![ESCAPE, key]
    } else {
        vec![key]
    }
}

pub fn spell_keys(keys: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    for &key in keys {
        match key {
            ESCAPE => text.extend(br"\e"),
            DELETE => text.extend(br"\C-?"),
            0x1C => text.extend(br"\C-\\"),
            ..b' ' => text.extend([b'\\', b'C', b'-', (key | 0x40).to_ascii_lowercase()]),
            b'"' | b'\\' => text.extend([b'\\', key]),
            _ => text.push(key),
        }
    }
    text
}

/// Splits text that starts with a quote into what lies inside, escapes and all, and what follows the closing one.
pub fn split_quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (quote, inside) = text
        .split_first()
        .filter(|(quote, _)| matches!(quote, b'"' | b'\''))?;
    let mut end = 0;
    while inside.get(end)? != quote {
        end += if inside[end] == b'\\' { 2 } else { 1 };
    }
    Some((&inside[..end], &inside[end + 1..]))
}
