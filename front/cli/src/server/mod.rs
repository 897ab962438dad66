//! `--serve`: one shell, and any number of clients that take turns at it.

mod answer;
mod connection;
mod requests;
pub mod socket;

use crate::caller;
use crate::session::Session;
use crate::settings::Settings;
use crate::signals;
use answer::{Answer, History};
use connection::Connection;
use requests::Waiter;
use socket::Socket;
use std::collections::BTreeMap;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};
use tellin_agent::output::Budget;
use tellin_native_os::NativeOs;
use tellin_os::{Os, Signal, Watch};
use tellin_session::{Driver, GRACE, WorkId, earliest};

/// How often to look for what no descriptor announces.
const TICK: Duration = Duration::from_millis(100);

pub struct Server<'a> {
    settings: &'a Settings,
    session: Box<dyn Session>,
    budget: Budget,
    history: History,
    /// Without one, the server ends when its clients have left.
    socket: Option<Socket>,
    /// After a failure to accept, such as for lack of descriptors.
    accept_after: Instant,
    clients: BTreeMap<u64, Connection>,
    /// Numbers clients and tickets.
    counter: u64,
    driver: Driver<Answer>,
    waiters: BTreeMap<WorkId, Waiter>,
    cwd: String,
    /// The status to end with. It is set once no further request will run.
    stop: Option<i32>,
    buffer: Vec<u8>,
}

#[inline(never)]
pub fn serve(settings: &Settings, path: &Path) -> Result<i32, String> {
    signals::catch_signals();
    if path == Path::new("-") {
        let stream = socket::take_from_stdin()?;
        let mut server = Server::new(settings, Budget::default())?;
        server.admit(stream);
        return Ok(server.run());
    }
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
        let mut seed = [0; 8];
        NativeOs.fill_random(&mut seed);
        Ok(Self {
            settings,
            budget: settings.budget(budget)?,
            session: settings.open_session(true, true)?,
            history: History::of_user(settings.name),
            socket: None,
            accept_after: Instant::now(),
            clients: BTreeMap::new(),
            counter: 0,
            driver: Driver::new(u64::from_ne_bytes(seed)),
            waiters: BTreeMap::new(),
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
            }
            self.see_off_departed();
            let has_started = self.stop.is_none() && self.start_messages();
            if let Some(work) = self.driver.foreground().filter(|_| self.stop.is_some()) {
                self.driver.stop(self.session.host(), work, Signal::TERM);
            }
            let mut longest = self.advance();
            let is_awaiting = |key| self.waiters.values().any(|waiter| waiter.client == key);
            self.clients
                .retain(|&key, client| !client.is_done() || is_awaiting(key));
            if self.socket.is_none() && self.clients.is_empty() {
                self.stop.get_or_insert(0);
            }
            if self.stop.is_some() && self.driver.foreground().is_none() {
                return self.shut_down();
            }
            let mut clients = self.clients.iter();
            if clients.any(|(&key, client)| client.needs_probe() && is_awaiting(key)) {
                longest = earliest(longest, Some(TICK));
            }
            // A client's next message may be able to start too.
            if has_started && self.clients.values().any(Connection::is_ready) {
                longest = Some(Duration::ZERO);
            }
            self.exchange(longest);
        }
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
        let keys = Vec::from_iter(self.clients.keys().copied());
        for (key, pair) in keys.into_iter().zip(watches.chunks(2)) {
            self.attend_to(key, pair[0].ready, pair[1].ready);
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

    fn attend_to(&mut self, key: u64, can_read: bool, can_write: bool) {
        let is_held_up = self.is_held_up(key);
        let is_awaiting = self.waiters.values().any(|waiter| waiter.client == key);
        let Some(client) = self.clients.get_mut(&key) else {
            return;
        };
        if can_write {
            client.flush();
        }
        let cancelled = if can_read {
            client.receive(&mut self.buffer)
        } else {
            Vec::new()
        };
        if is_awaiting && client.needs_probe() {
            client.probe();
        }
        if !is_held_up && client.is_ready() && client.ticket.is_none() {
            self.counter += 1;
            client.ticket = Some(self.counter);
        }
        self.cancel(key, &cancelled);
    }

    fn shut_down(mut self) -> i32 {
        self.socket = None;
        // The logs of its jobs are completed here.
        drop(self.driver);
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
