//! The shell as a process: its descriptors, signals and children.

mod children;
mod inline;
mod jobs;
mod pipeline;
mod programs;
mod redirect;
mod redirected_program;
mod subshell;
mod substitution;
mod traps;

pub use children::Children;
pub use jobs::{Job, JobState, Jobs};
pub use programs::{DEFAULT_PATH, Programs};
pub use redirect::Saved;
pub use subshell::Child;
pub use traps::{Condition, Event, HiddenTraps, Traps};
