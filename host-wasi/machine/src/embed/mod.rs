//! The embedding API. It is written once, over any [`Runner`].

mod builder;
mod command;
mod shell;
mod system_clock;

pub use builder::Builder;
pub use command::{Answerer, Command, deferred};
pub use shell::{Aside, Output, Progress, Request, Shell};
pub use system_clock::SystemClock;

use crate::protocol::{Answer, Call, Config};
use crate::{Clock, Machine, OutputQueue, Stream};
use std::cell::RefCell;
use std::rc::Rc;
use std::{fmt, io};
use tellin_vfs::{Backend, MountMode};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    File {
        path: String,
        cause: tellin_vfs::Error,
    },
    /// A request is already running.
    Busy,
    /// Anything else, such as a snapshot that was refused.
    Other(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File { path, cause } => write!(formatter, "{path}: {cause}"),
            Self::Busy => formatter.write_str("a request is already running"),
            Self::Other(message) => formatter.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

impl Error {
    fn file(path: &[u8], cause: tellin_vfs::Error) -> Self {
        Self::File {
            path: String::from_utf8_lossy(path).into(),
            cause,
        }
    }
}

/// Turns a failure into an error. `path` is what the call was about.
fn check(answer: Answer, path: &[u8]) -> Result<Answer> {
    match answer {
        Answer::Failed(message) => Err(Error::Other(message)),
        Answer::FileError(cause) => Err(Error::file(path, cause)),
        answer => Ok(answer),
    }
}

/// Holds a machine: in this process, or inside a WebAssembly runtime.
pub trait Runner {
    fn call(&mut self, call: Call) -> Answer;
    fn mount(&mut self, point: &[u8], backend: Rc<dyn Backend>, mode: MountMode) -> Answer;
    fn snapshot(&mut self, output: &mut dyn io::Write) -> io::Result<()>;
    fn take_output(&mut self) -> Option<(Stream, Vec<u8>)>;
}

/// Runs a machine on the caller's own thread and heap.
pub struct InProcess {
    machine: Machine,
    output: Rc<RefCell<OutputQueue>>,
}

impl InProcess {
    fn open(config: Config, snapshot: Option<Vec<u8>>, clock: Rc<dyn Clock>) -> Result<Self> {
        let output = Rc::<RefCell<OutputQueue>>::default();
        let mut saved = snapshot.as_deref();
        let saved = saved.as_mut().map(|bytes| bytes as &mut dyn io::Read);
        Ok(Self {
            machine: Machine::new(config, saved, clock, output.clone()).map_err(Error::Other)?,
            output,
        })
    }

    fn duplicate(&self) -> Self {
        let output = Rc::<RefCell<OutputQueue>>::default();
        Self {
            machine: self.machine.duplicate(output.clone()),
            output,
        }
    }
}

impl Runner for InProcess {
    fn call(&mut self, call: Call) -> Answer {
        self.machine.call(call)
    }

    fn mount(&mut self, point: &[u8], backend: Rc<dyn Backend>, mode: MountMode) -> Answer {
        self.machine.mount(point, backend, mode)
    }

    fn snapshot(&mut self, output: &mut dyn io::Write) -> io::Result<()> {
        self.machine.snapshot(output)
    }

    fn take_output(&mut self) -> Option<(Stream, Vec<u8>)> {
        self.output.borrow_mut().pop()
    }
}
