use super::{Rows, printable};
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
    let digits = |byte: &u8| {
        if style == Some(opt::BITS) {
            format!("{byte:08b}")
        } else if upper {
            format!("{byte:02X}")
        } else {
            format!("{byte:02x}")
        }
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
            Some(opt::PLAIN) => writeln!(out, "{}", row.iter().map(digits).collect::<String>()),
            Some(opt::INCLUDE) => write!(
                out,
                "{}  {}",
                if rows.offset > start { ",\n" } else { "" },
                row.iter()
                    .map(|byte| format!("0{}{}", if upper { 'X' } else { 'x' }, digits(byte)))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            _ => {
                let show_group = |bytes: &[u8]| match style {
                    Some(opt::LITTLE_ENDIAN) => {
                        format!(
                            "{:>1$} ",
                            bytes.iter().rev().map(digits).collect::<String>(),
                            2 * group
                        )
                    }
                    _ => bytes.iter().map(digits).collect::<String>() + " ",
                };
                let (groups, address) = (
                    row.chunks(group).map(show_group).collect::<String>(),
                    rows.offset.wrapping_add(added),
                );
                let address = if args.has(opt::DECIMAL) {
                    format!("{address:08}")
                } else {
                    format!("{address:08x}")
                };
                writeln!(
                    out,
                    "{address}: {groups:1$} {}",
                    printable(row),
                    width * digits(&0).len() + width.div_ceil(group)
                );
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
