//! What is in `.git`: objects, references and the index.

pub mod index;
pub mod lock;
pub mod object;
pub mod objects;
mod pack;
pub mod reflog;
pub mod refs;
pub mod trees;
