//! Chooses where a block of added or removed lines begins and ends, when several places mean the same. The weights are
//! those that git uses.

use super::lines::is_blank;
use std::ops::Range;

const DEEPEST: i32 = 200;
const MOST_BLANK_LINES: i32 = 20;
const FURTHEST_SLIDE: usize = 100;

const AT_START: i32 = 1;
const AT_END: i32 = 21;
const EACH_BLANK_LINE: i32 = -30;
const EACH_BLANK_LINE_AFTER: i32 = 6;
/// Each without blank lines at the cut, and with them.
const INTO_BLOCK: [i32; 2] = [-4, 10];
const BETWEEN_BLOCKS: [i32; 2] = [24, 17];
const OUT_OF_BLOCK: [i32; 2] = [23, 17];
const DEEPER: i32 = 60;

/// `None` for a blank line.
fn depth_of(line: &[u8]) -> Option<i32> {
    let mut depth = 0;
    for &byte in line {
        match byte {
            b' ' => depth += 1,
            b'\t' => depth += 8 - depth % 8,
            _ if is_blank(byte) => {}
            _ => return Some(depth),
        }
        if depth >= DEEPEST {
            return Some(DEEPEST);
        }
    }
    None
}

/// How many blank lines come first, and the depth of the line after them.
fn look_along<'a>(lines: impl Iterator<Item = &'a &'a [u8]>) -> (i32, Option<i32>) {
    let mut blanks = 0;
    for line in lines {
        match depth_of(line) {
            None if blanks + 1 == MOST_BLANK_LINES => return (MOST_BLANK_LINES, Some(0)),
            None => blanks += 1,
            depth => return (blanks, depth),
        }
    }
    (blanks, None)
}

/// The depth of a cut before the line `at`, and how bad a place it is otherwise.
fn judge_cut(lines: &[&[u8]], at: usize) -> (i32, i32) {
    let own_depth = lines.get(at).and_then(|line| depth_of(line));
    let (blanks_before, depth_before) = look_along(lines[..at].iter().rev());
    let (later_blanks, depth_after) = look_along(lines.iter().skip(at + 1));
    let blanks_after = if own_depth.is_none() {
        1 + later_blanks
    } else {
        0
    };
    let (blanks, depth) = (blanks_before + blanks_after, own_depth.or(depth_after));

    let mut penalty = EACH_BLANK_LINE * blanks + EACH_BLANK_LINE_AFTER * blanks_after;
    penalty += if at == 0 { AT_START } else { 0 };
    penalty += if at == lines.len() { AT_END } else { 0 };
    let step = match depth.zip(depth_before) {
        Some((depth, before)) if depth > before => INTO_BLOCK,
        Some((depth, before)) if depth < before && depth_after > Some(depth) => BETWEEN_BLOCKS,
        Some((depth, before)) if depth < before => OUT_OF_BLOCK,
        _ => [0, 0],
    };
    (depth.unwrap_or(-1), penalty + step[usize::from(blanks > 0)])
}

/// `run` is as late as it can be, and could end as early as `earliest`.
pub fn best_end(lines: &[&[u8]], earliest: usize, run: Range<usize>) -> usize {
    let first = earliest.max(run.end.saturating_sub(FURTHEST_SLIDE.min(run.len() + 1)));
    let judged = (first..=run.end).map(|end| {
        let [start_cut, end_cut] = [end - run.len(), end].map(|at| judge_cut(lines, at));
        (end, start_cut.0 + end_cut.0, start_cut.1 + end_cut.1)
    });
    let best = judged.reduce(|best, next| {
        let is_worse = DEEPER * (next.1 - best.1).signum() + next.2 - best.2 > 0;
        if is_worse { best } else { next }
    });
    best.map_or(run.end, |(end, ..)| end)
}
