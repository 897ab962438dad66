//! The thread that holds a sandbox. It does for Python what the server does for a socket's clients, and keeps jobs
//! running while Python does something else.

use crate::doorbell::Doorbell;
use crate::mailbox::{Mailbox, spin};
use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, Sender, TryRecvError};
use std::time::Duration;
use tellin::embedded::Embedded;
use tellin::session::Session;
use tellin_agent::output::STREAM_NAMES;
use tellin_machine::protocol::CommandEvent;
use tellin_os::Signal;
use tellin_session::message::{Action, Message};
use tellin_session::{Driver, Replies, Stream, WorkId};

/// How long the sandbox computes before the thread looks for orders.
const TURN: Duration = Duration::from_millis(4);

type Task = Box<dyn FnOnce(&mut dyn Session) + Send>;

pub enum Order {
    Send(Call),
    Cancel(Mailbox),
    Use(Task),
    Close,
}

/// A message of the session protocol, and where its answers go.
pub struct Call {
    pub message: Message,
    pub mailbox: Mailbox,
}

struct Waiter {
    mailbox: Mailbox,
    streams: bool,
    is_visit: bool,
}

pub struct Service {
    embedded: Embedded,
    driver: Driver<Box<dyn Replies>>,
    queue: VecDeque<Call>,
    waiters: BTreeMap<WorkId, Waiter>,
    command_events: Sender<(u32, CommandEvent)>,
}

pub fn fail(mailbox: &Mailbox, cause: &str) {
    mailbox.post("failure", cause.into());
}

fn post_output(mailbox: &Mailbox, stream: Stream, bytes: Vec<u8>) {
    if !bytes.is_empty() {
        mailbox.post(STREAM_NAMES[stream as usize], bytes);
    }
}

pub const CLOSED: &str = "the shell is closed";

impl Service {
    pub fn new(embedded: Embedded, command_events: Sender<(u32, CommandEvent)>) -> Self {
        Self {
            embedded,
            driver: Driver::new(RandomState::new().hash_one(())),
            queue: VecDeque::new(),
            waiters: BTreeMap::new(),
            command_events,
        }
    }

    /// Whoever sends an order has to ring the [`Doorbell`].
    pub fn run(mut self, orders: &Receiver<Order>, doorbell: &Doorbell) -> Result<(), String> {
        let take_order = || match orders.try_recv() {
            Ok(order) => Some(order),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => Some(Order::Close),
        };
        let mut next = take_order();
        loop {
            while let Some(order) = next.take().or_else(take_order) {
                match order {
                    Order::Send(call) => self.queue.push_back(call),
                    Order::Cancel(mailbox) => self.cancel(&mailbox),
                    Order::Use(task) => task(&mut *self.embedded.session),
                    Order::Close => return self.close(),
                }
            }
            self.start_calls();
            let longest = self.advance();
            if longest != Some(Duration::ZERO) {
                next = spin(take_order);
                if next.is_none() {
                    doorbell.wait(self.embedded.session.watches(), longest);
                }
            }
        }
    }

    fn start_calls(&mut self) {
        for call in std::mem::take(&mut self.queue) {
            if self.can_start(&call.message.action) {
                self.start(call);
            } else {
                self.queue.push_back(call);
            }
        }
    }

    fn can_start(&mut self, action: &Action) -> bool {
        match action {
            Action::Run(request, _) => request.is_aside || self.driver.foreground().is_none(),
            Action::Visit(visit) => match self.driver.find_job(&visit.job) {
                // Whoever waits for it already is answered first.
                Ok(work) if self.waiters.contains_key(&work) => {
                    self.driver.stop_waiting(work);
                    false
                }
                _ => true,
            },
            Action::Cancel | Action::Refuse(_) => true,
        }
    }

    fn start(&mut self, Call { message, mailbox }: Call) {
        let is_visit = matches!(message.action, Action::Visit(_));
        let started = match message.action {
            Action::Run(mut request, form) => {
                let replies = self.embedded.prepare(&mut request, form);
                (self.driver).start(self.embedded.session.host(), request, replies)
            }
            Action::Visit(visit) => self.driver.visit(self.embedded.session.host(), &visit),
            Action::Cancel => Err("the request was cancelled before it started".into()),
            Action::Refuse(cause) => Err(cause),
        };
        match started {
            Ok(work) => {
                let streams = message.streams;
                self.waiters.insert(
                    work,
                    Waiter {
                        mailbox,
                        streams,
                        is_visit,
                    },
                );
            }
            Err(cause) => fail(&mailbox, &cause),
        }
    }

    fn cancel(&mut self, mailbox: &Mailbox) {
        for call in self
            .queue
            .iter_mut()
            .filter(|call| call.mailbox.is(mailbox))
        {
            call.message.action = Action::Cancel;
        }
        match self
            .waiters
            .iter()
            .find(|(_, waiter)| waiter.mailbox.is(mailbox))
        {
            Some((&work, waiter)) if waiter.is_visit => self.driver.stop_waiting(work),
            Some((&work, _)) => {
                _ = self
                    .driver
                    .stop(self.embedded.session.host(), work, Signal::TERM)
            }
            None => {}
        }
    }

    /// Returns the longest time to wait before the next call.
    fn advance(&mut self) -> Option<Duration> {
        let session = &mut self.embedded.session;
        let flow = self.driver.advance(session.host(), TURN);
        while let Some(event) = session.take_command_event() {
            // Nobody listens once the shell is closing.
            let _ = self.command_events.send(event);
        }
        match flow {
            ControlFlow::Continue(longest) => {
                self.post_fresh_output();
                longest
            }
            ControlFlow::Break((work, (reply, [stdout, stderr]))) => {
                for log in reply.stdout_log.iter().chain(&reply.stderr_log) {
                    session.share_log(log.as_ref());
                }
                if let Some(Waiter { mailbox, .. }) = self.waiters.remove(&work) {
                    post_output(&mailbox, Stream::Stdout, stdout);
                    post_output(&mailbox, Stream::Stderr, stderr);
                    mailbox.post("reply", reply.to_json().into());
                }
                Some(Duration::ZERO)
            }
        }
    }

    fn post_fresh_output(&mut self) {
        for (&work, waiter) in self.waiters.iter().filter(|(_, waiter)| waiter.streams) {
            if let Some(replies) = self.driver.sink(work) {
                for stream in [Stream::Stdout, Stream::Stderr] {
                    post_output(&waiter.mailbox, stream, replies.take_fresh(stream));
                }
            }
        }
    }

    fn close(self) -> Result<(), String> {
        let waiting = self.waiters.values().map(|waiter| &waiter.mailbox);
        for mailbox in waiting.chain(self.queue.iter().map(|call| &call.mailbox)) {
            fail(mailbox, CLOSED);
        }
        drop(self.driver);
        self.embedded.session.close()
    }
}
