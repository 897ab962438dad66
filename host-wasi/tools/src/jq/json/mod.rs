//! JSON as text.

mod parser;
mod printer;

pub use parser::{Parser, Scanned, only_value, parse_all, parse_at_pace, parse_one, unescape};
pub use printer::{Palette, Printer, Style, compact, write_string};
