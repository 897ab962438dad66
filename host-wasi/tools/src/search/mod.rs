//! `grep` and `rg`.

pub mod grep;
pub mod rg;
mod searcher;
