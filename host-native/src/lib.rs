//! The front ends of tellin, and its native host.

pub mod session;
