//! Commands that run on the frame loop. To the shell each is a deferred command, and its real future is polled here,
//! outside the shell, where it can call back into it.

use crate::Core;
use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};
use tellin_machine::{Answerer, Command, Runner, deferred};

struct Job {
    future: Pin<Box<dyn Future<Output = io::Result<i32>>>>,
    answerer: Answerer<io::Result<i32>>,
    woken: Arc<Flag>,
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

#[derive(Default)]
pub struct Jobs {
    running: RefCell<Vec<Job>>,
    arrivals: Rc<RefCell<Vec<Arrival>>>,
    pub frame: Rc<Frame>,
}

#[derive(Default)]
pub struct Frame {
    number: Cell<u64>,
    pub end: Cell<Option<Instant>>,
}

impl Frame {
    pub async fn next(&self) {
        let present = self.number.get();
        poll_fn(|_| {
            if self.number.get() == present {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        })
        .await;
    }
}

impl Jobs {
    pub fn begin_frame(&self, start: Instant, budget: Duration) {
        self.frame.number.update(|number| number + 1);
        self.frame.end.set(start.checked_add(budget));
        self.running
            .borrow()
            .iter()
            .for_each(|job| job.woken.0.store(true, Relaxed));
    }

    /// Drops the jobs that were killed, and polls those that were woken. Returns whether there were any.
    pub fn poll(&self) -> bool {
        let mut any = false;
        for mut job in self
            .running
            .take()
            .into_iter()
            .filter(|job| job.answerer.is_awaited())
        {
            let is_woken = job.woken.0.swap(false, Relaxed);
            any |= is_woken;
            let waker = Waker::from(job.woken.clone());
            match is_woken.then(|| job.future.as_mut().poll(&mut Context::from_waker(&waker))) {
                Some(Poll::Ready(result)) => job.answerer.answer(result),
                _ => self.running.borrow_mut().push(job),
            }
        }
        any
    }
}

pub fn register<R: Runner + 'static, F: Future<Output = io::Result<i32>> + 'static>(
    core: &Rc<Core<R>>,
    name: &str,
    summary: &str,
    handler: impl Fn(Command) -> F + 'static,
) -> tellin_machine::Result<()> {
    let (jobs, handler) = (core.jobs.arrivals.clone(), Rc::new(handler));
    let own_name: Rc<str> = name.into();
    core.shell
        .borrow_mut()
        .register(name, summary, move |command| {
            let ((answerer, answer), aside, handler) = (deferred(), command.aside, handler.clone());
            let future = Box::pin(async move { handler(command).await });
            let job = Job {
                future,
                answerer,
                woken: Arc::new(Flag(true.into())),
            };
            jobs.borrow_mut().push(Arrival {
                name: own_name.clone(),
                aside,
                job,
            });
            async move {
                match answer.await {
                    Some(result) => result,
                    // It was refused, and its line is about to be stopped.
                    None => pending().await,
                }
            }
        })
}

/// A command that has just started.
struct Arrival {
    name: Rc<str>,
    aside: Option<tellin_machine::Aside>,
    job: Job,
}

impl<R: Runner> Core<R> {
    /// Runs the shell for about `budget`, and takes in the commands that it started. Returns how long it then has
    /// nothing to do.
    pub fn advance(&self, budget: Duration) -> mlua::Result<Duration> {
        let mut lines = self.lines.borrow_mut();
        let pause = lines
            .advance(&mut self.shell.borrow_mut(), budget)
            .map_err(mlua::Error::external)?;
        for Arrival { name, aside, job } in self.jobs.arrivals.take() {
            let Some(line) = lines.note_command(aside) else {
                self.jobs.running.borrow_mut().push(job);
                continue;
            };
            let why = "runs on the frame loop, and this thread cannot yield to wait for it, so the line stopped here";
            lines.refuse(
                line,
                format!("{name}: {why}. Use shell.runAsync, or call shell.run from a coroutine.\n"),
            );
        }
        Ok(pause)
    }
}
