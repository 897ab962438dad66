//! `grep` and `rg`.

pub mod grep;
mod searcher;
