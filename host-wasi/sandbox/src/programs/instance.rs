//! One running program. It has a stack of its own, and is suspended in each call and at each epoch.

use super::compiler::{Program, STACK};
use crate::memory::Budget;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use tellin_machine::wasi::{Fault, IMPORTS, Order, Report, Step, Store};
use tellin_machine::wire::LARGEST_TRANSFER;
use wasmtime::{
    Caller, Engine, Error, Extern, FuncType, Linker, Memory, ResourceLimiter, Result,
    StoreContextMut, Trap, UpdateDeadline, Val, ValType,
};

/// While the program runs, its store is out of reach. This is how the two sides of the suspension talk.
#[derive(Default)]
struct Exchange {
    stores: Vec<Store>,
    step: Option<Step>,
    report: Option<Report>,
    /// The bytes that have been charged to the budget.
    size: u64,
    was_refused: bool,
}

#[derive(Clone)]
struct Shared {
    exchange: Arc<Mutex<Exchange>>,
    budget: Arc<Budget>,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Exchange> {
        self.exchange.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn charge(&self, bytes: usize) -> bool {
        let (fits, mut exchange) = (self.budget.take_for_program(bytes as u64), self.lock());
        if fits {
            exchange.size += bytes as u64;
        }
        exchange.was_refused |= !fits;
        fits
    }

    fn grow(&self, from: usize, to: usize, most: Option<usize>, unit: usize) -> Result<bool> {
        let bytes = to.saturating_sub(from).saturating_mul(unit);
        Ok(most.is_none_or(|most| to <= most) && self.charge(bytes))
    }
}

pub struct Host {
    shared: Shared,
    /// Known from its first call on.
    memory: Option<Memory>,
}

impl ResourceLimiter for Host {
    fn memory_growing(&mut self, from: usize, to: usize, most: Option<usize>) -> Result<bool> {
        self.shared.grow(from, to, most, 1)
    }

    fn table_growing(&mut self, from: usize, to: usize, most: Option<usize>) -> Result<bool> {
        self.shared.grow(from, to, most, size_of::<usize>())
    }

    /// Each takes gigabytes of address space, however small it is.
    fn memories(&self) -> usize {
        4
    }
}

#[derive(Debug)]
struct BadAddress;

impl std::fmt::Display for BadAddress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("it passed an address outside its memory to a call")
    }
}

impl std::error::Error for BadAddress {}

fn span(memory: &mut [u8], at: u32, len: usize) -> Result<&mut [u8]> {
    let rest = memory.get_mut(at as usize..);
    Ok(rest
        .and_then(|rest| rest.get_mut(..len))
        .ok_or(BadAddress)?)
}

fn make_stores(memory: &mut [u8], stores: Vec<Store>) -> Result<()> {
    for store in stores {
        match store {
            Store::Bytes { at, bytes } => span(memory, at, bytes.len())?.copy_from_slice(&bytes),
            Store::Bits { at, bits } => {
                let word = span(memory, at, size_of_val(&bits))?.iter_mut();
                word.zip(bits.to_le_bytes())
                    .for_each(|(byte, bits)| *byte |= bits);
            }
        }
    }
    Ok(())
}

async fn suspend() {
    let mut has_paused = false;
    poll_fn(|_| match std::mem::replace(&mut has_paused, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await
}

/// Hands the call to the guest, and serves it the program's memory until it has an errno.
async fn call_guest(mut caller: Caller<'_, Host>, import: u16, args: Vec<u64>) -> Result<u16> {
    if caller.data().memory.is_none() {
        caller.data_mut().memory = caller.get_export("memory").and_then(Extern::into_memory);
    }
    let memory = caller.data().memory.ok_or(BadAddress)?;
    caller.data().shared.lock().report = Some(Report::Called { import, args });
    loop {
        suspend().await;
        let (bytes, host) = memory.data_and_store_mut(&mut caller);
        let mut exchange = host.shared.lock();
        make_stores(bytes, std::mem::take(&mut exchange.stores))?;
        match exchange.step {
            Some(Step::Return(errno)) => return Ok(errno),
            Some(Step::Read { at, len }) if len as usize <= LARGEST_TRANSFER => {
                let read = span(bytes, at, len as usize)?.to_vec();
                exchange.report = Some(Report::Bytes(read.into()));
            }
            _ => return Err(Error::msg("the machine did not answer its call")),
        }
    }
}

fn pause_at_epoch(mut store: StoreContextMut<Host>) -> Result<UpdateDeadline> {
    let stores = std::mem::take(&mut store.data().shared.lock().stores);
    if let Some(memory) = store.data().memory {
        make_stores(memory.data_mut(&mut store), stores)?;
    }
    Ok(UpdateDeadline::Yield(1))
}

pub fn linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    for (index, import) in (0..).zip(IMPORTS) {
        let kind = |is_wide| if is_wide { ValType::I64 } else { ValType::I32 };
        let result = import.has_result().then_some(ValType::I32);
        let signature = FuncType::new(engine, import.parameter_widths().map(kind), result);
        linker.func_new_async(
            import.module,
            import.name,
            signature,
            move |caller, args, results| {
                let bits = |arg: &Val| arg.i64().or(arg.i32().map(i64::from)).unwrap_or_default();
                let args = args.iter().map(|arg| bits(arg).cast_unsigned()).collect();
                Box::new(async move {
                    let errno = call_guest(caller, index, args).await?;
                    results.fill(Val::I32(errno.into()));
                    Ok(())
                })
            },
        )?;
    }
    Ok(linker)
}

fn fault(error: &Error) -> Fault {
    match error.downcast_ref() {
        Some(Trap::StackOverflow) => Fault::Strayed("it overflowed its stack".into()),
        Some(Trap::MemoryOutOfBounds) => {
            Fault::Strayed("it reached outside its memory, or overflowed its stack".into())
        }
        Some(Trap::UnreachableCodeReached) => {
            Fault::Aborted("it aborted (wasm trap: unreachable)".into())
        }
        _ if error.is::<BadAddress>() => Fault::Strayed(BadAddress.to_string()),
        _ => Fault::Aborted(error.root_cause().to_string()),
    }
}

type Run = Pin<Box<dyn Future<Output = Result<(), Fault>>>>;

pub struct Instance {
    shared: Shared,
    /// Until it has returned.
    running: Option<Run>,
}

impl Instance {
    /// Nothing runs until the first order.
    pub fn new(program: Program, budget: Arc<Budget>) -> Result<Self, String> {
        let shared = Shared {
            exchange: Arc::default(),
            budget,
        };
        if !shared.charge(STACK) {
            return Err(shared.budget.complaint());
        }
        let host = Host {
            shared: shared.clone(),
            memory: None,
        };
        let mut store = wasmtime::Store::new(program.module().engine(), host);
        store.limiter(|host| host);
        store.epoch_deadline_callback(pause_at_epoch);
        store.set_epoch_deadline(1);
        let run = async move {
            let instance = program.instantiate_async(&mut store).await;
            let start = instance
                .and_then(|instance| instance.get_typed_func::<(), ()>(&mut store, "_start"))
                .map_err(|error| Fault::Unstartable(error.root_cause().to_string()))?;
            let ended = start.call_async(&mut store, ()).await;
            ended.map_err(|error| fault(&error))
        };
        Ok(Self {
            shared,
            running: Some(Box::pin(run)),
        })
    }

    pub fn size(&self) -> u64 {
        self.shared.lock().size
    }

    pub fn refusal(&self) -> Option<String> {
        (self.shared.lock().was_refused).then(|| self.shared.budget.complaint())
    }

    /// Runs until the next call or epoch.
    pub fn obey(&mut self, Order { stores, step, .. }: Order) -> Report {
        let Some(running) = &mut self.running else {
            return Report::Returned;
        };
        let mut exchange = self.shared.lock();
        exchange.stores.extend(stores);
        exchange.step = Some(step);
        drop(exchange);
        let context = &mut Context::from_waker(Waker::noop());
        let Poll::Ready(ended) = running.as_mut().poll(context) else {
            return self.shared.lock().report.take().unwrap_or(Report::Paused);
        };
        self.running = None;
        ended.map_or_else(Report::Failed, |()| Report::Returned)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.shared.budget.give_back(self.size());
    }
}
