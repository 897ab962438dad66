//! `--wire`: stands in for `tellin.wasm` under the npm package, when that has to reach real folders or the network.
//!
//! Standard input brings a snapshot, which may be empty, and then what a runner [writes](tellin_machine::wire) to the
//! guest. Each frame of standard output has three numbers of four bytes, with the lowest first: the descriptor that the
//! guest would have written to, the work, and the length of what follows. A mount's call has descriptor 0, and an
//! empty frame there says that the machine can go on.

use crate::session::{Session, Setup};
use crate::settings::Settings;
use crate::{caller, signals};
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::rc::Rc;
use tellin_agent::output::LogFolder;
use tellin_agent::reply::Reply;
use tellin_machine::protocol::{Answer, CommandEvent, Config};
use tellin_machine::wire::{CHANNEL, Message, MountCall, News, Response, STORAGE, Stored};
use tellin_machine::{Driven, Driving, RemoteBackend, Stream, Written};
use tellin_os::{STDIN, Watch};
use tellin_session::{Host, WorkId};

const MOUNT_CALL: u32 = 0;

fn send(descriptor: u32, work: WorkId, bytes: &[u8]) {
    let heading = [descriptor, work, bytes.len() as u32].map(u32::to_le_bytes);
    // If the caller has gone, the next read says so.
    let _ = caller::print(Stream::Stdout, &[heading.as_flattened(), bytes].concat());
}

fn send_encoded(descriptor: u32, message: &impl serde::Serialize) {
    let encoded = postcard::to_allocvec(message).expect("every message has an encoding");
    send(descriptor, 0, &encoded);
}

fn receive() -> Option<Vec<u8>> {
    let mut length = [0; 4];
    io::stdin().read_exact(&mut length).ok()?;
    let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
    io::stdin().read_exact(&mut bytes).ok().map(|()| bytes)
}

fn ask_mount(call: &MountCall) -> Vec<u8> {
    send_encoded(MOUNT_CALL, call);
    receive().unwrap_or_default()
}

fn echo(written: &Written) {
    send(1 + written.stream as u32, written.work, &written.bytes);
}

struct Machine {
    session: Box<dyn Session>,
    logs: LogFolder,
}

impl Driven for Machine {
    fn host(&mut self) -> &mut dyn Host {
        self.session.host()
    }

    fn take_command_event(&mut self) -> Option<(u32, CommandEvent)> {
        self.session.take_command_event()
    }

    fn logs(&self) -> LogFolder {
        self.logs.clone()
    }

    fn note_reply(&mut self, reply: &Reply) {
        for log in reply.stdout_log.iter().chain(&reply.stderr_log) {
            self.session.share_log(log.as_ref());
        }
    }
}

/// The limits are those of the command line.
fn open(
    settings: &Settings,
    config: Config,
    snapshot: Vec<u8>,
) -> Result<(Machine, Driving), String> {
    let driving = Driving::new(&config, RandomState::new().hash_one(()))?;
    let mut setup = Setup {
        snapshot: Some(snapshot).filter(|bytes| !bytes.is_empty()),
        echo: Some(echo),
        ..settings.setup(config.agent.is_some(), true)?
    };
    let variables = config
        .env
        .into_iter()
        .map(|pair| OsString::from_vec(pair.into_vec()));
    setup
        .flags
        .extend(variables.map(|pair| ("--env", Some(pair))));
    let (session, logs) = ((settings.open)(setup)?, settings.logs());
    Ok((Machine { session, logs }, driving))
}

fn answer(
    machine: &mut Machine,
    driving: &mut Driving,
    message: Message,
) -> Result<(Answer, Option<News>), String> {
    let runner = machine
        .session
        .runner()
        .ok_or("--wire needs a virtual host")?;
    let answer = match message {
        Message::Open { .. } => return Err("the session is already open".into()),
        Message::Order(order) => return Ok((Answer::Done, driving.obey(machine, order)?)),
        Message::Call(call) => runner.call(call),
        Message::Mount { index, point, mode } => {
            let backend = RemoteBackend {
                mount: index,
                exchange: ask_mount,
            };
            runner.mount(&point, Rc::new(backend), mode)
        }
        Message::Save => {
            let mut snapshot = Vec::new();
            runner
                .snapshot(&mut snapshot)
                .map_err(|error| error.to_string())?;
            send(STORAGE, 0, &snapshot);
            Answer::Done
        }
    };
    Ok((answer, None))
}

/// Returns when the next message has come, or the network has something for the machine.
fn wake_for_network(session: &dyn Session) {
    if session.watches().is_empty() {
        return;
    }
    let mut watches = vec![Watch::readable(STDIN)];
    signals::pause(session, None, &mut watches);
    if !watches[0].ready {
        send(MOUNT_CALL, 0, b"");
    }
}

#[inline(never)]
pub fn serve(settings: &Settings) -> Result<i32, String> {
    signals::catch_broken_pipes();
    let (mut snapshot, mut opened) = (receive().unwrap_or_default(), None);
    while let Some(encoded) = receive() {
        let message =
            postcard::from_bytes(&encoded).or(Err("the npm package is of another version"))?;
        let outcome = match (message, &mut opened) {
            (message, Some((machine, driving))) => answer(machine, driving, message),
            (Message::Open { config, .. }, None) => {
                open(settings, config, std::mem::take(&mut snapshot)).map(|parts| {
                    opened = Some(parts);
                    (Answer::Done, None)
                })
            }
            (_, None) => Err("the session is not open".into()),
        };
        let (answer, news) = outcome.unwrap_or_else(|cause| (Answer::Failed(cause), None));
        // This side recovers from a guest's failure itself, so the caller has nothing to store or to watch for.
        let response = Response {
            stored: Stored::Nothing,
            answer,
            news,
            next_signal_in: None,
            revision: 0,
        };
        send_encoded(CHANNEL, &response);
        if let Some((machine, _)) = &opened {
            wake_for_network(&*machine.session);
        }
    }
    opened
        .map_or(Ok(()), |(machine, _)| machine.session.close())
        .map(|()| 0)
}
