//! All that a guest can reach: clocks, random bytes and four descriptors that lead into memory. It gets no directory,
//! argument or variable. This is the only file that uses wasi-common.

use crate::instance::Host;
use std::any::Any;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{Cursor, IoSlice, IoSliceMut, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use tellin_machine::wire::{CHANNEL, STORAGE};
use tellin_machine::{OutputQueue, Stream};
use wasi_common::file::{FileAccessMode, FileType};
use wasi_common::{Error, ErrorExt, WasiFile};
use wasmtime::{InstancePre, Linker, Module};

pub use wasi_common::WasiCtx as Context;

const MODULE: &str = "wasi_snapshot_preview1";
const NOT_SUPPORTED: i32 = 58;

/// The other ends of a guest's descriptors.
#[derive(Default)]
pub struct Streams {
    pub to_guest: VecDeque<u8>,
    pub from_guest: Vec<u8>,
    pub output: OutputQueue,
    /// A snapshot and the checkpoints after it, which a new guest starts from.
    pub saved: Cursor<Vec<u8>>,
    /// What the guest has stored in its present call.
    pub storing: Vec<u8>,
    /// The most that the guest may send and store in one call.
    pub capacity: u64,
    /// Whether the guest is suspended until its mount call is answered.
    pub awaits_mount: bool,
}

#[derive(Clone, Default)]
pub struct SharedStreams(Arc<Mutex<Streams>>);

impl SharedStreams {
    pub fn lock(&self) -> MutexGuard<'_, Streams> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn link(module: &Module) -> wasmtime::Result<InstancePre<Host>> {
    let mut linker = Linker::new(module.engine());
    wasi_common::sync::snapshots::preview_1::add_wasi_snapshot_preview1_to_linker(&mut linker, |host: &mut Host| {
        &mut host.wasi
    })?;
    linker.allow_shadowing(true);
    // A guest that slept inside a call would be out of the epoch's reach.
    linker.func_wrap(MODULE, "poll_oneoff", |_: i32, _: i32, _: i32, _: i32| NOT_SUPPORTED)?;
    linker.func_wrap_async(MODULE, "sched_yield", |caller: wasmtime::Caller<Host>, ()| {
        let streams = caller.data().streams.clone();
        streams.lock().awaits_mount = true;
        Box::new(poll_fn(move |_| if streams.lock().awaits_mount { Poll::Pending } else { Poll::Ready(0) }))
    })?;
    linker.instantiate_pre(module)
}

pub fn context(streams: &SharedStreams) -> Context {
    use wasi_common::sync::{clocks_ctx, random_ctx, sched_ctx};
    let context = Context::new(random_ctx(), clocks_ctx(), sched_ctx(), wasi_common::Table::new());
    for fd in [1, 2, CHANNEL, STORAGE] {
        context.insert_file(fd, Box::new(Port { fd, streams: streams.clone() }), FileAccessMode::all());
    }
    context
}

struct Port {
    fd: u32,
    streams: SharedStreams,
}

#[async_trait::async_trait]
impl WasiFile for Port {
    fn as_any(&self) -> &dyn Any {
        self
    }

    async fn get_filetype(&self) -> Result<FileType, Error> {
        Ok(FileType::Pipe)
    }

    async fn read_vectored<'a>(&self, buffers: &mut [IoSliceMut<'a>]) -> Result<u64, Error> {
        let mut streams = self.streams.lock();
        Ok(match self.fd {
            CHANNEL => streams.to_guest.read_vectored(buffers)?,
            STORAGE => streams.saved.read_vectored(buffers)?,
            _ => return Err(Error::badf()),
        } as u64)
    }

    /// Takes the first buffer only, since a guest could name all of its memory many times over.
    async fn write_vectored<'a>(&self, buffers: &[IoSlice<'a>]) -> Result<u64, Error> {
        let streams = &mut *self.streams.lock();
        let bytes = buffers.first().map_or(&[][..], |first| first);
        if (streams.from_guest.len() + streams.storing.len() + streams.output.bytes_held() + bytes.len()) as u64
            > streams.capacity
        {
            return Err(Error::trap(wasmtime::Error::msg("it sent more than its memory could hold")));
        }
        match self.fd {
            CHANNEL => streams.from_guest.extend_from_slice(bytes),
            STORAGE => streams.storing.extend_from_slice(bytes),
            1 => streams.output.push(Stream::Stdout, bytes),
            _ => streams.output.push(Stream::Stderr, bytes),
        }
        Ok(bytes.len() as u64)
    }
}
