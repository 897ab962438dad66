//! Utilities that show the bytes of a file.

use crate::support::numbers::parse_size;
use crate::support::prelude::*;
use crate::support::quote::escape_letter;
use tellin_text::printf::{Escapes, Spec, unescape};

pub const OD: Utility = utility!(
    od,
    "Usage: od [OPTION]... [FILE]...
Dump files in octal and other forms.
  -A, --address-radix=RADIX  offsets in d, o or x, or n for none
  -t, --format=TYPE          a, c, or d, o, u or x with a size of 1, 2, 4 or 8; z after it adds the text
  -j, --skip-bytes=BYTES     skip BYTES first
  -N, --read-bytes=BYTES     dump only BYTES
  -w[BYTES], --width[=BYTES]  BYTES to a line
  -v, --output-duplicates    do not replace repeated lines with *
  -a                         same as -t a
  -b                         same as -t o1
  -c                         same as -t c
  -d                         same as -t u2
  -i                         same as -t d4
  -o                         same as -t o2
  -s                         same as -t d2
  -x, -h                     same as -t x2"
);

pub const HEXDUMP: Utility = utility!(
    hexdump,
    "Usage: hexdump [OPTION]... [FILE]...
Dump files in hexadecimal and other forms.
  -C, --canonical        bytes in hexadecimal, then as text
  -c, --one-byte-char    bytes as characters
  -b, --one-byte-octal   bytes in octal
  -x, --two-bytes-hex    pairs in hexadecimal
  -d, --two-bytes-decimal  pairs in decimal
  -e, --format=FORMAT    units such as 16/1 \"%02x\"
  -n, --length=LENGTH    dump only LENGTH bytes
  -s, --skip=OFFSET      skip OFFSET bytes first
  -v, --no-squeezing     do not replace repeated lines with *"
);

pub const XXD: Utility = utility!(
    xxd,
    "Usage: xxd [OPTION]... [INPUT [OUTPUT]]
Dump a file in hexadecimal, or read such a dump back.
  -p        only the digits
  -b        in binary
  -i        as an array for C
  -u        in upper case
  -r        read a dump back
  -c COLS   COLS bytes to a line
  -g BYTES  BYTES to a group
  -l LEN    dump only LEN bytes
  -s SEEK   start at SEEK, counted from the end if it is negative"
)
.rewriting(|args| {
    let is_long = |arg: &&mut Vec<u8>| {
        ["-ps", "-plain", "-revert", "-cols", "-len", "-seek", "-include", "-bits"]
            .iter()
            .any(|long| long.as_bytes() == *arg)
    };
    args.iter_mut().filter(is_long).for_each(|arg| arg.truncate(2));
});

pub const STRINGS: Utility = utility!(
    strings,
    "Usage: strings [OPTION]... [FILE]...
Print the runs of printable characters in files.
  -n, --bytes=NUM        only runs of at least NUM, by default 4
  -NUM                   the same
  -t, --radix=RADIX      with their offsets in d, o or x
  -f, --print-file-name  with the file's name
  -a, --all              ignored"
);

/// The inputs, joined and cut into rows.
struct Rows<'a> {
    paths: std::vec::IntoIter<&'a [u8]>,
    reader: Option<Reader>,
    skip: u64,
    left: u64,
    offset: u64,
    row: Vec<u8>,
}

fn amount(args: &Arguments, option: &str) -> Result<Option<u64>, String> {
    let read = |text: &[u8]| match text.strip_prefix(b"0x") {
        Some(digits) => u64::from_str_radix(&show(digits), 16).ok(),
        None => parse_size(text.strip_prefix(b"-").filter(|_| option == "-s").unwrap_or(text)),
    };
    args.value(option)
        .map(|text| read(text).ok_or_else(|| format!("invalid {option} argument {}", quote(text))))
        .transpose()
}

impl<'a> Rows<'a> {
    fn new(paths: &'a [Vec<u8>], args: &Arguments, skip: &str, limit: &str) -> Outcome<Self> {
        let (skip, left) = (amount(args, skip)?.unwrap_or(0), amount(args, limit)?.unwrap_or(u64::MAX));
        Ok(Self { paths: inputs(paths).into_iter(), reader: None, skip, left, offset: skip, row: Vec::new() })
    }

    async fn next(&mut self, cx: &mut Context, width: usize) -> Outcome<bool> {
        self.offset = self.offset.saturating_add(self.row.len() as u64);
        self.row.clear();
        cx.breathe().await?;
        while self.row.len() < width && self.left > 0 {
            let Some(reader) = &mut self.reader else {
                let Some(path) = self.paths.next() else { break };
                self.reader = cx.input_or_report(path).await;
                continue;
            };
            let wanted = if self.skip > 0 { self.skip } else { self.left.min((width - self.row.len()) as u64) };
            let count = (reader.fill_to(1).await?.len() as u64).min(wanted);
            let bytes = reader.consume(count as usize);
            if count == 0 {
                self.reader = None;
            } else if self.skip > 0 {
                self.skip -= count;
            } else {
                self.row.extend_from_slice(bytes);
                self.left -= count;
            }
        }
        Ok(!self.row.is_empty())
    }

    /// Prints every row, or `*` for a run of repeats if `squeezes`.
    async fn print(
        &mut self,
        cx: &mut Context,
        width: usize,
        squeezes: bool,
        print: &dyn Fn(u64, &[u8], &mut Writer),
    ) -> Outcome {
        let (mut previous, mut repeating) = (Vec::new(), false);
        while self.next(cx, width).await? {
            let was_repeating = std::mem::replace(&mut repeating, squeezes && previous == self.row);
            if !repeating {
                print(self.offset, &self.row, &mut cx.out);
                previous.clone_from(&self.row);
            } else if !was_repeating {
                cx.out.line(b"*");
            }
        }
        Ok(())
    }
}

fn printable(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' }).collect()
}

fn escaped(byte: u8) -> String {
    match escape_letter(byte).or((byte == 0).then_some('0')) {
        Some(letter) => format!("\\{letter}"),
        None if matches!(byte, b' '..=b'~') => char::from(byte).into(),
        None => format!("{byte:03o}"),
    }
}

/// Little-endian.
fn integer(bytes: &[u8], size: usize, signed: bool) -> i64 {
    let value = bytes.iter().rev().fold(0i64, |value, &byte| value << 8 | i64::from(byte));
    if signed { value << (64 - 8 * size) >> (64 - 8 * size) } else { value }
}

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
        let short = ["-aa", "-bo1", "-cc", "-du2", "-id4", "-oo2", "-sd2", "-xx2"]
            .iter()
            .find_map(|pair| pair.strip_prefix(flag.name));
        Form::parse_all(
            if flag.name == "-t" { &flag.value } else { short.unwrap_or_default().as_bytes() },
            &mut forms,
        )?;
    }
    if forms.is_empty() {
        Form::parse_all(b"o2", &mut forms)?;
    }
    let radix = choose("--address-radix", args.value("-A").unwrap_or(b"o"), &["d", "o", "x", "n"])?.as_bytes()[0];
    let margin = if radix == b'n' { 0 } else { 7 - usize::from(radix == b'x') };
    let address = |offset: u64, out: &mut Writer| {
        (margin > 0).then(|| Spec { precision: Some(margin), ..Spec::default() }.integer(radix, offset as i64, out))
    };
    let width = if args.value("-w") == Some(b"") { 32 } else { width_option(args, "-w", "-w argument", 16)? };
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
    let mut rows = Rows::new(&args.operands, args, "-j", "-N")?;
    rows.print(cx, width, !args.has("-v"), &print).await?;
    if cx.status == 0 && address(rows.offset, &mut cx.out).is_some() {
        cx.out.push(b'\n');
    }
    Ok(())
}

/// A part of one of `hexdump`'s formats.
struct Unit {
    repeats: usize,
    size: usize,
    text: Vec<u8>,
}

impl Unit {
    fn parse_all(format: &[u8]) -> Option<Vec<Self>> {
        let parts: Vec<&[u8]> = format.split(|&byte| byte == b'"').collect();
        let units = parts.as_chunks().0.iter().map(|[counts, quoted]| {
            let (mut counts, mut text) = (
                counts.split(|&byte| byte == b'/').map(|count| parse::<u16>(count.trim_ascii()).map(usize::from)),
                Vec::new(),
            );
            unescape(quoted, Escapes::Format, &mut text);
            let conversion =
                memchr::memchr(b'%', &text).map(|at| &text[at + 1 + Spec::parse(&text[at + 1..], || 0).1..]);
            let (repeats, given) = (counts.next().flatten().unwrap_or(1), counts.next().flatten());
            let size = match conversion {
                None | Some([b'_', b'a', b'd' | b'o' | b'x', ..]) => 0,
                Some([b'c', ..] | [b'_', b'p' | b'c', ..]) => 1,
                Some([b'd' | b'i' | b'o' | b'u' | b'x' | b'X', ..]) => {
                    given.map_or(Some(4), |size| (1..=8).contains(&size).then_some(size))?
                }
                _ => return None,
            };
            Some(Self { repeats, size, text })
        });
        units.collect()
    }

    fn push(&self, offset: u64, rest: &mut &[u8], out: &mut Writer) {
        for repeat in 1..=self.repeats {
            let is_trimmed =
                repeat == self.repeats && repeat > 1 && self.text.last().is_some_and(u8::is_ascii_whitespace);
            let text = &self.text[..self.text.len() - usize::from(is_trimmed)];
            let (before, conversion) = text.split_at(memchr::memchr(b'%', text).unwrap_or(text.len()));
            out.put(before);
            let Some(conversion) = conversion.get(1..) else { continue };
            let ((spec, length), bytes) =
                (Spec::parse(conversion, || 0), rest.split_off(..self.size.min(rest.len())).unwrap_or_default());
            let (letters, after) = conversion[length..].split_at(if conversion[length] != b'_' {
                1
            } else {
                2 + usize::from(self.size == 0)
            });
            match *letters {
                [_, _, radix] => spec.integer(radix, offset as i64, out),
                _ if bytes.is_empty() => spec.string(b"", out),
                [b'c'] => spec.string(bytes, out),
                [_, b'p'] => spec.string(printable(bytes).as_bytes(), out),
                [_, _] => spec.string(escaped(bytes[0]).as_bytes(), out),
                _ => spec.integer(letters[0], integer(bytes, self.size, b"di".contains(&letters[0])), out),
            }
            out.put(after);
        }
    }
}

async fn hexdump(cx: &mut Context, args: &Arguments) -> Outcome {
    let plain = |unit: &str| format!(r#""%07_ax " {unit} "\n""#).into_bytes();
    let mut sources = Vec::new();
    for flag in &args.flags {
        match flag.name {
            "-C" => sources.extend([
                br#""%08_ax  " 8/1 "%02x " "  " 8/1 "%02x ""#.to_vec(),
                br#""  |" 16/1 "%_p" "|\n""#.to_vec(),
            ]),
            "-c" => sources.push(plain(r#"16/1 "%3_c ""#)),
            "-b" => sources.push(plain(r#"16/1 "%03o ""#)),
            "-x" => sources.push(plain(r#"8/2 "   %04x ""#)),
            "-d" => sources.push(plain(r#"8/2 "  %05u ""#)),
            "-e" => sources.push(flag.value.clone()),
            _ => {}
        }
    }
    sources.extend(sources.is_empty().then(|| plain(r#"8/2 "%04x ""#)));
    let formats = sources
        .iter()
        .map(|source| Unit::parse_all(source).ok_or_else(|| format!("bad format {{{}}}", show(source))))
        .collect::<Result<Vec<_>, _>>()?;
    let width = formats.iter().map(|units| units.iter().map(|unit| unit.repeats * unit.size).sum()).fold(0, usize::max);
    let print = |offset: u64, row: &[u8], out: &mut Writer| {
        for units in &formats {
            let mut rest = row;
            units.iter().for_each(|unit| unit.push(offset + (row.len() - rest.len()) as u64, &mut rest, out));
        }
    };
    let mut rows = Rows::new(&args.operands, args, "-s", "-n")?;
    rows.print(cx, width, !args.has("-v"), &print).await?;
    if rows.offset > 0 && !args.has("-e") {
        writeln!(cx.out, "{:01$x}", rows.offset, if args.has("-C") { 8 } else { 7 });
    }
    Ok(())
}

async fn revert(cx: &mut Context, args: &Arguments, source: &[Vec<u8>]) -> Outcome {
    let (is_plain, mut high) = (args.has("-p"), None);
    let each = &mut |mut line: &[u8], out: &mut Writer| {
        if !is_plain {
            line = &line[memchr::memchr(b':', line).map_or(line.len(), |colon| colon + 1)..];
            line = &line[..memchr::memmem::find(line, b"  ").unwrap_or(line.len())];
        }
        for digit in line.iter().filter_map(|&byte| char::from(byte).to_digit(16)) {
            if let Some(high) = high.take() { out.push((high << 4 | digit) as u8) } else { high = Some(digit) }
        }
    };
    cx.filter_lines(source, b'\n', each).await
}

async fn xxd(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 2)?;
    cx.trouble = 2;
    let (source, style) = (args.operands.get(..1).unwrap_or_default(), args.last_of(&["-p", "-i", "-b"]).unwrap_or(""));
    if let Some(path) = args.operands.get(1).filter(|path| *path != b"-") {
        cx.redirect(path).await.map_err(|error| format!("{}: {error}", show(path)))?;
    }
    if args.has("-r") {
        return revert(cx, args, source).await;
    }
    let mut rows = Rows::new(source, args, "-s", "-l")?;
    if args.value("-s").is_some_and(|seek| seek.starts_with(b"-")) {
        rows.skip = source.first().map_or(cx.os.fstat(STDIN), |path| cx.os.stat(path))?.size.saturating_sub(rows.skip);
        rows.offset = rows.skip;
    }
    let width = match (count_option(args, "-c", "number of columns")?, style) {
        (Some(0), "-p") => usize::MAX,
        (Some(257..), "" | "-b") => fail!("invalid number of columns (max. 256)."),
        (Some(width @ 1..), _) => width,
        (_, "-p") => 30,
        (_, "-i") => 12,
        _ => {
            if style == "-b" {
                6
            } else {
                16
            }
        }
    };
    let group = count_option(args, "-g", "group size")?
        .map_or(if style == "-b" { 1 } else { 2 }, |size| if size == 0 { width } else { size });
    let upper = args.has("-u");
    let digits = |byte: &u8| {
        if style == "-b" {
            format!("{byte:08b}")
        } else if upper {
            format!("{byte:02X}")
        } else {
            format!("{byte:02x}")
        }
    };
    let name = source
        .first()
        .filter(|_| style == "-i")
        .map(|path| show(path).replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"));
    name.iter().for_each(|name| writeln!(cx.out, "unsigned char {name}[] = {{"));
    let start = rows.offset;
    while rows.next(cx, width).await? {
        let (row, out) = (&rows.row, &mut cx.out);
        match style {
            "-p" => writeln!(out, "{}", row.iter().map(digits).collect::<String>()),
            "-i" => write!(
                out,
                "{}  0x{}",
                if rows.offset > start { ",\n" } else { "" },
                row.iter().map(digits).collect::<Vec<_>>().join(", 0x")
            ),
            _ => {
                let groups: String =
                    row.chunks(group).map(|group| group.iter().map(digits).collect::<String>() + " ").collect();
                writeln!(
                    out,
                    "{:08x}: {groups:2$} {}",
                    rows.offset,
                    printable(row),
                    width * digits(&0).len() + width.div_ceil(group)
                );
            }
        }
    }
    cx.out.extend((style == "-i" && rows.offset > start).then_some(b'\n'));
    name.iter().for_each(|name| writeln!(cx.out, "}};\nunsigned int {name}_len = {};", rows.offset - start));
    Ok(())
}

async fn strings(cx: &mut Context, args: &Arguments) -> Outcome {
    let least = width_option(args, args.last_of(&["-NUM"]).unwrap_or("-n"), "minimum string length", 4)?;
    let radix = args.value("-t").map(|radix| choose("--radix", radix, &["d", "o", "x"])).transpose()?;
    for path in inputs(&args.operands) {
        let Some(mut reader) = cx.input_or_report(path).await else { continue };
        let (mut run, mut offset, mut ended) = (Vec::new(), 0, false);
        while !ended {
            for &byte in reader.next_chunk().await?.unwrap_or_else(|| {
                ended = true;
                b"\0"
            }) {
                offset += 1;
                if matches!(byte, b' '..=b'~' | b'\t') {
                    run.push(byte);
                    continue;
                } else if run.len() >= least {
                    args.has("-f").then(|| write!(cx.out, "{}: ", show(path)));
                    if let Some(radix) = radix {
                        Spec { width: 7, ..Spec::default() }.integer(
                            radix.as_bytes()[0],
                            offset - 1 - run.len() as i64,
                            &mut cx.out,
                        );
                        cx.out.push(b' ');
                    }
                    cx.out.line(&run);
                }
                run.clear();
            }
            cx.out.flush().await?;
        }
    }
    Ok(())
}
