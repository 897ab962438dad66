//! Tells the processes that one piece of work started from those that were there before it, or are another's.

use std::collections::HashSet;
use std::time::{Duration, Instant};
use tellin_native_os::NativeOs;
use tellin_native_os::supervision::{self, Children};
use tellin_os::{Os, Pid, Signal};

/// The most by which the system overstates the age of a process.
const AGE_ERROR: Duration = Duration::from_millis(30);

pub struct Family {
    /// The children that the supervisor and the shell already had.
    elders: Vec<Pid>,
    began: Instant,
    /// From then on other work ran too, so a daemon with a session of its own may be either's.
    alone_until: Option<Instant>,
}

/// Where a family's members are found.
pub struct Parents<'a> {
    /// The supervisor's children, which include every orphan, and the session's shells.
    pub adopted: &'a Children,
    pub shells: &'a [Pid],
    /// The shell that runs the work, and its children while it lives.
    pub runner: Pid,
    pub started: Option<&'a Children>,
}

impl Family {
    pub fn begin(parents: &[&Children]) -> Self {
        Self {
            elders: parents.iter().flat_map(|parent| parent.list()).collect(),
            began: Instant::now(),
            alone_until: None,
        }
    }

    pub fn note_company(&mut self) {
        self.alone_until.get_or_insert_with(Instant::now);
    }

    /// Those that are still running. The runner is not among them, unless it runs a shell once.
    pub fn members(&self, parents: &Parents) -> Vec<Pid> {
        self.with_descendants(|| {
            let mut roots = parents.adopted.list();
            roots.retain(|&pid| {
                let is_kin = || supervision::session_of(pid) == Some(parents.runner);
                !parents.shells.contains(&pid) && (self.was_born_alone(pid) || is_kin())
            });
            roots.extend(parents.started.iter().flat_map(|children| children.list()));
            roots
        })
    }

    /// Those of `candidates` that came with this family, and their descendants.
    pub fn with_descendants(&self, candidates: impl Fn() -> Vec<Pid>) -> Vec<Pid> {
        // An earlier job's child becomes the supervisor's own when the job ends.
        let is_older =
            |pid| supervision::age(pid).is_some_and(|age| age > self.began.elapsed() + AGE_ERROR);
        let roots = || {
            let mut roots = candidates();
            roots.retain(|&pid| !self.elders.contains(&pid) && !is_older(pid));
            roots
        };
        let first = roots();
        if first.is_empty() {
            return first;
        }
        let mut found = tellin_agent::with_descendants(&NativeOs, first.clone());
        // A root that ended during that search has left its children to the supervisor, where it did not look.
        found.extend(roots().into_iter().filter(|pid| !first.contains(pid)));
        found
    }

    fn was_born_alone(&self, pid: Pid) -> bool {
        self.alone_until.is_none_or(|end| {
            supervision::age(pid).is_some_and(|age| age > end.elapsed() + AGE_ERROR)
        })
    }
}

/// A process that is stopped is woken, so that it can act on the signal.
pub fn signal_all(processes: impl IntoIterator<Item = Pid>, signal: Signal) {
    let mut seen = HashSet::new();
    for pid in processes.into_iter().filter(|&pid| seen.insert(pid)) {
        if NativeOs.kill(pid, signal).is_ok() && !signal.stops() {
            let _ = NativeOs.kill(pid, Signal::CONT);
        }
    }
}
