//! How a runner talks to `tellin.wasm` with nothing but WASI.
//!
//! The runner puts a [`Message`] on descriptor [`CHANNEL`] and calls the export `serve`, which writes a [`Response`]
//! back. Output goes to descriptors 1 and 2 as it is written, and [`AUTHOR`] says whose it is. To reach a mount, the
//! guest writes a [`MountCall`] to the channel, calls `sched_yield`, and reads a [`MountAnswer`]. What the runner writes
//! starts with its length, in four bytes with the lowest first.

use crate::protocol::{Answer, Bytes, Call, CommandEvent, Config};
use serde::{Deserialize, Serialize};
use std::time::Duration;
use tellin_session::{InputMode, Request, Stream, Visit, WorkId};
use tellin_vfs::{Edit, Entry, Intent, Lock, Metadata, MountMode, Sight};

pub const CHANNEL: u32 = 3;
/// Snapshots and checkpoints are written to this descriptor, and read from it.
pub const STORAGE: u32 = 4;
/// Before another work's output, its number is written to this descriptor, in four bytes with the lowest first.
pub const AUTHOR: u32 = 5;
/// An [order about a program](crate::wasi::Order) is written to this descriptor. The guest then calls `sched_yield`, and
/// reads the report from the channel. It sends none unless programs have been installed.
pub const PROGRAMS: u32 = 6;
/// The most bytes that one call reads from a mounted file or a program's memory, or writes to one.
pub const LARGEST_TRANSFER: usize = 256 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    /// The first message. With `restore`, the storage holds a snapshot and any checkpoints after it. With `drives`,
    /// the guest runs the [driver](tellin_session::Driver) itself, and takes [`Message::Order`].
    Open {
        config: Config,
        restore: bool,
        drives: bool,
    },
    Call(Call),
    /// Writes a whole snapshot to the storage.
    Save,
    Order(Order),
    Mount {
        index: u32,
        point: Bytes,
        mode: MountMode,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    Start {
        request: Request,
        is_budgeted: bool,
    },
    Visit(Visit),
    /// Stops a request as Ctrl-C would, or ends the wait for a job.
    Abort(WorkId),
    Advance(Duration),
    /// Asks for the reply to a request that an earlier guest took with it.
    Mourn(Loss),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loss {
    pub request: Request,
    /// All that its caller has yet to be given.
    pub output: Vec<(Stream, Bytes)>,
    pub status: i32,
    pub duration: Duration,
    pub was_aborted: bool,
}

/// What comes of an [`Order`].
#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    /// The reply about this work is now awaited.
    Awaited(WorkId),
    /// With how the request in the foreground wants input, if it does.
    Pause(Option<Duration>, Option<InputMode>),
    Command(u32, CommandEvent),
    /// In JSON.
    Reply(WorkId, String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Response {
    pub stored: Stored,
    pub answer: Answer,
    pub news: Option<News>,
    /// When the driver next has a signal to send. A guest that is then stuck in a step has to be replaced.
    pub next_signal_in: Option<Duration>,
    /// It is different whenever the files have changed.
    pub revision: u32,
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
    /// Its queries start at the top of the mount, whatever the path.
    Survey(#[serde(borrow)] Vec<&'a serde_bytes::Bytes>),
    /// Any other answer than [`MountAnswer::Fetched`] sends the guest the long way.
    Fetch,
    /// For these names in the folder at the path. A runner that fails it is asked for no more runs.
    MetadataRun(#[serde(borrow)] Vec<&'a serde_bytes::Bytes>),
    FetchRun(#[serde(borrow)] Vec<&'a serde_bytes::Bytes>),
    /// Closes files that a [`PathOperation::FetchRun`] opened, whatever the path.
    CloseRun(Vec<u32>),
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
    Sights(Vec<Sighting>),
    Fetched {
        file: u32,
        metadata: Metadata,
        #[serde(borrow)]
        contents: Option<&'a serde_bytes::Bytes>,
    },
    MetadataRun(Vec<Metadata>),
    FetchedRun(Vec<FetchedFile>),
}

/// One file of a run, with all its contents if they are few.
#[derive(Debug, Serialize, Deserialize)]
pub struct FetchedFile {
    pub file: u32,
    pub metadata: Metadata,
    #[serde(with = "serde_bytes")]
    pub contents: Option<Vec<u8>>,
}

/// A `Result` under a name of its own, since TypeScript's side can have only one of that name.
#[derive(Debug, Serialize, Deserialize)]
pub enum Sighting {
    Found(Sight),
    Failed(tellin_vfs::Error),
}

impl From<tellin_vfs::Result<Sight>> for Sighting {
    fn from(result: tellin_vfs::Result<Sight>) -> Self {
        result.map_or_else(Self::Failed, Self::Found)
    }
}

impl From<Sighting> for tellin_vfs::Result<Sight> {
    fn from(sighting: Sighting) -> Self {
        match sighting {
            Sighting::Found(sight) => Ok(sight),
            Sighting::Failed(error) => Err(error),
        }
    }
}
