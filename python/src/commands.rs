//! What the sandbox has to tell the commands that are written in Python.

use pyo3::prelude::*;
use pyo3::{IntoPyObjectExt, types::PyBytes};
use std::sync::mpsc::Receiver;
use std::sync::{Mutex, PoisonError};
use tellin_machine::protocol::{Bytes, CommandEvent};

/// An iterator that ends when the sandbox has closed.
#[pyclass(frozen)]
pub struct CommandEvents(Mutex<Receiver<(u32, CommandEvent)>>);

impl CommandEvents {
    pub fn new(events: Receiver<(u32, CommandEvent)>) -> Self {
        Self(Mutex::new(events))
    }
}

#[pymethods]
impl CommandEvents {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<(u32, &'static str, Py<PyAny>)>> {
        let next = || self.0.lock().unwrap_or_else(PoisonError::into_inner).recv();
        let Ok((id, event)) = py.detach(next) else {
            return Ok(None);
        };
        let each = |all: Vec<Bytes>| Vec::from_iter(all.into_iter().map(Bytes::into_vec));
        let (kind, details) = match event {
            CommandEvent::Started {
                name,
                args,
                cwd,
                env,
                ..
            } => (
                "started",
                (name, each(args), cwd.into_vec(), each(env)).into_py_any(py)?,
            ),
            CommandEvent::Done(Ok(bytes)) => ("done", PyBytes::new(py, &bytes).into_py_any(py)?),
            CommandEvent::Done(Err(cause)) => ("failed", cause.into_py_any(py)?),
            CommandEvent::Ended => ("ended", py.None()),
        };
        Ok(Some((id, kind, details)))
    }
}
