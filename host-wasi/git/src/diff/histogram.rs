//! The histogram algorithm, which git merges with: it keeps the longest common run of the rarest lines, and goes on
//! before and after that.

use crate::prelude::*;
use std::ops::Range;

/// A line that occurs more often is no anchor.
const MOST_OCCURRENCES: usize = 64;

enum Anchor {
    Run([Range<usize>; 2]),
    NothingInCommon,
    OnlyFrequentLines,
}

fn find_anchor([old, new]: [&[u32]; 2]) -> Anchor {
    let mut places: Map<u32, Vec<usize>> = Map::default();
    old.iter()
        .enumerate()
        .for_each(|(at, &line)| places.entry(line).or_default().push(at));
    let (mut best, mut best_length, mut best_rarity) = (None, 1, MOST_OCCURRENCES + 1);
    let (mut has_common, mut y) = (false, 0);
    while y < new.len() {
        let mut next_y = y + 1;
        let occurrences = places.get(&new[y]).map_or(&[][..], Vec::as_slice);
        has_common |= !occurrences.is_empty();
        let (is_rare_enough, mut covered) = (occurrences.len() <= best_rarity, 0);
        for &x in occurrences.iter().take_while(|_| is_rare_enough) {
            if x < covered {
                continue;
            }
            let before = tellin_tools::edits::common_tail(&old[..x], &new[..y]);
            let after = tellin_tools::edits::common_head(&old[x..], &new[y..]);
            let run = [x - before..x + after, y - before..y + after];
            let rarity = old[run[0].clone()]
                .iter()
                .map(|line| places[line].len())
                .min()
                .unwrap_or(0);
            (covered, next_y) = (run[0].end, next_y.max(run[1].end));
            if run[0].len() > best_length || rarity < best_rarity {
                (best_length, best_rarity) = (run[0].len(), rarity);
                best = Some(run);
            }
        }
        y = next_y;
    }
    match best {
        _ if has_common && best_rarity > MOST_OCCURRENCES => Anchor::OnlyFrequentLines,
        Some(run) => Anchor::Run(run),
        None => Anchor::NothingInCommon,
    }
}

/// Flags the lines that change.
pub async fn mark(os: &dyn Os, sides: [&[u32]; 2]) -> [Vec<bool>; 2] {
    let mut changed = sides.map(|lines| vec![true; lines.len()]);
    let mut waiting = vec![sides.map(|lines| 0..lines.len())];
    while let Some(area) = waiting.pop() {
        let parts = [0, 1].map(|side| &sides[side][area[side].clone()]);
        match find_anchor(parts) {
            Anchor::NothingInCommon => {}
            Anchor::OnlyFrequentLines => {
                for (side, flags) in super::lines::mark(os, parts, false)
                    .await
                    .iter()
                    .enumerate()
                {
                    changed[side][area[side].clone()].copy_from_slice(flags);
                }
            }
            Anchor::Run(run) => {
                let kept = [0, 1].map(|side| {
                    area[side].start + run[side].start..area[side].start + run[side].end
                });
                (0..2).for_each(|side| changed[side][kept[side].clone()].fill(false));
                waiting.push([0, 1].map(|side| area[side].start..kept[side].start));
                waiting.push([0, 1].map(|side| kept[side].end..area[side].end));
            }
        }
        os.yield_now().await;
    }
    changed
}
