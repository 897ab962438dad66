//! Caught signals set a bit, which the engine collects between commands.

use crate::error::check;
use nix::sys::signal::{SigSet, SigmaskHow};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use tellin_os::{Disposition, Errno, Result, Signal};

/// Bit `n - 1` stands for the host's signal `n`.
static CAUGHT: AtomicU64 = AtomicU64::new(0);
static ARRIVED: AtomicU64 = AtomicU64::new(0);
/// A signal has arrived, and has neither been taken nor interrupted a call.
static UNREPORTED: AtomicBool = AtomicBool::new(false);

extern "C" fn note_arrival(number: libc::c_int) {
    ARRIVED.fetch_or(1 << (number - 1), Relaxed);
    UNREPORTED.store(true, Relaxed);
}

pub fn from_number(number: libc::c_int) -> Signal {
    Signal::from_number(number.into()).unwrap_or(Signal::KILL)
}

pub fn take() -> Option<Signal> {
    let arrived = ARRIVED.load(Relaxed);
    if arrived == 0 {
        return None;
    }
    let bit = arrived.trailing_zeros();
    UNREPORTED.store(false, Relaxed);
    ARRIVED.fetch_and(!(1 << bit), Relaxed);
    Some(from_number(bit as libc::c_int + 1))
}

/// Fails for a signal that came just too early to interrupt the call that is about to block.
pub fn report_arrival() -> Result<()> {
    reporting(if UNREPORTED.load(Relaxed) {
        Err(Errno::Interrupted)
    } else {
        Ok(())
    })
}

/// Makes sure that one signal interrupts only one call.
pub fn reporting<T>(result: Result<T>) -> Result<T> {
    if let Err(Errno::Interrupted) = result {
        UNREPORTED.store(false, Relaxed);
    }
    result
}

fn set_handler(number: libc::c_int, handler: libc::sighandler_t) -> Result<libc::sighandler_t> {
    // SAFETY: all zeros is a valid `sigaction`, with no flags: so calls are interrupted rather than restarted.
    let (mut action, mut previous): (libc::sigaction, libc::sigaction) =
        unsafe { std::mem::zeroed() };
    action.sa_sigaction = handler;
    // SAFETY: both pointers are valid, and the only handler ever installed touches nothing but atomics.
    check(unsafe { libc::sigaction(number, &action, &mut previous) })?;
    Ok(previous.sa_sigaction)
}

pub fn set_disposition(signal: Signal, disposition: Disposition) -> Result<Disposition> {
    let number = Some(signal.number())
        .filter(|&number| number > 0)
        .ok_or(Errno::Invalid)?;
    let handler = match disposition {
        Disposition::Catch => note_arrival as *const () as libc::sighandler_t,
        // Ignoring CHLD would make the kernel discard the statuses of children.
        Disposition::Ignore if signal != Signal::CHLD => libc::SIG_IGN,
        _ => libc::SIG_DFL,
    };
    let previous = set_handler(number, handler)?;
    let bit = 1 << (number - 1);
    let caught = match disposition {
        Disposition::Catch => CAUGHT.fetch_or(bit, Relaxed),
        _ => CAUGHT.fetch_and(!bit, Relaxed),
    };
    Ok(match previous {
        libc::SIG_IGN => Disposition::Ignore,
        _ if caught & bit != 0 => Disposition::Catch,
        _ => Disposition::Default,
    })
}

/// Undoes a CHLD that the parent left ignored, once, before the first child starts.
pub fn expect_children() {
    static DONE: AtomicBool = AtomicBool::new(false);
    if !DONE.swap(true, Relaxed) && CAUGHT.load(Relaxed) & (1 << (libc::SIGCHLD - 1)) == 0 {
        let _ = set_handler(libc::SIGCHLD, libc::SIG_DFL);
    }
}

/// In a new process, gives caught signals their default action. It writes no memory, which the parent may share.
pub fn remove_handlers() {
    let mut caught = CAUGHT.load(Relaxed);
    while caught != 0 {
        let _ = set_handler(caught.trailing_zeros() as libc::c_int + 1, libc::SIG_DFL);
        caught &= caught - 1;
    }
}

/// In a forked process, drops what the parent caught.
pub fn forget() {
    CAUGHT.store(0, Relaxed);
    ARRIVED.store(0, Relaxed);
    UNREPORTED.store(false, Relaxed);
}

/// Holds signals back until it is dropped.
pub struct Blocked {
    pub previous: SigSet,
}

impl Blocked {
    pub fn all() -> Option<Self> {
        SigSet::all()
            .thread_swap_mask(SigmaskHow::SIG_SETMASK)
            .ok()
            .map(|previous| Self { previous })
    }

    /// Costs nothing when no handler could run.
    pub fn if_any_caught() -> Option<Self> {
        if CAUGHT.load(Relaxed) == 0 {
            None
        } else {
            Self::all()
        }
    }

    pub fn restore(&self) {
        let _ = self.previous.thread_set_mask();
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        self.restore();
    }
}
