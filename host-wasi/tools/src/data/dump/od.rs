use super::{Rows, escaped, integer, printable};
use crate::support::prelude::*;
use tellin_text::printf::Spec;

options! {
    mod opt;
    ADDRESS_RADIX = "-A, --address-radix=RADIX": "offsets in d, o or x, or n for none",
    FORMAT = "-t, --format=TYPE": "a, c, or d, o, u or x with a size of 1, 2, 4 or 8; z after it adds the text",
    SKIP_BYTES = "-j, --skip-bytes=BYTES": "skip BYTES first",
    READ_BYTES = "-N, --read-bytes=BYTES": "dump only BYTES",
    WIDTH = "-w[BYTES], --width[=BYTES]": "BYTES to a line",
    OUTPUT_DUPLICATES = "-v, --output-duplicates": "do not replace repeated lines with *",
    NAMED = "-a": "same as -t a",
    OCTAL_BYTES = "-b": "same as -t o1",
    CHARACTERS = "-c": "same as -t c",
    UNSIGNED_SHORTS = "-d": "same as -t u2",
    INTEGERS = "-i": "same as -t d4",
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
}

impl Form {
    fn parse_all(mut text: &[u8], forms: &mut Vec<Self>) -> Outcome {
        let whole = text;
        while let Some(&letter) = text.split_off_first() {
            let size = text
                .first()
                .and_then(|size| b"1248CSIL".iter().position(|known| known == size))
                .filter(|_| b"doux".contains(&letter));
            if !b"acdoux".contains(&letter) {
                fail!("invalid character '{}' in type string {}", letter.escape_ascii(), quote_value(whole));
            }
            text = &text[usize::from(size.is_some())..];
            let with_text = text.starts_with(b"z");
            text = &text[usize::from(with_text)..];
            forms.push(Self {
                letter,
                size: size.map_or(if b"ac".contains(&letter) { 1 } else { 4 }, |index| 1 << (index % 4)),
                with_text,
            });
        }
        Ok(())
    }

    fn digits(&self) -> usize {
        match self.letter {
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
            (b'c', _) => write!(out, "{:>width$}", escaped(bytes[0])),
            (b'a', low) => write!(
                out,
                "{:>width$}",
                NAMES
                    .split(' ')
                    .nth(low.into())
                    .map_or(if low == 127 { "del".into() } else { printable(&[low]) }, String::from)
            ),
            (letter, _) => {
                let precision = b"ox".contains(&letter).then(|| self.digits());
                Spec { width, precision, ..Spec::default() }.integer(
                    letter,
                    integer(bytes, self.size, letter == b'd'),
                    out,
                );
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
            opt::INTEGERS => b"d4",
            opt::OCTAL_SHORTS => b"o2",
            opt::SHORTS => b"d2",
            opt::HEX_SHORTS => b"x2",
            _ => continue,
        };
        Form::parse_all(types, &mut forms)?;
    }
    if forms.is_empty() {
        Form::parse_all(b"o2", &mut forms)?;
    }
    let radix =
        choose("--address-radix", args.value(opt::ADDRESS_RADIX).unwrap_or(b"o"), &["d", "o", "x", "n"])?.as_bytes()[0];
    let margin = if radix == b'n' { 0 } else { 7 - usize::from(radix == b'x') };
    let address = |offset: u64, out: &mut Writer| {
        (margin > 0).then(|| Spec { precision: Some(margin), ..Spec::default() }.integer(radix, offset as i64, out))
    };
    let width =
        if args.value(opt::WIDTH) == Some(b"") { 32 } else { width_option(args, opt::WIDTH, "-w argument", 16)? };
    let width = width.next_multiple_of(forms.iter().map(|form| form.size).fold(1, usize::max));
    let columns = forms.iter().map(|form| (form.digits() + 1) * width / form.size).fold(0, usize::max);
    let print = |offset, row: &[u8], out: &mut Writer| {
        for (line, form) in forms.iter().enumerate() {
            if line == 0 {
                _ = address(offset, out)
            } else {
                write!(out, "{:margin$}", "")
            }
            let (start, count) = (out.len(), width / form.size);
            for (index, item) in row.chunks(form.size).enumerate() {
                form.push(item, columns * (count - index) / count - columns * (count - index - 1) / count, out);
            }
            if form.with_text {
                out.resize(start + columns, b' ');
                write!(out, "  >{}<", printable(row));
            }
            out.push(b'\n');
        }
    };
    let mut rows = Rows::new(&args.operands, args, opt::SKIP_BYTES, opt::READ_BYTES)?;
    rows.print(cx, width, !args.has(opt::OUTPUT_DUPLICATES), &print).await?;
    if cx.status == 0 && address(rows.offset, &mut cx.out).is_some() {
        cx.out.push(b'\n');
    }
    Ok(())
}
