use super::{Rows, printable_byte};
use crate::support::prelude::*;

options! {
    pub(super) mod opt;
    PLAIN = "-p": "only the digits",
    BITS = "-b": "in binary",
    INCLUDE = "-i": "as an array for C",
    UPPER = "-u": "in upper case",
    REVERT = "-r": "read a dump back",
    LITTLE_ENDIAN = "-e": "in groups of 4, each with its last byte first",
    DECIMAL = "-d": "offsets in decimal",
    OFFSET = "-o OFF": "add OFF to them",
    COLUMNS = "-c COLS": "COLS bytes to a line",
    GROUP = "-g BYTES": "BYTES to a group",
    LENGTH = "-l LEN": "dump only LEN bytes",
    SEEK = "-s SEEK": "start at SEEK, counted from the end if it is negative",
}

pub const XXD: Utility = utility!(
    xxd,
    "Usage: xxd [OPTION]... [INPUT [OUTPUT]]
Dump a file in hexadecimal, or read such a dump back.",
    opt
)
.rewriting(|args| {
    let is_long = |arg: &&mut Vec<u8>| {
        [
            "-ps", "-plain", "-revert", "-cols", "-len", "-seek", "-include", "-bits",
        ]
        .iter()
        .any(|long| long.as_bytes() == *arg)
    };
    args.iter_mut()
        .filter(is_long)
        .for_each(|arg| arg.truncate(2));
});

#[inline]
fn hex_digits(byte: u8, upper: bool) -> [u8; 2] {
    let digits = if upper {
        b"0123456789ABCDEF"
    } else {
        b"0123456789abcdef"
    };
    [
        digits[usize::from(byte >> 4)],
        digits[usize::from(byte & 15)],
    ]
}

/// Each line's bytes go where its address says, so a dump can patch a file.
async fn revert(cx: &mut Context, args: &Arguments, source: &[u8]) -> Outcome {
    if args.has_any(&[opt::SEEK, opt::BITS, opt::INCLUDE, opt::LITTLE_ENDIAN]) {
        return Err(cx.unsupported("-r with -s, -b, -e or -i"));
    }
    let (mut reader, mut position, mut high) = (cx.input(source).await?, 0, None);
    while let Some(mut line) = reader.next_line(b'\n').await? {
        if !args.has(opt::PLAIN) {
            let digits = line
                .trim_ascii_start()
                .iter()
                .take_while(|byte| byte.is_ascii_hexdigit())
                .count();
            let (address, rest) = line.trim_ascii_start().split_at(digits);
            let Ok(address) = u64::from_str_radix(&show(address), 16) else {
                continue;
            };
            line = rest.get(1..).unwrap_or_default().trim_ascii_start();
            (line, high) = (
                &line[..memchr::memmem::find(line, b"  ").unwrap_or(line.len())],
                None,
            );
            if address != position {
                cx.out.flush().await?;
                position = cx
                    .os
                    .seek(cx.out.fd(), tellin_os::SeekFrom::Start(address))
                    .unwrap_or(position);
            }
            if address < position {
                cx.trouble = 5;
                fail!("Sorry, cannot seek backwards.");
            }
            while position < address {
                let gap = (address - position).min(4096);
                cx.out.send(&vec![0; gap as usize]).await?;
                position += gap;
                cx.breathe().await?;
            }
        }
        for digit in line
            .iter()
            .filter_map(|&byte| char::from(byte).to_digit(16))
        {
            match high.take() {
                Some(high) => cx.out.push((high << 4 | digit) as u8),
                None => high = Some(digit),
            }
            position += u64::from(high.is_none());
        }
        cx.out.spill().await?;
    }
    Ok(())
}

async fn xxd(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 2)?;
    cx.trouble = 2;
    let (source, style) = (
        args.operands.get(..1).unwrap_or_default(),
        args.last_of(&[opt::PLAIN, opt::INCLUDE, opt::BITS, opt::LITTLE_ENDIAN]),
    );
    if let Some(path) = args.operands.get(1).filter(|path| *path != b"-") {
        let options = OpenOptions {
            truncate: !args.has(opt::REVERT),
            ..OpenOptions::CREATE
        };
        cx.out = Writer::new(
            &cx.os,
            cx.os
                .open(path, options)
                .await
                .map_err(|error| format!("{}: {error}", show(path)))?,
        );
    }
    if args.has(opt::REVERT) {
        return revert(cx, args, inputs(source)[0]).await;
    }
    let mut rows = Rows::new(source, args, opt::SEEK, opt::LENGTH)?;
    if args
        .value(opt::SEEK)
        .is_some_and(|seek| seek.starts_with(b"-"))
    {
        rows.skip = source
            .first()
            .map_or(cx.os.fstat(STDIN), |path| cx.os.stat(path))?
            .size
            .saturating_sub(rows.skip);
        rows.offset = rows.skip;
    }
    let width = match (
        count_option(args, opt::COLUMNS, "number of columns")?,
        style,
    ) {
        (Some(0), Some(opt::PLAIN)) => usize::MAX,
        (Some(257..), None | Some(opt::BITS | opt::LITTLE_ENDIAN)) => {
            fail!("invalid number of columns (max. 256).")
        }
        (Some(width @ 1..), _) => width,
        (_, Some(opt::PLAIN)) => 30,
        (_, Some(opt::INCLUDE)) => 12,
        _ => {
            if style == Some(opt::BITS) {
                6
            } else {
                16
            }
        }
    };
    let group = match (count_option(args, opt::GROUP, "group size")?, style) {
        (Some(0), _) => width,
        (Some(size), _) => size,
        (None, Some(opt::BITS)) => 1,
        (None, Some(opt::LITTLE_ENDIAN)) => 4,
        (None, _) => 2,
    };
    let group = group.min(width);
    let added = super::amount(args, opt::OFFSET)?.unwrap_or(0);
    let upper = args.has(opt::UPPER);
    let (is_binary, is_decimal) = (style == Some(opt::BITS), args.has(opt::DECIMAL));
    let byte_width = if is_binary { 8 } else { 2 };
    let push_digits = |byte: u8, out: &mut Writer| match is_binary {
        true => {
            out.extend_from_slice(&[7, 6, 5, 4, 3, 2, 1, 0].map(|bit| b'0' + (byte >> bit & 1)))
        }
        false => out.extend_from_slice(&hex_digits(byte, upper)),
    };
    let name = source
        .first()
        .filter(|_| style == Some(opt::INCLUDE))
        .map(|path| show(path).replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"));
    name.iter()
        .for_each(|name| writeln!(cx.out, "unsigned char {name}[] = {{"));
    let start = rows.offset;
    while rows.next(cx, width).await? {
        let (row, out) = (&rows.row, &mut cx.out);
        match style {
            Some(opt::PLAIN) => {
                row.iter().for_each(|&byte| push_digits(byte, out));
                out.push(b'\n');
            }
            Some(opt::INCLUDE) => {
                out.put(if rows.offset > start { b",\n  " } else { b"  " });
                for (index, &byte) in row.iter().enumerate() {
                    out.put(if index > 0 { b", 0" } else { b"0" });
                    out.push(if upper { b'X' } else { b'x' });
                    push_digits(byte, out);
                }
            }
            _ => {
                match (rows.offset.wrapping_add(added), is_decimal) {
                    (address, true) => write!(out, "{address:08}"),
                    (address @ 0x1_0000_0000.., _) => write!(out, "{address:x}"),
                    (address, _) => {
                        let digits = (address as u32)
                            .to_be_bytes()
                            .map(|byte| hex_digits(byte, false));
                        out.put(digits.as_flattened());
                    }
                }
                out.put(b": ");
                let text_start = out.len() + width * byte_width + width.div_ceil(group);
                for bytes in row.chunks(group) {
                    if style == Some(opt::LITTLE_ENDIAN) {
                        push_spaces(out, 2 * (group - bytes.len()));
                        bytes.iter().rev().for_each(|&byte| push_digits(byte, out));
                    } else {
                        bytes.iter().for_each(|&byte| push_digits(byte, out));
                    }
                    out.push(b' ');
                }
                let gap = text_start.saturating_sub(out.len()) + 1;
                push_spaces(out, gap);
                out.extend(row.iter().copied().map(printable_byte));
                out.push(b'\n');
            }
        }
    }
    cx.out
        .extend((style == Some(opt::INCLUDE) && rows.offset > start).then_some(b'\n'));
    name.iter().for_each(|name| {
        writeln!(
            cx.out,
            "}};\nunsigned int {name}_len = {};",
            rows.offset - start
        )
    });
    Ok(())
}
