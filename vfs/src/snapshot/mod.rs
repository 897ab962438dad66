//! The snapshot format, which `docs/sandbox.md` specifies.
//!
//! A snapshot is one segment that describes every node. A checkpoint is a segment that describes only what changed
//! since the one before, so a snapshot followed by checkpoints restores the same way.

mod read;
mod write;

pub use read::restore;

use crate::{Kind, Time};
use serde::{Deserialize, Serialize};
use std::{fmt, io};

const MAGIC: &[u8; 8] = b"\x89tellin\n";
const VERSION: u32 = 1;

/// The order of variants and fields is part of the format.
#[derive(Serialize, Deserialize)]
enum Record<'a> {
    /// Sets a node's attributes. With `fresh`, its entries or bytes start empty.
    Node {
        id: u32,
        fresh: bool,
        attributes: Attributes,
        body: Shape<'a>,
    },
    Free {
        id: u32,
    },
    Entry {
        directory: u32,
        name: &'a [u8],
        target: Target,
    },
    Bytes {
        id: u32,
        offset: u64,
        bytes: &'a serde_bytes::Bytes,
    },
    Mount {
        device: u16,
        point: &'a [u8],
        root: Option<u32>,
    },
    /// A piece of the caller's state. The pieces in the last segment that has any make up the whole.
    State {
        bytes: &'a serde_bytes::Bytes,
    },
}

#[derive(Serialize, Deserialize)]
struct Attributes {
    device: u16,
    inode: Option<u64>,
    mode: u32,
    links: u32,
    accessed: Time,
    modified: Time,
    changed: Time,
}

#[derive(Serialize, Deserialize)]
enum Shape<'a> {
    File { len: u64 },
    Unloaded { path: &'a [u8] },
    Directory { lower: Option<&'a [u8]> },
    Symlink { target: &'a [u8] },
    Fifo,
    Foreign { kind: Kind },
}

#[derive(Serialize, Deserialize)]
enum Target {
    Nothing,
    Deleted,
    Node(u32),
}

/// Why a snapshot was refused.
#[derive(Debug)]
pub enum SnapshotError {
    NotASnapshot,
    Newer { version: u32 },
    Cut,
    Damaged(&'static str),
    TooLarge(crate::Error),
    Io(io::Error),
}

impl fmt::Display for SnapshotError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotASnapshot => write!(formatter, "not a tellin snapshot"),
            Self::Newer { version } => {
                write!(
                    formatter,
                    "the snapshot has version {version}, newer than the {VERSION} that this tellin reads"
                )
            }
            Self::Cut => write!(formatter, "the snapshot is truncated: it was cut short"),
            Self::Damaged(cause) => write!(formatter, "the snapshot is damaged: {cause}"),
            Self::TooLarge(error) => write!(formatter, "the snapshot does not fit: {error}"),
            Self::Io(error) => error.fmt(formatter),
        }
    }
}

impl std::error::Error for SnapshotError {}

impl From<io::Error> for SnapshotError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof {
            Self::Cut
        } else {
            Self::Io(error)
        }
    }
}
