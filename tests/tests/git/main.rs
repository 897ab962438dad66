//! The virtual hosts' git against the real one.

mod mounted;
mod sequences;
