//! Utilities that find and apply the differences between files.

pub mod cmp;
pub mod diff;
pub mod diff3;
pub mod edits;
pub mod patch;
pub mod sdiff;
