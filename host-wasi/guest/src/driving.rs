//! The driver, for a runner that is not written in Rust.

use crate::local::Local;
use crate::wasi::Runtime;
use std::ops::ControlFlow;
use std::time::Duration;
use tellin_agent::output::{Budget, LogFolder};
use tellin_machine::protocol::Config;
use tellin_machine::wire::{Loss, News, Order};
use tellin_machine::{Clock, VirtualHost};
use tellin_os::Signal;
use tellin_session::{Driver, Ending, Event, Host, InputWait, Replier, Request, Work, WorkId};

pub struct Driving {
    driver: Driver<Replier>,
    budget: Budget,
}

impl Driving {
    pub fn new(config: &Config) -> Result<Self, String> {
        let variable = |name: &str| {
            let (prefix, mut pairs) = (format!("{name}="), config.env.iter().rev());
            pairs.find_map(|pair| pair.strip_prefix(prefix.as_bytes()).map(Vec::from))
        };
        let mut seed = [0; 8];
        Runtime.fill_random(&mut seed);
        Ok(Self {
            driver: Driver::new(u64::from_ne_bytes(seed)),
            budget: Budget::default().configured(variable)?,
        })
    }

    pub fn time_to_next_signal(&self) -> Option<Duration> {
        self.driver.time_to_next_signal(Runtime.monotonic())
    }

    pub fn obey(
        &mut self,
        host: &mut VirtualHost<Local>,
        order: Order,
    ) -> Result<Option<News>, String> {
        Ok(Some(match order {
            Order::Start(request) => {
                let replier = self.replier(host, &request);
                News::Awaited(self.driver.start(host, request, replier)?)
            }
            Order::Visit(visit) => News::Awaited(self.driver.visit(host, &visit)?),
            Order::Abort(work) if self.driver.foreground() == Some(work) => {
                self.driver.stop(host, work, Signal::INT);
                return Ok(None);
            }
            Order::Abort(work) => {
                self.driver.stop_waiting(work);
                return Ok(None);
            }
            Order::Advance(budget) => self.advance(host, budget),
            Order::Mourn(loss) => self.mourn(host, loss)?,
        }))
    }

    fn replier(&self, host: &VirtualHost<Local>, request: &Request) -> Replier {
        let logs = LogFolder::new(host.peek_at_runner().machine.clerk_os(), "tellin", None);
        Replier::new(self.budget, &logs, None, request.longest_wait().is_some())
    }

    fn advance(&mut self, host: &mut VirtualHost<Local>, budget: Duration) -> News {
        if let Some((id, event)) = host.take_command_event() {
            return News::Command(id, event);
        }
        match self.driver.advance(host, budget) {
            ControlFlow::Break((work, (reply, _))) => {
                // Its logs are files of the machine.
                host.runner().note_change();
                News::Reply(work, reply.to_json())
            }
            ControlFlow::Continue(_) if let Some((id, event)) = host.take_command_event() => {
                News::Command(id, event)
            }
            ControlFlow::Continue(longest) => {
                let foreground = self.driver.foreground();
                News::Pause(
                    longest,
                    foreground.and_then(|work| host.input_wait(work).mode()),
                )
            }
        }
    }

    /// Takes a driver through what is known of the lost request, so that the reply is made as any other is.
    fn mourn(&self, host: &mut VirtualHost<Local>, loss: Loss) -> Result<News, String> {
        let request = Request {
            wait: None,
            until: None,
            ..loss.request.clone()
        };
        let (replier, mut driver) = (self.replier(host, &request), Driver::new(0));
        let mut replay = Replay {
            now: Duration::ZERO,
            work: 0,
            given: 0,
            session: host.survey(),
            loss,
        };
        let work = driver.start(&mut replay, request, replier)?;
        if replay.loss.was_aborted {
            driver.stop(&mut replay, work, Signal::INT);
        }
        replay.now = replay.loss.duration;
        loop {
            if let ControlFlow::Break((_, (reply, _))) = driver.advance(&mut replay, Duration::MAX)
            {
                return Ok(News::Reply(work, reply.to_json()));
            }
        }
    }
}

/// A host that gives a lost request's output again, and then ends it.
struct Replay {
    loss: Loss,
    session: Ending,
    now: Duration,
    work: WorkId,
    given: usize,
}

impl Host for Replay {
    fn now(&self) -> Duration {
        self.now
    }

    fn start(&mut self, id: WorkId, _: Work) -> Result<(), String> {
        self.work = id;
        Ok(())
    }

    fn step(&mut self, _: Duration) -> Event<'_> {
        self.given += 1;
        match self.loss.output.get(self.given - 1) {
            Some((stream, bytes)) => Event::Output(self.work, *stream, bytes),
            None => {
                let status = self.loss.status;
                Event::Ended(
                    self.work,
                    Ending {
                        status,
                        ..self.session.clone()
                    },
                )
            }
        }
    }

    fn survey(&mut self) -> Ending {
        self.session.clone()
    }

    fn input_wait(&mut self, _: WorkId) -> InputWait {
        InputWait::Not { ask_again_in: None }
    }

    // What is gone can be told nothing.
    fn set_aside(&mut self, _: WorkId) {}
    fn feed(&mut self, _: WorkId, _: &[u8]) {}
    fn interrupt(&mut self, _: WorkId, _: Signal) {}
    fn signal(&mut self, _: WorkId, _: Signal) {}
}
