//! Typed rows that flow between table commands, and become plain lines for anything else.

mod condition;
mod delimited;
pub mod filters;
pub mod formats;
pub mod git;
mod input;
mod json;
mod output;
pub mod sources;
mod value;
pub mod wire;

pub use input::Input;
pub use output::Output;
pub use value::Value;

/// The columns of `search`. Rows that have just these print as `path:line:text`.
pub const MATCH_COLUMNS: [&str; 3] = ["path", "line", "text"];

type Row = Vec<Value>;
type Column = Vec<u8>;
