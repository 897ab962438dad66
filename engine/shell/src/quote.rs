//! The ways that bash quotes text so that it can be read back. `utf8` says whether the locale prints non-ASCII text.

/// `'text'`, whatever it holds.
pub fn single(text: &[u8]) -> Vec<u8> {
    if text == b"'" {
        return b"\\'".to_vec();
    }
    [
        b"'",
        &bstr::ByteSlice::replace(text, "'", "'\\''")[..],
        b"'",
    ]
    .concat()
}

/// As `${name@Q}`.
pub fn always(text: &[u8], utf8: bool) -> Vec<u8> {
    if is_printable(text, utf8) {
        single(text)
    } else {
        dollar(text, utf8)
    }
}

/// As `set` shows a value: bare if it can be.
pub fn if_needed(text: &[u8], utf8: bool) -> Vec<u8> {
    if !is_printable(text, utf8) {
        dollar(text, utf8)
    } else if has_special(text) {
        single(text)
    } else {
        text.to_vec()
    }
}

/// As `set -x` shows a word.
pub fn traced(text: &[u8], utf8: bool) -> Vec<u8> {
    if text.is_empty() || has_special(text) {
        single(text)
    } else {
        if_needed(text, utf8)
    }
}

/// As `declare -p` shows a value.
pub fn double(text: &[u8], utf8: bool) -> Vec<u8> {
    if !is_printable(text, utf8) {
        return dollar(text, utf8);
    }
    [
        b"\"",
        &escape(text, |at| b"\"$`\\".contains(&text[at]))[..],
        b"\"",
    ]
    .concat()
}

/// As `declare -p` shows the key of an array.
pub fn key(text: &[u8], utf8: bool) -> Vec<u8> {
    if has_special(text) || !is_printable(text, utf8) || text == b"@" {
        double(text, utf8)
    } else {
        text.to_vec()
    }
}

/// As `printf %q`.
pub fn backslashes(text: &[u8], utf8: bool) -> Vec<u8> {
    if text.is_empty() || !is_printable(text, utf8) {
        return always(text, utf8);
    }
    escape(text, |at| is_special(text, at) || text[at] == b',')
}

fn escape(text: &[u8], needs_backslash: impl Fn(usize) -> bool) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        out.extend(needs_backslash(at).then_some(b'\\'));
        out.push(byte);
    }
    out
}

fn is_special(text: &[u8], at: usize) -> bool {
    match text[at] {
        b'~' => at == 0 || matches!(text[at - 1], b':' | b'='),
        b'#' => at == 0,
        byte => b" \t\n'\"\\|&;()<>!{}*[?]^$`".contains(&byte),
    }
}

fn has_special(text: &[u8]) -> bool {
    (0..text.len()).any(|at| is_special(text, at))
}

fn prints(character: char, utf8: bool) -> bool {
    !character.is_control() && (utf8 || character.is_ascii())
}

pub fn is_printable(text: &[u8], utf8: bool) -> bool {
    str::from_utf8(text).is_ok_and(|text| text.chars().all(|character| prints(character, utf8)))
}

/// `$'text'`.
pub fn dollar(text: &[u8], utf8: bool) -> Vec<u8> {
    let octal = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|byte| format!("\\{byte:03o}"))
            .collect::<String>()
    };
    let mut out = String::from("$'");
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match "\x07\x08\x1b\x0c\n\r\t\x0b\\'".find(character) {
                Some(index) => out.extend(['\\', b"abEfnrtv\\'"[index].into()]),
                None if prints(character, utf8) => out.push(character),
                None => out += &octal(character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        out += &octal(chunk.invalid());
    }
    (out + "'").into_bytes()
}
