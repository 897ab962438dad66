//! `expand` and `unexpand`.

use crate::support::prelude::*;
use crate::support::unicode::{blanks, is_blank};
use tellin_text::bytes::{Positions, between, line_spans, positions};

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

    #[inline]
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

    /// Prints a run of blanks that starts at `column` with as many tabs as it can. Returns the column after it.
    fn push_as_tabs(&self, run: &[u8], mut column: usize, out: &mut Writer) -> usize {
        let end = run.iter().fold(column, |column, byte| match byte {
            b'\t' => self.after(column).unwrap_or(column + 1),
            _ => column + 1,
        });
        loop {
            match self.after(column) {
                Some(stop) if stop <= end => {
                    out.push(b'\t');
                    column = stop;
                    continue;
                }
                Some(_) => push_spaces(out, end - column),
                // Beyond the last stop, blanks stay as they are.
                None => out.put(&run[run.len() - (end - column)..]),
            }
            return end;
        }
    }
}

async fn expand(cx: &mut Context, args: &Arguments) -> Outcome {
    let (stops, initial) = (
        TabStops::new(args, [expand::TABS, expand::NUMBER])?,
        args.has(expand::INITIAL),
    );
    let each = &mut |block: &[u8], out: &mut Writer| {
        let (mut column, mut converting) = (0, true);
        // Each byte between two of these takes one column.
        let (mut counted, mut copied) = (0, 0);
        for at in positions(block, |lanes| between(lanes, 8, b'\n')) {
            converting &= !initial || block[counted..at].iter().all(|&byte| byte == b' ');
            (column, counted) = (column + at - counted, at + 1);
            match block[at] {
                b'\n' => (column, converting) = (0, true),
                b'\t' if converting => {
                    let stop = stops.after(column).unwrap_or(column + 1);
                    out.put_part(block, copied..at);
                    push_spaces(out, stop - column);
                    (column, copied) = (stop, at + 1);
                }
                b'\t' => column += 1,
                _ => (column, converting) = (column.saturating_sub(1), !initial),
            }
        }
        out.put(&block[copied..]);
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}

async fn unexpand(cx: &mut Context, args: &Arguments) -> Outcome {
    let (stops, all) = (
        TabStops::new(args, [unexpand::TABS, unexpand::NUMBER])?,
        args.has_any(&[unexpand::ALL, unexpand::TABS]) && !args.has(unexpand::FIRST_ONLY),
    );
    let each = &mut |block: &[u8], out: &mut Writer| {
        let mut copied = 0;
        for line in line_spans(block, b'\n') {
            let (mut column, mut counted) = (0, line.start);
            let mut runs = Positions::within(block, line.clone(), blanks);
            while let Some(start) = runs.next().filter(|&start| all || start == line.start) {
                let is_lone_space =
                    block[start] == b' ' && !block.get(start + 1).copied().is_some_and(is_blank);
                if is_lone_space && start > line.start {
                    continue;
                }
                let length = block[start..]
                    .iter()
                    .take_while(|&&byte| is_blank(byte))
                    .count();
                out.put_part(block, copied..start);
                column = stops.push_as_tabs(
                    &block[start..start + length],
                    column + start - counted,
                    out,
                );
                (counted, copied) = (start + length, start + length);
                runs = Positions::within(block, counted..line.end, blanks);
            }
        }
        out.put(&block[copied..]);
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}
