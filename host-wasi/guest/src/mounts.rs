//! Backends that live in the runner.

use crate::session::{receive, send};
use crate::wasi;
use serde_bytes::Bytes;
use tellin_machine::vfs::{
    Backend, BackendFile, Edit, Entry, Error, Intent, Lock, Metadata, Result, Sight,
};
use tellin_machine::wire::{
    LARGEST_TRANSFER, MountAnswer, MountCall, OpenFileOperation, PathOperation,
};

/// `pick` takes from the answer what the call should have given.
fn ask<T>(call: &MountCall, pick: impl FnOnce(MountAnswer) -> Option<T>) -> Result<T> {
    send(call);
    wasi::yield_to_runner();
    match postcard::from_bytes(&receive()) {
        Ok(MountAnswer::Failed(error)) => Err(error),
        answer => answer.ok().and_then(pick).ok_or(Error::Io),
    }
}

fn metadata(answer: MountAnswer) -> Option<Metadata> {
    if let MountAnswer::Metadata(metadata) = answer {
        Some(metadata)
    } else {
        None
    }
}

fn number(answer: MountAnswer) -> Option<u32> {
    if let MountAnswer::Number(number) = answer {
        Some(number)
    } else {
        None
    }
}

fn bytes<'a>(answer: MountAnswer<'a>) -> Option<&'a [u8]> {
    if let MountAnswer::Bytes(bytes) = answer {
        Some(bytes)
    } else {
        None
    }
}

pub struct RemoteBackend(pub u32);

impl RemoteBackend {
    fn at<'a>(&self, path: &'a [u8], operation: PathOperation<'a>) -> MountCall<'a> {
        MountCall::Path {
            mount: self.0,
            path: Bytes::new(path),
            operation,
        }
    }
}

impl Backend for RemoteBackend {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        ask(&self.at(path, PathOperation::Metadata), metadata)
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let entries = |answer: MountAnswer| {
            if let MountAnswer::Entries(entries) = answer {
                Some(entries)
            } else {
                None
            }
        };
        ask(&self.at(path, PathOperation::ReadDir), entries)
    }

    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>> {
        Ok(Box::new(RemoteFile(ask(
            &self.at(path, PathOperation::Open(intent)),
            number,
        )?)))
    }

    fn survey(&self, queries: &[&[u8]]) -> Result<Vec<Result<Sight>>> {
        let queries = queries.iter().map(|query| Bytes::new(query)).collect();
        ask(
            &self.at(b"", PathOperation::Survey(queries)),
            |answer| match answer {
                MountAnswer::Sights(sights) => Some(sights),
                _ => None,
            },
        )
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        ask(&self.at(path, PathOperation::ReadLink), |answer| {
            bytes(answer).map(<[u8]>::to_vec)
        })
    }

    fn permit_change(&self, path: &[u8]) -> Result<()> {
        ask(&self.at(path, PathOperation::PermitChange), |_| Some(()))
    }

    fn edit(&self, path: &[u8], edit: Edit) -> Result<()> {
        ask(&self.at(path, PathOperation::Edit(edit)), |_| Some(()))
    }
}

struct RemoteFile(u32);

impl RemoteFile {
    fn on<'a>(&self, operation: OpenFileOperation<'a>) -> MountCall<'a> {
        MountCall::File {
            file: self.0,
            operation,
        }
    }
}

impl BackendFile for RemoteFile {
    fn metadata(&self) -> Result<Metadata> {
        ask(&self.on(OpenFileOperation::Metadata), metadata)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let len = buffer.len().min(LARGEST_TRANSFER) as u32;
        ask(
            &self.on(OpenFileOperation::Read { offset, len }),
            |answer| {
                let bytes = bytes(answer)?;
                buffer.get_mut(..bytes.len())?.copy_from_slice(bytes);
                Some(bytes.len())
            },
        )
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<usize> {
        let bytes = Bytes::new(&bytes[..bytes.len().min(LARGEST_TRANSFER)]);
        ask(&self.on(OpenFileOperation::Write { offset, bytes }), number)
            .map(|count| count as usize)
    }

    fn append(&self, bytes: &[u8]) -> Result<usize> {
        let bytes = Bytes::new(&bytes[..bytes.len().min(LARGEST_TRANSFER)]);
        ask(&self.on(OpenFileOperation::Append(bytes)), number).map(|count| count as usize)
    }

    fn try_lock(&self, lock: Lock) -> Result<bool> {
        ask(&self.on(OpenFileOperation::Lock(lock)), number).map(|taken| taken != 0)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        ask(&self.on(OpenFileOperation::SetLen(len)), |_| Some(()))
    }
}

impl Drop for RemoteFile {
    fn drop(&mut self) {
        let _ = ask(&self.on(OpenFileOperation::Close), |_| Some(()));
    }
}
