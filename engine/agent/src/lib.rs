//! What tellin adds to bash for programs that drive a shell. Like the rest of the engine, it knows only `Os`.
//!
//! The modules are in the order of their layers: each imports only from those before it, and a test holds them to that.

mod caller;
mod files;
mod mode;
mod monitor;
mod tabbed;

// What a host keeps of a run.
pub mod history;
pub mod output;
pub mod reply;

// What a command or a host asks of a shell.
mod call;
mod diversion;
mod exported;

// The added commands.
mod table;

mod edit;
mod inspect;
mod search;
pub mod smart;
pub mod timeout;

// Their declarations, and a shell that has them.
mod command;
mod extensions;

mod entry;

pub use caller::{CALLER_VARIABLE, mark_output};
pub use entry::{is_subcommand, new_shell, program, run_main};
pub use exported::Exported;
pub use extensions::EXTENSIONS;
pub use mode::{environment, own_name};
pub use monitor::with_descendants;
