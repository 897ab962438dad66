use crate::support::prelude::*;
use crate::support::unicode::{self, characters};

options! {
    mod opt;
    TABLE = "-t, --table": "align the fields of each line",
    SEPARATOR = "-s, --separator=CHARS": "fields end at any of CHARS, not at blanks",
    OUTPUT_SEPARATOR = "-o, --output-separator=STRING": "put STRING between columns, not two spaces",
    TABLE_COLUMNS = "-N, --table-columns=NAMES": "add a heading, with commas between the names",
    TABLE_NOHEADINGS = "-d, --table-noheadings": "do not print it",
    TABLE_RIGHT = "-R, --table-right=COLUMNS": "align these columns to the right",
    TABLE_HIDE = "-H, --table-hide=COLUMNS": "leave these columns out",
    TABLE_COLUMNS_LIMIT = "-l, --table-columns-limit=N": "the last of N columns takes the rest of the line",
    KEEP_EMPTY_LINES = "-L, --keep-empty-lines": "keep empty lines",
    OUTPUT_WIDTH = "-c, --output-width=WIDTH": "the width to fill, without -t",
    FILLROWS = "-x, --fillrows": "fill rows before columns",
}

pub const COLUMN: Utility = utility!(
    column,
    "Usage: column [OPTION]... [FILE]...
Arrange lines in columns, or align a table.",
    opt
);

/// Sequences that set a colour take no room.
fn display_width(text: &[u8]) -> usize {
    let colour = |at: usize| {
        let settings = text[at + 2..]
            .iter()
            .take_while(|&&byte| byte.is_ascii_digit() || byte == b';')
            .count();
        (text.get(at + 2 + settings) == Some(&b'm')).then_some(settings + 2)
    };
    unicode::display_width(text).saturating_sub(
        memchr::memmem::find_iter(text, b"\x1b[")
            .filter_map(colour)
            .sum(),
    )
}

fn cells<'a>(line: &'a [u8], separators: Option<&[u8]>, limit: usize) -> Vec<&'a [u8]> {
    let (mut cells, mut start, mut at) = (Vec::new(), 0, 0);
    for character in characters(line, true) {
        if characters(separators.unwrap_or(b" \t"), true).any(|separator| separator == character) {
            if separators.is_some() || at > start {
                if cells.len() + 1 == limit {
                    break;
                }
                cells.push(&line[start..at]);
            }
            start = at + character.len();
        }
        at += character.len();
    }
    cells.extend((separators.is_some() || start < line.len()).then(|| &line[start..]));
    cells
}

async fn table(cx: &mut Context, args: &Arguments, lines: &[Vec<u8>]) -> Outcome {
    let names = args
        .value(opt::TABLE_COLUMNS)
        .map(|names| cells(names, Some(b","), 0));
    let limit = count_option(args, opt::TABLE_COLUMNS_LIMIT, "columns limit")?.unwrap_or(0);
    let heading = names
        .clone()
        .filter(|_| !args.has(opt::TABLE_NOHEADINGS) && !lines.is_empty());
    let rows: Vec<_> = heading
        .into_iter()
        .chain(
            lines
                .iter()
                .map(|line| cells(line, args.value(opt::SEPARATOR), limit)),
        )
        .collect();
    let mut widths = vec![0; rows.iter().chain(&names).map(Vec::len).max().unwrap_or(0)];
    rows.iter().for_each(|row| {
        row.iter()
            .zip(&mut widths)
            .for_each(|(cell, width)| *width = display_width(cell).max(*width))
    });
    let is_listed = |option, index: usize| {
        let name = names.as_ref().and_then(|names| names.get(index));
        let mut items = args
            .values(option)
            .flat_map(|list| list.split(|&byte| byte == b','));
        items.any(|item| parse(item) == Some(index + 1) || name == Some(&item))
    };
    let shown: Vec<_> = (0..widths.len())
        .filter(|&index| !is_listed(opt::TABLE_HIDE, index))
        .map(|index| (index, is_listed(opt::TABLE_RIGHT, index)))
        .collect();
    for row in &rows {
        for (place, &(index, right)) in shown.iter().enumerate() {
            let (cell, is_last) = (
                row.get(index).copied().unwrap_or_default(),
                place + 1 == shown.len(),
            );
            let padding = widths[index] - display_width(cell);
            cx.out
                .extend(std::iter::repeat_n(b' ', if right { padding } else { 0 }));
            cx.out.put(cell);
            cx.out.extend(std::iter::repeat_n(
                b' ',
                if right || is_last { 0 } else { padding },
            ));
            cx.out.put(if is_last {
                b""
            } else {
                args.value(opt::OUTPUT_SEPARATOR).unwrap_or(b"  ")
            });
        }
        cx.out.push(b'\n');
        cx.breathe().await?;
    }
    Ok(())
}

async fn column(cx: &mut Context, args: &Arguments) -> Outcome {
    let for_tables = [opt::TABLE_COLUMNS, opt::TABLE_RIGHT, opt::TABLE_HIDE];
    match (args.has(opt::TABLE), args.last_of(&for_tables)) {
        (false, Some(_)) => fail!("option --table required for all --table-*"),
        (true, _) if args.has(opt::FILLROWS) => {
            fail!("mutually exclusive arguments: --table --fillrows")
        }
        _ => {}
    }
    let (mut lines, keeps_empty) = (Vec::new(), args.has(opt::KEEP_EMPTY_LINES));
    let keep = &mut |line: &[u8], _: &mut Writer| {
        lines.extend((keeps_empty || !line.trim_ascii().is_empty()).then(|| line.to_vec()))
    };
    cx.filter_lines(&args.operands, b'\n', keep).await?;
    if args.has(opt::TABLE) {
        return table(cx, args, &lines).await;
    }
    let screen = width_option(
        args,
        opt::OUTPUT_WIDTH,
        "columns argument",
        cx.var("COLUMNS").and_then(parse).unwrap_or(80),
    )?;
    let tabs = lines
        .iter()
        .map(|line| display_width(line))
        .max()
        .unwrap_or(0)
        / 8
        + 1;
    let columns = (screen / (8 * tabs)).max(1);
    let rows = lines.len().div_ceil(columns);
    for row in 0..rows {
        let mut gap = 0;
        let index = |column| {
            if args.has(opt::FILLROWS) {
                row * columns + column
            } else {
                column * rows + row
            }
        };
        for line in (0..columns).map_while(|column| lines.get(index(column))) {
            cx.out.extend(std::iter::repeat_n(b'\t', gap));
            cx.out.put(line);
            gap = tabs - display_width(line) / 8;
        }
        cx.out.push(b'\n');
        cx.breathe().await?;
    }
    Ok(())
}
