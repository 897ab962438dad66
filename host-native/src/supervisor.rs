//! Starts shells, gives them work, and collects what is left of them.

use crate::active::{Active, LAST_CHANCE, Neighbours, Poll};
use crate::family::{Family, signal_all};
use crate::streams::Streams;
use crate::worker::{Assignment, Launcher, Launching, Worker};
use crate::{Options, log_folder};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tellin_agent::reply::text;
use tellin_native_os::supervision::{self, Children};
use tellin_native_os::{NativeOs, SharedNote, from_io, pty};
use tellin_os::{Disposition, Errno, Os, Pid, Result, Signal, WaitOptions, Watch};
use tellin_session::{
    Bytes, Ending, Event, GRACE, Host, InputWait, Placement, Script, Work, WorkId, earliest,
};

/// How often to look for the end of the processes that are being shut down.
const TICK: Duration = Duration::from_millis(10);

pub struct Supervisor {
    options: Options,
    /// For shells that are not forked from this process.
    launching: Option<Launching>,
    children: Children,
    /// Everything that the session has started.
    family: Family,
    /// The session's shell, while no work has it.
    shell: Option<Worker>,
    /// From [`Script::Main`], its ending. From requests, the state that a new shell would need to take over.
    note: Rc<SharedNote>,
    works: BTreeMap<WorkId, Active>,
    /// The work whose output was read last. The others come first, so that a flood starves nobody.
    last_read: WorkId,
    serves_requests: bool,
    cwd: String,
    buffer: Vec<u8>,
}

fn cannot_start(error: Errno) -> String {
    format!("cannot start the shell: {error}")
}

impl Supervisor {
    pub fn new(options: Options) -> std::result::Result<Self, String> {
        supervision::adopt_orphans();
        // Its arrival ends a pause.
        let _ = NativeOs.set_disposition(Signal::CHLD, Disposition::Catch);
        let children = Children::of(NativeOs.pid());
        Ok(Self {
            options,
            launching: None,
            family: Family::begin(&[&children]),
            children,
            shell: None,
            note: Rc::new(SharedNote::new().map_err(cannot_start)?),
            works: BTreeMap::new(),
            last_read: 0,
            serves_requests: false,
            cwd: text(NativeOs.cwd().unwrap_or_default()),
            buffer: vec![0; 256 << 10],
        })
    }

    /// Has its shells started behind a wall.
    pub fn behind(
        launcher: Rc<dyn Launcher>,
        options: Options,
    ) -> std::result::Result<Self, String> {
        let (note, file) = SharedNote::in_file().map_err(cannot_start)?;
        let native = Self::new(options)?;
        Ok(Self {
            children: native.children.and(launcher.init()),
            note: Rc::new(note),
            launching: Some(Launching {
                launcher,
                note: file,
            }),
            ..native
        })
    }

    /// Where the last request left the shell.
    pub fn cwd(&self) -> &str {
        &self.cwd
    }

    /// What ends a pause, besides a signal.
    pub fn watches(&self) -> Vec<Watch> {
        self.works.values().flat_map(Active::watches).collect()
    }

    /// Stops the jobs, and whatever requests have left in the background.
    pub fn shut_down(mut self) {
        // The jobs of a script that ran once are meant to outlive it.
        if !self.serves_requests {
            return;
        }
        let shell = self.shell.take().map(|worker| worker.pid);
        let members = |session: &Self| session.family.with_descendants(|| session.children.list());
        // The shell sees its link close, and runs its exit trap.
        let others = members(&self).into_iter().filter(|&pid| Some(pid) != shell);
        signal_all(others, Signal::TERM);
        // A shell on a terminal takes no notice of TERM, and ends when that hangs up.
        self.works.retain(|_, active| !active.streams.is_terminal());
        let began = Instant::now();
        loop {
            self.reap();
            let left = members(&self);
            if left.is_empty() || began.elapsed() > GRACE + LAST_CHANCE {
                return;
            } else if began.elapsed() > GRACE {
                signal_all(left, Signal::KILL);
            }
            let _ = NativeOs.poll_ready(&mut [], Some(NativeOs.monotonic() + TICK));
        }
    }

    fn name(&self) -> &'static str {
        self.options.agent.unwrap_or("tellin")
    }

    /// Every one that takes requests.
    fn shells(&self) -> Vec<Pid> {
        let works = self.works.values();
        let working = works.flat_map(|active| active.runner.iter().chain(&active.keeper));
        let all = working
            .chain(&self.shell)
            .filter(|worker| worker.takes_requests());
        all.map(|worker| worker.pid).collect()
    }

    fn with_work(&mut self, id: WorkId, action: impl FnOnce(&mut Active, &Neighbours)) {
        let neighbours = Neighbours {
            children: &self.children,
            shells: &self.shells(),
        };
        if let Some(active) = self.works.get_mut(&id) {
            action(active, &neighbours);
        }
    }

    fn launch_main(&mut self, args: Vec<Bytes>, is_merged: bool) -> Result<Active> {
        let family = Family::begin(&[&self.children]);
        let mut streams = if self.options.captured {
            Streams::pipes(None, is_merged)?
        } else {
            Streams::default()
        };
        let private = streams
            .readers()
            .chain(self.children.descriptor())
            .collect();
        let args = args.into_iter().map(Bytes::into_vec).collect();
        let far_ends = std::mem::take(&mut streams.far_ends);
        let runner = match &self.launching {
            Some(launching) => launching.for_main(&self.options, args, far_ends)?,
            None => Worker::for_main(&self.options, &self.note, args, private, far_ends)?,
        };
        Ok(Active::new(
            Placement::Foreground,
            runner,
            None,
            streams,
            family,
        ))
    }

    fn launch_request(&mut self, work: &Work, script: Bytes, is_guarded: bool) -> Result<Active> {
        self.serves_requests = true;
        let shell = match &mut self.shell {
            Some(shell) => shell,
            none => none.insert(match &self.launching {
                Some(launching) => launching.for_requests(&self.options)?,
                None => Worker::for_requests(&self.options, &self.note)?,
            }),
        };
        let streams = match work.terminal {
            Some(terminal) => {
                let sides = match &self.launching {
                    Some(Launching { launcher, .. }) => {
                        launcher.open_terminal().map_err(from_io)?
                    }
                    None => pty::open()?,
                };
                Streams::terminal(sides, terminal)?
            }
            None => Streams::pipes(Some(&work.input), work.is_merged)?,
        };
        let placement = match work.placement {
            // Elsewhere the leader of a session cannot give its terminal up, so the shell that had it cannot stay.
            _ if work.terminal.is_some() && !supervision::IS_LINUX => Placement::Aside,
            Placement::Foreground if work.terminal.is_some() => Placement::Provisional,
            placement => placement,
        };
        let assignment = Assignment {
            script,
            directory: work.directory.clone(),
            is_guarded,
            placement,
            has_terminal: work.terminal.is_some(),
            has_input: streams.far_ends.input.is_some(),
        };
        let runs_in_copy = assignment.runs_in_copy();
        let parents = Vec::from_iter([&self.children].into_iter().chain(shell.children()));
        let family = Family::begin(&parents);
        let copy = shell.assign(assignment, &streams.far_ends, self.launching.is_some())?;
        if runs_in_copy && copy.is_none() {
            if placement == Placement::Provisional {
                shell.decide(true);
            }
            return Err(Errno::Other("no copy of it could be made"));
        }
        let original = self.shell.take_if(|_| placement != Placement::Aside);
        let (runner, keeper) = if runs_in_copy {
            (copy, original)
        } else {
            (original, copy)
        };
        Ok(Active::new(
            placement,
            runner.ok_or(Errno::NoProcess)?,
            keeper,
            streams,
            family,
        ))
    }

    /// Collects every child that has ended.
    fn reap(&mut self) {
        let options = WaitOptions {
            block: false,
            stops: false,
        };
        while let std::task::Poll::Ready(Ok(Some((pid, status)))) =
            NativeOs.poll_wait(None, options)
        {
            self.note_death(pid, status.code());
        }
        let runners = self.works.values().flat_map(|active| &active.runner);
        let vanished = runners.filter(|runner| runner.has_vanished());
        for pid in Vec::from_iter(vanished.map(|runner| runner.pid)) {
            self.note_death(pid, 128 + Signal::KILL.number());
        }
    }

    /// If it was a shell, its work has ended too.
    fn note_death(&mut self, pid: Pid, status: i32) {
        let (name, is_it) = (self.name(), |worker: &mut Worker| worker.pid == pid);
        self.shell.take_if(is_it);
        for active in self.works.values_mut() {
            active.keeper.take_if(is_it);
            if active.runner.as_mut().is_some_and(is_it) {
                active.receive_ending();
            }
            let Some(runner) = active
                .runner
                .take_if(is_it)
                .filter(|_| active.ending.is_none())
            else {
                continue;
            };
            let unreported = || Ending {
                status,
                cwd: self.cwd.clone(),
                ..Ending::default()
            };
            if runner.takes_requests() {
                active.ending = Some(unreported());
                active.notice = (active.placement != Placement::Aside).then(|| {
                    format!(
                        "{name}: the shell was killed; it goes on as it was before this request\n"
                    )
                });
            } else {
                let reported = serde_json::from_slice(&self.note.read());
                active.ending = Some(Ending {
                    status,
                    exited: true,
                    ..reported.unwrap_or_else(|_| unreported())
                });
            }
        }
    }

    fn conclude(&mut self, mut active: Active) -> Ending {
        let ending = active.ending.take().unwrap_or_default();
        if !active.streams.have_ended() {
            active.streams.hand_to_logger(log_folder(self.name()));
        }
        if active.placement == Placement::Aside {
            return Ending {
                status: ending.status,
                cwd: self.cwd.clone(),
                ..Ending::default()
            };
        }
        // A keeper that is dropped sees its link close, and ends.
        self.shell = active.runner.or(active.keeper).filter(|_| !ending.exited);
        if let Some(shell) = self
            .shell
            .as_ref()
            .filter(|_| active.placement == Placement::Provisional)
        {
            shell.decide(true);
        }
        self.cwd.clone_from(&ending.cwd);
        ending
    }
}

impl Host for Supervisor {
    fn now(&self) -> Duration {
        NativeOs.monotonic()
    }

    fn start(&mut self, id: WorkId, mut work: Work) -> std::result::Result<(), String> {
        self.reap();
        let launched = match std::mem::replace(&mut work.script, Script::Request(Bytes::new())) {
            Script::Main { args, .. } => self.launch_main(args, work.is_merged),
            Script::Request(script) => self.launch_request(&work, script, false),
            Script::Guarded(script) => self.launch_request(&work, script, true),
        };
        self.works.insert(id, launched.map_err(cannot_start)?);
        if self.works.len() > 1 {
            let works = self.works.values_mut();
            works.for_each(|active| active.family.note_company());
        }
        Ok(())
    }

    fn step(&mut self, _: Duration) -> Event<'_> {
        self.works.values_mut().for_each(Active::receive_ending);
        self.reap();
        let shells = self.shells();
        let mut ids = Vec::from_iter(self.works.keys().copied());
        let first = ids.partition_point(|&id| id <= self.last_read);
        ids.rotate_left(first);
        let mut longest = None;
        for id in ids {
            let neighbours = Neighbours {
                children: &self.children,
                shells: &shells,
            };
            let polled = self
                .works
                .get_mut(&id)
                .map(|active| active.poll(&mut self.buffer, &neighbours));
            match polled {
                Some(Poll::Pending(time)) => longest = earliest(longest, time),
                Some(Poll::Output(stream, count)) => {
                    self.last_read = id;
                    return Event::Output(id, stream, &self.buffer[..count]);
                }
                Some(Poll::Over) | None => {
                    let ending = self.works.remove(&id).map(|active| self.conclude(active));
                    return Event::Ended(id, ending.unwrap_or_default());
                }
            }
        }
        Event::Pause(longest)
    }

    fn set_aside(&mut self, id: WorkId) {
        let works = self.works.get_mut(&id);
        let Some(active) = works.filter(|active| active.placement == Placement::Provisional) else {
            return;
        };
        active.placement = Placement::Aside;
        active.runner.iter().for_each(|runner| runner.decide(false));
        // Without a keeper, the next request starts a shell from the saved state.
        self.shell = active.keeper.take().inspect(|keeper| keeper.decide(true));
    }

    fn survey(&mut self) -> Ending {
        Ending {
            cwd: self.cwd.clone(),
            ..Ending::default()
        }
    }

    fn feed(&mut self, id: WorkId, bytes: &[u8]) {
        self.with_work(id, |active, _| active.feed(bytes));
    }

    fn input_wait(&mut self, id: WorkId) -> InputWait {
        let active = self.works.get(&id).filter(|_| self.serves_requests);
        active.map_or(InputWait::Not { ask_again_in: None }, Active::input_wait)
    }

    fn interrupt(&mut self, id: WorkId, signal: Signal) {
        self.with_work(id, |active, neighbours| {
            active.interrupt(signal, neighbours)
        });
    }

    fn signal(&mut self, id: WorkId, signal: Signal) {
        self.with_work(id, |active, neighbours| active.signal(signal, neighbours));
    }
}
