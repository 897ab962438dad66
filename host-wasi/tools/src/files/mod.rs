//! Utilities that list, make, copy and change files.

pub mod attributes;
pub mod cat;
pub mod copy;
pub mod create;
pub mod csplit;
pub mod dd;
pub mod df;
pub mod du;
pub mod file;
pub mod find;
pub mod ls;
pub mod names;
pub mod remove;
pub mod split;
pub mod stat;
pub mod tee;
pub mod tree;
pub mod xargs;
