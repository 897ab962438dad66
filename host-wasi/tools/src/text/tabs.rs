//! `expand` and `unexpand`.

use crate::support::prelude::*;
use crate::support::unicode::is_blank;

options! {
    mod expand;
    INITIAL = "-i, --initial": "only those at the start of a line",
    TABS = "-t, --tabs=LIST": "the distance between tab stops, or their columns",
    NUMBER = "-NUM": "the same",
}

pub const EXPAND: Utility = utility!(
    expand,
    "Usage: expand [OPTION]... [FILE]...
Turn tabs into spaces.",
    expand
);

options! {
    mod unexpand;
    ALL = "-a, --all": "also those further on",
    FIRST_ONLY = "--first-only": "never those",
    TABS = "-t, --tabs=LIST": "the distance between tab stops, or their columns; implies -a",
    NUMBER = "-NUM": "the same, without -a",
}

pub const UNEXPAND: Utility = utility!(
    unexpand,
    "Usage: unexpand [OPTION]... [FILE]...
Turn spaces at the start of a line into tabs.",
    unexpand
);

struct TabStops {
    listed: Vec<usize>,
    /// After those: the column that the rest count from, and the distance between them.
    repeating: Option<(usize, usize)>,
}

impl TabStops {
    fn new(args: &Arguments, options: [Opt; 2]) -> Outcome<Self> {
        let (mut listed, mut repeating) = (Vec::new(), None);
        let lists = args
            .flags
            .iter()
            .filter(|flag| options.contains(&flag.name));
        for item in lists.flat_map(|flag| flag.value.split(|byte| b", ".contains(byte))) {
            match (
                item.first(),
                parse::<u16>(item.strip_prefix(b"/").unwrap_or(item)).map(usize::from),
            ) {
                (_, None) => fail!("invalid tab size: {}", quote_value(item)),
                (_, Some(0)) => fail!("tab size cannot be 0"),
                (Some(mark @ (b'/' | b'+')), Some(size)) if repeating.is_none() => {
                    repeating = Some((*mark == b'+', size))
                }
                (Some(b'/' | b'+'), _) => fail!("only the last tab size may have a / or a +"),
                (_, Some(stop)) if listed.last() >= Some(&stop) => {
                    fail!("tab sizes must be ascending")
                }
                (_, Some(stop)) => listed.push(stop),
            }
        }
        let repeating = match (repeating, &listed[..]) {
            (Some((true, size)), [.., last]) => Some((*last, size)),
            (Some((_, size)), _) | (None, &[size]) => Some((0, size)),
            (None, []) => Some((0, 8)),
            (None, _) => None,
        };
        Ok(Self { listed, repeating })
    }

    fn after(&self, column: usize) -> Option<usize> {
        let next_repeat = || {
            self.repeating
                .map(|(start, size)| column + size - (column - start) % size)
        };
        self.listed
            .iter()
            .copied()
            .find(|&stop| stop > column)
            .or_else(next_repeat)
    }
}

async fn expand(cx: &mut Context, args: &Arguments) -> Outcome {
    let (stops, initial) = (
        TabStops::new(args, [expand::TABS, expand::NUMBER])?,
        args.has(expand::INITIAL),
    );
    let each = &mut |block: &[u8], out: &mut Writer| {
        let (mut column, mut converting) = (0, true);
        for &byte in block {
            if byte == b'\t' && converting {
                let stop = stops.after(column).unwrap_or(column + 1);
                out.extend(std::iter::repeat_n(b' ', stop - column));
                column = stop;
                continue;
            }
            out.push(byte);
            (column, converting) = match byte {
                b'\n' => (0, true),
                _ => (
                    if byte == 8 {
                        column.saturating_sub(1)
                    } else {
                        column + 1
                    },
                    converting && (!initial || byte == b' '),
                ),
            };
        }
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}

async fn unexpand(cx: &mut Context, args: &Arguments) -> Outcome {
    let (stops, all) = (
        TabStops::new(args, [unexpand::TABS, unexpand::NUMBER])?,
        args.has_any(&[unexpand::ALL, unexpand::TABS]) && !args.has(unexpand::FIRST_ONLY),
    );
    let each = &mut |block: &[u8], out: &mut Writer| {
        let mut column = 0;
        for run in block.chunk_by(|&a, &b| is_blank(a) && is_blank(b)) {
            let end = run.iter().fold(column, |column, byte| match byte {
                b'\t' => stops.after(column).unwrap_or(column + 1),
                b'\n' => 0,
                _ => column + 1,
            });
            if is_blank(run[0])
                && (column == 0 || (all && run != b" "))
                && stops.after(column).is_some()
            {
                while let Some(stop) = stops.after(column).filter(|&stop| stop <= end) {
                    out.push(b'\t');
                    column = stop;
                }
                // Beyond the last stop, blanks stay as they are.
                match stops.after(column) {
                    Some(_) => out.extend(std::iter::repeat_n(b' ', end - column)),
                    None => out.put(&run[run.len() - (end - column)..]),
                }
            } else {
                out.put(run);
            }
            column = end;
        }
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}
