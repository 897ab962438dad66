//! The working directory, and the stack of `pushd`.

use crate::values::{Str, decimal};
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Directories {
    /// As it was reached.
    pub current: Str,
    /// The rest of the stack, top first.
    pub pushed: Rc<Vec<Str>>,
}

impl Directories {
    /// The working directory first.
    pub fn stack(&self) -> Vec<Str> {
        [&self.current]
            .into_iter()
            .chain(self.pushed.iter())
            .cloned()
            .collect()
    }

    /// `+N` counts from the top, and `-N` from the bottom.
    pub fn position(&self, text: &[u8]) -> Option<usize> {
        let count = usize::try_from(decimal(text)?.unsigned_abs()).ok()?;
        let from_bottom = self.pushed.len().checked_sub(count)?;
        Some(if text.starts_with(b"-") {
            from_bottom
        } else {
            count
        })
    }
}
