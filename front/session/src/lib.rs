//! Drives requests from their start to their reply, in the same way on every host. Nothing here waits or makes a system
//! call: the caller does the waiting, and a [`Host`] does the rest.

mod deadline;
mod driver;
mod host;
pub mod message;
mod raw;
mod recent;
mod replier;
mod request;
mod running;
mod sink;
mod view;

pub use deadline::GRACE;
pub use driver::{Driver, MOST_JOBS};
pub use host::{
    Event, Host, Input, InputMode, InputWait, Placement, Script, Terminal, Work, WorkId, earliest,
};
pub use raw::Raw;
pub use replier::{Replied, Replier, Replies};
pub use request::{DEFAULT_WAIT, Display, Request, Visit};
pub use serde_bytes::ByteBuf as Bytes;
pub use sink::{Report, Sink};
pub use tellin_agent::output::Stream;
pub use tellin_agent::reply::Ending;
