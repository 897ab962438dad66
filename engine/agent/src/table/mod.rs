//! Typed rows that flow between table commands, and become plain lines for anything else.

pub mod condition;
mod delimited;
pub mod filters;
pub mod formats;
pub mod git;
mod input;
mod json;
mod layout;
mod output;
mod records;
pub mod sources;
mod value;
pub mod wire;

pub use input::RowReader;
pub use output::RowWriter;
pub use value::Value;

/// The columns of `search`, the last only with context. Rows that have just these print as `path:line:text`.
pub const MATCH_COLUMNS: [&str; 4] = ["path", "line", "text", "match"];

type Row = Vec<Value>;
type Column = Vec<u8>;
