//! Which lines of two texts differ. Among equally good answers it chooses git's.

use super::{histogram, indentation};
use crate::prelude::*;
use std::borrow::Cow;
use std::ops::Range;
use tellin_tools::edits::{
    common_head, common_tail, mark_like_git, paired_runs, rough_root, slide,
};

pub use tellin_tools::edits::Change as Edit;

/// A line that the other text has this often is always common.
const MOST_FOR_RARE: usize = 1024;
/// How far to look around a common line for lines that have no match.
const NEIGHBOURHOOD: usize = 100;
const TAIL_BLOCK: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Algorithm {
    #[default]
    Myers,
    Minimal,
    Histogram,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Blanks {
    #[default]
    Count,
    IgnoreFinalReturn,
    IgnoreAtEnd,
    IgnoreAmount,
    IgnoreAll,
}

#[derive(Clone, Copy, Default)]
pub struct Method {
    pub algorithm: Algorithm,
    pub blanks: Blanks,
    /// Whether a change that could lie in several places goes by the indentation around it.
    pub follows_indentation: bool,
}

/// Each with its newline, if it has one.
pub fn split(text: &[u8]) -> Vec<&[u8]> {
    text.lines_with_terminator().collect()
}

/// Where no context is shown, git first drops whole blocks from a common end.
pub fn without_common_end<'a>(old: &'a [u8], new: &'a [u8]) -> [&'a [u8]; 2] {
    let blocks = old
        .rchunks_exact(TAIL_BLOCK)
        .zip(new.rchunks_exact(TAIL_BLOCK));
    let common = TAIL_BLOCK * blocks.take_while(|(old, new)| old == new).count();
    let dropped = old[old.len() - common..]
        .find_byte(b'\n')
        .map_or(0, |newline| common - newline - 1);
    [old, new].map(|text| &text[..text.len() - dropped])
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

impl Blanks {
    fn essence(self, line: &[u8]) -> Cow<'_, [u8]> {
        let bare = || {
            &line[..line
                .iter()
                .rposition(|&byte| !is_blank(byte))
                .map_or(0, |last| last + 1)]
        };
        match self {
            Self::Count => line.into(),
            Self::IgnoreFinalReturn => line
                .strip_suffix(b"\r\n")
                .or(line.strip_suffix(b"\n"))
                .unwrap_or(line)
                .into(),
            Self::IgnoreAtEnd => bare().into(),
            Self::IgnoreAmount => {
                let runs = bare().chunk_by(|&left, &right| is_blank(left) && is_blank(right));
                runs.map(|run| if is_blank(run[0]) { b' ' } else { run[0] })
                    .collect()
            }
            Self::IgnoreAll => line
                .iter()
                .copied()
                .filter(|&byte| !is_blank(byte))
                .collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Matches {
    None,
    Few,
    Many,
}

/// Whether a line with many matches lies among so many with none that it had better go with them.
fn is_stranded(lines: &[Matches], at: usize) -> bool {
    let count = |neighbours: &mut dyn Iterator<Item = &Matches>| {
        let run = neighbours
            .take(NEIGHBOURHOOD)
            .take_while(|&&line| line != Matches::Few);
        run.fold((0, 1), |(none, many), &line| {
            if line == Matches::None {
                (none + 1, many)
            } else {
                (none, many + 1)
            }
        })
    };
    let (none_before, many_before) = count(&mut lines[..at].iter().rev());
    let (none_after, many_after) = count(&mut lines[at + 1..].iter());
    none_before > 0 && none_after > 0 && 3 * (many_before + many_after) < none_before + none_after
}

/// Flags the lines that change, by Myers's algorithm.
pub(super) async fn mark(os: &dyn Os, sides: [&[u32]; 2], is_minimal: bool) -> [Vec<bool>; 2] {
    let mut counts: Map<u32, [usize; 2]> = Map::default();
    for (side, items) in sides.into_iter().enumerate() {
        items
            .iter()
            .for_each(|&item| counts.entry(item).or_default()[side] += 1);
    }
    let head = common_head(sides[0], sides[1]);
    let tail = common_tail(&sides[0][head..], &sides[1][head..]);
    let middles = sides.map(|items| &items[head..items.len() - tail]);
    let mut changed = [0, 1].map(|side| {
        let many = rough_root(sides[side].len()).min(MOST_FOR_RARE);
        let classify = |item| match counts[item][1 - side] {
            0 => Matches::None,
            count if count < many => Matches::Few,
            _ => Matches::Many,
        };
        let lines: Vec<Matches> = middles[side].iter().map(classify).collect();
        let goes = |at: usize| {
            lines[at] == Matches::None || (lines[at] == Matches::Many && is_stranded(&lines, at))
        };
        (0..lines.len()).map(goes).collect()
    });
    mark_like_git(os, middles, &mut changed, is_minimal).await;
    changed.map(|flags| [vec![false; head], flags, vec![false; tail]].concat())
}

/// Gives equal lines equal numbers.
fn numbered(texts: [&[&[u8]]; 2], blanks: Blanks) -> [Vec<u32>; 2] {
    let mut numbers: Map<Cow<[u8]>, u32> = Map::default();
    texts.map(|lines| {
        let number = |line| {
            let next = numbers.len() as u32;
            *numbers.entry(blanks.essence(line)).or_insert(next)
        };
        lines.iter().copied().map(number).collect()
    })
}

pub async fn compare(os: &dyn Os, texts: [&[&[u8]]; 2], method: Method) -> Vec<Edit> {
    let [old, new] = numbered(texts, method.blanks);
    let mut changed = match method.algorithm {
        Algorithm::Histogram => histogram::mark(os, [&old, &new]).await,
        other => mark(os, [&old, &new], other == Algorithm::Minimal).await,
    };
    changed.iter_mut().for_each(|flags| flags.push(false));
    let chooser = |side: usize| {
        move |earliest: usize, run: Range<usize>| match method.follows_indentation
            && earliest < run.end
        {
            true => indentation::best_end(texts[side], earliest, run),
            false => run.end,
        }
    };
    let [old_flags, new_flags] = &mut changed;
    slide(&old, old_flags, new_flags, &chooser(0));
    slide(&new, new_flags, old_flags, &chooser(1));
    paired_runs(&changed, 0)
}
