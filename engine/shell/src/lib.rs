//! The shell itself: it compiles the parser's trees and runs them against an [`Os`](tellin_os::Os).
//!
//! The modules are in the order of their layers: each imports only from those before it, and a test holds them to that.

// Plain data and text.
mod characters;
mod flow;
pub mod keys;
mod line_words;
mod options;
mod quote;
mod script_text;
mod values;

// What is built on those alone.
mod command_line;
mod history;
mod separators;
mod sink;
mod unknown;
mod variables;

// From the tree to instructions.
mod arithmetic;
mod code;
mod compile;

// The parts of a shell.
mod state;

// The whole.
mod shell;

// What it does.
mod access;
mod expand;
mod process;
mod run;

// What scripts, people and hosts ask of it.
mod builtins;
mod dump;
mod embedding;
mod interactive;
mod preview;
mod request;
mod startup;

pub use builtins::{PROGRAM_NAMES, program};
pub use command_line::{Startup, is_named_bash};
pub use dump::Dumpable;
pub use embedding::Outcome;
pub use flow::Flow;
pub use interactive::Completion;
pub use line_words::split_words;
pub use preview::Preview;
pub use request::{ABANDON, Request};
pub use script_text::{MAX_SCRIPT, without_windows_marks};
pub use shell::{Diversion, Extension, Hooks, JobReport, Meaning, RunExtension, Shell, Typed};
pub use values::Str;

pub(crate) use shell::{complain, fail, reject, report};
