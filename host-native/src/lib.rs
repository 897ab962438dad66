//! The native host. The shell is a forked process, so nothing that a script does can lose the reply.

mod active;
mod family;
mod streams;
mod supervisor;
mod worker;

pub use supervisor::Supervisor;
pub use worker::{LAUNCH_FLAG, Launcher, run_directly, run_launched};

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::rc::Rc;
use tellin_agent::output::LogFolder;
use tellin_native_os::NativeOs;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `NAME=value` pairs to add to the shell's environment.
    pub env: Vec<CString>,
    /// In agent mode, what the shell calls itself in messages. Background jobs then write to logs.
    pub agent: Option<&'static str>,
    /// The output of a shell that runs once is reported. Otherwise it has the real streams.
    pub captured: bool,
}

/// Where this user's logs go. `name` is what the shell calls itself.
pub fn log_folder(name: &'static str) -> LogFolder {
    let temporary = std::env::var_os("TMPDIR").map(OsStringExt::into_vec);
    LogFolder::new(Rc::new(NativeOs), name, temporary.as_deref())
}
