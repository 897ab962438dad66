//! What a person gets to see of a draft, and which part of it an apply takes.

mod commits;
mod diff;
mod git;
mod held;
mod lines;
mod selection;
mod views;

pub use diff::{Diff, View};
pub use held::{HeldBack, Reason};
pub use selection::Selection;
#[cfg(target_os = "linux")]
pub use selection::keys_for;
