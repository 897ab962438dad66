//! The embedding process's own clock: the one place where this crate touches the real world.
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "it is the default for embedders"
)]

use crate::Clock;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};
use std::task::{Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant, SystemTime};

#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn monotonic(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    fn park(&self, longest: Duration) {
        std::thread::park_timeout(longest);
    }

    /// SipHash of a counter, under a key from the operating system.
    fn fill_random(&self, buffer: &mut [u8]) {
        let key = RandomState::new();
        for (counter, piece) in buffer.chunks_mut(8).enumerate() {
            piece.copy_from_slice(&key.hash_one(counter).to_le_bytes()[..piece.len()]);
        }
    }
}

struct Unparker(Thread);

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// It ends this thread's [`Clock::park`].
pub fn waker_of_thread() -> Waker {
    Arc::new(Unparker(std::thread::current())).into()
}
