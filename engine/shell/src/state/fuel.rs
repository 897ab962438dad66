//! Counts down to the next look at signals, other processes and waiting output.

#[derive(Clone, Copy)]
pub struct Fuel(i32);

impl Fuel {
    /// Enough for this many instructions.
    pub const FULL: Self = Self(2000);
    /// The look comes before the next instruction.
    pub const EMPTY: Self = Self(0);
    pub const ENDLESS: Self = Self(i32::MAX);

    #[inline(always)]
    pub fn burn(&mut self, instructions: i32) {
        self.0 -= instructions;
    }

    /// Accounts for work on this many bytes or items.
    #[inline]
    pub fn spend(&mut self, size: usize) {
        self.0 = self.0.saturating_sub((size >> 5).min(1 << 20) as i32);
    }

    /// How much is gone from a full tank.
    pub fn used(self) -> i32 {
        Self::FULL
            .0
            .saturating_sub(self.0)
            .clamp(0, Self::FULL.0 + 1)
    }

    #[inline(always)]
    pub fn has_run_out(self) -> bool {
        self.0 < 0
    }
}
