//! Giving way to other processes, and so to signals, in the middle of a long computation.

use std::cell::Cell;
use std::rc::Rc;
use tellin_os::Os;

/// A step is about as much work as comparing two small values.
const STEPS_PER_TURN: usize = 20_000;
const BYTES_PER_STEP: usize = 64;

#[derive(Clone)]
pub struct Pace {
    os: Rc<dyn Os>,
    steps: Cell<usize>,
}

impl Pace {
    pub fn new(os: &Rc<dyn Os>) -> Self {
        Self {
            os: os.clone(),
            steps: Cell::new(0),
        }
    }

    /// Records work, for the next [`Pace::step`] to act on.
    #[inline]
    pub fn count(&self, steps: usize) {
        self.steps.set(self.steps.get().saturating_add(steps));
    }

    #[inline]
    pub fn count_bytes(&self, bytes: usize) {
        self.count(bytes / BYTES_PER_STEP);
    }

    /// Counts one step, and gives way if the turn is used up.
    #[inline]
    pub async fn step(&self) {
        self.count(1);
        if self.steps.get() > STEPS_PER_TURN {
            self.steps.set(0);
            self.os.yield_now().await;
        }
    }

    /// A stable sort. Runs of `run` items are sorted without a pause, and then merged.
    pub async fn sort<T: Copy>(
        &self,
        items: &mut [T],
        run: usize,
        compare: impl Fn(&T, &T) -> std::cmp::Ordering,
    ) {
        for part in items.chunks_mut(run) {
            part.sort_by(&compare);
            self.step().await;
        }
        let (mut width, mut lefts) = (run, Vec::new());
        while width < items.len() {
            for pair in items.chunks_mut(2 * width) {
                self.step().await;
                if pair.len() <= width || compare(&pair[width - 1], &pair[width]).is_le() {
                    continue;
                }
                pair[..width].clone_into(&mut lefts);
                let (mut left, mut right) = (0, width);
                while left < width {
                    let filled = left + right - width;
                    if right < pair.len() && compare(&lefts[left], &pair[right]).is_gt() {
                        pair[filled] = pair[right];
                        right += 1;
                    } else {
                        pair[filled] = lefts[left];
                        left += 1;
                    }
                    self.step().await;
                }
            }
            width *= 2;
        }
    }
}
