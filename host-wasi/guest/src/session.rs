//! A persistent session, one message at a time.

use crate::local::Local;
use crate::wasi::{self, Descriptor, Runtime};
use std::cell::RefCell;
use std::io::Read;
use std::rc::Rc;
use tellin_agent::output::LogFolder;
use tellin_agent::reply::Reply;
use tellin_machine::protocol::{Answer, CommandEvent, Config};
use tellin_machine::wire::{CHANNEL, Message, MountCall, Response, STORAGE, Stored};
use tellin_machine::{Clock, Driven, Driving, RemoteBackend, Runner, VirtualHost};
use tellin_session::Host;

thread_local!(static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) });

pub fn send(message: &impl serde::Serialize) {
    send_to(CHANNEL, message);
}

pub fn send_to(fd: u32, message: &impl serde::Serialize) {
    wasi::write_all(
        fd,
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

fn ask_mount(call: &MountCall) -> Vec<u8> {
    send(call);
    wasi::yield_to_runner();
    receive()
}

pub fn serve() {
    let message = postcard::from_bytes(&receive())
        .map_err(|error| format!("a message cannot be read: {error}"));
    let response = SESSION.with_borrow_mut(|session| match (message?, session) {
        (
            Message::Open {
                config,
                restore,
                drives,
            },
            session @ None,
        ) => {
            crate::report_panics();
            *session = Some(Session::open(config, restore, drives)?);
            Ok(bare(Answer::Done))
        }
        (message, Some(session)) => session.answer(message),
        (_, None) => Err("the session is not open".into()),
    });
    send(&response.unwrap_or_else(|message| bare(Answer::Failed(message))));
}

fn bare(answer: Answer) -> Response {
    Response {
        stored: Stored::Nothing,
        answer,
        news: None,
        next_signal_in: None,
        revision: 0,
    }
}

struct Session {
    host: VirtualHost<Local>,
    /// Unless the runner has a driver of its own.
    driving: Option<Driving>,
}

struct OwnMachine<'a>(&'a mut VirtualHost<Local>);

impl Driven for OwnMachine<'_> {
    fn host(&mut self) -> &mut dyn Host {
        self.0
    }

    fn take_command_event(&mut self) -> Option<(u32, CommandEvent)> {
        self.0.take_command_event()
    }

    fn logs(&self) -> LogFolder {
        LogFolder::new(self.0.peek_at_runner().machine.clerk_os(), "tellin", None)
    }

    /// Its logs are files of the machine.
    fn note_reply(&mut self, _: &Reply) {
        self.0.runner().note_change();
    }
}

impl Session {
    fn open(config: Config, restore: bool, drives: bool) -> Result<Self, String> {
        let start_driving = || {
            let mut seed = [0; 8];
            Runtime.fill_random(&mut seed);
            Driving::new(&config, u64::from_ne_bytes(seed))
        };
        let driving = drives.then(start_driving).transpose()?;
        let limits = config.limits;
        let host = VirtualHost::new(
            Local::open(config, restore, drives)?,
            Rc::new(Runtime),
            limits,
        );
        Ok(Self { host, driving })
    }

    fn answer(&mut self, message: Message) -> Result<Response, String> {
        let mut news = None;
        let answer = match (message, &mut self.driving) {
            (Message::Open { .. }, _) => return Err("the session is already open".into()),
            (Message::Order(_), None) => return Err("the session has no driver".into()),
            (Message::Order(order), Some(driving)) => {
                match driving.obey(&mut OwnMachine(&mut self.host), order) {
                    Ok(heard) => {
                        news = heard;
                        Answer::Done
                    }
                    Err(cause) => Answer::Failed(cause),
                }
            }
            (Message::Call(call), _) => self.host.call(call),
            (Message::Mount { index, point, mode }, _) => {
                let backend = RemoteBackend {
                    mount: index,
                    exchange: ask_mount,
                };
                (self.host.runner()).mount(&point, Rc::new(backend), mode)
            }
            (Message::Save, _) => {
                let saved = self.host.runner().snapshot(&mut Descriptor(STORAGE));
                saved.map_or_else(|error| Answer::Failed(error.to_string()), |()| Answer::Done)
            }
        };
        let stored = if self.host.peek_at_runner().needs_checkpoint() {
            self.host.runner().checkpoint()?
        } else {
            Stored::Nothing
        };
        Ok(Response {
            stored,
            answer,
            news,
            next_signal_in: (self.driving.as_ref())
                .and_then(|driving| driving.time_to_next_signal(Runtime.monotonic())),
            revision: self.host.peek_at_runner().machine.revision(),
        })
    }
}
