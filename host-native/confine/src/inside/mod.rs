//! The two processes that keep the wall. They are trusted, and no program inside can signal or trace them.

mod builder;
mod filter;
mod gate;
mod init;
mod mounts;
mod privileges;
mod renames;
mod root;

pub use gate::{Launch, keep_gate};
pub use init::Upkeep;
