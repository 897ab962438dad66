//! Finds a short way to turn one sequence into another, in linear space (Myers, 1986).

use std::ops::Range;
use tellin_os::Os;

/// After this many edits a search settles for its furthest point, which keeps the time linear.
const MAX_COST: isize = 512;

/// The items that go, and those that come in their place.
pub type Change = [Range<usize>; 2];

struct Search<'a> {
    os: Option<&'a dyn Os>,
    most_cost: isize,
    items: [Vec<u32>; 2],
    /// How far the first sequence is used on each diagonal, going forward and going backward.
    fronts: [Vec<isize>; 2],
    work: usize,
}

impl Search<'_> {
    /// A point on a cheap path through the box, in which neither side is empty.
    async fn middle(&mut self, [left, top]: [isize; 2], [right, bottom]: [isize; 2]) -> [isize; 2] {
        let [a, b] = &self.items;
        let index = |diagonal: isize| (diagonal + b.len() as isize + 1) as usize;
        let (lowest, highest) = (left - bottom, right - top);
        let mut spans = [[left - top; 2], [right - bottom; 2]];
        let meets_going = usize::from((spans[0][0] - spans[1][0]) % 2 == 0);
        self.fronts[0][index(spans[0][0])] = left;
        self.fronts[1][index(spans[1][0])] = right;
        for _ in 0..self.most_cost {
            if let Some(os) = self.os.filter(|_| self.work > 1 << 15) {
                self.work = 0;
                os.yield_now().await;
            }
            for (way, unreached) in [-1, isize::MAX].into_iter().enumerate() {
                for (end, step, limit) in [(0, -1, lowest), (1, 1, highest)] {
                    if spans[way][end] == limit {
                        spans[way][end] -= step;
                    } else {
                        spans[way][end] += step;
                        self.fronts[way][index(spans[way][end] + step)] = unreached;
                    }
                }
                for diagonal in (spans[way][0]..spans[way][1] + 1).rev().step_by(2) {
                    let (below, above) = (
                        self.fronts[way][index(diagonal - 1)],
                        self.fronts[way][index(diagonal + 1)],
                    );
                    let mut x = if way == 0 {
                        above.max(below + 1)
                    } else {
                        below.min(above - 1)
                    };
                    let same = |x: isize| {
                        (left..right).contains(&x)
                            && (top..bottom).contains(&(x - diagonal))
                            && a[x as usize] == b[(x - diagonal) as usize]
                    };
                    while same(x - way as isize) {
                        x += 1 - 2 * way as isize;
                    }
                    (self.fronts[way][index(diagonal)], self.work) = (x, self.work + 1);
                    let is_shared = way == meets_going
                        && (spans[1 - way][0]..=spans[1 - way][1]).contains(&diagonal);
                    if is_shared
                        && self.fronts[1][index(diagonal)] <= self.fronts[0][index(diagonal)]
                    {
                        return [x, x - diagonal];
                    }
                }
            }
        }
        let points = (spans[0][0]..spans[0][1] + 1).step_by(2).map(|diagonal| {
            let x = self.fronts[0][index(diagonal)]
                .min(right)
                .min(bottom + diagonal);
            [x, x - diagonal]
        });
        points
            .filter(|&point| point != [right, bottom])
            .max_by_key(|[x, y]| x + y)
            .unwrap_or([right, top])
    }
}

/// Slides each run of changes so that it joins its neighbours, and lies beside a change in the other sequence or else
/// as late as it can. The flags end with one more, which is false.
fn slide(items: &[u32], changed: &mut [bool], other: &[bool]) {
    // For each count of unchanged items, whether the other side has a change just after so many.
    let faces: Vec<bool> = other
        .split(|&changed| !changed)
        .map(|run| !run.is_empty())
        .collect();
    let (mut end, mut kept) = (0, 0);
    while end < items.len() {
        if !changed[end] {
            (end, kept) = (end + 1, kept + 1);
            continue;
        }
        let run_end = |changed: &[bool], from: usize| {
            from + changed[from..]
                .iter()
                .take_while(|&&changed| changed)
                .count()
        };
        let (mut start, mut length, mut facing) = (end, 0, None);
        end = run_end(changed, end);
        while length != end - start {
            length = end - start;
            while start > 0 && items[start - 1] == items[end - 1] {
                (changed[start - 1], changed[end - 1], end, kept) =
                    (true, false, end - 1, kept - 1);
                start -= changed[..start]
                    .iter()
                    .rev()
                    .take_while(|&&changed| changed)
                    .count();
            }
            facing = faces[kept].then_some(end);
            while end < items.len() && items[start] == items[end] {
                (changed[start], changed[end], start, kept) = (false, true, start + 1, kept + 1);
                end = run_end(changed, end);
                facing = faces[kept].then_some(end).or(facing);
            }
        }
        while facing.is_some_and(|facing| facing < end) {
            (start, end, kept) = (start - 1, end - 1, kept - 1);
            (changed[start], changed[end]) = (true, false);
        }
    }
}

/// Items are numbers below `kinds`. Changes may slide `horizon` items into the common start and end.
/// With `os`, a long search lets other processes run.
pub async fn changes(
    os: Option<&dyn Os>,
    items: [&[u32]; 2],
    kinds: usize,
    horizon: usize,
) -> Vec<Change> {
    search(os, items, kinds, horizon, MAX_COST).await
}

/// Like [`changes`], with as few as can be, however long that takes.
pub async fn fewest_changes(
    os: &dyn Os,
    items: [&[u32]; 2],
    kinds: usize,
    horizon: usize,
) -> Vec<Change> {
    search(Some(os), items, kinds, horizon, isize::MAX).await
}

async fn search(
    os: Option<&dyn Os>,
    [a, b]: [&[u32]; 2],
    kinds: usize,
    horizon: usize,
    most_cost: isize,
) -> Vec<Change> {
    let head = a
        .iter()
        .zip(b)
        .take_while(|(a, b)| a == b)
        .count()
        .saturating_sub(horizon);
    let tail = a[head..]
        .iter()
        .rev()
        .zip(b[head..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count()
        .saturating_sub(horizon);
    let sides = [a, b].map(|items| &items[head..items.len() - tail]);
    // An item that the other side lacks is sure to be changed, so the search need not see it.
    let mut has = vec![[false; 2]; kinds];
    (0..2).for_each(|side| {
        sides[side]
            .iter()
            .for_each(|&item| has[item as usize][side] = true)
    });
    let mut changed = sides.map(|items| {
        items
            .iter()
            .map(|&item| has[item as usize] != [true; 2])
            .chain([false])
            .collect::<Vec<_>>()
    });
    let places = [0, 1].map(|side| {
        (0..sides[side].len())
            .filter(|&at| !changed[side][at])
            .collect::<Vec<_>>()
    });
    let items = [0, 1].map(|side| {
        places[side]
            .iter()
            .map(|&at| sides[side][at])
            .collect::<Vec<_>>()
    });
    let mut waiting = vec![[0..items[0].len(), 0..items[1].len()]];
    let front = vec![0; items[0].len() + items[1].len() + 3];
    let mut search = Search {
        os,
        most_cost,
        items,
        fronts: [front.clone(), front],
        work: 0,
    };
    while let Some([mut xs, mut ys]) = waiting.pop() {
        let [a, b] = &search.items;
        let same = xs
            .clone()
            .zip(ys.clone())
            .take_while(|&(x, y)| a[x] == b[y])
            .count();
        (xs.start, ys.start) = (xs.start + same, ys.start + same);
        let same = xs
            .clone()
            .rev()
            .zip(ys.clone().rev())
            .take_while(|&(x, y)| a[x] == b[y])
            .count();
        (xs.end, ys.end) = (xs.end - same, ys.end - same);
        if xs.is_empty() || ys.is_empty() {
            xs.for_each(|x| changed[0][places[0][x]] = true);
            ys.for_each(|y| changed[1][places[1][y]] = true);
            continue;
        }
        let [x, y] = search
            .middle(
                [xs.start as isize, ys.start as isize],
                [xs.end as isize, ys.end as isize],
            )
            .await
            .map(|at| at as usize);
        waiting.extend([[xs.start..x, ys.start..y], [x..xs.end, y..ys.end]]);
    }
    let [old, new] = &mut changed;
    slide(sides[0], old, new);
    slide(sides[1], new, old);
    let (mut at, mut found) = ([0, 0], Vec::new());
    while at[0] < changed[0].len() {
        let ends = [0, 1].map(|side| {
            at[side]
                + changed[side][at[side]..]
                    .iter()
                    .take_while(|&&changed| changed)
                    .count()
        });
        found.extend((ends != at).then(|| [0, 1].map(|side| head + at[side]..head + ends[side])));
        at = ends.map(|end| end + 1);
    }
    found
}
