//! The harness: runs the built binaries on each host, as an unprivileged user, in a folder of their own.
//!
//! | variable | meaning |
//! |---|---|
//! | `TELLIN_BIN` | the folder that holds the binaries; by default that of the profile being tested |
//! | `TELLIN_HOSTS` | the hosts to test, with commas; by default `native,confine,vfs,sandbox` |
//! | `TELLIN_CASES` | run only cases whose `group/topic: name` contains this |
//! | `TELLIN_SEED` | the seed of generated commands; by default 1 |
//! | `TELLIN_TRIALS` | how many commands each generator makes; by default 120 |

pub mod cases;
mod host;
pub mod measure;
pub mod oils;
mod process;
mod session;
pub mod trials;
mod workspace;

pub use host::Host;
pub use process::{Output, Process, eventually, is_running};
pub use session::{Client, Server};
pub use workspace::Workspace;
