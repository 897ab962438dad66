use super::{Rows, printable};
use crate::support::prelude::*;

options! {
    pub(super) mod opt;
    PLAIN = "-p": "only the digits",
    BITS = "-b": "in binary",
    INCLUDE = "-i": "as an array for C",
    UPPER = "-u": "in upper case",
    REVERT = "-r": "read a dump back",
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
        ["-ps", "-plain", "-revert", "-cols", "-len", "-seek", "-include", "-bits"]
            .iter()
            .any(|long| long.as_bytes() == *arg)
    };
    args.iter_mut().filter(is_long).for_each(|arg| arg.truncate(2));
});

async fn revert(cx: &mut Context, args: &Arguments, source: &[Vec<u8>]) -> Outcome {
    let (is_plain, mut high) = (args.has(opt::PLAIN), None);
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
    let (source, style) =
        (args.operands.get(..1).unwrap_or_default(), args.last_of(&[opt::PLAIN, opt::INCLUDE, opt::BITS]));
    if let Some(path) = args.operands.get(1).filter(|path| *path != b"-") {
        cx.redirect(path).await.map_err(|error| format!("{}: {error}", show(path)))?;
    }
    if args.has(opt::REVERT) {
        return revert(cx, args, source).await;
    }
    let mut rows = Rows::new(source, args, opt::SEEK, opt::LENGTH)?;
    if args.value(opt::SEEK).is_some_and(|seek| seek.starts_with(b"-")) {
        rows.skip = source.first().map_or(cx.os.fstat(STDIN), |path| cx.os.stat(path))?.size.saturating_sub(rows.skip);
        rows.offset = rows.skip;
    }
    let width = match (count_option(args, opt::COLUMNS, "number of columns")?, style) {
        (Some(0), Some(opt::PLAIN)) => usize::MAX,
        (Some(257..), None | Some(opt::BITS)) => fail!("invalid number of columns (max. 256)."),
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
    let group = count_option(args, opt::GROUP, "group size")?
        .map_or(if style == Some(opt::BITS) { 1 } else { 2 }, |size| if size == 0 { width } else { size });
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
    name.iter().for_each(|name| writeln!(cx.out, "unsigned char {name}[] = {{"));
    let start = rows.offset;
    while rows.next(cx, width).await? {
        let (row, out) = (&rows.row, &mut cx.out);
        match style {
            Some(opt::PLAIN) => writeln!(out, "{}", row.iter().map(digits).collect::<String>()),
            Some(opt::INCLUDE) => write!(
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
    cx.out.extend((style == Some(opt::INCLUDE) && rows.offset > start).then_some(b'\n'));
    name.iter().for_each(|name| writeln!(cx.out, "}};\nunsigned int {name}_len = {};", rows.offset - start));
    Ok(())
}
