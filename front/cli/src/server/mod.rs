//! `--serve`: one shell, and any number of clients that take turns at it.

mod answer;
mod connection;
pub mod socket;

use crate::caller;
use crate::session::Session;
use crate::settings::{Settings, variable};
use crate::signals;
use answer::Answer;
use connection::Connection;
use socket::Socket;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tellin_agent::history::{CommandLog, Entry};
use tellin_agent::output::{Budget, LogFolder};
use tellin_agent::reply::{Reply, SessionFields};
use tellin_agent::request::{Action, Message};
use tellin_native_os::NativeOs;
use tellin_os::{Os, Signal, Watch};
use tellin_session::{Event, Finish, GRACE, Running, Work, earliest};

/// How often to look for what no descriptor announces.
const TICK: Duration = Duration::from_millis(100);

/// The request that is running.
struct Current {
    client: u64,
    id: Option<String>,
    command: Vec<u8>,
    running: Running,
    answer: Answer,
}

pub struct Server<'a> {
    settings: &'a Settings,
    session: Box<dyn Session>,
    budget: Budget,
    logs: LogFolder,
    history: Option<CommandLog>,
    /// Without one, the server ends when its clients have left.
    socket: Option<Socket>,
    /// After a failure to accept, such as for lack of descriptors.
    accept_after: Instant,
    clients: BTreeMap<u64, Connection>,
    /// Numbers clients and tickets.
    counter: u64,
    current: Option<Current>,
    cwd: String,
    /// The status to end with. It is set once no further request will run.
    stop: Option<i32>,
    buffer: Vec<u8>,
}

pub fn serve(settings: &Settings, path: &Path) -> Result<i32, String> {
    signals::catch_signals();
    let socket = Socket::listen(path)?;
    let server = Server::new(settings, Budget::default())?;
    Ok(Server {
        socket: Some(socket),
        ..server
    }
    .run())
}

impl<'a> Server<'a> {
    pub fn new(settings: &'a Settings, budget: Budget) -> Result<Self, String> {
        let home = variable("HOME").filter(|home| !home.is_empty());
        Ok(Self {
            settings,
            budget: settings.budget(budget)?,
            session: settings.open_session(true, true, false)?,
            logs: settings.logs(),
            history: home.map(|home| CommandLog::new(Rc::new(NativeOs), &home, settings.name)),
            socket: None,
            accept_after: Instant::now(),
            clients: BTreeMap::new(),
            counter: 0,
            current: None,
            cwd: String::new(),
            stop: None,
            buffer: vec![0; 1 << 16],
        })
    }

    pub fn session(&self) -> &dyn Session {
        &*self.session
    }

    pub fn admit(&mut self, stream: UnixStream) {
        self.counter += 1;
        self.clients
            .extend(Connection::new(stream).map(|connection| (self.counter, connection)));
    }

    pub fn run(mut self) -> i32 {
        loop {
            if let Some(signal) = signals::take_stop_signal() {
                self.stop = Some(128 + signal.number());
                self.stop_current();
            }
            if self.current.is_none() && self.stop.is_none() {
                self.start_next();
            }
            let longest = self.advance();
            let serving = self.current.as_ref().map(|current| current.client);
            self.clients
                .retain(|&key, client| !client.is_done() || serving == Some(key));
            if self.socket.is_none() && self.clients.is_empty() {
                self.stop = Some(0);
            }
            let idle = self.current.is_none();
            if idle && self.stop.is_some() {
                break;
            }
            let has_work = idle && self.clients.values().any(Connection::is_ready);
            self.exchange(if has_work {
                Some(Duration::ZERO)
            } else {
                longest
            });
        }
        self.shut_down()
    }

    fn stop_current(&mut self) {
        if let Some(current) = &mut self.current {
            current.running.stop(&mut *self.session, Signal::TERM);
        }
    }

    fn start_next(&mut self) {
        let ready = self
            .clients
            .iter_mut()
            .filter(|(_, client)| client.is_ready());
        let Some((&key, client)) =
            ready.min_by_key(|(_, client)| client.ticket.unwrap_or(u64::MAX))
        else {
            return;
        };
        client.ticket = None;
        let Some(message) = client.next_message() else {
            return;
        };
        let id_text = connection::id_text(&message);
        let Message { id, action } = message;
        let (status, complaint) = match action {
            Action::Run(request) => {
                let limit = self.settings.time_limit(request.timeout, &*self.session);
                let work = Work::Request {
                    script: request.command.clone(),
                    stdin: request.stdin,
                };
                match Running::start(&mut *self.session, work, limit) {
                    Ok(running) => {
                        let summariser = request.smart.then(|| self.settings.summariser());
                        let answer =
                            Answer::new(id, request.stream, summariser, self.budget, &self.logs);
                        let command = request.command;
                        self.current = Some(Current {
                            client: key,
                            id: id_text,
                            command,
                            running,
                            answer,
                        });
                        return;
                    }
                    Err(message) => (1, message),
                }
            }
            Action::Cancel => (
                128 + Signal::TERM.number(),
                "the request was cancelled before it started".into(),
            ),
            Action::Refuse(message) => (2, message),
        };
        let stderr = format!("{}: {complaint}\n", self.settings.name);
        let session = Some(SessionFields {
            id,
            ..SessionFields::default()
        });
        client.send(
            &Reply {
                status,
                stderr,
                cwd: self.cwd.clone(),
                session,
                ..Reply::default()
            }
            .to_json(),
        );
    }

    /// Lets the session run, and returns the longest time to wait before doing so again.
    fn advance(&mut self) -> Option<Duration> {
        let Some(current) = &mut self.current else {
            return self.idle();
        };
        let client = self.clients.get_mut(&current.client)?;
        if client.gone {
            current.running.stop(&mut *self.session, Signal::TERM);
        }
        let output = |stream, bytes: &[u8]| client.send(&current.answer.push(stream, bytes));
        match current.running.advance(&mut *self.session, output) {
            ControlFlow::Continue(pause) => {
                earliest(pause.longest, client.needs_probe().then_some(TICK))
            }
            ControlFlow::Break(finish) => {
                let current = self.current.take()?;
                self.reply(current, finish);
                if self.stop.is_none() {
                    self.idle()
                } else {
                    Some(Duration::ZERO)
                }
            }
        }
    }

    fn idle(&mut self) -> Option<Duration> {
        match self.session.step() {
            Event::Pause(pause) => pause.longest,
            _ => Some(Duration::ZERO),
        }
    }

    fn reply(&mut self, current: Current, mut finish: Finish) {
        if let Some(signal) = finish.cancelled_by {
            finish.ending.status = 128 + signal.number();
        }
        let (exited, duration) = (finish.ending.exited, finish.duration);
        let (chunks, reply) = current.answer.finish(finish);
        for log in reply.stdout_log.iter().chain(&reply.stderr_log) {
            self.session.share_log(Path::new(log));
        }
        let entry = Entry {
            status: reply.status,
            duration,
            cwd: reply.cwd.as_bytes(),
            command: &current.command,
        };
        if let Some(history) = &self.history
            && let Err(error) = history.append(&entry)
        {
            let path = String::from_utf8_lossy(&history.path()).into_owned();
            caller::complain(
                self.settings.name,
                &format!("{path}: {error}; requests are not being recorded"),
            );
            self.history = None;
        }
        if exited {
            self.stop.get_or_insert(reply.status);
            self.socket = None;
        }
        if let Some(client) = self.clients.get_mut(&current.client) {
            client.send(&(chunks + &reply.to_json()));
        }
        self.cwd = reply.cwd;
    }

    /// Waits for something to happen, and then reads, writes and accepts whatever can be.
    fn exchange(&mut self, mut longest: Option<Duration>) {
        let mut watches: Vec<Watch> = self
            .clients
            .values()
            .flat_map(Connection::watches)
            .collect();
        let accepting = self
            .socket
            .as_ref()
            .filter(|_| Instant::now() >= self.accept_after);
        watches.push(Watch::readable(
            accepting.map_or(-1, |socket| socket.listener.as_raw_fd()),
        ));
        if self.socket.is_some() && accepting.is_none() {
            longest = earliest(longest, Some(TICK));
        }
        signals::pause(&*self.session, longest, &mut watches);
        let knocking = watches[2 * self.clients.len()].ready;
        for ((&key, client), pair) in self.clients.iter_mut().zip(watches.chunks(2)) {
            if pair[1].ready {
                client.flush();
            }
            let cancelled = if pair[0].ready {
                client.receive(&mut self.buffer)
            } else {
                Vec::new()
            };
            match self
                .current
                .as_mut()
                .filter(|current| current.client == key)
            {
                Some(current) if cancelled.contains(&current.id) => {
                    current.running.stop(&mut *self.session, Signal::TERM);
                }
                Some(_) if client.needs_probe() => client.probe(),
                None if client.is_ready() && client.ticket.is_none() => {
                    self.counter += 1;
                    client.ticket = Some(self.counter);
                }
                _ => {}
            }
        }
        match self
            .socket
            .as_ref()
            .filter(|_| knocking)
            .map(|socket| socket.listener.accept())
        {
            Some(Ok((stream, _))) => self.admit(stream),
            Some(Err(_)) => self.accept_after = Instant::now() + TICK,
            None => {}
        }
    }

    fn shut_down(mut self) -> i32 {
        self.socket = None;
        let mut status = self.stop.unwrap_or_default();
        if let Err(message) = self.session.close() {
            caller::complain(self.settings.name, &message);
            status = status.max(1);
        }
        let deadline = NativeOs.monotonic() + GRACE;
        while self.clients.values().any(Connection::has_unsent) && NativeOs.monotonic() < deadline {
            let mut watches: Vec<Watch> = self
                .clients
                .values()
                .map(|client| client.watches()[1])
                .collect();
            let _ = NativeOs.poll_ready(&mut watches, Some(deadline));
            self.clients.values_mut().for_each(Connection::flush);
        }
        status
    }
}
