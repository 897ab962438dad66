//! How a runner talks to `tellin.wasm` with nothing but WASI.
//!
//! The runner puts a [`Message`] on descriptor [`CHANNEL`] and calls the export `serve`, which writes a [`Response`]
//! back. Output goes to descriptors 1 and 2 as it is written. To reach a mount, the guest writes a [`MountCall`] to the
//! channel, calls `sched_yield`, and reads a [`MountAnswer`]. What the runner writes starts with its length, in four
//! bytes with the lowest first.

use crate::protocol::{Answer, Bytes, Call, Config};
use serde::{Deserialize, Serialize};
use tellin_vfs::{Edit, Entry, Intent, Lock, Metadata, MountMode};

pub const CHANNEL: u32 = 3;
/// Snapshots and checkpoints are written to this descriptor, and read from it.
pub const STORAGE: u32 = 4;
/// The most bytes that one call reads from a mounted file, or writes to it.
pub const LARGEST_TRANSFER: usize = 256 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    /// The first message. With `restore`, the storage holds a snapshot and any checkpoints after it. With `replies`,
    /// the guest keeps each work's output within the budget, for [`Message::Reply`].
    Open {
        config: Config,
        restore: bool,
        replies: bool,
    },
    Call(Call),
    /// Writes a whole snapshot to the storage.
    Save,
    /// The JSON reply of the work that finished last.
    Reply {
        status: i32,
        duration_ms: u64,
    },
    /// Counts as output of the running work. It carries output over from a guest that was stopped.
    Replay(crate::Stream, Bytes),
    Mount {
        index: u32,
        point: Bytes,
        mode: MountMode,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Response {
    pub stored: Stored,
    pub answer: Answer,
}

/// What the guest wrote to the storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stored {
    Nothing,
    /// It follows what was stored before.
    Checkpoint,
    /// It replaces what was stored before.
    Snapshot,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum MountCall<'a> {
    Path {
        mount: u32,
        #[serde(borrow)]
        path: &'a serde_bytes::Bytes,
        #[serde(borrow)]
        operation: PathOperation<'a>,
    },
    File {
        file: u32,
        #[serde(borrow)]
        operation: OpenFileOperation<'a>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum PathOperation<'a> {
    Metadata,
    ReadDir,
    ReadLink,
    Open(Intent),
    Edit(#[serde(borrow)] Edit<'a>),
    PermitChange,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum OpenFileOperation<'a> {
    Metadata,
    Read {
        offset: u64,
        len: u32,
    },
    Write {
        offset: u64,
        #[serde(borrow)]
        bytes: &'a serde_bytes::Bytes,
    },
    SetLen(u64),
    Close,
    Append(#[serde(borrow)] &'a serde_bytes::Bytes),
    Lock(Lock),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum MountAnswer<'a> {
    Failed(tellin_vfs::Error),
    Done,
    Number(u32),
    Bytes(#[serde(borrow)] &'a serde_bytes::Bytes),
    Metadata(Metadata),
    Entries(Vec<Entry>),
}
