use crate::support::prelude::*;
use crate::support::unicode::is_blank;
use tellin_text::bytes::{Lanes, append, between, equal, line_spans, positions};

options! {
    mod opt;
    BYTES = "-b, --bytes": "count bytes, not columns",
    SPACES = "-s, --spaces": "break after blanks",
    WIDTH = "-w, --width=WIDTH": "use WIDTH columns, not 80",
    NUMBER = "-NUM": "the same",
}

pub const FOLD: Utility = utility!(
    fold,
    "Usage: fold [OPTION]... [FILE]...
Break long lines.",
    opt
);

struct Folder {
    width: usize,
    counts_bytes: bool,
    breaks_at_blanks: bool,
}

#[inline(always)]
fn is_control(lanes: Lanes) -> Lanes {
    between(lanes, 8, b'\t') | equal(lanes, b'\r')
}

impl Folder {
    fn advance(&self, column: usize, byte: u8) -> usize {
        match byte {
            _ if self.counts_bytes => column + 1,
            b'\t' => column + 8 - column % 8,
            b'\r' => 0,
            8 => column.saturating_sub(1),
            _ => column + 1,
        }
    }

    /// How much of a full row stays on it.
    #[inline]
    fn kept(&self, row: &[u8]) -> usize {
        let last_blank = || row.iter().rposition(|&byte| is_blank(byte));
        let blank = self.breaks_at_blanks.then(last_blank).flatten();
        blank.map_or(row.len(), |blank| blank + 1)
    }

    /// Prints the rows of `line` but the last, and returns that.
    fn fold_any<'a>(&self, line: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
        let (mut start, mut column) = (0, 0);
        let mut at = 0;
        while at < line.len() {
            // The bytes up to the next control character fit, as far as the row has room.
            let fitting = &line[at..line
                .len()
                .min(at.saturating_add(self.width.saturating_sub(column)))];
            let plain = positions(fitting, is_control)
                .next()
                .unwrap_or(fitting.len());
            (at, column) = (at + plain, column + plain);
            let Some(&byte) = line.get(at) else { break };
            while at > start && self.advance(column, byte) > self.width {
                let end = start + self.kept(&line[start..at]);
                append(out, &line[start..end]);
                out.push(b'\n');
                let moved = line[end..at].iter();
                (start, column) = (
                    end,
                    moved.fold(0, |column, &byte| self.advance(column, byte)),
                );
            }
            (at, column) = (at + 1, self.advance(column, byte));
        }
        &line[start..]
    }

    /// Likewise, for a line in which every byte takes one column.
    #[inline]
    fn fold_plain<'a>(&self, mut line: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
        while line.len() > self.width {
            let row;
            (row, line) = line.split_at(self.kept(&line[..self.width]));
            append(out, row);
            out.push(b'\n');
        }
        line
    }

    fn fold(&self, block: &[u8], out: &mut Vec<u8>) {
        let mut controls = positions(block, is_control);
        for line in line_spans(block, b'\n') {
            let mut is_plain = true;
            while !self.counts_bytes && controls.peek().is_some_and(|at| at < line.end) {
                controls.next();
                is_plain = false;
            }
            let last_row = match is_plain {
                true => self.fold_plain(&block[line.clone()], out),
                false => self.fold_any(&block[line.clone()], out),
            };
            append(
                out,
                &block[line.end - last_row.len()..block.len().min(line.end + 1)],
            );
        }
    }
}

async fn fold(cx: &mut Context, args: &Arguments) -> Outcome {
    let option = args.last_of(&[opt::WIDTH, opt::NUMBER]);
    let folder = Folder {
        width: width_option(args, option.unwrap_or(opt::WIDTH), "number of columns", 80)?,
        counts_bytes: args.has(opt::BYTES),
        breaks_at_blanks: args.has(opt::SPACES),
    };
    cx.filter_blocks(&args.operands, b'\n', &mut |block, out| {
        folder.fold(block, out)
    })
    .await
}

#[test]
fn plain_lines_fold_as_any_do() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let folder = Folder {
            width: random.usize(1..12),
            counts_bytes: random.bool(),
            breaks_at_blanks: random.bool(),
        };
        let alphabet = &b"aaaaaaaaaaaa   \n\r\t\x08"[..random.usize(14..20)];
        let text: Vec<u8> = (0..random.usize(..150))
            .map(|_| alphabet[random.usize(..alphabet.len())])
            .collect();
        let (mut fast, mut plain) = (Vec::new(), Vec::new());
        folder.fold(&text, &mut fast);
        for line in text.split(|&byte| byte == b'\n') {
            let last_row = folder.fold_any(line, &mut plain);
            plain.extend(last_row.iter().chain(b"\n"));
        }
        assert_eq!(fast, plain[..plain.len() - 1]);
    }
}
