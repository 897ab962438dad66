//! Python's handle on a [`Service`]. Every wait here is made without the GIL.

use crate::commands::CommandEvents;
use crate::doorbell::Doorbell;
use crate::mailbox::{Mailbox, spin};
use crate::service::{CLOSED, Call, Order, Service, fail};
use crate::threads::{self, Farewell};
use crate::{Error, FileFailure};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use tellin::embedded::Embedded;
use tellin::session::{Session, Setup};
use tellin_machine::Stream;
use tellin_machine::protocol::{self, Action, Answer, FileOperation};
use tellin_machine::vfs::Kind;
use tellin_session::message::{self, Message};

struct Running {
    orders: Sender<Order>,
    doorbell: Arc<Doorbell>,
    /// What came of closing the session.
    closed: Receiver<Result<(), String>>,
}

#[pyclass(frozen)]
pub struct Sandbox {
    running: Mutex<Option<Running>>,
    #[pyo3(get)]
    command_events: Py<CommandEvents>,
    #[pyo3(get)]
    draft: Option<String>,
}

fn open_session(setup: Setup) -> Result<Box<dyn Session>, String> {
    tellin::virtual_host::open(setup, |builder| {
        tellin_sandbox::Sandbox::load()?.host(builder)
    })
}

fn receive<T>(answer: Receiver<T>) -> PyResult<T> {
    let answer = spin(|| answer.try_recv().ok()).or_else(|| answer.recv().ok());
    answer.ok_or_else(|| Error::new_err(CLOSED))
}

fn unexpected() -> PyErr {
    Error::new_err("the sandbox gave an answer that does not fit the call")
}

impl Sandbox {
    /// Returns whether the shell is still open.
    fn order(&self, order: Order) -> bool {
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running.as_ref().is_some_and(|running| {
            let is_sent = running.orders.send(order).is_ok();
            running.doorbell.ring();
            is_sent
        })
    }

    fn with_session<T: Send + 'static>(
        &self,
        py: Python<'_>,
        task: impl FnOnce(&mut dyn Session) -> T + Send + 'static,
    ) -> PyResult<T> {
        let (sender, answer) = mpsc::channel();
        self.order(Order::Use(Box::new(move |session| {
            _ = sender.send(task(session))
        })));
        py.detach(|| receive(answer))
    }

    fn call(&self, py: Python<'_>, call: protocol::Call) -> PyResult<Answer> {
        let answer = self.with_session(py, |session| Some(session.runner()?.call(call)))?;
        match answer.ok_or_else(unexpected)? {
            Answer::Failed(cause) => Err(Error::new_err(cause)),
            Answer::FileError(cause) => Err(FileFailure::new_err(cause.to_string())),
            answer => Ok(answer),
        }
    }

    fn file(&self, py: Python<'_>, path: Vec<u8>, operation: FileOperation) -> PyResult<Answer> {
        let path = path.into();
        self.call(py, protocol::Call::File { path, operation })
    }

    fn act(&self, py: Python<'_>, id: u32, action: Action) -> PyResult<()> {
        self.call(py, protocol::Call::Act { id, action }).map(drop)
    }
}

#[pymethods]
impl Sandbox {
    #[new]
    fn new(
        py: Python<'_>,
        flags: Vec<Vec<u8>>,
        snapshot: Option<Vec<u8>>,
        programs: PathBuf,
    ) -> PyResult<Self> {
        let (orders, inbox) = mpsc::channel();
        let (events, command_events) = mpsc::channel();
        let (announcer, opened) = mpsc::channel();
        let open = move || {
            let embedded = Embedded::open(&flags, snapshot, programs, open_session)?;
            let doorbell = Doorbell::new(&*embedded.session).map_err(|error| error.to_string())?;
            Ok::<_, String>((embedded, Arc::new(doorbell)))
        };
        let serve = move || match open() {
            Ok((embedded, doorbell)) => {
                let draft = embedded
                    .session
                    .draft()
                    .map(|draft| draft.name().to_owned());
                let _ = announcer.send(Ok((draft, doorbell.clone())));
                Service::new(embedded, events).run(&inbox, &doorbell)
            }
            Err(cause) => announcer.send(Err(cause)).or(Ok(())),
        };
        let (closer, closed) = mpsc::channel();
        threads::run(move || -> Farewell {
            let result = serve();
            Box::new(move || _ = closer.send(result))
        })?;
        let (draft, doorbell) = py.detach(|| receive(opened))?.map_err(Error::new_err)?;
        Ok(Self {
            draft,
            running: Mutex::new(Some(Running {
                orders,
                doorbell,
                closed,
            })),
            command_events: Py::new(py, CommandEvents::new(command_events))?,
        })
    }

    fn send(&self, line: &str, is_aside: bool, mailbox: Mailbox) {
        let mut message = Message::parse(line.as_bytes());
        if let message::Action::Run(request, _) = &mut message.action {
            request.is_aside = is_aside;
        }
        let call = Call {
            message,
            mailbox: mailbox.clone(),
        };
        if !self.order(Order::Send(call)) {
            fail(&mailbox, CLOSED);
        }
    }

    fn cancel(&self, mailbox: Mailbox) {
        self.order(Order::Cancel(mailbox));
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let running = self
            .running
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        let Some(Running {
            orders,
            doorbell,
            closed,
        }) = running
        else {
            return Ok(());
        };
        drop(orders);
        doorbell.ring();
        let closed = py.detach(|| receive(closed));
        (closed.unwrap_or_else(|_| Err("the shell's thread failed".into()))).map_err(Error::new_err)
    }

    fn describe(&self, py: Python<'_>) -> PyResult<String> {
        self.with_session(py, |session| session.describe())
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let saved = self.with_session(py, |session| {
            let mut bytes = Vec::new();
            Some(session.runner()?.snapshot(&mut bytes).map(|()| bytes))
        })?;
        (saved.ok_or_else(unexpected)?).map_err(|error| Error::new_err(error.to_string()))
    }

    fn read(&self, py: Python<'_>, path: Vec<u8>) -> PyResult<Vec<u8>> {
        match self.file(py, path, FileOperation::Read)? {
            Answer::Bytes(bytes) => Ok(bytes.into_vec()),
            _ => Err(unexpected()),
        }
    }

    fn write(&self, py: Python<'_>, path: Vec<u8>, contents: Vec<u8>) -> PyResult<()> {
        self.file(py, path, FileOperation::Write(contents.into()))
            .map(drop)
    }

    fn mkdir(&self, py: Python<'_>, path: Vec<u8>) -> PyResult<()> {
        self.file(py, path, FileOperation::MakeDirectory { mode: 0o755 })
            .map(drop)
    }

    fn remove(&self, py: Python<'_>, path: Vec<u8>) -> PyResult<()> {
        self.file(py, path, FileOperation::Remove).map(drop)
    }

    fn listdir(&self, py: Python<'_>, path: Vec<u8>) -> PyResult<Vec<Vec<u8>>> {
        match self.file(py, path, FileOperation::List)? {
            Answer::Entries(entries) => Ok(entries.into_iter().map(|entry| entry.name).collect()),
            _ => Err(unexpected()),
        }
    }

    fn stat(&self, py: Python<'_>, path: Vec<u8>) -> PyResult<(u32, u64, i64)> {
        let Answer::Metadata(found) = self.file(py, path, FileOperation::Metadata)? else {
            return Err(unexpected());
        };
        let type_bits = match found.kind {
            Kind::Fifo => 0o010000,
            Kind::CharDevice => 0o020000,
            Kind::Directory => 0o040000,
            Kind::BlockDevice => 0o060000,
            Kind::File => 0o100000,
            Kind::Symlink => 0o120000,
            Kind::Socket => 0o140000,
        };
        Ok((type_bits | found.mode, found.size, found.modified.seconds))
    }

    fn register(&self, py: Python<'_>, name: String, summary: String) -> PyResult<()> {
        self.call(py, protocol::Call::Register { name, summary })
            .map(drop)
    }

    fn command_read(&self, py: Python<'_>, id: u32) -> PyResult<()> {
        self.act(py, id, Action::Read)
    }

    fn command_write(
        &self,
        py: Python<'_>,
        id: u32,
        is_error: bool,
        bytes: Vec<u8>,
    ) -> PyResult<()> {
        let stream = if is_error {
            Stream::Stderr
        } else {
            Stream::Stdout
        };
        self.act(py, id, Action::Write(stream, bytes.into()))
    }

    fn command_exit(&self, py: Python<'_>, id: u32, status: i32) -> PyResult<()> {
        self.act(py, id, Action::Exit(status))
    }
}
