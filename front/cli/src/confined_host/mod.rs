//! `--confine`: the native host, with its shells behind the kernel's wall and all else outside.

mod confinement;
mod folders;
mod gate;
mod logs;
mod network;
mod options;
mod plan;
mod project;
mod watch;

pub use gate::run_shell;

use crate::drafts::Rehearsal;
use crate::session::{Session, Setup};
use confinement::Confinement;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;
use tellin_drafts::Draft;
use tellin_machine::protocol::Survey;
use tellin_native::{Options, Supervisor};
use tellin_os::{Signal, Watch};
use tellin_session::{Ending, Event, Host, InputWait, Stream, Work, WorkId};

struct Confined {
    supervisor: Supervisor,
    confinement: Confinement,
    /// The shell runs once, and all else inside ends with it.
    runs_once: bool,
    /// Whether a reply will list the changes.
    is_reported: bool,
    /// The newest of these is given what tellin has to say.
    running: BTreeSet<WorkId>,
    /// Held back until that has been reported.
    ended: Option<(WorkId, Ending)>,
    /// What the last [`Event::Output`] lent out.
    shown: Vec<u8>,
}

/// Whether the shell is one that a person types into.
fn prompts(setup: &Setup) -> bool {
    setup.agent.is_none() && (setup.main.as_deref()).is_some_and(crate::terminal::prompts)
}

pub fn open(setup: Setup) -> Result<Box<dyn Session>, String> {
    let confinement = Confinement::new(&setup)?;
    let options = Options {
        env: setup.env,
        agent: setup.agent,
        captured: setup.captured,
    };
    Ok(Box::new(Confined {
        supervisor: Supervisor::behind(confinement.gate.clone(), options)?,
        confinement,
        runs_once: setup.main.is_some(),
        is_reported: setup.captured || setup.main.is_none(),
        running: BTreeSet::new(),
        ended: None,
        shown: Vec::new(),
    }))
}

/// Saves the draft, and adds its changes to `ending`.
fn with_changes(confinement: &mut Confinement, ending: Ending) -> Ending {
    let (changes, request_changes) = confinement.end_round().unzip();
    let draft = confinement.draft().filter(|_| confinement.has_changes());
    let survey = Survey {
        ending,
        changes,
        request_changes: request_changes.unwrap_or_default(),
        draft: draft.map(|draft| draft.name().into()),
        ..Survey::default()
    };
    survey.to_ending()
}

impl Host for Confined {
    fn now(&self) -> Duration {
        self.supervisor.now()
    }

    fn start(&mut self, id: WorkId, work: Work) -> Result<(), String> {
        self.is_reported &= !(self.runs_once && work.is_merged);
        self.confinement.begin_work()?;
        self.supervisor.start(id, work)?;
        self.running.insert(id);
        Ok(())
    }

    fn step(&mut self, budget: Duration) -> Event<'_> {
        self.confinement.attend();
        let listener = self
            .ended
            .as_ref()
            .map(|(id, _)| id)
            .or(self.running.last());
        if let Some(&id) = listener {
            self.shown = self.confinement.take_notices();
            if !self.shown.is_empty() {
                return Event::Output(id, Stream::Stderr, &self.shown);
            }
        }
        if let Some((id, ending)) = self.ended.take() {
            return Event::Ended(id, ending);
        }
        match self.supervisor.step(budget) {
            Event::Ended(id, mut ending) => {
                self.running.remove(&id);
                if self.runs_once && !self.confinement.end_processes() {
                    ending.status = ending.status.max(1);
                }
                if self.is_reported {
                    ending = with_changes(&mut self.confinement, ending);
                }
                self.ended = Some((id, ending));
                Event::Pause(Some(Duration::ZERO))
            }
            event => event,
        }
    }

    fn set_aside(&mut self, id: WorkId) {
        self.supervisor.set_aside(id);
    }

    fn survey(&mut self) -> Ending {
        with_changes(&mut self.confinement, self.supervisor.survey())
    }

    fn feed(&mut self, id: WorkId, bytes: &[u8]) {
        self.supervisor.feed(id, bytes);
    }

    fn input_wait(&mut self, id: WorkId) -> InputWait {
        self.supervisor.input_wait(id)
    }

    fn interrupt(&mut self, id: WorkId, signal: Signal) {
        self.supervisor.interrupt(id, signal);
    }

    fn signal(&mut self, id: WorkId, signal: Signal) {
        self.supervisor.signal(id, signal);
    }
}

impl Session for Confined {
    fn host(&mut self) -> &mut dyn Host {
        self
    }

    fn watches(&self) -> Vec<Watch> {
        let own = self.confinement.descriptors().map(Watch::readable);
        self.supervisor.watches().into_iter().chain(own).collect()
    }

    fn share_log(&mut self, path: &Path) {
        self.confinement.share_log(path);
    }

    fn describe(&self) -> String {
        self.confinement.describe()
    }

    fn draft(&self) -> Option<Draft> {
        self.confinement.draft()
    }

    fn take_rehearsal(&mut self, was_stopped: bool) -> Option<Rehearsal> {
        self.confinement.take_rehearsal(was_stopped)
    }

    fn close(self: Box<Self>) -> Result<(), String> {
        self.supervisor.shut_down();
        self.confinement.close()
    }
}
