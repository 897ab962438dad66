//! What is known about a file.

use serde::{Deserialize, Serialize};
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) const OWNER_READ: u32 = 0o400;
pub(crate) const OWNER_WRITE: u32 = 0o200;
pub(crate) const OWNER_SEARCH: u32 = 0o100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Directory,
    Symlink,
    Fifo,
    Socket,
    CharDevice,
    BlockDevice,
}

/// A moment, counted from the Unix epoch.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Time {
    pub seconds: i64,
    pub nanoseconds: u32,
}

impl From<SystemTime> for Time {
    /// Moments before the epoch become the epoch.
    fn from(time: SystemTime) -> Self {
        let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self {
            seconds: since.as_secs().cast_signed(),
            nanoseconds: since.subsec_nanos(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    pub kind: Kind,
    /// The twelve permission bits. The owner's three are enforced.
    pub mode: u32,
    pub size: u64,
    /// Which mount holds the file; 0 is the root. What a backend puts here is ignored.
    pub device: u16,
    pub inode: u64,
    pub links: u64,
    pub accessed: Time,
    pub modified: Time,
    pub changed: Time,
}

impl Metadata {
    /// For backends that know no more than this.
    pub fn new(kind: Kind, mode: u32, size: u64, inode: u64) -> Self {
        let epoch = Time::default();
        Self {
            kind,
            mode,
            size,
            device: 0,
            inode,
            links: 1,
            accessed: epoch,
            modified: epoch,
            changed: epoch,
        }
    }
}

/// A name in a directory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "serde_bytes")]
    pub name: Vec<u8>,
    pub kind: Kind,
}
