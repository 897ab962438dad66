//! One client: its unread lines, its waiting requests and its unsent replies. Nothing here blocks.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;
use tellin_os::Watch;
use tellin_session::message::{Action, LONGEST_REQUEST, Message};

/// A client with this much waiting, or unsent, gets no further until it reads its replies.
const MOST_REQUESTS: usize = 1024;
const MOST_UNSENT: usize = 1 << 20;

pub struct Queued {
    pub message: Message,
    pub arrived: Instant,
    size: usize,
}

pub struct Connection {
    stream: UnixStream,
    line: Vec<u8>,
    /// The line was too long, and its rest is being dropped.
    overflowed: bool,
    waiting: VecDeque<Queued>,
    unsent: VecDeque<u8>,
    /// It will send no more, but may still be listening.
    silent: bool,
    pub gone: bool,
    /// Its place in the queue of clients. Lower goes first.
    pub ticket: Option<u64>,
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

impl Connection {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        let (line, waiting, unsent) = Default::default();
        Ok(Self {
            stream,
            line,
            overflowed: false,
            waiting,
            unsent,
            silent: false,
            gone: false,
            ticket: None,
        })
    }

    fn has_room(&self) -> bool {
        self.waiting.len() < MOST_REQUESTS
            && self.waiting.iter().map(|queued| queued.size).sum::<usize>() < LONGEST_REQUEST
    }

    /// What to wait for: reading, then writing. A negative descriptor is never ready.
    pub fn watches(&self) -> [Watch; 2] {
        let when = |wanted: bool| {
            if wanted && !self.gone {
                self.stream.as_raw_fd()
            } else {
                -1
            }
        };
        [
            Watch::readable(when(!self.silent && self.has_room())),
            Watch::writable(when(!self.unsent.is_empty())),
        ]
    }

    /// Queues the requests that have arrived, and returns the ids that the client cancelled.
    pub fn receive(&mut self, buffer: &mut [u8]) -> Vec<Option<String>> {
        let mut cancelled = Vec::new();
        match self.stream.read(buffer) {
            Ok(0) => {
                self.silent = true;
                if !self.line.is_empty() || self.overflowed {
                    cancelled.extend(self.end_line());
                }
                self.probe();
            }
            Ok(count) => {
                for piece in buffer[..count].split_inclusive(|&byte| byte == b'\n') {
                    let complete = piece.strip_suffix(b"\n");
                    self.extend_line(complete.unwrap_or(piece));
                    cancelled.extend(complete.and_then(|_| self.end_line()));
                }
            }
            Err(error) => self.gone |= !is_transient(&error),
        }
        cancelled
    }

    fn extend_line(&mut self, piece: &[u8]) {
        self.overflowed |= self.line.len() + piece.len() > LONGEST_REQUEST;
        if self.overflowed {
            self.line = Vec::new();
        } else {
            self.line.extend_from_slice(piece);
        }
    }

    fn end_line(&mut self) -> Option<Option<String>> {
        let line = std::mem::take(&mut self.line);
        let message = if std::mem::take(&mut self.overflowed) {
            Message::too_long()
        } else {
            Message::parse(&line)
        };
        if message.action != Action::Cancel {
            self.waiting.push_back(Queued {
                message,
                arrived: Instant::now(),
                size: line.len(),
            });
            return None;
        }
        let id = id_text(&message);
        for queued in &mut self.waiting {
            if id_text(&queued.message) == id {
                queued.message.action = Action::Cancel;
            }
        }
        Some(id)
    }

    /// Whether only [`Connection::probe`] can tell that it has left.
    pub fn needs_probe(&self) -> bool {
        !self.gone && (self.silent || !self.has_room())
    }

    /// An empty write tells a client that has left from one that has only finished sending.
    pub fn probe(&mut self) {
        self.gone |= self
            .stream
            .write(&[])
            .is_err_and(|error| !is_transient(&error));
    }

    pub fn is_ready(&self) -> bool {
        !self.gone && !self.waiting.is_empty() && self.unsent.len() < MOST_UNSENT
    }

    /// The first of its messages that `is_chosen`, given its place in the queue.
    pub fn take_message(
        &mut self,
        mut is_chosen: impl FnMut(usize, &Message) -> bool,
    ) -> Option<Queued> {
        let mut queue = self.waiting.iter().enumerate();
        let place = queue.position(|(place, queued)| is_chosen(place, &queued.message))?;
        self.waiting.remove(place)
    }

    pub fn is_done(&self) -> bool {
        self.gone || (self.silent && self.waiting.is_empty() && self.unsent.is_empty())
    }

    pub fn has_unsent(&self) -> bool {
        !self.gone && !self.unsent.is_empty()
    }

    pub fn send(&mut self, line: &str) {
        if !self.gone {
            self.unsent.extend(line.as_bytes());
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        while self.has_unsent() {
            match self.stream.write(self.unsent.as_slices().0) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if is_transient(&error) => return,
                Err(_) => self.gone = true,
            }
        }
        self.unsent.shrink_to(1 << 16);
    }
}

pub fn id_text(message: &Message) -> Option<String> {
    message.id.as_ref().map(|id| id.get().to_owned())
}
