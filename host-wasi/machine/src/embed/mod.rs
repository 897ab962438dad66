//! The embedding API. It is written once, over any [`Runner`](crate::Runner).

mod builder;
mod collected;
mod command;
mod files;
mod programs;
mod request;
mod shell;
mod system_clock;

pub use builder::Builder;
pub use command::{Answerer, Command, deferred};
pub use programs::Modules;
#[cfg(feature = "disk")]
pub use programs::on_disk;
pub use request::{Aside, Follow, Job, Output, Progress, Request};
pub use shell::Shell;
pub use system_clock::SystemClock;
pub(crate) use system_clock::waker_of_thread;

use crate::protocol::Answer;
use std::fmt;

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

fn unexpected() -> Error {
    Error::Other("the machine gave an answer that does not fit the call".into())
}
