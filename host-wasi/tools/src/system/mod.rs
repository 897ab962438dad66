//! Processes, users and the environment.

pub mod env;
pub mod getopt;
pub mod identity;
pub mod launch;
pub mod processes;
pub mod time;
pub mod trivial;
