//! The machine as a [`Host`] for the driver, whichever [`Runner`] holds it.

use crate::http::{Exchanges, Network};
use crate::protocol::{Answer, Call, Changes, CommandEvent, Event, Survey};
use crate::{Clock, Limits, Runner, Written};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;
use tellin_os::Signal;
use tellin_session::{self as session, Ending, Host, InputMode, InputWait, Work, WorkId};

pub struct VirtualHost<R> {
    runner: R,
    clock: Rc<dyn Clock>,
    limits: Limits,
    /// What the last [`session::Event::Output`] lent out.
    shown: Vec<u8>,
    /// Held back until the output before it has been reported.
    held: Option<Event>,
    /// From the last pause, unless the machine has been told something since.
    starved: Vec<(WorkId, InputMode)>,
    has_timer: bool,
    /// For whoever runs the registered commands.
    command_events: VecDeque<(u32, CommandEvent)>,
    exchanges: Exchanges,
    /// As the last reply has them.
    cwd: String,
    changes: Changes,
    /// Whether the machine has been replaced since anyone asked.
    was_replaced: bool,
    /// Also gets all output, whether or not its work has ended.
    pub echo: Option<fn(&Written)>,
}

impl<R: Runner> VirtualHost<R> {
    pub fn new(runner: R, clock: Rc<dyn Clock>, limits: Limits) -> Self {
        Self {
            runner,
            clock,
            limits,
            shown: Vec::new(),
            held: None,
            starved: Vec::new(),
            has_timer: false,
            command_events: VecDeque::new(),
            exchanges: Exchanges::default(),
            cwd: String::new(),
            changes: Changes::default(),
            was_replaced: false,
            echo: None,
        }
    }

    /// Puts another runner around this one, such as one that keeps a draft. Nothing may be running.
    pub fn wrap<W: Runner, E>(
        self,
        wrap: impl FnOnce(R) -> Result<W, E>,
    ) -> Result<VirtualHost<W>, E> {
        let wrapped = VirtualHost::new(wrap(self.runner)?, self.clock, self.limits);
        Ok(wrapped.with_network(self.exchanges.network))
    }

    /// Without one, every request of `curl` is refused.
    pub(crate) fn with_network(self, network: Option<Rc<dyn Network>>) -> Self {
        let exchanges = Exchanges::new(network);
        Self { exchanges, ..self }
    }

    pub(crate) fn network(&self) -> Option<Rc<dyn Network>> {
        self.exchanges.network.clone()
    }

    /// Whether a process waits for the answer to a request.
    pub(crate) fn awaits_network(&self) -> bool {
        self.exchanges.is_waiting()
    }

    pub fn clock(&self) -> &Rc<dyn Clock> {
        &self.clock
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn peek_at_runner(&self) -> &R {
        &self.runner
    }

    pub fn runner(&mut self) -> &mut R {
        // Whatever is done with it may let a process run.
        self.held
            .take_if(|held| matches!(held, Event::Pause { .. }));
        self.starved.clear();
        &mut self.runner
    }

    pub fn call(&mut self, call: Call) -> Answer {
        self.runner().call(call)
    }

    pub fn take_command_event(&mut self) -> Option<(u32, CommandEvent)> {
        self.command_events.pop_front()
    }

    /// Whether a process was to wake by itself at the last pause.
    pub fn has_timer(&self) -> bool {
        self.has_timer
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// Whether the runner has had to replace the machine since the last call.
    pub fn take_replacement(&mut self) -> bool {
        std::mem::take(&mut self.was_replaced)
    }

    fn accept(&mut self, survey: Survey) -> Ending {
        let ending = survey.to_ending();
        if !ending.cwd.is_empty() {
            self.cwd.clone_from(&ending.cwd);
            self.changes = survey.changes.unwrap_or_default();
        }
        ending
    }
}

impl<R: Runner> Host for VirtualHost<R> {
    fn now(&self) -> Duration {
        self.clock.monotonic()
    }

    fn start(&mut self, id: WorkId, work: Work) -> Result<(), String> {
        match self.call(Call::Start(id, work)) {
            Answer::Failed(message) => Err(message),
            _ => Ok(()),
        }
    }

    fn step(&mut self, budget: Duration) -> session::Event<'_> {
        while let Some((id, answer)) = self.exchanges.next_answer() {
            self.call(Call::Http { id, answer });
        }
        loop {
            if let Some(written) = self.runner.take_output() {
                self.echo.inspect(|echo| echo(&written));
                self.shown = written.bytes;
                return session::Event::Output(written.work, written.stream, &self.shown);
            }
            match self.held.take() {
                Some(Event::Pause { longest, starved }) => {
                    (self.starved, self.has_timer) = (starved, longest.is_some());
                    return session::Event::Pause(longest);
                }
                Some(Event::Command { id, event }) => {
                    self.command_events.push_back((id, event));
                    return session::Event::Pause(Some(Duration::ZERO));
                }
                Some(Event::Http { id, call }) => {
                    if let Err(answer) = self.exchanges.take_call(id, call) {
                        self.call(Call::Http { id, answer });
                    }
                    return session::Event::Pause(Some(Duration::ZERO));
                }
                Some(Event::Ended {
                    work,
                    survey,
                    is_lost,
                }) => {
                    self.was_replaced |= is_lost;
                    if is_lost {
                        self.exchanges.close_all();
                    }
                    return session::Event::Ended(work, self.accept(survey));
                }
                None => {}
            }
            self.held = Some(match self.call(Call::Step { budget }) {
                Answer::Event(event) => event,
                _ => Event::RUNNABLE,
            });
        }
    }

    fn set_aside(&mut self, id: WorkId) {
        self.call(Call::SetAside(id));
    }

    fn survey(&mut self) -> Ending {
        match self.call(Call::Survey) {
            Answer::Survey(survey) => self.accept(survey),
            // A sandbox in a long computation cannot say.
            _ => Ending {
                cwd: self.cwd.clone(),
                ..Ending::default()
            },
        }
    }

    fn feed(&mut self, id: WorkId, bytes: &[u8]) {
        self.call(Call::Feed(id, bytes.to_vec().into()));
    }

    fn input_wait(&mut self, id: WorkId) -> InputWait {
        match self.starved.iter().find(|(work, _)| *work == id) {
            Some(&(_, mode)) => InputWait::Blocked(mode),
            None => InputWait::Not { ask_again_in: None },
        }
    }

    fn interrupt(&mut self, id: WorkId, signal: Signal) {
        self.call(Call::Interrupt(id, signal.name()));
    }

    fn signal(&mut self, id: WorkId, signal: Signal) {
        self.call(Call::Signal(id, signal.name()));
    }
}
