//! What a confined shell asks of whoever keeps its draft, outside the wall.
//!
//! Each question is a socket in `/dev`, and to connect is to ask. So the other side reads nothing, and since it answers
//! with a file, it waits for nothing either.

use crate::error::Lift;
use crate::{descriptors, supervision};
use std::fs::File;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use tellin_os::{Errno, Fd, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// The list of changes, in JSON.
    Changes,
    Diff,
    /// How many requests can be taken back.
    Undoable,
    Undo,
    /// Says that an interactive shell is between two commands.
    Turn,
}

impl Question {
    pub fn name(self) -> &'static str {
        match self {
            Self::Changes => "changes",
            Self::Diff => "diff",
            Self::Undoable => ".undoable",
            Self::Undo => ".undo",
            Self::Turn => ".turn",
        }
    }

    pub fn ask(self) -> Result<File> {
        let socket = UnixStream::connect(format!("/dev/{}", self.name())).lift()?;
        let (_, mut answer) = supervision::receive_descriptors(&socket, &mut [0])?;
        answer.pop().map(File::from).ok_or(Errno::Io)
    }
}

/// To close the socket without this says that it has failed.
pub fn answer(socket: &UnixStream, text: &[u8]) -> Result<()> {
    let file = supervision::own(descriptors::open_bytes(text)?);
    supervision::send_descriptors(socket, &[0], &[file.as_raw_fd()])
}

/// Lets two of the answers be read as files, as they are on the virtual hosts.
pub(crate) fn open(path: &[u8]) -> Result<Fd> {
    let is_at_path =
        |question: &Question| path.strip_prefix(b"/dev/") == Some(question.name().as_bytes());
    let question = [Question::Changes, Question::Diff]
        .into_iter()
        .find(is_at_path);
    question
        .ok_or(Errno::NoDevice)?
        .ask()
        .map(IntoRawFd::into_raw_fd)
}
