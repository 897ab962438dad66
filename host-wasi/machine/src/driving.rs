//! The driver, for a caller that is not written in Rust.

use crate::protocol::{CommandEvent, Config};
use crate::wire::{Loss, News, Order};
use std::ops::ControlFlow;
use std::time::Duration;
use tellin_agent::output::{Budget, LogFolder};
use tellin_agent::reply::Reply;
use tellin_os::Signal;
use tellin_session::{Driver, Ending, Event, Host, InputWait, Replier, Request, Work, WorkId};

/// A machine, inside `tellin.wasm` or behind the `tellin` command.
pub trait Driven {
    fn host(&mut self) -> &mut dyn Host;
    fn take_command_event(&mut self) -> Option<(u32, CommandEvent)>;
    fn logs(&self) -> LogFolder;
    /// Later requests have to find the logs that it names.
    fn note_reply(&mut self, reply: &Reply);
}

pub struct Driving {
    driver: Driver<Replier>,
    budget: Budget,
}

impl Driving {
    /// `seed` should be random.
    pub fn new(config: &Config, seed: u64) -> Result<Self, String> {
        let variable = |name: &str| {
            let (prefix, mut pairs) = (format!("{name}="), config.env.iter().rev());
            pairs.find_map(|pair| pair.strip_prefix(prefix.as_bytes()).map(Vec::from))
        };
        Ok(Self {
            driver: Driver::new(seed),
            budget: Budget::default().configured(variable)?,
        })
    }

    pub fn time_to_next_signal(&self, now: Duration) -> Option<Duration> {
        self.driver.time_to_next_signal(now)
    }

    pub fn obey(&mut self, machine: &mut dyn Driven, order: Order) -> Result<Option<News>, String> {
        Ok(Some(match order {
            Order::Start {
                request,
                is_budgeted,
            } => {
                let replier = self.replier(machine, &request, is_budgeted);
                News::Awaited(self.driver.start(machine.host(), request, replier)?)
            }
            Order::Visit(visit) => News::Awaited(self.driver.visit(machine.host(), &visit)?),
            Order::Abort(work) if self.driver.foreground() == Some(work) => {
                self.driver.stop(machine.host(), work, Signal::INT);
                return Ok(None);
            }
            Order::Abort(work) => {
                self.driver.stop_waiting(work);
                return Ok(None);
            }
            Order::Advance(budget) => self.advance(machine, budget),
            Order::Mourn(loss) => self.mourn(machine, loss)?,
        }))
    }

    fn replier(&self, machine: &dyn Driven, request: &Request, is_budgeted: bool) -> Replier {
        let budget = if is_budgeted {
            self.budget
        } else {
            Budget::UNLIMITED
        };
        let logs = machine.logs();
        Replier::new(budget, &logs, None, request.longest_wait().is_some())
    }

    fn advance(&mut self, machine: &mut dyn Driven, budget: Duration) -> News {
        if let Some((id, event)) = machine.take_command_event() {
            return News::Command(id, event);
        }
        match self.driver.advance(machine.host(), budget) {
            ControlFlow::Break((work, (reply, _))) => {
                machine.note_reply(&reply);
                news_of(work, reply)
            }
            ControlFlow::Continue(_) if let Some((id, event)) = machine.take_command_event() => {
                News::Command(id, event)
            }
            ControlFlow::Continue(longest) => {
                let foreground = self.driver.foreground();
                News::Pause(
                    longest,
                    foreground.and_then(|work| machine.host().input_wait(work).mode()),
                )
            }
        }
    }

    /// Takes a driver through what is known of the lost request, so that the reply is made as any other is.
    fn mourn(&self, machine: &mut dyn Driven, loss: Loss) -> Result<News, String> {
        let request = Request {
            wait: None,
            until: None,
            ..loss.request.clone()
        };
        let (replier, mut driver) = (self.replier(machine, &request, true), Driver::new(0));
        let mut replay = Replay {
            now: Duration::ZERO,
            work: 0,
            given: 0,
            session: machine.host().survey(),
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
                return Ok(news_of(work, reply));
            }
        }
    }
}

/// The reply is as `--json` prints it, without what a socket adds.
fn news_of(work: WorkId, reply: Reply) -> News {
    let session = None;
    News::Reply(work, Reply { session, ..reply }.to_json())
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
