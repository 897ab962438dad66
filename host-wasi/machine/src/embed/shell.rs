//! A shell session in the embedder's own loop.

use super::collected::Collected;
use super::command::{Handler, RunningCommand};
use super::system_clock::waker_of_thread;
use super::{
    Aside, Builder, Command, Error, Follow, Job, Output, Progress, Request, Result, check,
};
use crate::protocol::{Action, Answer, Call, CommandEvent};
use crate::{InProcess, Limits, Runner, VirtualHost};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;
use tellin_os::Signal;
use tellin_session::{self as session, Driver, Host, WorkId};

/// How long [`Shell::run`] computes before it looks at commands that wait for another thread.
const TURN: Duration = Duration::from_millis(2);

/// A persistent shell with files of its own. See the [crate's documentation](crate) for examples.
pub struct Shell<R = InProcess> {
    pub(super) host: VirtualHost<R>,
    driver: Driver<Collected>,
    /// The request or job whose output [`Shell::step`] is to give.
    awaited: Option<WorkId>,
    /// Each with its result, once it has one.
    asides: BTreeMap<Aside, Option<Output>>,
    handlers: BTreeMap<String, Handler>,
    commands: BTreeMap<u32, RunningCommand>,
    waker: OnceCell<Waker>,
}

impl Shell {
    pub fn builder() -> Builder {
        Builder::default()
    }
}

/// The copy has the present files, the shell's state after its last finished request, and no processes. It shares
/// storage with the original until either writes.
impl Clone for Shell {
    fn clone(&self) -> Self {
        let runner = self.host.peek_at_runner().duplicate();
        let host = VirtualHost::new(runner, self.host.clock().clone(), self.limits());
        Self {
            handlers: self.handlers.clone(),
            ..Self::on(host.with_network(self.host.network()))
        }
    }
}

impl<R: Runner> Shell<R> {
    #[doc(hidden)]
    pub fn on(host: VirtualHost<R>) -> Self {
        Self {
            // Reading random bytes here would change what a repeatable clock gives to scripts.
            driver: Driver::new(host.clock().now().as_nanos() as u64),
            host,
            awaited: None,
            asides: BTreeMap::new(),
            handlers: BTreeMap::new(),
            commands: BTreeMap::new(),
            waker: OnceCell::new(),
        }
    }

    /// See [`VirtualHost::wrap`].
    #[doc(hidden)]
    pub fn wrap_runner<W: Runner, E>(
        self,
        wrap: impl FnOnce(R) -> std::result::Result<W, E>,
    ) -> std::result::Result<Shell<W>, E> {
        Ok(Shell {
            handlers: self.handlers,
            ..Shell::on(self.host.wrap(wrap)?)
        })
    }

    #[doc(hidden)]
    pub fn runner(&mut self) -> &mut R {
        self.host.runner()
    }

    pub fn limits(&self) -> Limits {
        self.host.limits()
    }

    /// Runs a script to its end, or until it becomes a job. A deferred command that only this thread could answer makes
    /// it time out.
    pub fn run(&mut self, request: impl Into<Request>) -> Result<Output> {
        self.start(request)?;
        self.await_output()
    }

    /// Gives a job's output since the last call, and its status once it has ended. After that the job is gone.
    pub fn follow(&mut self, job: &Job, follow: Follow) -> Result<Output> {
        self.start_following(job, follow)?;
        self.await_output()
    }

    /// Starts a script, which [`Shell::step`] then runs.
    pub fn start(&mut self, request: impl Into<Request>) -> Result<()> {
        if self.is_running() {
            return Err(Error::Busy);
        }
        let request = request.into().for_driver(self.limits().time);
        self.awaited = Some(self.submit(request)?);
        Ok(())
    }

    /// Starts what [`Shell::follow`] does, for [`Shell::step`] to finish.
    pub fn start_following(&mut self, job: &Job, follow: Follow) -> Result<()> {
        if self.is_running() {
            return Err(Error::Busy);
        }
        let visited = self.driver.visit(&mut self.host, &follow.for_driver(job));
        self.awaited = Some(visited.map_err(Error::Other)?);
        Ok(())
    }

    /// Whether [`Shell::step`] has yet to finish what was last started.
    pub fn is_running(&self) -> bool {
        self.awaited.is_some()
    }

    /// Stops the running request: with `TERM`, and with `KILL` two seconds later. Go on stepping until it finishes.
    pub fn stop(&mut self) -> Result<()> {
        if let Some(id) = self.awaited {
            self.driver.stop(&mut self.host, id, Signal::TERM);
        }
        Ok(())
    }

    /// Stops the running request at once, with `KILL`. Go on stepping until it finishes.
    pub fn kill(&mut self) -> Result<()> {
        if let Some(id) = self.awaited {
            self.host.interrupt(id, Signal::KILL);
        }
        Ok(())
    }

    /// Runs the request and any jobs for about `budget`, or until nothing can run.
    pub fn step(&mut self, budget: Duration) -> Result<Progress> {
        Ok(match self.advance(budget)? {
            ControlFlow::Break(output) => Progress::Finished(output),
            ControlFlow::Continue(Some(Duration::ZERO)) => Progress::Runnable,
            ControlFlow::Continue(Some(time)) if self.host.has_timer() || !self.awaits_others() => {
                Progress::Sleeping(time)
            }
            ControlFlow::Continue(_) => Progress::Waiting,
        })
    }

    /// Takes what the running request has printed so far: its standard output, and its standard error.
    pub fn take_output(&mut self) -> (Vec<u8>, Vec<u8>) {
        let collected = self.awaited.and_then(|id| self.driver.sink(id));
        collected.map(Collected::take).unwrap_or_default()
    }

    /// Starts a script in a copy of the shell, as if in parentheses, whether or not a request is running. This is how
    /// a deferred command runs a line of its own.
    pub fn start_aside(&mut self, script: impl AsRef<[u8]>) -> Result<Aside> {
        let aside = Aside(self.submit(session::Request {
            is_aside: true,
            ..Request::from(script).for_driver(self.limits().time)
        })?);
        self.asides.insert(aside, None);
        Ok(aside)
    }

    /// The aside's result, once [`Shell::step`] has brought it to its end.
    pub fn take_aside(&mut self, aside: Aside) -> Option<Output> {
        let output = self.asides.get_mut(&aside)?.take()?;
        self.asides.remove(&aside);
        Some(output)
    }

    /// Kills an aside. It still has a result to take.
    pub fn kill_aside(&mut self, aside: Aside) -> Result<()> {
        self.host.interrupt(aside.0, Signal::KILL);
        Ok(())
    }

    /// Adds a program to `/usr/bin`, in place of any utility of that name; a builtin's name is refused. `summary` is its
    /// line in `help`. An error from `handler` is printed, and gives status 1.
    pub fn register<F>(
        &mut self,
        name: &str,
        summary: &str,
        handler: impl Fn(Command) -> F + 'static,
    ) -> Result<()>
    where
        F: Future<Output = io::Result<i32>> + 'static,
    {
        self.call(Call::Register {
            name: name.into(),
            summary: summary.into(),
        })?;
        self.handlers.insert(
            name.into(),
            Rc::new(move |command| Box::pin(handler(command))),
        );
        Ok(())
    }

    /// Whether a command or a server may have something to say before any time is up.
    fn awaits_others(&self) -> bool {
        !self.commands.is_empty() || self.host.awaits_network()
    }

    fn call(&mut self, call: Call) -> Result<Answer> {
        check(self.host.call(call), b"")
    }

    fn submit(&mut self, request: session::Request) -> Result<WorkId> {
        let collected = Collected::new(self.limits().output, request.timeout);
        (self.driver.start(&mut self.host, request, collected)).map_err(Error::Other)
    }

    fn await_output(&mut self) -> Result<Output> {
        loop {
            match self.advance(TURN)? {
                ControlFlow::Break(output) => return Ok(output),
                ControlFlow::Continue(Some(Duration::ZERO)) => {}
                ControlFlow::Continue(Some(time)) if !self.awaits_others() => {
                    self.host.clock().sleep(time)
                }
                ControlFlow::Continue(time) => {
                    self.host.clock().park(time.unwrap_or(Duration::MAX))
                }
            }
        }
    }

    /// Gives the awaited output, or else how long nothing will happen by itself.
    fn advance(&mut self, budget: Duration) -> Result<ControlFlow<Output, Option<Duration>>> {
        let end = self.host.now().saturating_add(budget);
        loop {
            self.advance_commands()?;
            let time_left = end.saturating_sub(self.host.now());
            let flow = self.driver.advance(&mut self.host, time_left);
            self.take_command_events()?;
            match flow {
                ControlFlow::Break((id, mut output)) if self.awaited == Some(id) => {
                    let changes = self.host.take_changes();
                    (output.changes, output.changes_omitted) = (changes.listed, changes.omitted);
                    self.awaited = None;
                    return Ok(ControlFlow::Break(output));
                }
                ControlFlow::Break((id, output)) => _ = self.asides.insert(Aside(id), Some(output)),
                ControlFlow::Continue(Some(Duration::ZERO)) => {}
                ControlFlow::Continue(longest) => return Ok(ControlFlow::Continue(longest)),
            }
            if self.host.now() >= end {
                return Ok(ControlFlow::Continue(Some(Duration::ZERO)));
            }
        }
    }

    fn take_command_events(&mut self) -> Result<()> {
        if self.host.take_replacement() {
            self.commands.clear();
        }
        while let Some((id, event)) = self.host.take_command_event() {
            self.take_command_event(id, event)?;
        }
        Ok(())
    }

    fn take_command_event(&mut self, id: u32, event: CommandEvent) -> Result<()> {
        match event {
            CommandEvent::Started {
                name,
                args,
                cwd,
                env,
                work,
            } => {
                let Some(handler) = self.handlers.get(&name) else {
                    let action = Action::Exit(127);
                    return self.call(Call::Act { id, action }).map(drop);
                };
                let link = Rc::default();
                let task = Some(handler(Command {
                    args: args.into_iter().map(|arg| arg.into_vec()).collect(),
                    cwd: cwd.into_vec(),
                    aside: Some(Aside(work)).filter(|aside| self.asides.contains_key(aside)),
                    env,
                    link: Rc::clone(&link),
                }));
                self.commands
                    .insert(id, RunningCommand { name, task, link });
            }
            CommandEvent::Done(result) => {
                let command = self.commands.get(&id);
                if let Some(slot) =
                    command.and_then(|command| command.link.borrow_mut().awaited.pop_front())
                {
                    slot.answer(result);
                }
            }
            CommandEvent::Ended => drop(self.commands.remove(&id)),
        }
        Ok(())
    }

    fn advance_commands(&mut self) -> Result<()> {
        for (&id, command) in &mut self.commands {
            for action in command.advance(self.waker.get_or_init(waker_of_thread)) {
                check(self.host.call(Call::Act { id, action }), b"")?;
            }
        }
        Ok(())
    }
}
