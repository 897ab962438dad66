//! jq 1.8.

mod builtins;
mod command;
mod inputs;
pub mod json;
mod language;
mod map;
pub mod number;
pub mod operators;
mod order;
mod paths;
mod session;
pub mod value;

pub use command::JQ;
pub use json::write_string;

/// How many JSON values `text` holds, if that is all it holds.
pub fn count_values(text: &[u8]) -> Option<usize> {
    json::parse_all(text).ok().map(|values| values.len())
}
