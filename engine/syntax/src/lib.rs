//! The bash grammar: a parser over bytes, its tree, and a printer.

pub mod braces;
mod cursor;
mod error;
mod limits;
mod parser;
pub mod printer;
mod tokens;
pub mod tree;
mod words;

pub use cursor::{Dialect, Lines, MAX_NESTING, Parser, Text};
pub use error::{Site, SyntaxError};
pub use parser::{is_binary_test, is_keyword, is_unary_test, keywords};
pub use tokens::{Token, tokens};
pub use words::{Assignment, is_name, name_length};
