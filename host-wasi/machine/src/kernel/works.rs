//! The processes that the machine itself starts, and all that descend from one request.

use super::descriptors::Descriptor;
use super::{Kernel, Object, Place};
use std::collections::BTreeMap;
use tellin_os::{Pid, Signal};
use tellin_session::WorkId;

/// That of the leader while it rests.
pub(super) const NO_WORK: WorkId = 0;

impl Kernel {
    /// The leader, or a new one in its place if there is none.
    pub fn living_leader(&mut self) -> Pid {
        if !self.is_alive(self.leader) {
            self.leader = self.new_process();
        }
        self.leader
    }

    pub fn leader_place(&self) -> Place {
        self.process(self.leader)
            .map_or_else(|_| self.last_place.clone(), |process| process.place())
    }

    pub fn can_run(&self, pid: Pid) -> bool {
        self.process(pid).is_ok_and(|process| process.can_run())
    }

    pub fn has_processes(&self, work: WorkId, but: Pid) -> bool {
        self.processes
            .iter()
            .any(|(&pid, process)| process.work == work && pid != but)
    }

    pub fn signal_work(&mut self, work: WorkId, signal: Signal) {
        self.signal_work_except(work, signal, None);
    }

    /// Signals the processes of `work`. One that is stopped is woken, so that it can act on the signal.
    pub fn signal_work_except(&mut self, work: WorkId, signal: Signal, spared: Option<Pid>) {
        for pid in self.pids_where(|pid, process| process.work == work && Some(pid) != spared) {
            self.signal(pid, signal);
            if !signal.stops() && self.process(pid).is_ok_and(|process| process.stopped) {
                self.signal(pid, Signal::CONT);
            }
        }
    }

    /// Whether a process that could run now could also write to the console.
    pub fn has_more_to_say(&self, work: WorkId) -> bool {
        let writes = |fd: &Descriptor| matches!(&fd.description.object, Object::Console(_, to) if to.work == work);
        let runnable = self
            .runnable
            .iter()
            .filter_map(|pid| self.processes.get(pid));
        runnable
            .flat_map(|process| process.descriptors.iter().flatten())
            .any(writes)
    }

    /// A fork bomb would keep the table full for good, so the work that has the most processes loses them all: when it
    /// ends if it is in the foreground, and otherwise at once.
    pub(super) fn stop_flood(&mut self) {
        let mut counts = BTreeMap::<WorkId, usize>::new();
        self.processes
            .values()
            .for_each(|process| *counts.entry(process.work).or_default() += 1);
        let Some((work, _)) = counts.into_iter().max_by_key(|&(_, count)| count) else {
            return;
        };
        match self.channels.get(&work) {
            Some(channel) if channel.shell == self.leader => channel.is_flooded.set(true),
            _ => self.signal_work(work, Signal::KILL),
        }
    }
}
