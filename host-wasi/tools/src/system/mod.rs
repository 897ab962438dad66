//! Processes, users and the environment.

pub mod env;
pub mod trivial;
