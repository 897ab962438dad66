//! Permission bits, as `chmod` reads them and `ls` shows them.

use tellin_os::FileKind;

/// Applies an octal or symbolic mode such as `u+x,go=r` to `mode`. `None` means that it is neither.
pub fn apply(change: &[u8], mut mode: u32, is_dir: bool, umask: u32) -> Option<u32> {
    let octal = |digits: &[u8]| {
        u32::from_str_radix(str::from_utf8(digits).ok()?, 8)
            .ok()
            .filter(|&bits| bits <= 0o7777)
    };
    if change.first()?.is_ascii_digit() {
        // A folder keeps its set-ID bits unless the number is long enough to mention them.
        return Some(
            octal(change)?
                | if is_dir && change.len() < 5 {
                    mode & 0o6000
                } else {
                    0
                },
        );
    }
    let is_operator = |byte: &u8| b"+-=".contains(byte);
    for clause in change.split(|&byte| byte == b',') {
        let (who, mut actions) = clause.split_at(clause.iter().position(is_operator)?);
        let named = who.iter().try_fold(0, |bits, letter| {
            Some(
                bits | [0o4700, 0o2070, 0o1007, 0o7777]
                    [b"ugoa".iter().position(|known| known == letter)?],
            )
        })?;
        while let [operator, rest @ ..] = actions {
            let letters;
            (letters, actions) =
                rest.split_at(rest.iter().position(is_operator).unwrap_or(rest.len()));
            let bits = match letters {
                [b'0'..=b'7', ..] if who.is_empty() => octal(letters)?,
                _ => {
                    symbolic_bits(letters, mode, is_dir)?
                        & if who.is_empty() { !umask } else { named }
                }
            };
            let cleared =
                if who.is_empty() { 0o7777 } else { named } & if is_dir { 0o1777 } else { 0o7777 };
            mode = match operator {
                b'+' => mode | bits,
                b'-' => mode & !bits,
                _ => mode & !cleared | bits,
            };
        }
    }
    Some(mode)
}

fn symbolic_bits(letters: &[u8], mode: u32, is_dir: bool) -> Option<u32> {
    if let [letter] = letters
        && let Some(place) = b"ogu".iter().position(|known| known == letter)
    {
        return Some((mode >> (3 * place) & 7) * 0o111);
    }
    letters.iter().try_fold(0, |bits, letter| match letter {
        b'r' => Some(bits | 0o444),
        b'w' => Some(bits | 0o222),
        b'X' if !is_dir && mode & 0o111 == 0 => Some(bits),
        b'x' | b'X' => Some(bits | 0o111),
        b's' => Some(bits | 0o6000),
        b't' => Some(bits | 0o1000),
        _ => None,
    })
}

/// The letter that `find -type` uses.
pub fn kind_letter(kind: FileKind) -> char {
    match kind {
        FileKind::File => 'f',
        FileKind::Directory => 'd',
        FileKind::Symlink => 'l',
        FileKind::Fifo => 'p',
        FileKind::Socket => 's',
        FileKind::CharDevice => 'c',
        FileKind::BlockDevice => 'b',
    }
}

/// The type bits of `st_mode`.
pub fn kind_bits(kind: FileKind) -> u32 {
    match kind {
        FileKind::File => 0o100000,
        FileKind::Directory => 0o040000,
        FileKind::Symlink => 0o120000,
        FileKind::Fifo => 0o010000,
        FileKind::Socket => 0o140000,
        FileKind::CharDevice => 0o020000,
        FileKind::BlockDevice => 0o060000,
    }
}

pub fn kind_name(kind: FileKind, size: u64) -> &'static str {
    match kind {
        FileKind::File if size == 0 => "regular empty file",
        FileKind::File => "regular file",
        FileKind::Directory => "directory",
        FileKind::Symlink => "symbolic link",
        FileKind::Fifo => "fifo",
        FileKind::Socket => "socket",
        FileKind::CharDevice => "character special file",
        FileKind::BlockDevice => "block special file",
    }
}

/// The mark of `ls -F`.
pub fn kind_mark(kind: FileKind, mode: u32) -> &'static str {
    match kind {
        FileKind::File if mode & 0o111 != 0 => "*",
        FileKind::Directory => "/",
        FileKind::Symlink => "@",
        FileKind::Fifo => "|",
        FileKind::Socket => "=",
        _ => "",
    }
}

/// Such as `drwxr-xr-x`.
pub fn describe(kind: FileKind, mode: u32) -> String {
    let mut text = String::from(if kind == FileKind::File {
        '-'
    } else {
        kind_letter(kind)
    });
    for (shift, special, letters) in [
        (6, 0o4000, b"-xSs"),
        (3, 0o2000, b"-xSs"),
        (0, 0o1000, b"-xTt"),
    ] {
        let bits = mode >> shift;
        text.push(if bits & 4 != 0 { 'r' } else { '-' });
        text.push(if bits & 2 != 0 { 'w' } else { '-' });
        text.push(letters[(bits & 1) as usize + 2 * usize::from(mode & special != 0)].into());
    }
    text
}
