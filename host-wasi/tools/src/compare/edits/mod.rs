//! Finds a short way to turn one sequence into another, in linear space (Myers, 1986).
//!
//! A point `[x, y]` says how much of each sequence is used, and lies on the diagonal `x - y`. Keeping an item moves along
//! a diagonal, and an edit moves to the next one.

mod like_git;

pub use like_git::{mark_like_git, rough_root};

use std::ops::{ControlFlow, Range};
use tellin_os::Os;

/// After this many edits a search settles for its furthest point, which keeps the time linear.
const MAX_COST: isize = 512;
const DIAGONALS_PER_TURN: usize = 1 << 15;

const FORWARD: usize = 0;
const BACKWARD: usize = 1;
/// For each way, an `x` that is worse than any real one.
const UNREACHED: [isize; 2] = [-1, isize::MAX];

/// The items that go, and those that come in their place.
pub type Change = [Range<usize>; 2];

/// How hard a search tries for the fewest edits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    Unlimited,
    Bounded,
    LikeGit,
}

/// The part of the two sequences that is being compared.
#[derive(Clone, Copy)]
struct Area {
    left: isize,
    top: isize,
    right: isize,
    bottom: isize,
}

/// How far a search in one direction has come.
struct Front {
    /// The diagonals that it has reached are every other one from `lowest` to `highest`.
    lowest: isize,
    highest: isize,
    /// The furthest `x` on each diagonal.
    reach: Vec<isize>,
    /// Where diagonal 0 is in `reach`.
    origin: isize,
}

impl Front {
    fn at(&self, diagonal: isize) -> isize {
        self.reach[(self.origin + diagonal) as usize]
    }

    fn set(&mut self, diagonal: isize, x: isize) {
        self.reach[(self.origin + diagonal) as usize] = x;
    }

    fn start_at(&mut self, x: isize, y: isize) {
        (self.lowest, self.highest) = (x - y, x - y);
        self.set(x - y, x);
    }

    /// One more edit reaches one diagonal further each way, except at an edge of the area.
    fn widen(&mut self, area: Area, unreached: isize) {
        if self.lowest == area.left - area.bottom {
            self.lowest += 1;
        } else {
            self.lowest -= 1;
            self.set(self.lowest - 1, unreached);
        }
        if self.highest == area.right - area.top {
            self.highest -= 1;
        } else {
            self.highest += 1;
            self.set(self.highest + 1, unreached);
        }
    }

    fn diagonals(&self) -> impl DoubleEndedIterator<Item = isize> + use<> {
        (self.lowest..self.highest + 1).step_by(2)
    }
}

struct Search<'a> {
    os: Option<&'a dyn Os>,
    items: [Vec<u32>; 2],
    fronts: [Front; 2],
    work: usize,
}

impl Search<'_> {
    /// Makes one edit that leads to `diagonal`, and then keeps as many items as it can. Returns how many.
    #[inline(always)]
    fn advance(&mut self, way: usize, diagonal: isize, area: Area) -> isize {
        let ([a, b], front) = (&self.items, &mut self.fronts[way]);
        let is_kept = |x: isize| {
            let y = x - diagonal;
            let is_inside =
                (area.left..area.right).contains(&x) && (area.top..area.bottom).contains(&y);
            is_inside && a[x as usize] == b[y as usize]
        };
        let (below, above) = (front.at(diagonal - 1), front.at(diagonal + 1));
        let edited = if way == FORWARD {
            above.max(below + 1)
        } else {
            below.min(above - 1)
        };
        let mut x = edited;
        if way == FORWARD {
            while is_kept(x) {
                x += 1;
            }
        } else {
            while is_kept(x - 1) {
                x -= 1;
            }
        }
        front.set(diagonal, x);
        (x - edited).abs()
    }

    /// Whether the front that has just advanced on `diagonal` has passed the other there.
    fn fronts_meet(&self, way: usize, diagonal: isize) -> bool {
        let other = &self.fronts[1 - way];
        (other.lowest..=other.highest).contains(&diagonal)
            && self.fronts[BACKWARD].at(diagonal) <= self.fronts[FORWARD].at(diagonal)
    }

    /// Makes one more edit on every diagonal. Breaks where the fronts meet, if they can this way; otherwise says whether
    /// it kept a long run.
    #[inline(never)]
    fn sweep<const WAY: usize>(
        &mut self,
        area: Area,
        meeting_way: usize,
    ) -> ControlFlow<[isize; 2], bool> {
        self.fronts[WAY].widen(area, UNREACHED[WAY]);
        let (mut diagonal, lowest) = (self.fronts[WAY].highest, self.fronts[WAY].lowest);
        let mut saw_long_run = false;
        while diagonal >= lowest {
            saw_long_run |= self.advance(WAY, diagonal, area) > like_git::LONG_RUN;
            self.work += 1;
            if WAY == meeting_way && self.fronts_meet(WAY, diagonal) {
                let x = self.fronts[WAY].at(diagonal);
                return ControlFlow::Break([x, x - diagonal]);
            }
            diagonal -= 2;
        }
        ControlFlow::Continue(saw_long_run)
    }

    /// The point of the forward front that leaves the least to do, though still something.
    fn furthest_point(&self, area: Area) -> [isize; 2] {
        let front = &self.fronts[FORWARD];
        let points = front.diagonals().map(|diagonal| {
            let x = front
                .at(diagonal)
                .min(area.right)
                .min(area.bottom + diagonal);
            [x, x - diagonal]
        });
        points
            .filter(|&point| point != [area.right, area.bottom])
            .max_by_key(|[x, y]| x + y)
            .unwrap_or([area.right, area.top])
    }

    /// A point on a cheap path through the area, in which neither side is empty; and the effort for each half.
    async fn middle(&mut self, area: Area, effort: Effort) -> ([isize; 2], [Effort; 2]) {
        self.fronts[FORWARD].start_at(area.left, area.top);
        self.fronts[BACKWARD].start_at(area.right, area.bottom);
        let distance = self.fronts[FORWARD].lowest - self.fronts[BACKWARD].lowest;
        let meeting_way = if distance % 2 == 0 { BACKWARD } else { FORWARD };
        // A part that has been crossed once is known to be cheap.
        let crossed = if effort == Effort::LikeGit {
            Effort::Unlimited
        } else {
            effort
        };
        let mut cost = 0;
        loop {
            cost += 1;
            let mut saw_long_run = false;
            if let Some(os) = self.os.filter(|_| self.work > DIAGONALS_PER_TURN) {
                self.work = 0;
                os.yield_now().await;
            }
            for sweep in [Self::sweep::<FORWARD>, Self::sweep::<BACKWARD>] {
                match sweep(self, area, meeting_way) {
                    ControlFlow::Break(point) => return (point, [crossed; 2]),
                    ControlFlow::Continue(is_long) => saw_long_run |= is_long,
                }
            }
            match effort {
                Effort::Bounded if cost == MAX_COST => {
                    return (self.furthest_point(area), [effort; 2]);
                }
                Effort::LikeGit
                    if let Some((point, way)) = self.shortcut(area, cost, saw_long_run) =>
                {
                    let mut efforts = [effort; 2];
                    efforts[way] = crossed;
                    return (point, efforts);
                }
                _ => {}
            }
        }
    }

    /// Halves the sequences again and again, until each part only goes or only comes.
    async fn run(&mut self, effort: Effort, mut mark_changed: impl FnMut(usize, usize)) {
        let mut waiting = vec![([0..self.items[0].len(), 0..self.items[1].len()], effort)];
        while let Some(([xs, ys], effort)) = waiting.pop() {
            let (a, b) = (&self.items[0][xs.clone()], &self.items[1][ys.clone()]);
            let head = common_head(a, b);
            let tail = common_tail(&a[head..], &b[head..]);
            let [xs, ys] = [xs, ys].map(|range| range.start + head..range.end - tail);
            if xs.is_empty() || ys.is_empty() {
                xs.for_each(|x| mark_changed(0, x));
                ys.for_each(|y| mark_changed(1, y));
                continue;
            }
            let [left, top, right, bottom] =
                [xs.start, ys.start, xs.end, ys.end].map(|at| at as isize);
            let (point, [before, after]) = self
                .middle(
                    Area {
                        left,
                        top,
                        right,
                        bottom,
                    },
                    effort,
                )
                .await;
            let [x, y] = point.map(|at| at as usize);
            waiting.extend([
                ([xs.start..x, ys.start..y], before),
                ([x..xs.end, y..ys.end], after),
            ]);
        }
    }
}

pub fn common_head(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

pub fn common_tail(a: &[u32], b: &[u32]) -> usize {
    let pairs = a.iter().rev().zip(b.iter().rev());
    pairs.take_while(|(a, b)| a == b).count()
}

/// Where the changes that start at `from` end.
fn run_end(changed: &[bool], from: usize) -> usize {
    from + changed[from..].iter().take_while(|&&is| is).count()
}

/// Neighbouring changed items of one sequence.
struct Run<'a> {
    items: &'a [u32],
    changed: &'a mut [bool],
    start: usize,
    end: usize,
    /// How many unchanged items come before it.
    kept: usize,
}

impl Run<'_> {
    /// Moves it one item earlier if that means the same, and joins it to any run that it then touches.
    fn slide_up(&mut self) -> bool {
        if self.start == 0 || self.items[self.start - 1] != self.items[self.end - 1] {
            return false;
        }
        self.changed[self.start - 1] = true;
        self.changed[self.end - 1] = false;
        self.end -= 1;
        self.kept -= 1;
        while self.start > 0 && self.changed[self.start - 1] {
            self.start -= 1;
        }
        true
    }

    /// Likewise, one item later.
    fn slide_down(&mut self) -> bool {
        if self.items.get(self.end) != Some(&self.items[self.start]) {
            return false;
        }
        self.changed[self.start] = false;
        self.changed[self.end] = true;
        self.start += 1;
        self.kept += 1;
        self.end = run_end(self.changed, self.end);
        true
    }

    /// `faces` says for each count of unchanged items whether the other sequence has a change just after so many.
    fn settle(&mut self, faces: &[bool], choose_end: ChooseEnd) {
        let (mut length, mut earliest_end, mut last_facing_end) = (0, 0, None);
        while length != self.end - self.start {
            length = self.end - self.start;
            while self.slide_up() {}
            earliest_end = self.end;
            last_facing_end = faces[self.kept].then_some(self.end);
            while self.slide_down() {
                last_facing_end = faces[self.kept].then_some(self.end).or(last_facing_end);
            }
        }
        let end = last_facing_end.unwrap_or_else(|| choose_end(earliest_end, self.start..self.end));
        while end < self.end && self.slide_up() {}
    }
}

/// Says where a run is to end, given the earliest end that it can have and its latest place.
pub type ChooseEnd<'a> = &'a dyn Fn(usize, Range<usize>) -> usize;

/// Slides each run of changes so that it joins its neighbours, and if it can lies beside a change in the other sequence.
/// The flags end with one more, which is false.
pub fn slide(items: &[u32], changed: &mut [bool], other: &[bool], choose_end: ChooseEnd) {
    let faces: Vec<bool> = other.split(|&is| !is).map(|run| !run.is_empty()).collect();
    let mut run = Run {
        items,
        changed,
        start: 0,
        end: 0,
        kept: 0,
    };
    while run.end < items.len() {
        if run.changed[run.end] {
            run.start = run.end;
            run.end = run_end(run.changed, run.start);
            run.settle(&faces, choose_end);
        } else {
            run.end += 1;
            run.kept += 1;
        }
    }
}

/// Flags the items that the other side lacks. They are sure to be changed, so the search need not see them.
fn unmatched(sides: [&[u32]; 2], kinds: usize) -> [Vec<bool>; 2] {
    let mut occurs = vec![[false; 2]; kinds];
    for (side, items) in sides.into_iter().enumerate() {
        for &item in items {
            occurs[item as usize][side] = true;
        }
    }
    let is_unmatched = |&item: &u32| occurs[item as usize] != [true; 2];
    sides.map(|items| items.iter().map(is_unmatched).chain([false]).collect())
}

/// Pairs the runs of flags, which count from `offset`.
pub fn paired_runs(changed: &[Vec<bool>; 2], offset: usize) -> Vec<Change> {
    let (mut starts, mut found) = ([0, 0], Vec::new());
    while starts[0] < changed[0].len() {
        let ends = [0, 1].map(|side| run_end(&changed[side], starts[side]));
        if ends != starts {
            found.push([0, 1].map(|side| offset + starts[side]..offset + ends[side]));
        }
        starts = ends.map(|end| end + 1);
    }
    found
}

/// Items are numbers below `kinds`. Changes may slide `horizon` items into the common start and end.
/// With `os`, a long search lets other processes run.
pub async fn changes(
    os: Option<&dyn Os>,
    items: [&[u32]; 2],
    kinds: usize,
    horizon: usize,
) -> Vec<Change> {
    search(os, items, kinds, horizon, Effort::Bounded).await
}

/// Like [`changes`], with as few as can be, however long that takes.
pub async fn fewest_changes(
    os: &dyn Os,
    items: [&[u32]; 2],
    kinds: usize,
    horizon: usize,
) -> Vec<Change> {
    search(Some(os), items, kinds, horizon, Effort::Unlimited).await
}

/// Searches among the items that are not flagged yet.
async fn mark_changes(
    os: Option<&dyn Os>,
    sides: [&[u32]; 2],
    changed: &mut [Vec<bool>; 2],
    effort: Effort,
) {
    let undecided =
        |side: usize| Vec::from_iter((0..sides[side].len()).filter(|&at| !changed[side][at]));
    let positions = [undecided(0), undecided(1)];
    let items =
        [0, 1].map(|side| Vec::from_iter(positions[side].iter().map(|&at| sides[side][at])));
    let front = || Front {
        lowest: 0,
        highest: 0,
        reach: vec![0; items[0].len() + items[1].len() + 3],
        origin: items[1].len() as isize + 1,
    };
    let mut search = Search {
        os,
        fronts: [front(), front()],
        items,
        work: 0,
    };
    search
        .run(effort, |side, index| {
            changed[side][positions[side][index]] = true
        })
        .await;
}

async fn search(
    os: Option<&dyn Os>,
    [a, b]: [&[u32]; 2],
    kinds: usize,
    horizon: usize,
    effort: Effort,
) -> Vec<Change> {
    let head = common_head(a, b).saturating_sub(horizon);
    let tail = common_tail(&a[head..], &b[head..]).saturating_sub(horizon);
    let sides = [a, b].map(|items| &items[head..items.len() - tail]);
    let mut changed = unmatched(sides, kinds);
    mark_changes(os, sides, &mut changed, effort).await;
    let ([old, new], latest) = (&mut changed, |_, run: Range<usize>| run.end);
    slide(sides[0], old, new, &latest);
    slide(sides[1], new, old, &latest);
    paired_runs(&changed, head)
}
