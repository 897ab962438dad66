//! Hands the clients' messages to the driver, and its replies to the clients.

use super::Server;
use super::answer::{Answer, chunk};
use super::connection::{self, Queued};
use crate::signals::TURN;
use serde_json::value::RawValue;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;
use tellin_agent::reply::{Reply, SessionFields};
use tellin_os::Signal;
use tellin_session::message::{Action, Form, Message};
use tellin_session::{Request, Script, Stream, WorkId};

/// However long a request has queued, it gets this much of its `wait`, so that a quick one does not become a job.
const SHORTEST_TURN: Duration = Duration::from_secs(1);
const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

/// A message whose reply is still to come.
pub struct Waiter {
    pub client: u64,
    id: Option<Box<RawValue>>,
    id_text: Option<String>,
    streams: bool,
    form: Form,
    is_visit: bool,
}

impl Waiter {
    /// A visit with an `id` can be told from other replies, so it neither waits for them nor holds them up.
    pub fn holds_up_client(&self) -> bool {
        !self.is_visit || self.id.is_none()
    }
}

impl Server<'_> {
    pub(super) fn is_held_up(&self, client: u64) -> bool {
        let mut waiters = self.waiters.values();
        waiters.any(|waiter| waiter.client == client && waiter.holds_up_client())
    }

    /// Starts every visit that can start, and the next client's request if the shell is free. Returns whether it did.
    pub(super) fn start_messages(&mut self) -> bool {
        let ready = self.clients.iter().filter(|(_, client)| client.is_ready());
        let mut ready =
            Vec::from_iter(ready.map(|(&key, client)| (client.ticket.unwrap_or(u64::MAX), key)));
        ready.sort_unstable();
        let mut has_started = false;
        for (_, key) in ready {
            if let Some(queued) = self.take_startable(key) {
                self.start(key, queued);
                has_started = true;
            }
        }
        has_started
    }

    fn take_startable(&mut self, key: u64) -> Option<Queued> {
        let (is_held_up, is_shell_free) =
            (self.is_held_up(key), self.driver.foreground().is_none());
        let client = self.clients.get_mut(&key)?;
        let queued = client.take_message(|place, Message { id, action, .. }| {
            let is_next = place == 0 && !is_held_up;
            match action {
                Action::Run(..) => is_next && is_shell_free,
                Action::Cancel | Action::Refuse(_) => is_next,
                Action::Visit(_) if !is_next && id.is_none() => false,
                Action::Visit(visit) => match self.driver.find_job(&visit.job) {
                    // Whoever waits for it already is answered first.
                    Ok(work) if self.waiters.contains_key(&work) => {
                        self.driver.stop_waiting(work);
                        false
                    }
                    _ => true,
                },
            }
        })?;
        if matches!(queued.message.action, Action::Run(..)) {
            client.ticket = None;
        }
        Some(queued)
    }

    fn start(
        &mut self,
        client: u64,
        Queued {
            message, arrived, ..
        }: Queued,
    ) {
        let mut waiter = Waiter {
            client,
            id_text: connection::id_text(&message),
            id: message.id,
            streams: message.streams,
            form: Form::Budgeted,
            is_visit: matches!(message.action, Action::Visit(_)),
        };
        let started = match message.action {
            Action::Run(mut request, form) => {
                let shortened = |wait: Duration| {
                    wait.saturating_sub(arrived.elapsed())
                        .max(wait.min(SHORTEST_TURN))
                };
                request.wait = request.wait.map(shortened);
                self.start_request(request, form)
                    .map_err(|cause| (1, cause))
            }
            Action::Visit(visit) => {
                (self.driver.visit(self.session.host(), &visit)).map_err(|cause| (2, cause))
            }
            Action::Cancel => Err((
                128 + Signal::TERM.number(),
                "the request was cancelled before it started".into(),
            )),
            Action::Refuse(cause) => Err((2, cause)),
        };
        match started {
            Ok(work) => {
                waiter.form = self
                    .driver
                    .sink(work)
                    .map_or(waiter.form, |answer| answer.form);
                self.waiters.insert(work, waiter);
                self.send_chunks();
            }
            Err((status, cause)) => {
                let mut reply = Reply {
                    status: Some(status),
                    stderr: format!("{}: {cause}\n", self.settings.name),
                    cwd: self.cwd.clone(),
                    session: Some(SessionFields::default()),
                    ..Reply::default()
                };
                reply.extra.set("refused", true);
                self.send_reply(waiter, reply, Default::default());
            }
        }
    }

    fn start_request(&mut self, mut request: Request, form: Form) -> Result<WorkId, String> {
        let (Script::Request(command) | Script::Guarded(command)) = request.script.clone() else {
            return Err("only a command can be run".into());
        };
        request.timeout = self.settings.time_limit(&request, &*self.session);
        let answer = Answer {
            replies: self.settings.replies(&request, form, self.budget),
            form,
            history: self.history.clone(),
            command,
            cwd: self.cwd.clone(),
        };
        self.driver.start(self.session.host(), request, answer)
    }

    /// Stops the client's requests that have one of these ids, and answers such visits at once.
    pub(super) fn cancel(&mut self, client: u64, ids: &[Option<String>]) {
        for (&work, waiter) in &self.waiters {
            if waiter.client == client && ids.contains(&waiter.id_text) {
                if waiter.is_visit {
                    self.driver.stop_waiting(work);
                } else {
                    self.driver.stop(self.session.host(), work, Signal::TERM);
                }
            }
        }
    }

    /// A client that has left has its request stopped. Its jobs go on, and keep their output for another.
    pub(super) fn see_off_departed(&mut self) {
        self.waiters.retain(|&work, waiter| {
            let has_left = self
                .clients
                .get(&waiter.client)
                .is_none_or(|client| client.gone);
            if has_left && waiter.is_visit {
                self.driver.forget_wait(work);
            } else if has_left {
                self.driver.stop(self.session.host(), work, Signal::TERM);
            }
            !(has_left && waiter.is_visit)
        });
    }

    /// Lets the session run, and returns the longest time to wait before doing so again.
    pub(super) fn advance(&mut self) -> Option<Duration> {
        match self.driver.advance(self.session.host(), TURN) {
            ControlFlow::Continue(longest) => {
                self.send_chunks();
                longest
            }
            ControlFlow::Break((work, (reply, rest))) => {
                self.note_reply(&reply);
                if let Some(waiter) = self.waiters.remove(&work) {
                    self.send_reply(waiter, reply, rest);
                }
                Some(Duration::ZERO)
            }
        }
    }

    fn send_chunks(&mut self) {
        for (&work, waiter) in self.waiters.iter().filter(|(_, waiter)| waiter.streams) {
            if let (Some(answer), Some(client)) =
                (self.driver.sink(work), self.clients.get_mut(&waiter.client))
            {
                for stream in STREAMS {
                    let fresh = answer.replies.take_fresh(stream);
                    client.send(&chunk(&waiter.id, waiter.form, stream, &fresh));
                }
            }
        }
    }

    fn note_reply(&mut self, reply: &Reply) {
        for log in reply.stdout_log.iter().chain(&reply.stderr_log) {
            self.session.share_log(Path::new(log));
        }
        if reply.session.as_ref().is_some_and(|session| session.exited) {
            self.stop = self.stop.or(reply.status);
            self.socket = None;
        }
        self.cwd.clone_from(&reply.cwd);
    }

    /// `rest` is what has yet to be streamed.
    fn send_reply(&mut self, waiter: Waiter, mut reply: Reply, rest: [Vec<u8>; 2]) {
        let chunks =
            STREAMS.map(|stream| chunk(&waiter.id, waiter.form, stream, &rest[stream as usize]));
        reply.session.get_or_insert_default().id = waiter.id;
        if let Some(client) = self.clients.get_mut(&waiter.client) {
            client.send(&(chunks.concat() + &reply.to_json()));
        }
    }
}
