//! What a session may use.

use serde::{Deserialize, Serialize};
use std::time::Duration;
use tellin_vfs::Quota;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// In bytes, files included. Only a WebAssembly runtime can enforce it.
    pub memory: u64,
    pub file_bytes: u64,
    pub files: u64,
    pub processes: u32,
    /// The bytes of one request's output that may wait to be taken.
    pub output: u64,
    /// For one request, unless it sets its own.
    pub time: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Self {
        let Quota {
            bytes: file_bytes,
            files,
        } = Quota::default();
        Self {
            memory: 1 << 30,
            file_bytes,
            files,
            processes: 512,
            output: 64 << 20,
            time: Some(Duration::from_secs(120)),
        }
    }
}

impl Limits {
    pub fn quota(&self) -> Quota {
        Quota {
            bytes: self.file_bytes,
            files: self.files,
        }
    }
}
