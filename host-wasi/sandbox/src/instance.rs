//! One guest. A call runs on a stack of its own, so it can be left at any epoch and taken up again, or dropped.

use crate::memory::Budget;
use crate::mounts::Mounts;
use crate::programs::Programs;
use crate::wasi::{self, SharedStreams};
use crate::{Sandbox, image};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;
use tellin_machine::wire::{Message, Response};
use wasmtime::{Memory, ResourceLimiter, Store, Trap, TypedFunc};

const LARGEST_TABLE: usize = 1 << 20;

pub struct Host {
    pub streams: SharedStreams,
    /// Known once it is instantiated.
    pub memory: Option<Memory>,
    budget: Arc<Budget>,
    memory_refused: bool,
}

impl ResourceLimiter for Host {
    fn memory_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.memory_refused = !self.budget.resize_guest(desired as u64);
        Ok(!self.memory_refused)
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(desired <= LARGEST_TABLE)
    }
}

/// Why a guest cannot go on.
pub enum Fault {
    Memory,
    /// It did not return from a call when it had to.
    Unresponsive,
    Trap(String),
}

impl Fault {
    fn new(error: &wasmtime::Error, host: &Host) -> Self {
        match error.downcast_ref() {
            _ if host.memory_refused => Self::Memory,
            Some(Trap::StackOverflow | Trap::MemoryOutOfBounds) => {
                Self::Trap("it overflowed its stack".into())
            }
            _ => Self::Trap(error.root_cause().to_string()),
        }
    }
}

type Parts = (Store<Host>, TypedFunc<(), ()>);

enum State {
    Idle(Parts),
    Calling(Pin<Box<dyn Future<Output = (Parts, wasmtime::Result<()>)>>>),
    Broken,
}

pub struct Instance {
    sandbox: &'static Sandbox,
    streams: SharedStreams,
    state: State,
}

fn put_framed(streams: &mut wasi::Streams, message: &impl serde::Serialize) {
    let mut bytes = Vec::from(std::mem::take(&mut streams.to_guest));
    bytes.clear();
    bytes.shrink_to(1 << 20);
    bytes.extend([0; 4]);
    let mut bytes = postcard::to_extend(message, bytes).expect("every message has an encoding");
    let len = bytes.len() as u32 - 4;
    bytes[..4].copy_from_slice(&len.to_le_bytes());
    streams.to_guest = bytes.into();
}

impl Instance {
    pub fn new(
        sandbox: &'static Sandbox,
        streams: &SharedStreams,
        budget: Arc<Budget>,
    ) -> Result<Self, Fault> {
        let host = Host {
            streams: streams.clone(),
            memory: None,
            budget,
            memory_refused: false,
        };
        let mut store = Store::new(sandbox.module.module().engine(), host);
        store.limiter(|host| host);
        store.epoch_deadline_async_yield_and_update(1);
        // The module has no start function, so there is nothing to wait for.
        let made = pin!(sandbox.module.instantiate_async(&mut store))
            .poll(&mut Context::from_waker(Waker::noop()));
        let Poll::Ready(instance) = made else {
            return Err(Fault::Unresponsive);
        };
        let serve = instance.and_then(|instance| {
            let memory = instance.get_memory(&mut store, "memory");
            let memory = memory.ok_or_else(|| wasmtime::Error::msg("it has no memory"))?;
            image::place_in(memory.data_mut(&mut store))?;
            store.data_mut().memory = Some(memory);
            instance.get_typed_func(&mut store, "serve")
        });
        let serve = serve.map_err(|error| Fault::new(&error, store.data()))?;
        Ok(Self {
            sandbox,
            streams: streams.clone(),
            state: State::Idle((store, serve)),
        })
    }

    /// An instance whose every call fails.
    pub fn broken(sandbox: &'static Sandbox, streams: &SharedStreams) -> Self {
        Self {
            sandbox,
            streams: streams.clone(),
            state: State::Broken,
        }
    }

    pub fn is_in_call(&self) -> bool {
        matches!(self.state, State::Calling(_))
    }

    /// Only between calls. Nothing runs until [`Instance::resume`].
    pub fn begin(&mut self, message: &Message) {
        let State::Idle((mut store, serve)) = std::mem::replace(&mut self.state, State::Broken)
        else {
            return;
        };
        let mut streams = self.streams.lock();
        put_framed(&mut streams, message);
        (streams.from_guest, streams.storing, streams.awaits_mount) =
            (Vec::new(), Vec::new(), false);
        streams.order.clear();
        self.state = State::Calling(Box::pin(async move {
            store.set_epoch_deadline(1);
            let result = serve.call_async(&mut store, ()).await;
            ((store, serve), result)
        }));
    }

    /// Runs the call until it returns, or with `None` until the first epoch after `until`.
    pub fn resume(
        &mut self,
        mounts: &mut Mounts,
        programs: &mut Programs,
        until: Instant,
    ) -> Result<Option<Response>, Fault> {
        let State::Calling(call) = &mut self.state else {
            return Err(Fault::Trap("it could not be restarted".into()));
        };
        loop {
            let polled = self
                .sandbox
                .ticker
                .during(|| call.as_mut().poll(&mut Context::from_waker(Waker::noop())));
            programs.make_room();
            let mut streams = self.streams.lock();
            if let Poll::Ready((parts, result)) = polled {
                self.state = State::Broken;
                result.map_err(|error| Fault::new(&error, parts.0.data()))?;
                let response = postcard::from_bytes(&std::mem::take(&mut streams.from_guest));
                let response = response
                    .map_err(|error| Fault::Trap(format!("its answer cannot be read: {error}")))?;
                self.state = State::Idle(parts);
                return Ok(Some(response));
            }
            let awaits_answer = std::mem::take(&mut streams.awaits_mount);
            if awaits_answer && !streams.order.is_empty() {
                let ticker = &self.sandbox.ticker;
                let report = ticker.during(|| programs.answer(&streams.order));
                streams.order.clear();
                put_framed(&mut streams, &report);
            } else if awaits_answer {
                let answer = mounts.answer(&streams.from_guest);
                streams.from_guest.clear();
                put_framed(&mut streams, &answer);
            }
            if Instant::now() >= until {
                return Ok(None);
            }
        }
    }
}
