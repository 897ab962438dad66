//! What the server keeps of a request until its last reply: its output, and its entry for the command log.

use crate::caller;
use crate::settings::variable;
use serde::Serialize;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;
use tellin_agent::history::{CommandLog, Entry};
use tellin_agent::output::STREAM_NAMES;
use tellin_native_os::NativeOs;
use tellin_session::message::Form;
use tellin_session::{Bytes, Ending, Replied, Replies, Report, Sink, Stream};

/// The command log, until it has failed once.
#[derive(Clone)]
pub struct History {
    name: &'static str,
    log: Rc<RefCell<Option<CommandLog>>>,
}

impl History {
    pub fn of_user(name: &'static str) -> Self {
        let home = variable("HOME").filter(|home| !home.is_empty());
        let log = home.map(|home| CommandLog::new(Rc::new(NativeOs), &home, name));
        Self {
            name,
            log: Rc::new(log.into()),
        }
    }

    fn append(&self, entry: &Entry) {
        let slot = &mut *self.log.borrow_mut();
        if let Some(log) = slot
            && let Err(error) = log.append(entry)
        {
            let path = String::from_utf8_lossy(&log.path()).into_owned();
            caller::complain(
                self.name,
                &format!("{path}: {error}; requests are not being recorded"),
            );
            *slot = None;
        }
    }
}

pub struct Answer {
    pub replies: Box<dyn Replies>,
    pub form: Form,
    pub history: History,
    pub command: Bytes,
    /// The session's directory when it started.
    pub cwd: String,
}

#[derive(Serialize)]
struct Chunk<'a> {
    id: &'a Option<Box<RawValue>>,
    stream: &'static str,
    #[serde(flatten)]
    contents: Contents<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Contents<'a> {
    Data(Cow<'a, str>),
    Base64(String),
}

/// The line that carries `text` ahead of a reply, or nothing if that is empty.
pub fn chunk(id: &Option<Box<RawValue>>, form: Form, stream: Stream, text: &[u8]) -> String {
    if text.is_empty() {
        return String::new();
    }
    let chunk = Chunk {
        id,
        stream: STREAM_NAMES[stream as usize],
        contents: match form {
            Form::Raw => Contents::Base64(data_encoding::BASE64.encode(text)),
            _ => Contents::Data(String::from_utf8_lossy(text)),
        },
    };
    serde_json::to_string(&chunk).expect("every key is a string") + "\n"
}

impl Sink for Answer {
    type Reply = Replied;

    fn record(&mut self, stream: Stream, bytes: &[u8]) {
        self.replies.record(stream, bytes);
    }

    fn show(&mut self, stream: Stream, text: &[u8]) {
        self.replies.show(stream, text);
    }

    fn take_overflow(&mut self) -> bool {
        self.replies.take_overflow()
    }

    fn end(&mut self, ending: &Ending, duration: Duration) {
        let cwd = if ending.cwd.is_empty() {
            &self.cwd
        } else {
            &ending.cwd
        };
        self.history.append(&Entry {
            status: ending.status,
            duration,
            cwd: cwd.as_bytes(),
            command: &self.command,
        });
    }

    fn reply(&mut self, report: Report) -> Self::Reply {
        self.replies.reply(report)
    }
}
