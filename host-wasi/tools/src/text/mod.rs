//! Filters of lines and columns.

pub mod column;
pub mod combine;
pub mod cut;
pub mod ends;
pub mod envsubst;
pub mod fmt;
pub mod iconv;
pub mod margins;
pub mod pr;
pub mod reorder;
pub mod sort;
pub mod tr;
pub mod uniq;
pub mod wc;
