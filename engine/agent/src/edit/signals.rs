//! Holds back the signals that would end an edit, until it has cleared up.

use crate::call::Outcome;
use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use tellin_os::{Disposition, Errno, Fd, Os, Result, Signal};

const DEADLY: [Signal; 5] = [
    Signal::HUP,
    Signal::INT,
    Signal::QUIT,
    Signal::TERM,
    Signal::XFSZ,
];

/// Nothing may wait long without [`Deferred::check`] or [`Deferred::read`].
pub struct Deferred {
    os: Rc<dyn Os>,
    arrived: Cell<Option<Signal>>,
    must_finish: Cell<bool>,
}

impl Deferred {
    /// Runs `edit`, and then dies of any signal that came meanwhile.
    pub async fn around<T>(
        os: &Rc<dyn Os>,
        edit: impl AsyncFnOnce(&Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let mut before = Vec::new();
        for signal in DEADLY {
            match os.set_disposition(signal, Disposition::Catch)? {
                Disposition::Ignore => _ = os.set_disposition(signal, Disposition::Ignore)?,
                disposition => before.push((signal, disposition)),
            }
        }
        let signals = Self {
            os: os.clone(),
            arrived: Cell::new(None),
            must_finish: Cell::new(false),
        };
        let outcome = edit(&signals).await;
        for (signal, disposition) in before {
            os.set_disposition(signal, disposition)?;
        }
        if let Some(signal) = signals.arrival() {
            os.signal(os.pid(), signal).await?;
        }
        outcome
    }

    fn arrival(&self) -> Option<Signal> {
        while let Some(signal) = self.os.take_signal() {
            self.arrived.set(
                self.arrived
                    .get()
                    .or(DEADLY.contains(&signal).then_some(signal)),
            );
        }
        self.arrived.get()
    }

    /// From here on, stopping would leave some files changed and others not.
    pub fn finish_regardless(&self) {
        self.must_finish.set(true);
    }

    /// Fails once a signal has come.
    pub fn check(&self) -> Result<()> {
        if self.arrival().is_some() && !self.must_finish.get() {
            Err(Errno::Interrupted)
        } else {
            Ok(())
        }
    }

    pub async fn read(&self, fd: Fd, buffer: &mut [u8]) -> Result<usize> {
        loop {
            self.check()?;
            match poll_fn(|_| self.os.poll_read(fd, buffer)).await {
                Err(Errno::Interrupted) => {}
                // Input may have ended only because the same signal killed its writer.
                result => return self.check().and(result),
            }
        }
    }
}
