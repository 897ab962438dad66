//! A shell session in the embedder's own loop.

use super::command::{Handler, RunningCommand};
use super::{Builder, Command, Error, InProcess, Result, Runner, check};
use crate::protocol::{
    Action, Answer, Call, ChangedPath, Changes, CommandEvent, FileOperation, Outcome, Step, Work,
};
use crate::{Clock, Limits, Stream};
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;
use std::time::Duration;
use tellin_os::Signal;
use tellin_session::Deadline;
use tellin_vfs::{Entry, Metadata};

/// How often [`Shell::run`] looks at its deadline, and at commands that wait for another thread.
const TURN: Duration = Duration::from_millis(2);

/// A script to run. A string converts to one.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub script: Vec<u8>,
    pub stdin: Vec<u8>,
    /// In place of [`Limits::time`].
    pub timeout: Option<Duration>,
}

impl<T: AsRef<[u8]>> From<T> for Request {
    fn from(script: T) -> Self {
        Self {
            script: script.as_ref().into(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// 124 if it timed out.
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub timed_out: bool,
    pub cwd: String,
    /// How the copy-on-write mounts differ from what is mounted: the first 100 paths.
    pub changes: Vec<ChangedPath>,
    /// How many more there are. The command `changes` lists them all.
    pub changes_omitted: usize,
}

/// Where a [`Shell::step`] left off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// There is more to compute.
    Runnable,
    /// Nothing can run for this long, unless a deferred command is answered.
    Sleeping(Duration),
    /// Nothing can run until a deferred command is answered, or a request is started.
    Waiting,
    Finished(Output),
}

/// Names a script that was started with [`Shell::start_aside`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Aside(u32);

struct Running {
    output: Output,
    limit: Option<Duration>,
    deadline: Deadline,
}

enum AsideState {
    Running(Deadline),
    Finished(Output),
}

/// A persistent shell with files of its own. See the [crate's documentation](crate) for examples.
pub struct Shell<R = InProcess> {
    runner: R,
    clock: Rc<dyn Clock>,
    limits: Limits,
    handlers: BTreeMap<String, Handler>,
    commands: BTreeMap<u32, RunningCommand>,
    running: Option<Running>,
    asides: BTreeMap<Aside, AsideState>,
    last_aside: u32,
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
        Self {
            handlers: self.handlers.clone(),
            ..Self::new(self.runner.duplicate(), self.clock.clone(), self.limits)
        }
    }
}

impl<R: Runner> Shell<R> {
    pub(super) fn new(runner: R, clock: Rc<dyn Clock>, limits: Limits) -> Self {
        let (handlers, commands, asides) = Default::default();
        Self {
            runner,
            clock,
            limits,
            handlers,
            commands,
            running: None,
            asides,
            last_aside: 0,
        }
    }

    /// For front ends that drive the [protocol](crate::protocol) themselves.
    pub fn into_runner(self) -> R {
        self.runner
    }

    /// Puts another runner around this one, such as one that keeps a draft.
    #[doc(hidden)]
    pub fn wrap_runner<W, E>(
        self,
        wrap: impl FnOnce(R) -> std::result::Result<W, E>,
    ) -> std::result::Result<Shell<W>, E> {
        let Self {
            runner,
            clock,
            limits,
            handlers,
            commands,
            running,
            asides,
            last_aside,
        } = self;
        Ok(Shell {
            runner: wrap(runner)?,
            clock,
            limits,
            handlers,
            commands,
            running,
            asides,
            last_aside,
        })
    }

    #[doc(hidden)]
    pub fn runner(&mut self) -> &mut R {
        &mut self.runner
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Runs a script to its end. A deferred command that only this thread could answer makes it time out.
    pub fn run(&mut self, request: impl Into<Request>) -> Result<Output> {
        self.start(request)?;
        loop {
            match self.step(TURN)? {
                Progress::Finished(output) => return Ok(output),
                Progress::Runnable => {}
                Progress::Sleeping(time) if self.commands.is_empty() => self.clock.sleep(time),
                Progress::Sleeping(_) | Progress::Waiting => self.clock.sleep(TURN),
            }
        }
    }

    /// Starts a script, which [`Shell::step`] then runs.
    pub fn start(&mut self, request: impl Into<Request>) -> Result<()> {
        let Request {
            script,
            stdin,
            timeout,
        } = request.into();
        if self.is_running() {
            return Err(Error::Busy);
        }
        self.call(Call::Start(Work::request(script, stdin)))?;
        let limit = timeout.or(self.limits.time);
        self.running = Some(Running {
            output: Output::default(),
            limit,
            deadline: self.deadline_for(limit),
        });
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Stops the running request: with `TERM`, and with `KILL` two seconds later. Go on stepping until it finishes.
    pub fn stop(&mut self) -> Result<()> {
        let now = self.clock.monotonic();
        let first = self
            .running
            .as_mut()
            .and_then(|running| running.deadline.stop(now, Signal::TERM));
        first.map_or(Ok(()), |signal| self.signal(signal))
    }

    /// Stops the running request at once, with `KILL`. Go on stepping until it finishes.
    pub fn kill(&mut self) -> Result<()> {
        self.signal(Signal::KILL)
    }

    /// Runs the request and any background jobs for about `budget`, or until nothing can run.
    pub fn step(&mut self, budget: Duration) -> Result<Progress> {
        let end = self.clock.monotonic().saturating_add(budget);
        loop {
            self.enforce_deadlines()?;
            self.advance_commands()?;
            let budget = end
                .saturating_sub(self.clock.monotonic())
                .min(self.time_left().unwrap_or(Duration::MAX));
            let Answer::Step(step) = self.call(Call::Step { budget })? else {
                return Err(unexpected());
            };
            self.collect_output()?;
            match step {
                Step::Runnable => {}
                Step::Blocked { wake_in, .. } => {
                    let deadline = self
                        .time_left()
                        .filter(|_| wake_in.is_some() || self.commands.is_empty());
                    return Ok(wake_in
                        .into_iter()
                        .chain(deadline)
                        .min()
                        .map_or(Progress::Waiting, Progress::Sleeping));
                }
                Step::Command { id, event } => self.take_event(id, event)?,
                Step::AsideFinished {
                    id,
                    status,
                    stdout,
                    stderr,
                } => {
                    self.finish_aside(
                        Aside(id),
                        Output {
                            status,
                            stdout: stdout.into_vec(),
                            stderr: stderr.into_vec(),
                            ..Output::default()
                        },
                    );
                }
                Step::Finished(outcome) => return self.finish(outcome).map(Progress::Finished),
            }
            if self.clock.monotonic() >= end {
                return Ok(Progress::Runnable);
            }
        }
    }

    /// Takes what the running request has printed so far: its standard output, and its standard error.
    pub fn take_output(&mut self) -> (Vec<u8>, Vec<u8>) {
        let Some(Running { output, .. }) = &mut self.running else {
            return Default::default();
        };
        (
            std::mem::take(&mut output.stdout),
            std::mem::take(&mut output.stderr),
        )
    }

    /// Starts a script in a copy of the shell, as if in parentheses, whether or not a request is running. This is how
    /// a deferred command runs a line of its own.
    pub fn start_aside(&mut self, script: impl AsRef<[u8]>) -> Result<Aside> {
        self.last_aside = self.last_aside.wrapping_add(1);
        self.call(Call::StartAside {
            id: self.last_aside,
            script: script.as_ref().to_vec().into(),
        })?;
        let state = AsideState::Running(self.deadline_for(self.limits.time));
        self.asides.insert(Aside(self.last_aside), state);
        Ok(Aside(self.last_aside))
    }

    /// The aside's result, once [`Shell::step`] has brought it to its end.
    pub fn take_aside(&mut self, aside: Aside) -> Option<Output> {
        match self.asides.remove(&aside)? {
            AsideState::Finished(output) => Some(output),
            running => self.asides.insert(aside, running).and(None),
        }
    }

    /// Kills an aside. It still has a result to take.
    pub fn kill_aside(&mut self, aside: Aside) -> Result<()> {
        self.call(Call::StopAside { id: aside.0 }).map(drop)
    }

    /// Adds a program to `/usr/bin`, in place of any utility of that name; a builtin's name is refused. `summary` is its line in `help`. An error from
    /// `handler` is printed, and gives status 1.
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

    /// Here and below, a relative path starts at the shell's directory.
    pub fn read_file(&mut self, path: impl AsRef<[u8]>) -> Result<Vec<u8>> {
        let Answer::Bytes(bytes) = self.file(path, FileOperation::Read)? else {
            return Err(unexpected());
        };
        Ok(bytes.into_vec())
    }

    /// Makes or replaces a file, and makes its parents.
    pub fn write_file(
        &mut self,
        path: impl AsRef<[u8]>,
        contents: impl Into<Vec<u8>>,
    ) -> Result<()> {
        self.file(path, FileOperation::Write(contents.into().into()))
            .map(drop)
    }

    /// Makes a directory and its parents.
    pub fn create_dir(&mut self, path: impl AsRef<[u8]>) -> Result<()> {
        self.file(path, FileOperation::MakeDirectory { mode: 0o755 })
            .map(drop)
    }

    /// The entries, sorted by name.
    pub fn read_dir(&mut self, path: impl AsRef<[u8]>) -> Result<Vec<Entry>> {
        let Answer::Entries(entries) = self.file(path, FileOperation::List)? else {
            return Err(unexpected());
        };
        Ok(entries)
    }

    pub fn metadata(&mut self, path: impl AsRef<[u8]>) -> Result<Metadata> {
        let Answer::Metadata(found) = self.file(path, FileOperation::Metadata)? else {
            return Err(unexpected());
        };
        Ok(found)
    }

    /// Removes a file, a link or an empty directory.
    pub fn remove(&mut self, path: impl AsRef<[u8]>) -> Result<()> {
        self.file(path, FileOperation::Remove).map(drop)
    }

    /// The files and the shell's state, for [`Builder::restore`] or `tellin --load`.
    pub fn snapshot(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.runner
            .snapshot(&mut bytes)
            .map_err(|error| Error::Other(error.to_string()))?;
        Ok(bytes)
    }

    fn file(&mut self, path: impl AsRef<[u8]>, operation: FileOperation) -> Result<Answer> {
        check(
            self.runner.call(Call::File {
                path: path.as_ref().to_vec().into(),
                operation,
            }),
            path.as_ref(),
        )
    }

    fn call(&mut self, call: Call) -> Result<Answer> {
        check(self.runner.call(call), b"")
    }

    fn signal(&mut self, signal: Signal) -> Result<()> {
        self.call(Call::Signal(signal.number() as u8)).map(drop)
    }

    fn deadline_for(&self, limit: Option<Duration>) -> Deadline {
        Deadline::new(self.clock.monotonic(), limit)
    }

    /// Until the next signal falls due.
    fn time_left(&self) -> Option<Duration> {
        let asides = self.asides.values().filter_map(|state| match state {
            AsideState::Running(deadline) => Some(deadline),
            AsideState::Finished(_) => None,
        });
        let all = asides.chain(self.running.as_ref().map(|running| &running.deadline));
        all.filter_map(|deadline| deadline.time_left(self.clock.monotonic()))
            .min()
    }

    fn enforce_deadlines(&mut self) -> Result<()> {
        let now = self.clock.monotonic();
        for (aside, state) in &mut self.asides {
            if let AsideState::Running(deadline) = state
                && deadline.take_due(now).is_some()
            {
                check(self.runner.call(Call::StopAside { id: aside.0 }), b"")?;
            }
        }
        let due = self
            .running
            .as_mut()
            .and_then(|running| running.deadline.take_due(now));
        due.map_or(Ok(()), |signal| self.signal(signal))
    }

    fn collect_output(&mut self) -> Result<()> {
        let Some(Running { output, .. }) = &mut self.running else {
            return Ok(());
        };
        let held = |output: &Output| (output.stdout.len() + output.stderr.len()) as u64;
        let was_within = held(output) <= self.limits.output;
        while let Some((stream, bytes)) = self.runner.take_output() {
            if held(output) <= self.limits.output {
                if stream == Stream::Stdout {
                    &mut output.stdout
                } else {
                    &mut output.stderr
                }
                .extend(bytes);
            }
        }
        if !was_within || held(output) <= self.limits.output {
            return Ok(());
        }
        let most = self.limits.output;
        output.stderr.extend(
            format!("tellin: stopped at the limit on output, {most} bytes (Limits::output)\n")
                .bytes(),
        );
        self.kill()
    }

    fn finish(&mut self, outcome: Outcome) -> Result<Output> {
        if outcome.rolled_back {
            self.commands.clear();
        }
        let Running {
            mut output,
            limit,
            deadline,
        } = self.running.take().ok_or_else(unexpected)?;
        output.timed_out = deadline.has_timed_out();
        if let Some(limit) = limit.filter(|_| output.timed_out) {
            output
                .stderr
                .extend(format!("tellin: stopped at the time limit, {limit:?}\n").bytes());
        }
        let status = deadline.status(outcome.status);
        let Changes {
            listed: changes,
            omitted: changes_omitted,
        } = outcome.changes.unwrap_or_default();
        Ok(Output {
            status,
            cwd: outcome.cwd,
            changes,
            changes_omitted,
            ..output
        })
    }

    fn finish_aside(&mut self, aside: Aside, output: Output) {
        if let Some(AsideState::Running(deadline)) = self.asides.get(&aside) {
            let output = Output {
                status: deadline.status(output.status),
                timed_out: deadline.has_timed_out(),
                ..output
            };
            self.asides.insert(aside, AsideState::Finished(output));
        }
    }

    fn take_event(&mut self, id: u32, event: CommandEvent) -> Result<()> {
        match event {
            CommandEvent::Started {
                name,
                args,
                cwd,
                env,
                aside,
            } => {
                let Some(handler) = self.handlers.get(&name) else {
                    return self
                        .call(Call::Act {
                            id,
                            action: Action::Exit(127),
                        })
                        .map(drop);
                };
                let (args, link) = (
                    args.into_iter().map(|arg| arg.into_vec()).collect(),
                    Rc::default(),
                );
                let task = handler(Command {
                    args,
                    cwd: cwd.into_vec(),
                    aside: aside.map(Aside),
                    env,
                    link: Rc::clone(&link),
                });
                self.commands.insert(
                    id,
                    RunningCommand {
                        name,
                        task: Some(task),
                        link,
                    },
                );
            }
            CommandEvent::Done(result) => {
                if let Some(slot) = self
                    .commands
                    .get(&id)
                    .and_then(|command| command.link.borrow_mut().awaited.pop_front())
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
            for action in command.advance() {
                check(self.runner.call(Call::Act { id, action }), b"")?;
            }
        }
        Ok(())
    }
}

fn unexpected() -> Error {
    Error::Other("the machine gave an answer that does not fit the call".into())
}
