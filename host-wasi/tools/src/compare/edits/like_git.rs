//! Where git cuts a costly search short. Taking the same shortcuts gives the same hunks and the same counts.

use super::{Area, BACKWARD, Effort, FORWARD, Search};
use tellin_os::Os;

/// So many kept items in a row are a sign of a good path.
pub(super) const LONG_RUN: isize = 20;
const LEAST_COST: isize = 256;
/// A good path has come this many times as far as it has cost.
const GOOD_RATIO: isize = 4;

/// A power of two near the square root.
pub fn rough_root(number: usize) -> usize {
    1 << (usize::BITS - number.leading_zeros()).div_ceil(2)
}

impl Search<'_> {
    /// The point of a front that has come furthest along a good path, and lies just past a long run.
    fn promising_point(&self, way: usize, area: Area, cost: isize) -> Option<[isize; 2]> {
        let ([a, b], front) = (&self.items, &self.fronts[way]);
        let ([start_x, start_y], behind) = match way {
            FORWARD => ([area.left, area.top], -LONG_RUN),
            _ => ([area.right, area.bottom], 0),
        };
        let (mut best, mut best_progress) = (None, GOOD_RATIO * cost);
        for diagonal in front.diagonals().rev() {
            let (x, y) = (front.at(diagonal), front.at(diagonal) - diagonal);
            let drift = (diagonal - (start_x - start_y)).abs();
            let progress = (x - start_x).abs() + (y - start_y).abs() - drift;
            let has_room = |at: isize, low: isize, high: isize| {
                low < at && at < high && low <= at + behind && at + behind + LONG_RUN <= high
            };
            let run = |at: isize| (at + behind) as usize..(at + behind + LONG_RUN) as usize;
            if progress > best_progress
                && has_room(x, area.left, area.right)
                && has_room(y, area.top, area.bottom)
                && a[run(x)] == b[run(y)]
            {
                (best, best_progress) = (Some([x, y]), progress);
            }
        }
        best
    }

    /// The furthest point of a front, and how far that is from where it started.
    fn furthest_of(&self, way: usize, area: Area) -> ([isize; 2], isize) {
        let front = &self.fronts[way];
        let measured = front.diagonals().map(|diagonal| {
            let (x, start) = match way {
                FORWARD => (
                    front
                        .at(diagonal)
                        .min(area.right)
                        .min(area.bottom + diagonal),
                    area.left + area.top,
                ),
                _ => (
                    front.at(diagonal).max(area.left).max(area.top + diagonal),
                    area.right + area.bottom,
                ),
            };
            ([x, x - diagonal], (2 * x - diagonal - start).abs())
        });
        measured
            .max_by_key(|&(_, distance)| distance)
            .unwrap_or_default()
    }

    /// A point at which to give up the best path, and the way from which it was reached.
    pub(super) fn shortcut(
        &self,
        area: Area,
        cost: isize,
        saw_long_run: bool,
    ) -> Option<([isize; 2], usize)> {
        if saw_long_run && cost > LEAST_COST {
            let promising = |way| Some((self.promising_point(way, area, cost)?, way));
            if let Some(found) = promising(FORWARD).or_else(|| promising(BACKWARD)) {
                return Some(found);
            }
        }
        let most_cost = rough_root(self.items[0].len() + self.items[1].len() + 3) as isize;
        (cost >= most_cost.max(LEAST_COST)).then(|| {
            let [forward, backward] = [FORWARD, BACKWARD].map(|way| self.furthest_of(way, area));
            if forward.1 > backward.1 {
                (forward.0, FORWARD)
            } else {
                (backward.0, BACKWARD)
            }
        })
    }
}

/// Sets the flags of the items that change, as git's usual algorithm does. Those that are set already are left out of the
/// search.
pub async fn mark_like_git(
    os: &dyn Os,
    sides: [&[u32]; 2],
    changed: &mut [Vec<bool>; 2],
    is_minimal: bool,
) {
    let effort = if is_minimal {
        Effort::Unlimited
    } else {
        Effort::LikeGit
    };
    super::mark_changes(Some(os), sides, changed, effort).await;
}
