//! The processes that the machine itself starts, and all that descend from one request.

use super::descriptors::Descriptor;
use super::{Kernel, Object, Place};
use std::collections::BTreeMap;
use tellin_os::{Pid, Result, Signal};

/// Tells one request's processes, however far down, from another's.
pub type WorkId = u64;
/// That of the leader while it rests.
const NO_WORK: WorkId = 0;
/// An aside's work is this plus its own number.
pub const FIRST_ASIDE: WorkId = 1 << 48;

impl Kernel {
    /// The leader, or a new one in its place if there is none.
    pub fn living_leader(&mut self) -> Pid {
        if !self.is_alive(self.leader) {
            (self.leader, self.leader_ending) = (self.new_process(), None);
        }
        self.leader
    }

    pub fn leader_place(&self) -> Place {
        self.process(self.leader)
            .map_or_else(|_| self.last_place.clone(), |process| process.place())
    }

    pub fn begin_work(&mut self, pid: Pid, work: WorkId, streams: [Object; 3]) -> Result<()> {
        self.process_mut(pid)?.work = work;
        self.set_standard_streams(pid, streams)
    }

    pub fn end_work(&mut self, pid: Pid) {
        self.foreground = None;
        if let Ok(process) = self.process_mut(pid) {
            process.work = NO_WORK;
        }
    }

    pub fn can_run(&self, pid: Pid) -> bool {
        self.process(pid)
            .is_ok_and(|process| process.queued && !process.stopped)
    }

    pub fn has_processes(&self, work: WorkId, but: Pid) -> bool {
        self.processes
            .iter()
            .any(|(&pid, process)| process.work == work && pid != but)
    }

    pub fn signal_work(&mut self, work: WorkId, signal: Signal) {
        self.signal_work_except(work, signal, None);
    }

    /// Signals the processes of `work`, stopped or not.
    pub fn signal_work_except(&mut self, work: WorkId, signal: Signal, spared: Option<Pid>) {
        for pid in self.pids_where(|pid, process| process.work == work && Some(pid) != spared) {
            self.signal(pid, signal);
            if self.process(pid).is_ok_and(|process| process.stopped) {
                self.signal(pid, Signal::CONT);
            }
        }
    }

    /// Whether a process that could run now could also write to the console.
    pub fn has_more_to_say(&self, work: WorkId) -> bool {
        let writes =
            |fd: &Descriptor| matches!(fd.description.object, Object::Console(_, to) if to == work);
        let runnable = self
            .runnable
            .iter()
            .filter_map(|pid| self.processes.get(pid));
        runnable
            .flat_map(|process| process.descriptors.iter().flatten())
            .any(writes)
    }

    /// A fork bomb would keep the table full for good, so the work that has the most processes loses them all: at once
    /// if it is over, and otherwise when it ends.
    pub(super) fn stop_flood(&mut self) {
        let mut counts = BTreeMap::<WorkId, usize>::new();
        self.processes
            .values()
            .for_each(|process| *counts.entry(process.work).or_default() += 1);
        match counts.into_iter().max_by_key(|&(_, count)| count) {
            Some((work, _)) if Some(work) != self.foreground => {
                self.signal_work(work, Signal::KILL)
            }
            _ => self.flooded = true,
        }
    }
}
