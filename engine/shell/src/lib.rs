//! The shell itself: it compiles the parser's trees and runs them against an [`Os`](tellin_os::Os).

mod arithmetic;
mod builtins;
mod compile;
mod embedding;
mod expand;
mod flow;
mod functions;
mod history;
mod interactive;
mod options;
mod output;
mod preview;
mod process;
mod quote;
mod request;
mod run;
mod shell;
mod startup;
mod values;
mod variables;

pub use builtins::{PROGRAM_NAMES, program};
pub use embedding::{Diversion, Extension, Hooks, Meaning, Outcome};
pub use flow::Flow;
pub use interactive::{Completion, Typed, keys, split_words};
pub use preview::Preview;
pub use request::{ABANDON, Request};
pub use run::without_windows_marks;
pub use shell::Shell;
pub use startup::{Startup, is_named_bash};
pub use values::Str;

pub(crate) use output::{complain, fail, reject, report};

/// The longest script that is read.
pub const MAX_SCRIPT: usize = 64 << 20;
