//! Sorts lines by integers that stand for a few bytes of a key, then refines each run that ties.
//!
//! Every line is thus parsed once for each key that matters, and not once for each comparison.

use super::key::{Key, Kind, compare_lines};
use crate::support::order::sorted_indices;
use std::ops::Range;
use tellin_os::Os;

/// How many bytes of text an ordinal holds. Its last byte says how many were there, or one more if the text goes on.
const STRIDE: usize = 7;
/// How many lines to [`warm`] at a time.
pub const BATCH: usize = 64;

#[derive(Clone, Copy)]
pub struct Line {
    ordinal: u64,
    start: u32,
    end: u32,
    /// What is left to compare of the current key.
    key_start: u32,
    key_end: u32,
}

impl Line {
    pub fn new(start: u32, end: u32) -> Self {
        Self {
            ordinal: 0,
            start,
            end,
            key_start: start,
            key_end: end,
        }
    }

    pub fn text<'a>(&self, all: &'a [u8]) -> &'a [u8] {
        &all[self.start as usize..self.end as usize]
    }

    #[inline]
    fn next_stride(&mut self, all: &[u8], fold: bool) -> u64 {
        let (start, left) = (
            self.key_start as usize,
            (self.key_end - self.key_start) as usize,
        );
        let taken = left.min(STRIDE);
        let mut bytes = all[start..].first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 8];
            padded[..taken].copy_from_slice(&all[start..start + taken]);
            padded
        });
        if fold {
            bytes.make_ascii_uppercase();
        }
        self.key_start += taken as u32;
        u64::from_be_bytes(bytes) & !(u64::MAX >> (8 * taken)) | left.min(STRIDE + 1) as u64
    }
}

/// Reads both ends of each line, ahead of the work on them. Sorted lines lie all over memory, and this way their cache
/// misses overlap instead of coming one by one.
pub fn warm<Batch: AsRef<[Line]>>(all: &[u8], batch: Batch) -> Batch {
    let ends = |line: &Line| all[line.start as usize] ^ all[line.end as usize];
    std::hint::black_box(
        batch
            .as_ref()
            .iter()
            .map(ends)
            .fold(0, |sum, ends| sum ^ ends),
    );
    batch
}

/// Lines that tie on every key before `key`, and on what has been read of that one.
struct Run {
    lines: Range<usize>,
    key: usize,
    started: bool,
}

/// Gives each line its next ordinal. Returns false if the key has none.
fn assign(all: &[u8], lines: &mut [Line], key: &Key, started: bool) -> bool {
    let is_text = key.rules.kind == Kind::Text && !key.rules.dictionary && !key.rules.printable;
    let flip = if key.rules.reverse { u64::MAX } else { 0 };
    let mut lines = lines.chunks_mut(BATCH).flat_map(|batch| warm(all, batch));
    lines.all(|line| {
        if !started {
            let range = key.locate(line.text(all));
            (line.key_start, line.key_end) = (
                line.start + range.start as u32,
                line.start + range.end as u32,
            );
        }
        let ordinal = match is_text {
            true => Some(line.next_stride(all, key.rules.fold)),
            false => key.ordinal(&all[line.key_start as usize..line.key_end as usize]),
        };
        ordinal
            .map(|ordinal| line.ordinal = ordinal ^ flip)
            .is_some()
    })
}

fn sort_by_comparing(all: &[u8], lines: &mut [Line], keys: &[Key]) {
    let unsorted = lines.to_vec();
    let order = sorted_indices(lines.len(), &|a, b| {
        let (a, b) = (&unsorted[a], &unsorted[b]);
        compare_lines(keys, a.text(all), b.text(all)).then(a.start.cmp(&b.start))
    });
    lines
        .iter_mut()
        .zip(order)
        .for_each(|(line, index)| *line = unsorted[index]);
}

/// If `stable`, lines that tie on every key keep their order. Otherwise the last key must be the whole line.
pub async fn sort(os: &dyn Os, all: &[u8], lines: &mut [Line], keys: &[Key], stable: bool) {
    let mut waiting = vec![Run {
        lines: 0..lines.len(),
        key: 0,
        started: false,
    }];
    let mut work = 0;
    while let Some(run) = waiting.pop() {
        work += run.lines.len();
        if work > 8192 {
            work = 0;
            os.yield_now().await;
        }
        let mut offset = run.lines.start;
        let lines = &mut lines[run.lines];
        let key = keys.get(run.key);
        match key {
            None => lines
                .iter_mut()
                .for_each(|line| line.ordinal = line.start.into()),
            Some(key) if assign(all, lines, key, run.started) => {}
            Some(_) => {
                sort_by_comparing(all, lines, &keys[run.key..]);
                continue;
            }
        }
        lines.sort_unstable_by_key(|line| line.ordinal);
        for tied in lines.chunk_by(|a, b| a.ordinal == b.ordinal) {
            let goes_on = key.is_some_and(|key| key.rules.kind == Kind::Text)
                && tied[0].key_start < tied[0].key_end;
            let next = run.key + usize::from(!goes_on);
            if tied.len() > 1 && (stable || next < keys.len()) {
                waiting.push(Run {
                    lines: offset..offset + tied.len(),
                    key: next,
                    started: goes_on,
                });
            }
            offset += tied.len();
        }
    }
}
