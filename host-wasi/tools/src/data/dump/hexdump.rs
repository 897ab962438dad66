use super::{ByteTexts, Rows, escaped, integer, printable};
use crate::support::prelude::*;
use tellin_text::printf::{Escapes, Spec, unescape};

options! {
    mod opt;
    CANONICAL = "-C, --canonical": "bytes in hexadecimal, then as text",
    ONE_BYTE_CHAR = "-c, --one-byte-char": "bytes as characters",
    ONE_BYTE_OCTAL = "-b, --one-byte-octal": "bytes in octal",
    TWO_BYTES_HEX = "-x, --two-bytes-hex": "pairs in hexadecimal",
    TWO_BYTES_DECIMAL = "-d, --two-bytes-decimal": "pairs in decimal",
    TWO_BYTES_OCTAL = "-o, --two-bytes-octal": "pairs in octal",
    FORMAT = "-e, --format=FORMAT": "units such as 16/1 \"%02x\"",
    LENGTH = "-n, --length=LENGTH": "dump only LENGTH bytes",
    SKIP = "-s, --skip=OFFSET": "skip OFFSET bytes first",
    NO_SQUEEZING = "-v, --no-squeezing": "do not replace repeated lines with *",
}

pub const HEXDUMP: Utility = utility!(
    hexdump,
    "Usage: hexdump [OPTION]... [FILE]...
Dump files in hexadecimal and other forms.",
    opt
);

pub const HD: Utility = HEXDUMP.rewriting(|args| args.insert(0, b"-C".to_vec()));

/// A part of one of `hexdump`'s formats.
struct Unit {
    repeats: usize,
    pieces: Vec<Piece>,
}

/// The text of a unit is cut before each `%`.
struct Piece {
    text: Vec<u8>,
    /// How many bytes it takes.
    size: usize,
    texts: ByteTexts,
}

impl Unit {
    /// `counts` is such as `16/1`, and either side may be left out.
    fn parse(counts: &[u8], quoted: &[u8]) -> Option<Self> {
        let mut counts = counts
            .split(|&byte| byte == b'/')
            .map(|count| parse::<u16>(count.trim_ascii()).map(usize::from));
        let (repeats, given) = (
            counts.next().flatten().unwrap_or(1),
            counts.next().flatten(),
        );
        let (mut text, mut pieces) = (Vec::new(), Vec::new());
        unescape(quoted, Escapes::Format, &mut text);
        for piece in text.chunk_by(|_, &next| next != b'%') {
            let size = match piece
                .strip_prefix(b"%")
                .map(|rest| &rest[Spec::parse(rest, || 0).1..])
            {
                None | Some([b'_', b'a', b'd' | b'o' | b'x', ..]) => 0,
                Some([b'c', ..] | [b'_', b'p' | b'c', ..]) => 1,
                Some([b'd' | b'i' | b'o' | b'u' | b'x' | b'X', ..]) => {
                    Some(given.unwrap_or(4)).filter(|size| (1..=8).contains(size))?
                }
                _ => return None,
            };
            pieces.push(Piece {
                text: piece.to_vec(),
                size,
                texts: ByteTexts::new(),
            });
        }
        let readers = pieces.iter().filter(|piece| piece.size > 0).count();
        (given.is_none() || readers <= 1).then_some(Self { repeats, pieces })
    }

    fn parse_all(format: &[u8]) -> Option<Vec<Self>> {
        let parts: Vec<&[u8]> = format.split(|&byte| byte == b'"').collect();
        parts
            .as_chunks()
            .0
            .iter()
            .map(|[counts, quoted]| Self::parse(counts, quoted))
            .collect()
    }

    fn size(&self) -> usize {
        self.pieces.iter().map(|piece| piece.size).sum()
    }

    /// `end` is the offset at which `rest` ends.
    fn push(&self, end: u64, rest: &mut &[u8], out: &mut Writer) {
        for _ in 0..self.repeats {
            for Piece { text, size, texts } in &self.pieces {
                let offset = end - rest.len() as u64;
                let bytes = rest.split_off(..rest.len().min(*size)).unwrap_or_default();
                let push = |out: &mut Writer| push_piece(text, *size, offset, bytes, out);
                match bytes {
                    &[byte] if *size == 1 => texts.push(byte, out, push),
                    _ => push(out),
                }
            }
        }
        let ends_with_space = self
            .pieces
            .last()
            .and_then(|piece| piece.text.last())
            .is_some_and(u8::is_ascii_whitespace);
        if self.repeats > 1 && ends_with_space {
            out.pop();
        }
    }
}

fn push_piece(text: &[u8], size: usize, offset: u64, bytes: &[u8], out: &mut Writer) {
    let Some(conversion) = text.strip_prefix(b"%") else {
        return out.put(text);
    };
    let (spec, length) = Spec::parse(conversion, || 0);
    let (letters, after) = conversion[length..].split_at(if conversion[length] != b'_' {
        1
    } else {
        2 + usize::from(size == 0)
    });
    match *letters {
        [_, _, radix] => spec.integer(radix, offset as i64, out),
        _ if bytes.is_empty() => spec.string(b"", out),
        [b'c'] => spec.string(bytes, out),
        [_, b'p'] => spec.string(printable(bytes).as_bytes(), out),
        [_, _] => spec.string(escaped(bytes[0]).as_bytes(), out),
        _ => spec.integer(
            letters[0],
            integer(bytes, size, b"di".contains(&letters[0])),
            out,
        ),
    }
    out.put(after);
}

async fn hexdump(cx: &mut Context, args: &Arguments) -> Outcome {
    let plain = |unit: &str| format!(r#""%07_ax " {unit} "\n""#).into_bytes();
    let mut sources = Vec::new();
    for flag in &args.flags {
        match flag.name {
            opt::CANONICAL => sources.extend([
                br#""%08_ax  " 8/1 "%02x " "  " 8/1 "%02x ""#.to_vec(),
                br#""  |" 16/1 "%_p" "|\n""#.to_vec(),
            ]),
            opt::ONE_BYTE_CHAR => sources.push(plain(r#"16/1 "%3_c ""#)),
            opt::ONE_BYTE_OCTAL => sources.push(plain(r#"16/1 "%03o ""#)),
            opt::TWO_BYTES_HEX => sources.push(plain(r#"8/2 "   %04x ""#)),
            opt::TWO_BYTES_DECIMAL => sources.push(plain(r#"8/2 "  %05u ""#)),
            opt::TWO_BYTES_OCTAL => sources.push(plain(r#"8/2 " %06o ""#)),
            opt::FORMAT => sources.push(flag.value.clone()),
            _ => {}
        }
    }
    sources.extend(sources.is_empty().then(|| plain(r#"8/2 "%04x ""#)));
    let mut formats = sources
        .iter()
        .map(|source| {
            Unit::parse_all(source).ok_or_else(|| {
                cx.lacking(format!("bad or unsupported format {{{}}}", show(source)))
            })
        })
        .collect::<Result<Vec<_>, _>>()?;
    let size_of = |units: &[Unit]| units.iter().map(|unit| unit.repeats * unit.size()).sum();
    let width = formats
        .iter()
        .map(|units| size_of(units))
        .fold(0, usize::max);
    for units in &mut formats {
        // A format that is shorter than another repeats its last unit.
        let spare = width - size_of(units);
        units
            .last_mut()
            .filter(|last| last.repeats == 1 && last.size() > 0)
            .into_iter()
            .for_each(|last| last.repeats += spare / last.size());
    }
    let print = |offset: u64, row: &[u8], out: &mut Writer| {
        for units in &formats {
            let mut rest = row;
            units
                .iter()
                .for_each(|unit| unit.push(offset + row.len() as u64, &mut rest, out));
        }
    };
    let mut rows = Rows::new(&args.operands, args, opt::SKIP, opt::LENGTH)?;
    rows.print(cx, width, !args.has(opt::NO_SQUEEZING), &print)
        .await?;
    if rows.offset > 0 && !args.has(opt::FORMAT) {
        writeln!(
            cx.out,
            "{:01$x}",
            rows.offset,
            if sources
                .last()
                .is_some_and(|last| last.ends_with(br#""|\n""#))
            {
                8
            } else {
                7
            }
        );
    }
    Ok(())
}
