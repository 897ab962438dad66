//! Small languages that the shell and its utilities share.

pub mod options;
pub mod pattern;
pub mod printf;
pub mod regex;
pub mod stream;
