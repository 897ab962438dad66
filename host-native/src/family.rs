//! Tells the processes that one piece of work started from those that were there before it.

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
}

impl Family {
    /// `parents` are the supervisor, which adopts every orphan, and the shell.
    pub fn begin(parents: &[&Children]) -> Self {
        Self {
            elders: parents.iter().flat_map(|parent| parent.list()).collect(),
            began: Instant::now(),
        }
    }

    /// Those that are still running.
    pub fn members(&self, parents: &[&Children]) -> Vec<Pid> {
        // An earlier job's child becomes the supervisor's own when the job ends.
        let is_older =
            |pid| supervision::age(pid).is_some_and(|age| age > self.began.elapsed() + AGE_ERROR);
        let mut roots: Vec<Pid> = parents.iter().flat_map(|parent| parent.list()).collect();
        roots.retain(|&pid| !self.elders.contains(&pid) && !is_older(pid));
        if roots.is_empty() {
            roots
        } else {
            tellin_agent::with_descendants(&NativeOs, roots)
        }
    }
}

/// A process that is stopped is woken, so that it can act on the signal.
pub fn signal_all(processes: impl IntoIterator<Item = Pid>, signal: Signal) {
    let mut seen = HashSet::new();
    for pid in processes.into_iter().filter(|&pid| seen.insert(pid)) {
        let _ = NativeOs
            .kill(pid, signal)
            .and_then(|()| NativeOs.kill(pid, Signal::CONT));
    }
}
