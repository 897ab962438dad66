//! One session: a kernel, the shell that leads it, and the calls that drive them.

mod leader;
mod overlays;
mod storage;
mod typing;
mod work;

pub use leader::script_name;

use crate::kernel::{Kernel, Programs, Registered, Scheduler, WORKSPACE};
use crate::protocol::{Answer, Call, Config, Event};
use crate::proxy::Mailbox;
use crate::wasi::{Hosting, ProgramRunner};
use crate::{Clock, Console, files, programs};
use leader::Resting;
use std::cell::{LazyCell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::io::Read;
use std::rc::Rc;
use std::time::Duration;
use storage::Journal;
use tellin_os::{Os, Signal};
use tellin_session::WorkId;
use tellin_shell::Meaning;
use tellin_vfs::{Backend, Fs, Location, MountMode};
use work::Running;

pub struct Machine {
    scheduler: Scheduler,
    programs: Rc<Programs>,
    mailbox: Rc<RefCell<Mailbox>>,
    /// In agent mode, what the shell calls itself.
    agent: Option<&'static str>,
    resting: Resting,
    running: BTreeMap<WorkId, Running>,
    journal: Option<Journal>,
}

fn signal_named(name: &str) -> Result<Signal, String> {
    Signal::parse(name.as_bytes()).ok_or_else(|| format!("the machine has no signal {name}"))
}

impl Machine {
    pub fn new(
        config: Config,
        snapshot: Option<&mut dyn Read>,
        clock: Rc<dyn Clock>,
        console: Rc<dyn Console>,
    ) -> Result<Self, String> {
        let (restored, quota) = (snapshot.is_some(), config.limits.quota());
        let (fs, state) = match snapshot {
            Some(snapshot) => {
                tellin_vfs::snapshot::restore(snapshot, quota).map_err(|error| error.to_string())?
            }
            None => (Fs::new(quota), Vec::new()),
        };
        let programs = Rc::new(programs::built_in());
        let mut kernel = Kernel::new(fs, programs.clone(), clock, console, config.limits);
        if restored {
            kernel.fs.start_journal();
        } else {
            files::populate(kernel.fs_now())
                .map_err(|error| format!("the machine's own files do not fit: {error}"))?;
        }
        kernel
            .mount_own()
            .map_err(|error| format!("/dev and /usr/bin cannot be mounted: {error}"))?;
        let agent = config
            .agent
            .map(|name| tellin_agent::own_name(name.as_bytes()));
        let (directory, script) =
            storage::split_state(&state).unwrap_or((WORKSPACE.as_bytes(), b""));
        kernel.last_place.directory = directory.into();
        let resting = Resting::new(script, &config.env, agent);
        let mut machine = Self::assemble(kernel, programs, resting, agent);
        machine.journal = restored.then(Journal::default);
        Ok(machine)
    }

    fn assemble(
        kernel: Kernel,
        programs: Rc<Programs>,
        resting: Resting,
        agent: Option<&'static str>,
    ) -> Self {
        let mailbox = Rc::<RefCell<Mailbox>>::default();
        let scheduler = Scheduler::new(kernel, programs::loader(programs.clone(), mailbox.clone()));
        Self {
            scheduler,
            programs,
            mailbox,
            agent,
            resting,
            running: BTreeMap::new(),
            journal: None,
        }
    }

    /// A machine with the same files and the state of the last finished work, and no other process.
    pub fn duplicate(&self, console: Rc<dyn Console>) -> Self {
        let programs = Rc::new(Programs::clone(&self.programs));
        let kernel = self.kernel().duplicate(programs.clone(), console);
        let mut copy = Self::assemble(kernel, programs, Resting::new(b"", &[], None), self.agent);
        copy.resting = self.resting.copy_onto(copy.own_os());
        copy
    }

    /// Lets it take [`Call::Install`].
    pub fn run_programs_on(&self, runner: Rc<dyn ProgramRunner>) {
        self.programs.hosting.get_or_init(|| Hosting::new(runner));
    }

    fn kernel(&self) -> RefMut<'_, Kernel> {
        self.scheduler.kernel.borrow_mut()
    }

    /// The leading process's view of the machine.
    pub fn own_os(&self) -> Rc<dyn Os> {
        let leader = self.kernel().living_leader();
        self.scheduler.os(leader).expect("the leader is alive")
    }

    /// A view for the caller's own files, which stay open whatever becomes of the shell.
    pub fn clerk_os(&self) -> Rc<dyn Os> {
        let clerk = self.kernel().clerk();
        self.scheduler.os(clerk).expect("the clerk is alive")
    }

    pub fn mount(&mut self, point: &[u8], backend: Rc<dyn Backend>, mode: MountMode) -> Answer {
        let mut kernel = self.kernel();
        let mounted = kernel.fs_now().mount(point, backend, mode);
        let tracked = mounted.and_then(|_| {
            if mode == MountMode::CopyOnWrite {
                kernel.fs.track(point)
            } else {
                Ok(())
            }
        });
        tracked.map_or_else(Answer::FileError, |()| Answer::Done)
    }

    fn settle(&self, directory: &[u8], umask: u32) -> Result<(), String> {
        // Only a machine that was restored has a journal before it has done anything.
        if self.journal.is_some() {
            return Ok(());
        }
        let os = self.own_os();
        os.umask(umask);
        os.chdir(directory)
            .map_err(|error| format!("{}: {error}", directory.escape_ascii()))
    }

    pub fn call(&mut self, call: Call) -> Answer {
        let done =
            |result: Result<(), String>| result.map_or_else(Answer::Failed, |()| Answer::Done);
        match call {
            Call::Step { budget } => return Answer::Event(self.step(budget)),
            Call::Start(id, work) => return done(self.start(id, work)),
            Call::Survey => return Answer::Survey(self.survey()),
            Call::Register { name, summary } => {
                let command = Registered {
                    name,
                    summary,
                    module: None,
                };
                return done(self.register(vec![command]));
            }
            Call::Install(programs) => return done(self.install(programs)),
            Call::NameSandboxPrograms(names) => *self.programs.out_of_reach.borrow_mut() = names,
            Call::CheckMounts => return done(self.check_mounts()),
            Call::File { path, operation } => {
                let mut kernel = self.kernel();
                let location = Location {
                    directory: &kernel.leader_place().directory,
                    path: &path,
                };
                kernel.fs.refresh();
                return files::operate(kernel.fs_now(), location, operation)
                    .unwrap_or_else(Answer::FileError);
            }
            Call::Complete(line, directory) => {
                return Answer::Completion(self.complete(&line, directory));
            }
            Call::IsUnfinished(script) => return Answer::Flag(self.is_unfinished(&script)),
            Call::Bind { point, alias } => {
                return self
                    .kernel()
                    .fs_now()
                    .bind(&point, &alias)
                    .map_or_else(Answer::FileError, |()| Answer::Done);
            }
            Call::Settle { directory, umask } => return done(self.settle(&directory, umask)),
            Call::Overlay { point, operation } => {
                return self
                    .operate_overlay(&point, operation)
                    .unwrap_or_else(Answer::FileError);
            }
            Call::EndRehearsal => return Answer::Departures(self.kernel().end_rehearsal()),
            Call::BeginRehearsal => self.kernel().begin_rehearsal(),
            Call::SetAside(id) => self.set_aside(id),
            Call::Feed(id, bytes) => self.feed(id, &bytes),
            Call::Interrupt(id, name) => {
                return done(signal_named(&name).map(|signal| self.interrupt(id, signal)));
            }
            Call::Signal(id, name) => {
                return done(signal_named(&name).map(|signal| self.signal(id, signal)));
            }
            Call::Http { id, answer } => {
                let waiting = self.mailbox.borrow_mut().awaited.deliver(id, answer);
                waiting.into_iter().for_each(|pid| self.kernel().wake(pid));
            }
            Call::Act { id, action } => {
                if let Some(actions) = self.mailbox.borrow_mut().actions.get_mut(&id) {
                    actions.push_back(action);
                }
                self.kernel().wake(id.cast_signed());
            }
        }
        Answer::Done
    }

    fn register(&self, commands: Vec<Registered>) -> Result<(), String> {
        let shell = LazyCell::new(|| tellin_agent::new_shell(self.own_os(), &[]));
        commands.into_iter().try_for_each(|command| {
            let (name, meanings) = (&command.name, shell.meanings(command.name.as_bytes()));
            if meanings
                .iter()
                .any(|meaning| matches!(meaning, Meaning::Builtin | Meaning::Keyword))
            {
                return Err(format!(
                    "{name} is built into the shell, so a command of that name would never run"
                ));
            }
            self.programs.register(command)
        })
    }

    fn install(&self, programs: Vec<(String, u32)>) -> Result<(), String> {
        if self.programs.hosting.get().is_none() {
            return Err("only the sandbox runs WebAssembly programs".into());
        }
        self.programs.is_sandbox.set(true);
        let command = |(name, module)| Registered {
            name,
            summary: "A WebAssembly program.".into(),
            module: Some(module),
        };
        self.register(programs.into_iter().map(command).collect())
    }

    fn check_mounts(&self) -> Result<(), String> {
        match self.kernel().fs.missing_mounts().next() {
            Some(point) => Err(format!(
                "the snapshot holds changes to a mount at {}: mount it again",
                point.escape_ascii()
            )),
            None => Ok(()),
        }
    }

    fn step(&mut self, budget: Duration) -> Event {
        self.scheduler.begin_step();
        let mut now = self.kernel().clock.monotonic();
        let end = now.saturating_add(budget);
        let mut is_due = false;
        loop {
            let message = self.mailbox.borrow_mut().outgoing.pop_front();
            if let Some(event) = message.or_else(|| self.ended_work()) {
                return event;
            }
            if is_due || self.scheduler.has_printed_enough() {
                return self.pause(Some(Duration::ZERO));
            }
            let Some(after) = self.scheduler.run_one(now, end) else {
                let longest = self
                    .scheduler
                    .next_timer()
                    .map(|time| time.saturating_sub(now));
                // A process that was stopped still counted as one that could run.
                return self.ended_work().unwrap_or_else(|| self.pause(longest));
            };
            (now, is_due) = (after, after >= end);
        }
    }

    fn pause(&self, longest: Option<Duration>) -> Event {
        Event::Pause {
            longest,
            starved: self.kernel().starved_works(),
        }
    }
}
