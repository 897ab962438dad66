//! A session that outlives its guests.
//!
//! After each request the guest stores what changed. If it then traps, runs out of memory or stops answering, a new
//! one starts from what was stored.

use crate::Sandbox;
use crate::instance::{Fault, Instance};
use crate::memory::Budget;
use crate::mounts::{Mount, Mounts};
use crate::programs::Programs;
use crate::wasi::SharedStreams;
use std::collections::{BTreeSet, VecDeque};
use std::io::{self, Cursor};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tellin_machine::protocol::{Answer, Call, Config, Event, Survey};
use tellin_machine::vfs::snapshot::SnapshotError;
use tellin_machine::vfs::{Backend, MountMode};
use tellin_machine::wire::{Message, Response, Stored};
use tellin_machine::{Modules, Runner, Stream, Written};

/// How long a guest may stay inside one call after a signal has come for it.
const PATIENCE: Duration = Duration::from_millis(500);
/// For calls that run no script, such as restoring the files.
const LONGEST_CALL: Duration = Duration::from_secs(60);
const KILLED: i32 = 137;
const ABORTED: i32 = 134;

/// The [`Runner`] of a [`Sandbox`]'s sessions.
pub struct Sandboxed {
    sandbox: &'static Sandbox,
    config: Config,
    streams: SharedStreams,
    instance: Instance,
    mounts: Mounts,
    programs: Programs,
    budget: Arc<Budget>,
    /// The calls that set the machine up, for the next guest.
    set_up: Vec<Call>,
    /// Calls that came while the guest was in the middle of a step.
    postponed: VecDeque<Call>,
    /// When a signal among them runs out of patience.
    overdue: Option<Instant>,
    /// Those that the caller has yet to see.
    events: VecDeque<Event>,
    /// Those that have not ended.
    works: BTreeSet<u32>,
    /// About a guest that was replaced while no work ran. The next one is told.
    notice: Option<String>,
}

impl Sandboxed {
    pub(crate) fn open(
        sandbox: &'static Sandbox,
        config: Config,
        snapshot: Option<Vec<u8>>,
    ) -> Result<Self, String> {
        // Below, no bytes stand for no snapshot.
        if snapshot.as_ref().is_some_and(Vec::is_empty) {
            return Err(SnapshotError::Cut.to_string());
        }
        let streams = SharedStreams::default();
        streams.lock().saved = Cursor::new(snapshot.unwrap_or_default());
        streams.lock().capacity = config.limits.memory.saturating_mul(2);
        let budget = Arc::new(Budget::new(config.limits.memory));
        let mut runner = Self {
            sandbox,
            programs: Programs::new(budget.clone(), config.limits.processes),
            budget,
            config,
            instance: Instance::broken(sandbox, &streams),
            streams,
            mounts: Mounts::default(),
            set_up: Vec::new(),
            postponed: VecDeque::new(),
            overdue: None,
            events: VecDeque::new(),
            works: BTreeSet::new(),
            notice: None,
        };
        runner.restart().map(|()| runner)
    }

    fn restart(&mut self) -> Result<(), String> {
        // The old guest's memory goes before the new one's comes.
        self.instance = Instance::broken(self.sandbox, &self.streams);
        self.mounts.close_files();
        self.programs.end_all();
        self.instance = Instance::new(self.sandbox, &self.streams, self.budget.clone())
            .map_err(|fault| self.explain(&fault))?;
        self.streams.lock().saved.set_position(0);
        let restore = !self.streams.lock().saved.get_ref().is_empty();
        let mut messages = vec![Message::Open {
            config: self.config.clone(),
            restore,
            drives: false,
        }];
        messages.extend(
            (0..)
                .zip(&self.mounts.table)
                .map(|(index, mount)| mount_message(index, mount)),
        );
        messages.extend(self.set_up.iter().cloned().map(Message::Call));
        for message in messages {
            if let Answer::Failed(why) = self
                .exchange(&message)
                .map_err(|fault| self.explain(&fault))?
            {
                self.instance = Instance::broken(self.sandbox, &self.streams);
                return Err(why);
            }
        }
        Ok(())
    }

    /// One whole call, when the guest is in none.
    fn exchange(&mut self, message: &Message) -> Result<Answer, Fault> {
        self.instance.begin(message);
        let response = self.instance.resume(
            &mut self.mounts,
            &mut self.programs,
            Instant::now() + LONGEST_CALL,
        )?;
        Ok(self.accept(response.ok_or(Fault::Unresponsive)?))
    }

    fn accept(&mut self, Response { stored, answer, .. }: Response) -> Answer {
        let streams = &mut *self.streams.lock();
        match stored {
            Stored::Nothing => {}
            Stored::Checkpoint => streams
                .saved
                .get_mut()
                .extend(std::mem::take(&mut streams.storing)),
            Stored::Snapshot => *streams.saved.get_mut() = std::mem::take(&mut streams.storing),
        }
        if stored != Stored::Nothing {
            // The variables are part of the stored state now, where scripts may have changed them.
            self.config.env.clear();
        }
        if let Answer::Event(Event::Ended { work, .. }) = &answer {
            self.works.remove(work);
        }
        answer
    }

    /// Goes on with the step that the guest is in. Returns whether it has come out of it.
    fn continue_step(&mut self, until: Instant) -> Result<bool, Fault> {
        let Some(response) = self
            .instance
            .resume(&mut self.mounts, &mut self.programs, until)?
        else {
            let is_overdue = self
                .overdue
                .is_some_and(|overdue| overdue <= Instant::now());
            return if is_overdue {
                Err(Fault::Unresponsive)
            } else {
                Ok(false)
            };
        };
        match self.accept(response) {
            Answer::Event(Event::Pause { .. }) if !self.postponed.is_empty() => {}
            Answer::Event(event) => self.events.push_back(event),
            _ => return Err(Fault::Trap("it did not take a step".into())),
        }
        self.overdue = None;
        while let Some(call) = self.postponed.pop_front() {
            self.exchange(&Message::Call(call))?;
        }
        Ok(true)
    }

    fn step(&mut self, budget: Duration) -> Answer {
        if self.events.is_empty() {
            if !self.instance.is_in_call() {
                self.instance.begin(&Message::Call(Call::Step { budget }));
            }
            if let Err(fault) = self.continue_step(Instant::now() + budget.min(LONGEST_CALL)) {
                self.recover(&fault);
            }
        }
        Answer::Event(self.events.pop_front().unwrap_or(Event::RUNNABLE))
    }

    /// For calls whose answer the caller needs now.
    fn ask(&mut self, message: &Message) -> Answer {
        match self
            .instance
            .is_in_call()
            .then(|| self.continue_step(Instant::now() + PATIENCE))
        {
            Some(Ok(false)) if !self.works.is_empty() => {
                return Answer::Failed("the sandbox is busy with a long computation".into());
            }
            Some(Ok(false)) => self.recover(&Fault::Unresponsive),
            Some(Err(fault)) => self.recover(&fault),
            _ => {}
        }
        self.forget_pauses();
        self.exchange(message).unwrap_or_else(|fault| {
            self.recover(&fault);
            Answer::Failed(self.explain(&fault))
        })
    }

    /// What was last heard about who waits may not hold after another call.
    fn forget_pauses(&mut self) {
        self.events
            .retain(|event| !matches!(event, Event::Pause { .. }));
    }

    fn explain(&self, fault: &Fault) -> String {
        match fault {
            Fault::Memory => self.budget.complaint(),
            Fault::Unresponsive => {
                "a command did not stop at the time limit or signal, so the sandbox stopped it"
                    .into()
            }
            Fault::Trap(cause) => format!("the sandbox's guest failed: {cause}"),
        }
    }

    /// Replaces the guest, and ends all that was running in it.
    fn recover(&mut self, fault: &Fault) {
        (self.postponed, self.overdue) = (VecDeque::new(), None);
        self.events
            .retain(|event| matches!(event, Event::Ended { .. }));
        let restored = self
            .restart()
            .and_then(|()| self.survey().map_err(|fault| self.explain(&fault)));
        let aftermath = match &restored {
            Ok(_) => "files and variables are as the last finished request left them".into(),
            Err(why) => format!("the session could not be restored: {why}"),
        };
        let notice = format!("tellin: {}; {aftermath}\n", self.explain(fault));
        let is_restored = restored.is_ok();
        let mut survey = restored.unwrap_or_default();
        survey.ending.exited = !is_restored;
        survey.ending.status = if matches!(fault, Fault::Trap(_)) {
            ABORTED
        } else {
            KILLED
        };
        let works = std::mem::take(&mut self.works);
        for &work in &works {
            self.tell(work, &notice);
            self.events.push_back(Event::Ended {
                work,
                survey: survey.clone(),
                is_lost: true,
            });
        }
        self.notice = works.is_empty().then_some(notice);
    }

    fn tell(&self, work: u32, notice: &str) {
        let output = &mut self.streams.lock().output;
        output.push(work, Stream::Stderr, notice.as_bytes());
    }

    fn survey(&mut self) -> Result<Survey, Fault> {
        match self.exchange(&Message::Call(Call::Survey))? {
            Answer::Survey(survey) => Ok(survey),
            _ => Err(Fault::Trap("it did not say how it stands".into())),
        }
    }
}

fn mount_message(index: u32, mount: &Mount) -> Message {
    Message::Mount {
        index,
        point: mount.point.clone().into(),
        mode: mount.mode,
    }
}

impl Runner for Sandboxed {
    fn call(&mut self, call: Call) -> Answer {
        match &call {
            Call::Step { budget } => return self.step(*budget),
            Call::File { .. }
            | Call::Survey
            | Call::CheckMounts
            | Call::Complete(..)
            | Call::IsUnfinished(_)
            | Call::Overlay { .. }
            | Call::BeginRehearsal
            | Call::EndRehearsal => {
                return self.ask(&Message::Call(call));
            }
            Call::Register { .. } | Call::Install(_) | Call::Bind { .. } | Call::Settle { .. } => {
                let answer = self.ask(&Message::Call(call.clone()));
                self.set_up
                    .extend(matches!(answer, Answer::Done).then_some(call));
                return answer;
            }
            Call::Start(work, _) => {
                self.works.insert(*work);
                if let Some(notice) = self.notice.take() {
                    self.tell(*work, &notice);
                }
            }
            Call::Interrupt(..) | Call::Signal(..) if self.instance.is_in_call() => {
                self.overdue.get_or_insert(Instant::now() + PATIENCE);
            }
            _ => {}
        }
        self.forget_pauses();
        if self.instance.is_in_call() {
            self.postponed.push_back(call);
        } else if let Err(fault) = self.exchange(&Message::Call(call)) {
            self.recover(&fault);
        }
        Answer::Done
    }

    fn mount(&mut self, point: &[u8], backend: Rc<dyn Backend>, mode: MountMode) -> Answer {
        let mount = Mount {
            point: point.into(),
            backend,
            mode,
        };
        let message = mount_message(self.mounts.table.len() as u32, &mount);
        self.mounts.table.push(mount);
        let answer = self.ask(&message);
        self.mounts
            .table
            .pop_if(|_| !matches!(answer, Answer::Done));
        answer
    }

    fn snapshot(&mut self, output: &mut dyn io::Write) -> io::Result<()> {
        match self.ask(&Message::Save) {
            Answer::Failed(why) => Err(io::Error::other(why)),
            _ => output.write_all(&std::mem::take(&mut self.streams.lock().storing)),
        }
    }

    fn modules(&mut self) -> Option<&mut dyn Modules> {
        Some(&mut self.programs)
    }

    fn take_output(&mut self) -> Option<Written> {
        self.streams.lock().output.pop()
    }
}
