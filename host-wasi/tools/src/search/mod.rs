//! `grep` and `rg`.

mod events;
pub mod grep;
pub mod rg;
mod searcher;
