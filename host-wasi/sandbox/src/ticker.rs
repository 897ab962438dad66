//! Advances wasmtime's epoch, at which every running guest and program hands control back. It sleeps while none runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(2);

pub struct Ticker {
    running: Arc<AtomicUsize>,
    thread: Thread,
}

impl Ticker {
    pub fn start(engine: wasmtime::Engine) -> std::io::Result<Self> {
        let running = Arc::new(AtomicUsize::new(0));
        let count = running.clone();
        let tick = move || {
            loop {
                thread::sleep(TICK);
                engine.increment_epoch();
                crate::programs::advance_epoch();
                if count.load(SeqCst) == 0 {
                    thread::park();
                }
            }
        };
        let thread = thread::Builder::new()
            .name("tellin-ticker".into())
            .stack_size(64 << 10)
            .spawn(tick)?;
        Ok(Self {
            running,
            thread: thread.thread().clone(),
        })
    }

    pub fn during<T>(&self, run_guest: impl FnOnce() -> T) -> T {
        self.running.fetch_add(1, SeqCst);
        self.thread.unpark();
        let result = run_guest();
        self.running.fetch_sub(1, SeqCst);
        result
    }
}
