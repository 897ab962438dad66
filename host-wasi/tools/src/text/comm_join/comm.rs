//! `comm`.

use super::{Side, conclude, next_order, report_disorder, sorted};
use crate::support::prelude::*;
use tellin_text::bytes::compare;

options! {
    mod comm;
    HIDE_FIRST = "-1": "leave out lines that only FILE1 has",
    HIDE_SECOND = "-2": "leave out lines that only FILE2 has",
    HIDE_COMMON = "-3": "leave out lines that both have",
    OUTPUT_DELIMITER = "--output-delimiter=STR": "put STR between columns",
    TOTAL = "--total": "print the counts",
}

pub const COMM: Utility = utility!(
    comm,
    "Usage: comm [OPTION]... FILE1 FILE2
Compare two sorted files, in three columns.",
    comm,
    sorted
);

async fn comm(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 2, 2)?;
    let mut sides = [
        Side::open(cx, args, 0).await?,
        Side::open(cx, args, 1).await?,
    ];
    let (shown, gap) = (
        [comm::HIDE_FIRST, comm::HIDE_SECOND, comm::HIDE_COMMON].map(|option| !args.has(option)),
        args.value(comm::OUTPUT_DELIMITER).unwrap_or(b"\t"),
    );
    let mut totals = [0u64; 3];
    while let Some(order) = next_order(&sides, compare) {
        let column = if order.is_eq() {
            2
        } else {
            usize::from(order.is_gt())
        };
        totals[column] += 1;
        if let Some(line) = sides[column % 2].line().filter(|_| shown[column]) {
            shown[..column]
                .iter()
                .filter(|&&shown| shown)
                .for_each(|_| cx.out.put(gap));
            cx.out.record(line, sides[0].end);
        }
        for index in (0..2).filter(|&index| column == index || column == 2) {
            let side = &mut sides[index];
            if side.is_drained() {
                side.refill().await?;
            }
            if side.advance(totals[0] + totals[1] > 0, |line| 0..line.len(), compare) {
                report_disorder(
                    cx,
                    args,
                    format!("file {} is not in sorted order", index + 1),
                )?;
            }
        }
        if cx.out.is_full() {
            cx.out.flush().await?;
        }
    }
    if args.has(comm::TOTAL) {
        totals
            .iter()
            .for_each(|total| write!(cx.out, "{total}{}", show(gap)));
        cx.out
            .record(b"total", line_end(args, sorted::ZERO_TERMINATED));
    }
    conclude(&sides)
}
