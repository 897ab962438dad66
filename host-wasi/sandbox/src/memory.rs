//! One limit on the memory of a session's guest and of all its programs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Programs leave the guest this share of the limit to grow into, up to [`LARGEST_RESERVE`].
const RESERVED_SHARE: u64 = 16;
const LARGEST_RESERVE: u64 = 16 << 20;

/// A session has one thread. The numbers are atomic only because wasmtime wants what it holds to be `Sync`.
pub struct Budget {
    limit: u64,
    guest: AtomicU64,
    programs: AtomicU64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self {
            limit,
            guest: 0.into(),
            programs: 0.into(),
        }
    }

    fn used(&self) -> u64 {
        self.guest.load(Relaxed) + self.programs.load(Relaxed)
    }

    /// The guest comes first, since losing it costs more: the runner then ends programs until all fits again.
    pub fn resize_guest(&self, bytes: u64) -> bool {
        let fits = bytes <= self.limit;
        if fits {
            self.guest.store(bytes, Relaxed);
        }
        fits
    }

    pub fn is_exceeded(&self) -> bool {
        self.used() > self.limit
    }

    pub fn take_for_program(&self, bytes: u64) -> bool {
        let reserve = LARGEST_RESERVE.min(self.limit / RESERVED_SHARE);
        let fits = self.used().saturating_add(bytes) <= self.limit - reserve;
        if fits {
            self.programs.fetch_add(bytes, Relaxed);
        }
        fits
    }

    pub fn give_back(&self, bytes: u64) {
        self.programs.fetch_sub(bytes, Relaxed);
    }

    pub fn complaint(&self) -> String {
        format!(
            "out of memory (the limit on memory, {} MiB; --max-memory raises it)",
            self.limit >> 20
        )
    }
}
