//! yq's expressions. They look like jq's, but each works on a list of nodes, and an assignment changes those in place.

mod attributes;
mod collections;
mod evaluator;
mod functions;
mod operators;
mod parser;
mod strings;

pub use evaluator::Evaluator;
pub use parser::parse;
