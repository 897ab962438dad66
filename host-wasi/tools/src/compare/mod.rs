//! Utilities that find and apply the differences between files.

pub mod diff;
pub mod edits;
mod layout;
pub mod patch;
