//! All that a guest can reach: clocks, random bytes and six descriptors that lead into memory. It gets no directory,
//! argument or variable. Each call works in the guest's own memory, so no length that it names makes the runner allocate.

use crate::instance::Host;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{Cursor, Read};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::{Instant, UNIX_EPOCH};
use tellin_machine::wire::{AUTHOR, CHANNEL, PROGRAMS, STORAGE};
use tellin_machine::{OutputQueue, Stream};
use wasmtime::{Caller, Error, InstancePre, Linker, Module, Result};

const MODULE: &str = "wasi_snapshot_preview1";
const SUCCESS: i32 = 0;
const BAD_DESCRIPTOR: i32 = 8;
const NOT_SUPPORTED: i32 = 58;
const REAL_TIME_CLOCK: u32 = 0;
/// A call cannot be interrupted, so it must be short.
const MOST_RANDOM_BYTES: u32 = 16 << 20;

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The other ends of a guest's descriptors.
#[derive(Default)]
pub struct Streams {
    pub to_guest: VecDeque<u8>,
    pub from_guest: Vec<u8>,
    /// An order about a program.
    pub order: Vec<u8>,
    pub output: OutputQueue,
    /// The work whose output the guest is writing.
    pub author: u32,
    /// A snapshot and the checkpoints after it, which a new guest starts from.
    pub saved: Cursor<Vec<u8>>,
    /// What the guest has stored in its present call.
    pub storing: Vec<u8>,
    /// The most that the guest may send and store in one call.
    pub capacity: u64,
    /// Whether the guest is suspended until its mount call or order is answered.
    pub awaits_mount: bool,
}

#[derive(Clone, Default)]
pub struct SharedStreams(Arc<Mutex<Streams>>);

impl SharedStreams {
    pub fn lock(&self) -> MutexGuard<'_, Streams> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn link(module: &Module) -> Result<InstancePre<Host>> {
    let mut linker = Linker::new(module.engine());
    linker.func_wrap(
        MODULE,
        "fd_read",
        |mut caller: Caller<Host>, fd, vectors, count, result| {
            let (memory, host) = memory_of(&mut caller)?;
            read(
                &mut host.streams.lock(),
                memory,
                fd,
                Vectors { at: vectors, count },
                result,
            )
        },
    )?;
    linker.func_wrap(
        MODULE,
        "fd_write",
        |mut caller: Caller<Host>, fd, vectors, count, result| {
            let (memory, host) = memory_of(&mut caller)?;
            write(
                &mut host.streams.lock(),
                memory,
                fd,
                Vectors { at: vectors, count },
                result,
            )
        },
    )?;
    linker.func_wrap(
        MODULE,
        "clock_time_get",
        |mut caller: Caller<Host>, clock: u32, _precision: u64, result| {
            let time = if clock == REAL_TIME_CLOCK {
                UNIX_EPOCH.elapsed().unwrap_or_default()
            } else {
                STARTED.elapsed()
            };
            give(
                memory_of(&mut caller)?.0,
                result,
                &(time.as_nanos() as u64).to_le_bytes(),
            )
        },
    )?;
    linker.func_wrap(
        MODULE,
        "random_get",
        |mut caller: Caller<Host>, at, len: u32| {
            if len > MOST_RANDOM_BYTES {
                return Err(Error::msg("it asked for too many random bytes at once"));
            }
            getrandom::fill(span(memory_of(&mut caller)?.0, at, len)?)
                .map(|()| SUCCESS)
                .map_err(Error::msg)
        },
    )?;
    // A guest that slept inside a call would be out of the epoch's reach.
    linker.func_wrap(MODULE, "poll_oneoff", |_: i32, _: i32, _: i32, _: i32| {
        NOT_SUPPORTED
    })?;
    linker.func_wrap_async(MODULE, "sched_yield", |caller: Caller<Host>, ()| {
        let streams = caller.data().streams.clone();
        streams.lock().awaits_mount = true;
        Box::new(poll_fn(move |_| {
            if streams.lock().awaits_mount {
                Poll::Pending
            } else {
                Poll::Ready(SUCCESS)
            }
        }))
    })?;
    // The rest are for when `tellin.wasm` runs as a command.
    linker.define_unknown_imports_as_traps(module)?;
    linker.instantiate_pre(module)
}

fn memory_of<'a>(caller: &'a mut Caller<Host>) -> Result<(&'a mut [u8], &'a mut Host)> {
    Ok((caller.data().memory)
        .ok_or_else(|| Error::msg("it has no memory"))?
        .data_and_store_mut(caller))
}

fn span(memory: &mut [u8], at: u32, len: u32) -> Result<&mut [u8]> {
    let span = memory
        .get_mut(at as usize..)
        .and_then(|rest| rest.get_mut(..len as usize));
    span.ok_or_else(|| Error::msg("it named bytes outside its memory"))
}

fn give(memory: &mut [u8], at: u32, result: &[u8]) -> Result<i32> {
    span(memory, at, result.len() as u32)?.copy_from_slice(result);
    Ok(SUCCESS)
}

/// A list of buffers in the guest's memory.
struct Vectors {
    at: u32,
    count: u32,
}

impl Vectors {
    /// Only this one is used, since a guest could name all of its memory many times over.
    fn first(self, memory: &mut [u8]) -> Result<&mut [u8]> {
        if self.count == 0 {
            return Ok(&mut []);
        }
        let fields = span(memory, self.at, 8)?;
        let [at, len] = [0, 4]
            .map(|start| u32::from_le_bytes(std::array::from_fn(|index| fields[start + index])));
        span(memory, at, len)
    }
}

fn read(
    streams: &mut Streams,
    memory: &mut [u8],
    fd: u32,
    vectors: Vectors,
    result: u32,
) -> Result<i32> {
    let buffer = vectors.first(memory)?;
    let count = match fd {
        CHANNEL => streams.to_guest.read(buffer)?,
        STORAGE => streams.saved.read(buffer)?,
        _ => return Ok(BAD_DESCRIPTOR),
    };
    give(memory, result, &(count as u32).to_le_bytes())
}

fn write(
    streams: &mut Streams,
    memory: &mut [u8],
    fd: u32,
    vectors: Vectors,
    result: u32,
) -> Result<i32> {
    let bytes = &*vectors.first(memory)?;
    let sent = streams.from_guest.len() + streams.order.len();
    let held = sent + streams.storing.len() + streams.output.bytes_held();
    if (held + bytes.len()) as u64 > streams.capacity {
        return Err(Error::msg("it sent more than its memory could hold"));
    }
    match fd {
        CHANNEL => streams.from_guest.extend_from_slice(bytes),
        PROGRAMS => streams.order.extend_from_slice(bytes),
        STORAGE => streams.storing.extend_from_slice(bytes),
        1 => streams.output.push(streams.author, Stream::Stdout, bytes),
        2 => streams.output.push(streams.author, Stream::Stderr, bytes),
        AUTHOR => streams.author = u32::from_le_bytes(bytes.try_into()?),
        _ => return Ok(BAD_DESCRIPTOR),
    }
    let count = bytes.len() as u32;
    give(memory, result, &count.to_le_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its one vector, at 0, names `len` bytes at 16.
    fn memory(len: u32) -> Vec<u8> {
        [
            &16_u32.to_le_bytes()[..],
            &len.to_le_bytes(),
            &[0; 8],
            b"data",
        ]
        .concat()
    }

    #[test]
    fn only_the_first_vector_is_looked_at_however_many_are_named() {
        let (mut streams, mut memory) = (
            Streams {
                capacity: 100,
                ..Streams::default()
            },
            memory(4),
        );
        let status = write(
            &mut streams,
            &mut memory,
            CHANNEL,
            Vectors {
                at: 0,
                count: u32::MAX,
            },
            8,
        )
        .unwrap();
        assert_eq!(
            (status, &streams.from_guest[..], memory[8]),
            (SUCCESS, &b"data"[..], 4)
        );
    }

    #[test]
    fn a_length_beyond_the_memory_or_the_limit_ends_the_guest_before_anything_is_copied() {
        for (len, capacity) in [(u32::MAX, u64::MAX), (5, u64::MAX), (4, 3)] {
            let mut streams = Streams {
                capacity,
                ..Streams::default()
            };
            assert!(
                write(
                    &mut streams,
                    &mut memory(len),
                    STORAGE,
                    Vectors { at: 0, count: 1 },
                    8
                )
                .is_err()
            );
            assert_eq!(streams.storing.capacity(), 0);
        }
        assert!(
            read(
                &mut Streams::default(),
                &mut memory(5),
                CHANNEL,
                Vectors { at: 0, count: 1 },
                8
            )
            .is_err()
        );
    }
}
