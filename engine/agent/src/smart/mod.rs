//! `bash-smart`: the verdict and the failures first, the rest folded, nothing lost.

pub(crate) mod pages;
mod run;
mod store;
mod summary;
mod wrapped;

pub use store::Store;
pub use summary::{Summariser, Summary};

pub(crate) use run::run;

pub(crate) const HELP: &str = "usage: bash-smart [-e REGEX]... -- [NAME=VALUE]... (COMMAND [ARG]... | 'EXPRESSION')
Runs a build, test or lint command and keeps its status. Prints a verdict, then the failures, and then the log with
its middle folded. Each fold names the command that gives its lines back.
  -e, --regexp=REGEX  also lift the lines that match";
