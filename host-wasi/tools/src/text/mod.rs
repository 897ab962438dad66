//! Filters of lines and columns.

pub mod column;
pub mod comm_join;
pub mod cut;
pub mod envsubst;
pub mod fmt;
pub mod fold;
pub mod head_tail;
pub mod iconv;
pub mod nl;
pub mod paste;
pub mod pr;
pub mod rev;
pub mod shuf;
pub mod sort;
pub mod tabs;
pub mod tac;
pub mod tr;
pub mod tsort;
pub mod uniq;
pub mod wc;
