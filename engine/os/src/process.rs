//! What calls on processes, users and the system take and return.

use crate::{Fd, Os, Signal, Task};
use std::ffi::CString;
use std::rc::Rc;
use std::time::Duration;

pub type Pid = i32;

/// The work of a forked process. It receives its own [`Os`] and yields its exit status.
pub type ForkBody = Box<dyn FnOnce(Rc<dyn Os>) -> Task<'static, i32>>;

/// A program to start.
pub struct Command<'a> {
    /// Not searched for in `PATH`.
    pub path: &'a [u8],
    /// The program's name, then its arguments.
    pub args: &'a [CString],
    /// `NAME=value` pairs.
    pub env: &'a [CString],
    /// `(from, to)` pairs, applied in order in the new process as by [`Os::dup2`].
    pub dups: &'a [(Fd, Fd)],
    /// The process group to join; 0 starts a new one.
    pub group: Option<Pid>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitOptions {
    pub block: bool,
    /// Also report children that stop or continue.
    pub stops: bool,
}

impl WaitOptions {
    pub const BLOCK: Self = Self {
        block: true,
        stops: false,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitStatus {
    Exited(i32),
    Killed(Signal),
    Stopped(Signal),
    Continued,
}

impl WaitStatus {
    /// As a shell reports it in `$?`.
    pub fn code(self) -> i32 {
        match self {
            Self::Exited(code) => code,
            Self::Killed(signal) | Self::Stopped(signal) => 128 + signal.number(),
            Self::Continued => 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProcessInfo {
    pub pid: Pid,
    pub parent: Pid,
    pub group: Pid,
    /// As `ps` shows it: `R`, `S`, `T` or `Z`.
    pub state: u8,
    pub args: Vec<Vec<u8>>,
}

/// A listening TCP socket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listener {
    pub address: core::net::SocketAddr,
    /// The owner and its name, where this user may see them.
    pub process: Option<(Pid, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    CoreSize,
    DataSize,
    Nice,
    FileSize,
    PendingSignals,
    LockedMemory,
    ResidentSize,
    OpenFiles,
    MessageQueues,
    RealTimePriority,
    RealTimeSlice,
    StackSize,
    CpuTime,
    Processes,
    AddressSpace,
    FileLocks,
}

/// In the units of `getrlimit`. `None` is unlimited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub soft: Option<u64>,
    pub hard: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuTimes {
    pub user: Duration,
    pub system: Duration,
    pub children_user: Duration,
    pub children_system: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credentials {
    pub uid: u32,
    pub effective_uid: u32,
    pub gid: u32,
    pub effective_gid: u32,
    pub groups: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
pub enum UserKey<'a> {
    Id(u32),
    Name(&'a [u8]),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: Vec<u8>,
    pub uid: u32,
    pub gid: u32,
    pub home: Vec<u8>,
    pub shell: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct System {
    /// As `uname -s`, `-n`, `-r` and `-m` print them.
    pub name: String,
    pub hostname: String,
    pub release: String,
    pub machine: String,
    /// What to say of a program that is not in `PATH`, after its name.
    pub missing_program: &'static str,
}
