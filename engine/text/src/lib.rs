//! Small languages that the shell and its utilities share.

pub mod bytes;
pub mod calendar;
pub mod encoding;
pub mod failure;
pub mod git_index;
pub mod git_settings;
pub mod ignores;
pub mod options;
pub mod pattern;
pub mod printf;
pub mod regex;
pub mod stream;
mod string;

pub use string::{Str, census};
