//! `replace` and `write-file`: edits that either happen whole or not at all.

mod blocks;
mod matching;
pub mod replace;
mod signals;
mod staged;
mod turn;
pub mod write_file;
