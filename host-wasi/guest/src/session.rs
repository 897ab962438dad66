//! A persistent session, one message at a time.

use crate::mounts::RemoteBackend;
use crate::wasi::{self, Descriptor, Runtime};
use std::cell::RefCell;
use std::io::{BufReader, Read};
use std::rc::Rc;
use std::time::Duration;
use tellin_agent::output::{Budget, Capture, Captured, LogFolder};
use tellin_agent::reply::Reply;
use tellin_machine::protocol::{
    Answer, Call, Config, FileOperation, Outcome, OverlayOperation, Script, Step,
};
use tellin_machine::wire::{CHANNEL, Message, Response, STORAGE, Stored};
use tellin_machine::{Console, Machine, OutputQueue, Stream};

thread_local!(static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) });

pub fn send(message: &impl serde::Serialize) {
    wasi::write_all(
        CHANNEL,
        &postcard::to_allocvec(message).expect("every message has an encoding"),
    );
}

pub fn receive() -> Vec<u8> {
    let mut len = [0; 4];
    Descriptor(CHANNEL)
        .read_exact(&mut len)
        .expect("the runner has sent a message");
    let mut message = vec![0; u32::from_le_bytes(len) as usize];
    Descriptor(CHANNEL)
        .read_exact(&mut message)
        .expect("the runner has sent all of the message");
    message
}

pub fn serve() {
    let message = postcard::from_bytes(&receive())
        .map_err(|error| format!("a message cannot be read: {error}"));
    let response = SESSION.with_borrow_mut(|session| match (message?, session) {
        (
            Message::Open {
                config,
                restore,
                replies,
            },
            session @ None,
        ) => {
            crate::report_panics();
            *session = Some(Session::open(config, restore, replies)?);
            Ok(Response {
                stored: Stored::Nothing,
                answer: Answer::Done,
            })
        }
        (message, Some(session)) => session.answer(message),
        (_, None) => Err("the session is not open".into()),
    });
    send(&response.unwrap_or_else(|message| Response {
        stored: Stored::Nothing,
        answer: Answer::Failed(message),
    }));
}

/// Sends output to the runner, and keeps a copy for the reply if one is wanted.
struct Tee(Option<RefCell<OutputQueue>>);

impl Console for Tee {
    fn write(&self, stream: Stream, bytes: &[u8]) -> bool {
        self.0.iter().all(|copy| copy.write(stream, bytes)) && Runtime.write(stream, bytes)
    }
}

struct Session {
    machine: Machine,
    console: Rc<Tee>,
    budget: Budget,
    captures: Option<[Capture; 2]>,
    finished: Option<(Outcome, [Captured; 2])>,
    /// Whether another work can follow the running one, so that a checkpoint is worth taking.
    persistent: bool,
}

impl Session {
    fn open(config: Config, restore: bool, replies: bool) -> Result<Self, String> {
        let variable = |name: &str| {
            config.env.iter().rev().find_map(|pair| {
                pair.strip_prefix(format!("{name}=").as_bytes())
                    .map(Vec::from)
            })
        };
        let budget = if replies {
            Budget::default().configured(variable)?
        } else {
            Budget::UNLIMITED
        };
        let console = Rc::new(Tee(replies.then(RefCell::default)));
        let mut storage = restore.then(|| BufReader::new(Descriptor(STORAGE)));
        let snapshot = storage.as_mut().map(|storage| storage as &mut dyn Read);
        let machine = Machine::new(config, snapshot, Rc::new(Runtime), console.clone())?;
        Ok(Self {
            machine,
            console,
            budget,
            captures: None,
            finished: None,
            persistent: true,
        })
    }

    fn answer(&mut self, message: Message) -> Result<Response, String> {
        let answer = match message {
            Message::Open { .. } => return Err("the session is already open".into()),
            Message::Call(call) => return self.call(call),
            Message::Mount { index, point, mode } => {
                self.machine
                    .mount(&point, Rc::new(RemoteBackend(index)), mode)
            }
            Message::Save => {
                self.machine
                    .snapshot(&mut Descriptor(STORAGE))
                    .map_err(|error| error.to_string())?;
                Answer::Done
            }
            Message::Replay(stream, bytes) => {
                self.capture(stream, &bytes);
                Answer::Done
            }
            Message::Reply {
                status,
                duration_ms,
            } => {
                let (outcome, [stdout, stderr]) =
                    self.finished.take().ok_or("no work has finished")?;
                let reply = Reply::new(
                    Outcome { status, ..outcome }.into(),
                    stdout,
                    stderr,
                    Duration::from_millis(duration_ms),
                );
                Answer::Bytes(reply.to_json().into_bytes().into())
            }
        };
        Ok(Response {
            stored: Stored::Nothing,
            answer,
        })
    }

    fn call(&mut self, call: Call) -> Result<Response, String> {
        use FileOperation::{List, Metadata, Read};
        let mut worth_keeping = match &call {
            Call::File { operation, .. } => !matches!(operation, Read | List | Metadata),
            Call::Overlay { operation, .. } => !matches!(
                operation,
                OverlayOperation::Take { .. } | OverlayOperation::Read { .. }
            ),
            _ => false,
        };
        if let Call::Start(work) = &call {
            self.persistent = !matches!(work.script, Script::Main { .. });
            let folder = self
                .console
                .0
                .as_ref()
                .map(|_| LogFolder::new(self.machine.own_os(), "tellin", None));
            self.captures = folder.map(|folder| {
                ["stdout", "stderr"].map(|label| Capture::new(self.budget, folder.clone(), label))
            });
        }
        let answer = self.machine.call(call);
        while let Some((stream, bytes)) = self
            .console
            .0
            .as_ref()
            .and_then(|copy| copy.borrow_mut().pop())
        {
            self.capture(stream, &bytes);
        }
        if let Answer::Step(Step::Finished(outcome)) = &answer {
            self.finished = self
                .captures
                .take()
                .map(|captures| (outcome.clone(), captures.map(Capture::finish)));
            worth_keeping = true;
        }
        let stored = if worth_keeping && self.persistent && !self.machine.is_working() {
            self.machine
                .checkpoint(&mut Descriptor(STORAGE))
                .map_err(|error| error.to_string())?
        } else {
            Stored::Nothing
        };
        Ok(Response { stored, answer })
    }

    fn capture(&mut self, stream: Stream, bytes: &[u8]) {
        if let Some(captures) = &mut self.captures {
            captures[stream as usize].push(bytes);
        }
    }
}
