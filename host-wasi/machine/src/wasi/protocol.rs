//! What the machine asks of whoever holds the programs' instances.

use crate::protocol::Bytes;
use serde::{Deserialize, Serialize};
use tellin_os::Pid;

pub trait ProgramRunner {
    fn obey(&self, order: Order) -> Report;
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename = "ProgramOrder")]
pub struct Order {
    /// The process that the instance belongs to.
    pub process: Pid,
    /// To be made in its memory first or, if it is not in a call, within a few milliseconds of running.
    pub stores: Vec<Store>,
    pub step: Step,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Store {
    Bytes {
        at: u32,
        bytes: Bytes,
    },
    /// Sets these bits of a word, and leaves the others.
    Bits {
        at: u32,
        bits: u32,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Step {
    /// Makes an instance of a module that was installed, and runs its `_start`.
    Start { module: u32 },
    /// After [`Report::Paused`].
    Run,
    /// Ends the call that the program is in, with an errno.
    Return(u16),
    /// During a call: at most [`LARGEST_TRANSFER`](crate::wire::LARGEST_TRANSFER) bytes of its memory.
    Read { at: u32, len: u32 },
    /// Drops the instance.
    End,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// `import` is a place in [`IMPORTS`](super::IMPORTS).
    Called {
        import: u16,
        args: Vec<u64>,
    },
    /// It has computed for a few milliseconds, or its module is still being compiled.
    Paused,
    Bytes(Bytes),
    /// From `_start`.
    Returned,
    /// Every later step but the last is answered with this too.
    Failed(Fault),
    Ended {
        /// Names the limit, if the program was ever refused memory.
        refusal: Option<String>,
    },
}

/// Why a program cannot go on, in words for its user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    Unstartable(String),
    /// It went outside its memory or its stack.
    Strayed(String),
    /// Any other trap.
    Aborted(String),
    /// The machine needed its memory.
    Evicted(String),
}
