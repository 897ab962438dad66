//! Carries one call's output and reply to the Python thread or task that waits for them. Posting needs no GIL.

use pyo3::prelude::*;
use std::collections::VecDeque;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Python acts on a signal only once a call has returned.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
/// A quick request is over sooner than a sleeping thread wakes.
const SPIN: Duration = Duration::from_micros(100);

/// `stdout`, `stderr`, `reply` or `failure`, and its bytes.
type Letter = (String, Vec<u8>);

#[derive(Default)]
struct Contents {
    letters: VecDeque<Letter>,
    /// For an event loop: the first has one byte to read whenever there are letters.
    bell: Option<(UnixStream, UnixStream)>,
}

#[pyclass(frozen, from_py_object)]
#[derive(Clone, Default)]
pub struct Mailbox(Arc<(Mutex<Contents>, Condvar)>);

/// Asks again and again for a moment, but lets any other thread go first.
pub fn spin<T>(mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        let found = ask();
        if found.is_some() || began.elapsed() > SPIN {
            return found;
        }
        std::thread::yield_now();
    }
}

impl Contents {
    fn ring(&mut self) {
        if let Some((_, writer)) = &mut self.bell {
            // The socket is empty, and its other end is held here.
            let _ = writer.write_all(&[0]);
        }
    }

    fn take(&mut self) -> Option<Letter> {
        let letter = self.letters.pop_front()?;
        if let Some((reader, _)) = self.bell.as_mut().filter(|_| self.letters.is_empty()) {
            let _ = reader.read_exact(&mut [0]);
        }
        Some(letter)
    }
}

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[pymethods]
impl Mailbox {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    pub fn post(&self, kind: &str, bytes: Vec<u8>) {
        let mut contents = self.lock();
        if contents.letters.is_empty() {
            contents.ring();
        }
        contents.letters.push_back((kind.into(), bytes));
        drop(contents);
        self.0.1.notify_one();
    }

    fn poll(&self) -> Option<Letter> {
        self.lock().take()
    }

    fn wait(&self, py: Python<'_>) {
        let is_empty = |contents: &mut Contents| contents.letters.is_empty();
        py.detach(|| {
            if spin(|| (!is_empty(&mut self.lock())).then_some(())).is_none() {
                drop((self.0.1).wait_timeout_while(self.lock(), LONGEST_WAIT, is_empty));
            }
        });
    }

    fn fileno(&self) -> PyResult<RawFd> {
        let mut contents = self.lock();
        if let Some((reader, _)) = &contents.bell {
            return Ok(reader.as_raw_fd());
        }
        let descriptor = contents.bell.insert(UnixStream::pair()?).0.as_raw_fd();
        if !contents.letters.is_empty() {
            contents.ring();
        }
        Ok(descriptor)
    }
}
