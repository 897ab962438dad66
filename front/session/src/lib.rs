//! Drives a request from its start to its end, in the same way on every host. Nothing here waits or makes a system
//! call: the caller does the waiting, and a [`Host`] does the rest.

mod deadline;
mod host;
mod running;

pub use deadline::{Deadline, GRACE};
pub use host::{Event, Host, Pause, Work, earliest};
pub use running::{Finish, Running};
pub use tellin_agent::output::Stream;
