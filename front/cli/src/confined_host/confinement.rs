//! All that a confined session has beside its shell: the wall, the project and the proxy.

use super::gate::Gate;
use super::logs::{self, KeptLogs};
use super::network::{Refusals, Routes};
use super::options::Options;
use super::plan;
use super::project::{Planned, Project, Storage};
use crate::drafts::Rehearsal;
use crate::session::Setup;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tellin_confine::{Streams, Wall};
use tellin_drafts::{Draft, Layered, printable};
use tellin_machine::protocol::Changes;
use tellin_machine::vfs::MountMode;
use tellin_native_os::questions::{self, Question};
use tellin_native_os::supervision::Children;
use tellin_os::Fd;

/// How long a script's last processes have to end, as `tee` does in `cmd > >(tee log)`.
const LAST_WORDS: Duration = Duration::from_millis(200);
const MOST_DEPARTURES: usize = 20;

/// The fields are in the order in which they have to be dropped.
pub struct Confinement {
    project: Project,
    pub gate: Rc<Gate>,
    storage: Storage,
    options: Options,
    refusals: Refusals,
    questions: Vec<(Question, UnixListener)>,
    kept_logs: Option<KeptLogs>,
    is_kept: bool,
    /// What the shell calls itself.
    name: &'static str,
    /// For standard error.
    notices: Vec<String>,
    departures: Vec<String>,
}

impl Confinement {
    pub fn new(setup: &Setup) -> Result<Self, String> {
        let options = Options::parse(&setup.flags)?;
        let (flags, routes) = (&options.flags, Routes::new(options.rules.clone())?);
        let prompts = super::prompts(setup);
        let is_needed =
            flags.has_overlay() && (setup.keeps_draft || flags.apply || flags.draft.is_some());
        let is_kept = is_needed || flags.rehearse;
        let storage = Storage::new(is_kept, is_needed)?;
        let holds_layers = is_kept && !options.limits.bounds_files();
        let mut planned = Planned::new(
            flags,
            &storage.store,
            holds_layers,
            setup.main.is_none() || prompts,
        )?;

        let mut asked = Vec::from_iter(prompts.then_some(Question::Turn));
        if flags.has_overlay() {
            asked.extend([
                Question::Changes,
                Question::Diff,
                Question::Undoable,
                Question::Undo,
            ]);
        }
        let kept_logs = setup
            .agent
            .filter(|_| setup.keeps_logs)
            .and_then(|name| KeptLogs::new(tellin_native::log_folder(name)));
        let mut plan = plan::of(setup, &options, &storage, planned.mounts());
        plan.ports = routes.addresses();
        plan.sockets = asked.iter().map(|question| question.name()).collect();
        plan.env.extend(kept_logs.as_ref().map(KeptLogs::variable));

        let raised = Wall::raise(plan, || planned.find_hidden());
        let mut wall = raised.map_err(|why| format!("--confine: {why}"))?;
        let refusals = routes.serve(std::mem::take(&mut wall.ports));
        let questions: Vec<_> = asked
            .into_iter()
            .zip(std::mem::take(&mut wall.sockets))
            .collect();
        let failed = |error| format!("--confine: {}", tellin_native_os::from_io(error));
        questions
            .iter()
            .try_for_each(|(_, socket)| socket.set_nonblocking(true))
            .map_err(failed)?;
        let (overlays, wall) = (std::mem::take(&mut wall.overlays), Rc::new(wall));
        let project = planned.begin(&wall, overlays, options.limits.file_bytes)?;
        let streams = setup
            .main
            .as_ref()
            .map(|_| Streams::new(&wall, setup.captured, prompts));
        Ok(Self {
            gate: Rc::new(Gate {
                wall,
                streams: streams.transpose().map_err(failed)?.into(),
            }),
            name: setup.agent.unwrap_or("tellin"),
            notices: Vec::new(),
            departures: Vec::new(),
            project,
            storage,
            options,
            refusals,
            questions,
            kept_logs,
            is_kept,
        })
    }

    fn is_rehearsal(&self) -> bool {
        self.options.flags.rehearse
    }

    /// An error means that nothing may run.
    pub fn begin_work(&mut self) -> Result<(), String> {
        self.refusals.forget();
        self.project.follow_the_disk(&mut self.notices)
    }

    /// Ends every process inside, once the only script has ended. Returns whether all its output was written.
    pub fn end_processes(&mut self) -> bool {
        let (orphans, began) = (Children::of(self.gate.wall.init()), Instant::now());
        while !orphans.list().is_empty() {
            if began.elapsed() > LAST_WORDS {
                self.departures.push("it left a job running".into());
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        self.gate.wall.end_processes();
        let failure = self
            .gate
            .streams
            .take()
            .and_then(|streams| streams.finish().err());
        let failure =
            failure.map(|error| format!("write error: {}", tellin_native_os::from_io(error)));
        failure.map(|failure| self.notices.push(failure)).is_none()
    }

    fn save(&mut self) {
        if let Some(draft) = &mut self.project.draft {
            let failure = draft
                .save()
                .err()
                .map(|error| format!("the draft is not saved: {error}"));
            self.notices
                .extend(draft.take_notices().into_iter().chain(failure));
        }
    }

    /// Saves the draft. Gives its changes, and those since the last time.
    pub fn end_round(&mut self) -> Option<(Changes, Changes)> {
        self.save();
        let draft = self.project.draft.as_mut()?;
        let of_round = draft.end_round(Changes::MOST_LISTED);
        Some((
            draft.differences(Changes::MOST_LISTED).into(),
            of_round.into(),
        ))
    }

    /// The lines that are due on standard error. For a shell with a terminal of its own, they are written there instead.
    pub fn take_notices(&mut self) -> Vec<u8> {
        let refusals = self.refusals.take();
        if self.is_rehearsal() {
            self.departures
                .extend((!refusals.is_empty()).then(|| "it needed the network".into()));
        }
        let lines = refusals.into_iter().chain(self.notices.drain(..));
        let text: Vec<u8> = lines
            .flat_map(|line| format!("{}: {line}\n", self.name).into_bytes())
            .collect();
        match &*self.gate.streams.borrow() {
            Some(streams) if streams.terminal.is_some() && !text.is_empty() => streams.tell(&text),
            _ => return text,
        }
        Vec::new()
    }

    /// When one is readable, [`Confinement::attend`] has something to do.
    pub fn descriptors(&self) -> impl Iterator<Item = Fd> {
        let sockets = self.questions.iter().map(|(_, socket)| socket.as_raw_fd());
        sockets.chain(self.refusals.descriptors())
    }

    pub fn attend(&mut self) {
        self.refusals.start_if_needed();
        self.refusals.collect();
        for number in 0..self.questions.len() {
            let (question, Ok((asker, _))) =
                (self.questions[number].0, self.questions[number].1.accept())
            else {
                continue;
            };
            match self.answer(question) {
                // Whoever asked may have gone.
                Ok(text) => _ = questions::answer(&asker, &text),
                Err(why) if !self.notices.contains(&why) => self.notices.push(why),
                Err(_) => {}
            }
        }
    }

    fn answer(&mut self, question: Question) -> Result<Vec<u8>, String> {
        if question == Question::Turn {
            self.end_round();
            // A file that should be hidden may be showing.
            return self
                .begin_work()
                .map(|()| Vec::new())
                .inspect_err(|_| self.gate.wall.kill_processes());
        }
        let (mut text, memory) = (Vec::new(), self.options.flags.limits.memory / 4);
        let draft = self.project.draft.as_mut().ok_or("there is no draft")?;
        let answered = match question {
            Question::Changes => draft.save().map(|()| {
                let listed = Changes::from(draft.differences(usize::MAX)).listed;
                text = format!("{}\n", serde_json::json!(listed)).into();
            }),
            Question::Diff => draft
                .save()
                .and_then(|()| draft.write_diff(memory, &mut text)),
            Question::Undo => draft.take_back_round(),
            _ => return Ok(draft.past_rounds().to_string().into()),
        };
        if question == Question::Undo {
            self.project.hide()?;
        }
        answered
            .map(|()| text)
            .map_err(|error| format!("changes: {error}"))
    }

    pub fn share_log(&self, path: &Path) {
        // If this fails, the log is simply not found inside; the caller can still read it.
        let _ = logs::copy_in(&self.gate.wall, path);
    }

    pub fn describe(&self) -> String {
        let network = match &self.options.allowed[..] {
            [] => "There is no network beyond a loopback of its own.".into(),
            allowed => format!(
                "HTTP and HTTPS reach only {}, through the proxy that the usual variables name.",
                allowed.join(", ")
            ),
        };
        let mounts = self
            .options
            .flags
            .mounts
            .iter()
            .map(|mount| mount.describe());
        let general = format!(
            "Commands run the real programs of the user's Linux machine, behind a wall. The system is read-only; /tmp and \
             the home folder are private, and last until the session ends. {network}"
        );
        let ignored = self
            .project
            .folders
            .iter()
            .any(|folder| folder.mode == MountMode::CopyOnWrite);
        let ignored = ignored.then(|| {
            " What Git ignores stays between calls, but is not listed as a change.".into()
        });
        [general].into_iter().chain(mounts).chain(ignored).collect()
    }

    /// The draft, if it is one that is kept.
    pub fn draft(&self) -> Option<Draft> {
        self.project
            .draft
            .as_ref()
            .filter(|_| self.is_kept)
            .map(Layered::draft)
    }

    pub fn has_changes(&self) -> bool {
        self.project
            .draft
            .as_ref()
            .is_some_and(Layered::has_changes)
    }

    pub fn take_rehearsal(&mut self, was_stopped: bool) -> Option<Rehearsal> {
        let draft = self
            .project
            .draft
            .as_ref()
            .filter(|_| self.is_rehearsal())?;
        let left = self
            .gate
            .wall
            .left_in_home()
            .into_iter()
            .take(MOST_DEPARTURES);
        self.departures.extend(left.map(|path| {
            format!(
                "it changed {}, which is outside the mounts",
                printable(&path.to_string_lossy())
            )
        }));
        self.departures
            .extend((!draft.is_saved()).then(|| "not all of its changes are in the draft".into()));
        self.departures
            .extend(was_stopped.then(|| "it was stopped before its end".into()));
        self.departures.dedup();
        Some(Rehearsal {
            store: self.storage.store.clone(),
            draft: draft.draft(),
            departures: std::mem::take(&mut self.departures),
            applies: self.options.flags.apply,
            memory: self.options.flags.limits.memory,
            scratch: self.storage.temporary.take(),
        })
    }

    pub fn close(mut self) -> Result<(), String> {
        self.gate.wall.end_processes();
        drop(self.gate.streams.take().map(Streams::finish));
        let copied =
            (self.kept_logs.as_ref()).map_or(Ok(()), |logs| logs.copy_out(&self.gate.wall));
        let mut failures = Vec::from_iter(
            copied
                .err()
                .map(|error| format!("a log could not be saved: {error}")),
        );
        if let Some(mut draft) = self.project.draft.take().filter(|_| self.is_kept) {
            let saved = draft.save();
            let is_news =
                draft.has_changes() && self.options.flags.draft.is_none() && !self.is_rehearsal();
            if is_news {
                crate::drafts::mention(&draft.draft());
            }
            failures.extend(
                saved
                    .and_then(|()| draft.close())
                    .err()
                    .map(|error| format!("the draft is not saved: {error}")),
            );
        }
        if failures.is_empty() {
            Ok(())
        } else {
            Err(failures.join("; "))
        }
    }
}
