//! Utilities that list, make, copy and change files.

pub mod cat;
pub mod create;
pub mod ls;
pub mod remove;
