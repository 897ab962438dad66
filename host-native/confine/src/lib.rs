//! The wall of the confined host. It knows nothing of shells, drafts or proxies.
//!
//! ```text
//! the caller            outside, with no new privilege; holds the Wall
//!  ├─ gate              in the new namespaces, but has no process ID in them; starts programs
//!  │   └─ init          process 1: builds the root, hides files, helps folders to be renamed
//!  └─ programs          started by the gate as the caller's children, so that it can wait for them
//! ```
//!
//! The gate and init are copies of the caller, and nothing inside can look into them. A program is always executed
//! anew, so that it has none of the caller's memory.

#![cfg(target_os = "linux")]

mod cgroup;
mod inside;
mod layout;
mod link;
mod plan;
mod refusal;
mod streams;
mod sys;
mod wall;

pub use layout::PROGRAM;
pub use plan::{Access, Limits, Mount, Plan};
pub use streams::Streams;
pub use wall::{Overlay, Wall};
