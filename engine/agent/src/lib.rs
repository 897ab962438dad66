//! What tellin adds to bash for programs that drive a shell. Like the rest of the engine, it knows only `Os`.

pub mod output;
pub mod reply;
