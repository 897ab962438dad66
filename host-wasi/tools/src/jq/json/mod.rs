//! JSON as text.

mod parser;
mod printer;

pub use parser::{Parser, Progress, parse_all, parse_one, unescape};
pub use printer::{Palette, Printer, Style, compact, write_string};
