//! Filters of lines and columns.

pub mod ends;
pub mod sort;
pub mod tr;
pub mod wc;
