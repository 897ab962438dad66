//! Names in messages and listings.

use std::fmt::Write;

pub fn show(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The letter of a control character's C escape.
pub fn escape_letter(byte: u8) -> Option<char> {
    b"abtnvfr"
        .get(usize::from(byte).wrapping_sub(7))
        .map(|&letter| letter.into())
}

fn push_escape(out: &mut String, byte: u8) {
    match escape_letter(byte) {
        Some(letter) => out.extend(['\\', letter]),
        None => _ = write!(out, "\\{byte:03o}"),
    }
}

/// With C's escapes, and a backslash before each of `special`.
pub fn c_escape(bytes: &[u8], special: &str) -> String {
    let mut out = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                _ if character.is_ascii_control() => push_escape(&mut out, character as u8),
                _ if character == '\\' || special.contains(character) => {
                    out.extend(['\\', character])
                }
                _ => out.push(character),
            }
        }
        chunk
            .invalid()
            .iter()
            .for_each(|&byte| push_escape(&mut out, byte));
    }
    out
}

/// A file name, quoted so that a shell would read it back.
pub fn quote(name: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(name)
        && text.contains('\'')
        && !text.contains(|character: char| {
            character.is_ascii_control() || "\"$`\\!&()*;<=>?[^|".contains(character)
        })
    {
        return format!("\"{text}\"");
    }
    let mut out = String::from("'");
    let mut escaping = false;
    let mut push = |unit: Result<char, u8>| {
        if unit.is_err() != escaping {
            escaping = !escaping;
            out.push_str(if escaping { "'$'" } else { "''" });
        }
        match unit {
            Ok('\'') => out.push_str("'\\''"),
            Ok(character) => out.push(character),
            Err(byte) => push_escape(&mut out, byte),
        }
    };
    for chunk in name.utf8_chunks() {
        chunk.valid().chars().for_each(|unit| {
            push(if unit.is_ascii_control() {
                Err(unit as u8)
            } else {
                Ok(unit)
            })
        });
        chunk.invalid().iter().for_each(|&byte| push(Err(byte)));
    }
    out + "'"
}

/// A file name, quoted only if a shell would need that.
pub fn maybe_quote(name: &[u8]) -> String {
    let is_plain = |byte: &u8| {
        byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"%+,-./@]_{}#~".contains(byte)
    };
    match str::from_utf8(name) {
        Ok(text)
            if !text.is_empty() && !text.starts_with(['#', '~']) && name.iter().all(is_plain) =>
        {
            text.into()
        }
        _ => quote(name),
    }
}

/// Anything else that the user typed.
pub fn quote_value(value: &[u8]) -> String {
    format!("‘{}’", c_escape(value, ""))
}

/// In the `^` and `M-` notation of `cat -v`.
pub fn push_visible(out: &mut Vec<u8>, byte: u8) {
    if !byte.is_ascii() {
        out.extend_from_slice(b"M-");
    }
    match byte & 0x7f {
        low if low.is_ascii_control() => out.extend([b'^', low ^ 0x40]),
        low => out.push(low),
    }
}

pub const QUOTING_STYLES: [&str; 10] = [
    "literal",
    "shell",
    "shell-always",
    "shell-escape",
    "shell-escape-always",
    "c",
    "c-maybe",
    "escape",
    "locale",
    "clocale",
];

/// A name in one of [`QUOTING_STYLES`]. Those with backslashes put one before each of `special` too.
pub fn in_style(style: &str, name: &[u8], special: &str) -> Vec<u8> {
    let is_odd = name.iter().any(u8::is_ascii_control) || str::from_utf8(name).is_err();
    let needs_quotes = name.iter().any(|byte| special.as_bytes().contains(byte));
    match style {
        "literal" => name.to_vec(),
        "escape" => c_escape(name, special).into(),
        "locale" | "clocale" => format!("‘{}’", c_escape(name, special)).into(),
        "c-maybe" if !is_odd && !needs_quotes && !name.contains(&b'"') => name.to_vec(),
        "c" | "c-maybe" => format!("\"{}\"", c_escape(name, &format!("\"{special}"))).into(),
        "shell" | "shell-always" if is_odd => [
            &b"'"[..],
            &super::unicode::replace_all(name, b"'", br"'\''"),
            b"'",
        ]
        .concat(),
        "shell" | "shell-escape" if !needs_quotes => maybe_quote(name).into(),
        _ => quote(name).into(),
    }
}
