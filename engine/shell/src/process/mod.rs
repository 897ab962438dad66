//! The shell as a process: its descriptors, directory and children.

mod aim;
mod background;
mod children;
mod directory;
mod inline;
mod jobs;
mod pipeline;
mod programs;
mod redirect;
mod redirected_program;
mod search;
mod subshell;
mod substitution;

pub use search::DEFAULT_PATH;
pub use subshell::Child;
