//! The parts of a shell. None of them knows the whole, so a signature here says all that a function may touch.

mod children;
mod completions;
mod computed;
mod descriptors;
mod directories;
mod expressions;
mod fuel;
mod functions;
mod jobs;
mod last_command;
mod output;
mod parameters;
mod position;
mod programs;
mod recall;
mod role;
mod traps;
mod workspace;

pub use children::Children;
pub use completions::{Completions, NameKind, Specification};
pub use computed::{Computed, entropy};
pub use descriptors::{Descriptors, FIRST_PRIVATE, move_descriptor};
pub use directories::Directories;
pub use expressions::Expressions;
pub use fuel::Fuel;
pub use functions::{Call, Callee, Calls, Function, Functions};
pub use jobs::{Job, JobState, Jobs};
pub use last_command::LastCommand;
pub use output::{Aim, Output};
pub use parameters::{Parameters, Positionals};
pub use position::{Nesting, Position, heading};
pub use programs::{Programs, Remembered};
pub use recall::{Circumstances, Recall, Recalled, Vacancy};
pub use role::Role;
pub use traps::{Event, HiddenTraps, SIGNAL_RUNNING, Traps, Trigger};
pub use workspace::{Caches, Calculator, Expanded, Expansion, Scratch, Unshared};
