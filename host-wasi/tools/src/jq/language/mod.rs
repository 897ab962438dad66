//! The filter language: text is parsed to a tree, compiled to flat code, and run by a machine that can stop after any
//! instruction.

mod code;
mod compiler;
mod lexer;
mod machine;
mod parser;
mod tree;

pub use code::{Program, Request};
pub use compiler::compile;
pub use machine::{Machine, Stop};
