//! Backends that live at the far end of the [wire](crate::wire).

use crate::wire::{
    FetchedFile, LARGEST_TRANSFER, MountAnswer, MountCall, OpenFileOperation, PathOperation,
};
use serde_bytes::Bytes;
use std::cell::RefCell;
use std::rc::{Rc, Weak};
use tellin_vfs::{
    Backend, BackendFile, Edit, Entry, Error, Fetched, Intent, Lock, Metadata, Result, Run, Sight,
};

/// Sends a call, and waits for its encoded answer.
pub type Exchange = fn(&MountCall) -> Vec<u8>;

/// `pick` takes from the answer what the call should have given.
fn ask<T>(
    exchange: Exchange,
    call: &MountCall,
    pick: impl FnOnce(MountAnswer) -> Option<T>,
) -> Result<T> {
    match postcard::from_bytes(&exchange(call)) {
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

fn all_bytes<'a>(names: &[&'a [u8]]) -> Vec<&'a Bytes> {
    names.iter().map(|name| Bytes::new(name)).collect()
}

#[derive(Clone, Copy)]
pub struct RemoteBackend {
    pub mount: u32,
    pub exchange: Exchange,
}

impl RemoteBackend {
    fn at<'a>(&self, path: &'a [u8], operation: PathOperation<'a>) -> MountCall<'a> {
        MountCall::Path {
            mount: self.mount,
            path: Bytes::new(path),
            operation,
        }
    }
}

impl Backend for RemoteBackend {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        ask(
            self.exchange,
            &self.at(path, PathOperation::Metadata),
            metadata,
        )
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let entries = |answer: MountAnswer| {
            if let MountAnswer::Entries(entries) = answer {
                Some(entries)
            } else {
                None
            }
        };
        ask(
            self.exchange,
            &self.at(path, PathOperation::ReadDir),
            entries,
        )
    }

    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>> {
        let exchange = self.exchange;
        let file = ask(
            exchange,
            &self.at(path, PathOperation::Open(intent)),
            number,
        )?;
        Ok(RemoteFile::alone(file, exchange))
    }

    fn fetch(&self, path: &[u8]) -> Option<Fetched> {
        let exchange = self.exchange;
        let fetched = |answer: MountAnswer| match answer {
            MountAnswer::Fetched {
                file,
                metadata,
                contents,
            } => Some(Fetched {
                file: RemoteFile::alone(file, exchange),
                metadata,
                contents: contents.map(|contents| contents.to_vec()),
            }),
            _ => None,
        };
        ask(exchange, &self.at(path, PathOperation::Fetch), fetched).ok()
    }

    fn metadata_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<Run<Metadata>> {
        let call = self.at(folder, PathOperation::MetadataRun(all_bytes(names)));
        let run = ask(self.exchange, &call, |answer| match answer {
            MountAnswer::MetadataRun(run) => Some(run),
            _ => None,
        });
        Some(Box::new(run.ok()?.into_iter()))
    }

    fn fetch_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<Run<Fetched>> {
        let call = self.at(folder, PathOperation::FetchRun(all_bytes(names)));
        let run = ask(self.exchange, &call, |answer| match answer {
            MountAnswer::FetchedRun(run) => Some(run),
            _ => None,
        });
        Some(Box::new(RemoteRun {
            backend: *self,
            waiting: run.ok()?.into_iter(),
            finished: Rc::default(),
        }))
    }

    fn survey(&self, queries: &[&[u8]]) -> Result<Vec<Result<Sight>>> {
        ask(
            self.exchange,
            &self.at(b"", PathOperation::Survey(all_bytes(queries))),
            |answer| match answer {
                MountAnswer::Sights(sights) => Some(sights.into_iter().map(Into::into).collect()),
                _ => None,
            },
        )
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        ask(
            self.exchange,
            &self.at(path, PathOperation::ReadLink),
            |answer| bytes(answer).map(<[u8]>::to_vec),
        )
    }

    fn permit_change(&self, path: &[u8]) -> Result<()> {
        ask(
            self.exchange,
            &self.at(path, PathOperation::PermitChange),
            |_| Some(()),
        )
    }

    fn edit(&self, path: &[u8], edit: Edit) -> Result<()> {
        ask(
            self.exchange,
            &self.at(path, PathOperation::Edit(edit)),
            |_| Some(()),
        )
    }
}

/// Files that were opened in one call. When it is dropped, those that are no longer in use are closed in another.
struct RemoteRun {
    backend: RemoteBackend,
    waiting: std::vec::IntoIter<FetchedFile>,
    finished: Rc<RefCell<Vec<u32>>>,
}

impl Iterator for RemoteRun {
    type Item = Fetched;

    fn next(&mut self) -> Option<Fetched> {
        let next = self.waiting.next()?;
        Some(Fetched {
            file: Box::new(RemoteFile {
                file: next.file,
                exchange: self.backend.exchange,
                finished: Rc::downgrade(&self.finished),
            }),
            metadata: next.metadata,
            contents: next.contents,
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.waiting.size_hint()
    }
}

impl ExactSizeIterator for RemoteRun {}

impl Drop for RemoteRun {
    fn drop(&mut self) {
        let mut files = self.finished.take();
        files.extend(self.waiting.by_ref().map(|unused| unused.file));
        if !files.is_empty() {
            let call = self.backend.at(b"", PathOperation::CloseRun(files));
            let _ = ask(self.backend.exchange, &call, |_| Some(()));
        }
    }
}

struct RemoteFile {
    file: u32,
    exchange: Exchange,
    /// That of its [`RemoteRun`], for as long as that lasts.
    finished: Weak<RefCell<Vec<u32>>>,
}

impl RemoteFile {
    fn alone(file: u32, exchange: Exchange) -> Box<Self> {
        Box::new(Self {
            file,
            exchange,
            finished: Weak::new(),
        })
    }

    fn on<'a>(&self, operation: OpenFileOperation<'a>) -> MountCall<'a> {
        MountCall::File {
            file: self.file,
            operation,
        }
    }
}

impl BackendFile for RemoteFile {
    fn metadata(&self) -> Result<Metadata> {
        ask(
            self.exchange,
            &self.on(OpenFileOperation::Metadata),
            metadata,
        )
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let len = buffer.len().min(LARGEST_TRANSFER) as u32;
        ask(
            self.exchange,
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
        ask(
            self.exchange,
            &self.on(OpenFileOperation::Write { offset, bytes }),
            number,
        )
        .map(|count| count as usize)
    }

    fn append(&self, bytes: &[u8]) -> Result<usize> {
        let bytes = Bytes::new(&bytes[..bytes.len().min(LARGEST_TRANSFER)]);
        ask(
            self.exchange,
            &self.on(OpenFileOperation::Append(bytes)),
            number,
        )
        .map(|count| count as usize)
    }

    fn try_lock(&self, lock: Lock) -> Result<bool> {
        ask(
            self.exchange,
            &self.on(OpenFileOperation::Lock(lock)),
            number,
        )
        .map(|taken| taken != 0)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        ask(
            self.exchange,
            &self.on(OpenFileOperation::SetLen(len)),
            |_| Some(()),
        )
    }
}

impl Drop for RemoteFile {
    fn drop(&mut self) {
        if let Some(finished) = self.finished.upgrade() {
            return finished.borrow_mut().push(self.file);
        }
        let _ = ask(self.exchange, &self.on(OpenFileOperation::Close), |_| {
            Some(())
        });
    }
}
