//! Bounds on the size of one complete command, whose tree and code are in memory at once.

use crate::cursor::Parser;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(crate) enum Counted {
    Words,
    Commands,
    Expansions,
}

/// How many there have been of each.
pub(crate) type Counts = [u32; 3];

impl Parser<'_> {
    #[inline]
    pub(crate) fn count(&mut self, what: Counted) -> Result<()> {
        let (limit, name) = match what {
            Counted::Words => (10_000_000, "words"),
            Counted::Commands => (1_000_000, "commands"),
            Counted::Expansions => (4_000_000, "quotes and expansions"),
        };
        self.counts[what as usize] += 1;
        if self.counts[what as usize] > limit {
            return Err(self.error(format!(
                "one line or block has more than the limit of {limit} {name}"
            )));
        }
        Ok(())
    }
}
