use super::{ByteTexts, Rows, escaped, integer, printable};
use crate::support::numbers::split_digits;
use crate::support::prelude::*;
use tellin_text::bytes::first_word;
use tellin_text::printf::Spec;

options! {
    mod opt;
    ADDRESS_RADIX = "-A, --address-radix=RADIX": "offsets in d, o or x, or n for none",
    FORMAT = "-t, --format=TYPE": "a, c, or d, f, o, u or x with a size of 1, 2, 4 or 8; z after it adds the text",
    ENDIAN = "--endian=ORDER": "little (the default) or big",
    STRINGS = "-S BYTES": "print only the strings of at least BYTES that end with NUL",
    USUAL_STRINGS = "--strings[=BYTES]": "the same, by default of 3",
    SKIP_BYTES = "-j, --skip-bytes=BYTES": "skip BYTES first",
    READ_BYTES = "-N, --read-bytes=BYTES": "dump only BYTES",
    WIDTH = "-w[BYTES], --width[=BYTES]": "BYTES to a line",
    OUTPUT_DUPLICATES = "-v, --output-duplicates": "do not replace repeated lines with *",
    NAMED = "-a": "same as -t a",
    OCTAL_BYTES = "-b": "same as -t o1",
    CHARACTERS = "-c": "same as -t c",
    UNSIGNED_SHORTS = "-d": "same as -t u2",
    FLOATS = "-f": "same as -t f4",
    INTEGERS = "-i": "same as -t d4",
    LONGS = "-l": "same as -t d8",
    OCTAL_SHORTS = "-o": "same as -t o2",
    SHORTS = "-s": "same as -t d2",
    HEX_SHORTS = "-x, -h": "same as -t x2",
}

pub const OD: Utility = utility!(
    od,
    "Usage: od [OPTION]... [FILE]...
Dump files in octal and other forms.",
    opt
);

/// One of `od`'s types.
struct Form {
    letter: u8,
    size: usize,
    with_text: bool,
    texts: ByteTexts,
}

impl Form {
    fn parse_all(cx: &Context, mut text: &[u8], forms: &mut Vec<Self>) -> Outcome {
        let whole = text;
        while let Some(&letter) = text.split_off_first() {
            let (digits, after_digits) = split_digits(text);
            let size;
            (size, text) = match (letter, text) {
                (b'a' | b'c', _) => (1, text),
                (b'f', [b'L', ..] | [b'1', b'6', ..]) => {
                    return Err(cx.unsupported("the type long double"));
                }
                (b'd' | b'f' | b'o' | b'u' | b'x', _) if !digits.is_empty() => {
                    (parse(digits).unwrap_or(0), after_digits)
                }
                (b'f', [b'F', rest @ ..]) => (4, rest),
                (b'f', _) => (8, text.strip_prefix(b"D").unwrap_or(text)),
                (b'd' | b'o' | b'u' | b'x', [name, rest @ ..])
                    if let Some(power) = memchr::memchr(*name, b"CSIL") =>
                {
                    (1 << power, rest)
                }
                (b'd' | b'o' | b'u' | b'x', _) => (4, text),
                _ => fail!(
                    "invalid character '{}' in type string {}",
                    letter.escape_ascii(),
                    quote_value(whole)
                ),
            };
            if ![1, 2, 4, 8].contains(&size) || (letter == b'f' && size < 4) {
                fail!(
                    "invalid type string {}; this system has no such type of that size",
                    quote_value(whole)
                );
            }
            let with_text = text.starts_with(b"z");
            text = &text[usize::from(with_text)..];
            forms.push(Self {
                letter,
                size,
                with_text,
                texts: ByteTexts::new(),
            });
        }
        Ok(())
    }

    /// With the fewest digits that read back as the same number.
    fn float(&self, bits: u64) -> Vec<u8> {
        let single = f32::from_bits(bits as u32);
        let (value, is_tiny, usual) = match self.size {
            4 => (f64::from(single), single.is_subnormal(), 6),
            _ => (
                f64::from_bits(bits),
                f64::from_bits(bits).is_subnormal(),
                15,
            ),
        };
        if value.is_nan() {
            return if bits >> (8 * self.size - 1) == 1 {
                "-nan"
            } else {
                "nan"
            }
            .into();
        }
        let written = (if is_tiny { 1 } else { usual }..=17).map(|precision| {
            let mut text = Vec::new();
            Spec {
                precision: Some(precision),
                ..Spec::default()
            }
            .float(b'g', value, &mut text);
            text
        });
        let is_exact = |text: &Vec<u8>| {
            if self.size == 4 {
                parse(text) == Some(single)
            } else {
                parse(text) == Some(value)
            }
        };
        written.into_iter().find(is_exact).unwrap_or_default()
    }

    fn digits(&self) -> usize {
        match self.letter {
            b'f' if self.size == 4 => 15,
            b'f' => 24,
            b'x' => 2 * self.size,
            b'o' => (8 * self.size).div_ceil(3),
            b'u' => [3, 5, 10, 20][self.size.ilog2() as usize],
            b'd' => [4, 6, 11, 20][self.size.ilog2() as usize],
            _ => 3,
        }
    }

    fn push(&self, bytes: &[u8], width: usize, out: &mut Writer) {
        const NAMES: &str = "nul soh stx etx eot enq ack bel bs ht nl vt ff cr so si dle dc1 dc2 dc3 dc4 nak syn etb can em sub esc fs gs rs us sp";
        match (self.letter, bytes[0] & 0x7f) {
            (b'f', _) => Spec {
                width,
                ..Spec::default()
            }
            .string(&self.float(integer(bytes, self.size, false) as u64), out),
            (b'c', _) => write!(out, "{:>width$}", escaped(bytes[0])),
            (b'a', low) => write!(
                out,
                "{:>width$}",
                NAMES.split(' ').nth(low.into()).map_or(
                    if low == 127 {
                        "del".into()
                    } else {
                        printable(&[low])
                    },
                    String::from
                )
            ),
            (letter, _) => {
                let precision = b"ox".contains(&letter).then(|| self.digits());
                Spec {
                    width,
                    precision,
                    ..Spec::default()
                }
                .integer(letter, integer(bytes, self.size, letter == b'd'), out);
            }
        }
    }
}

async fn od(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut forms = Vec::new();
    for flag in &args.flags {
        let types: &[u8] = match flag.name {
            opt::FORMAT => &flag.value,
            opt::NAMED => b"a",
            opt::OCTAL_BYTES => b"o1",
            opt::CHARACTERS => b"c",
            opt::UNSIGNED_SHORTS => b"u2",
            opt::FLOATS => b"f4",
            opt::INTEGERS => b"d4",
            opt::LONGS => b"d8",
            opt::OCTAL_SHORTS => b"o2",
            opt::SHORTS => b"d2",
            opt::HEX_SHORTS => b"x2",
            _ => continue,
        };
        Form::parse_all(cx, types, &mut forms)?;
    }
    let shortest_string = match args.last_of(&[opt::STRINGS, opt::USUAL_STRINGS]) {
        Some(_) if !forms.is_empty() => fail!("no type may be specified when dumping strings"),
        Some(option) if args.value(option) == Some(b"") => Some(3),
        Some(option) => count_option(args, option, "length of strings")?,
        None => None,
    };
    let is_big_endian = choose(
        opt::ENDIAN,
        args.value(opt::ENDIAN).unwrap_or(b"little"),
        &["little", "big"],
    )? == "big";
    if forms.is_empty() {
        Form::parse_all(cx, b"o2", &mut forms)?;
    }
    let radix = choose(
        "--address-radix",
        args.value(opt::ADDRESS_RADIX).unwrap_or(b"o"),
        &["d", "o", "x", "n"],
    )?
    .as_bytes()[0];
    let margin = if radix == b'n' {
        0
    } else {
        7 - usize::from(radix == b'x')
    };
    let address = |offset: u64, out: &mut Writer| {
        (margin > 0).then(|| {
            Spec {
                precision: Some(margin),
                ..Spec::default()
            }
            .integer(radix, offset as i64, out)
        })
    };
    let width = if args.value(opt::WIDTH) == Some(b"") {
        32
    } else {
        width_option(args, opt::WIDTH, "-w argument", 16)?
    };
    let largest = forms.iter().map(|form| form.size).fold(1, usize::max);
    if width % largest != 0 {
        cx.warn(format!(
            "warning: invalid width {width}; using {largest} instead"
        ));
    }
    let width = if width % largest == 0 { width } else { largest };
    let columns = forms
        .iter()
        .map(|form| (form.digits() + 1) * width / form.size)
        .fold(0, usize::max);
    let print = |offset, row: &[u8], out: &mut Writer| {
        for (line, form) in forms.iter().enumerate() {
            if line == 0 {
                _ = address(offset, out)
            } else {
                write!(out, "{:margin$}", "")
            }
            let (start, count) = (out.len(), width / form.size);
            let has_even_bytes = form.size == 1 && columns.is_multiple_of(count);
            for (index, item) in row.chunks(form.size).enumerate() {
                let mut bytes = first_word(item).to_le_bytes();
                is_big_endian.then(|| bytes[..form.size].reverse());
                let push = |out: &mut Writer| {
                    let width =
                        columns * (count - index) / count - columns * (count - index - 1) / count;
                    form.push(&bytes[..form.size], width, out);
                };
                if has_even_bytes {
                    form.texts.push(bytes[0], out, push);
                } else {
                    push(out);
                }
            }
            if form.with_text {
                out.resize(start + columns, b' ');
                write!(out, "  >{}<", printable(row));
            }
            out.push(b'\n');
        }
    };
    let mut rows = Rows::new(&args.operands, args, opt::SKIP_BYTES, opt::READ_BYTES)?;
    if let Some(shortest) = shortest_string {
        let mut string = Vec::new();
        while rows.next(cx, tellin_text::stream::BLOCK).await? {
            for (&byte, offset) in rows.row.iter().zip(rows.offset..) {
                if byte == 0 && string.len() >= shortest {
                    address(offset - string.len() as u64, &mut cx.out)
                        .inspect(|()| cx.out.push(b' '));
                    cx.out.line(&string);
                }
                if matches!(byte, b' '..=b'~') {
                    string.push(byte)
                } else {
                    string.clear()
                }
            }
        }
        return Ok(());
    }
    rows.print(cx, width, !args.has(opt::OUTPUT_DUPLICATES), &print)
        .await?;
    if rows.skip > 0 && rows.left > 0 {
        fail!("cannot skip past end of combined input");
    } else if (cx.status == 0 || rows.offset > 0) && address(rows.offset, &mut cx.out).is_some() {
        cx.out.push(b'\n');
    }
    Ok(())
}
