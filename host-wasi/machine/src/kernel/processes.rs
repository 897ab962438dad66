//! The process table, and signals.

use super::Kernel;
use super::descriptors::{Descriptor, Opening};
use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;
use tellin_os::{
    Disposition, Errno, Limit, Pid, Resource, Result, Signal, WaitOptions, WaitStatus,
};
use tellin_session::WorkId;

/// The parent of orphans. It is not in the table.
pub const INIT: Pid = 1;
/// It runs nothing, and no script can see it. It holds the files that the machine's caller has open.
pub const CLERK: Pid = 0;
const LAST_PID: Pid = 4_194_304;
const DEFAULT_OPEN_FILES: u64 = 1024;
const MOST_OPEN_FILES: u64 = 4096;

/// What a running program knows of its process without entering the kernel. `exec` makes a new one.
#[derive(Default)]
pub struct Image {
    /// Once set, every call of the program fails.
    pub ended: Cell<bool>,
    /// One bit for each caught signal that has not been taken.
    pub caught: Cell<u64>,
    /// Whether the next call that would block fails instead.
    pub interrupted: Cell<bool>,
}

/// What a process that the machine starts takes over from the leader.
#[derive(Clone)]
pub struct Place {
    pub directory: Rc<[u8]>,
    pub umask: u32,
}

pub struct Process {
    pub parent: Pid,
    pub group: Pid,
    pub work: WorkId,
    pub args: Rc<[Vec<u8>]>,
    pub image: Rc<Image>,
    pub descriptors: Vec<Option<Descriptor>>,
    pub opening: Option<Opening>,
    /// Empty once it has been removed.
    pub directory: Rc<[u8]>,
    pub umask: u32,
    pub niceness: i32,
    pub limits: Vec<(Resource, Limit)>,
    pub ignores: u64,
    pub catches: u64,
    /// Signals that came while it was stopped.
    held: u64,
    pub stopped: bool,
    pub queued: bool,
    /// It went to sleep on the input that the machine's caller feeds.
    pub awaits_input: bool,
    pub timer: Option<Duration>,
    /// Of those that are alive.
    pub(super) children: usize,
    /// Changes to children that have not been waited for. An ended child lives on only here.
    pub(super) news: VecDeque<(Pid, WaitStatus)>,
    awaits_child: bool,
    pub cpu: Duration,
    pub children_cpu: Duration,
}

fn bit(signal: Signal) -> u64 {
    1 << (signal.number() - 1)
}

impl Process {
    pub fn can_run(&self) -> bool {
        self.queued && !self.stopped
    }

    fn new(
        parent: Pid,
        group: Pid,
        work: WorkId,
        args: Rc<[Vec<u8>]>,
        Place { directory, umask }: Place,
    ) -> Self {
        Self {
            parent,
            group,
            work,
            args,
            image: Rc::default(),
            descriptors: Vec::new(),
            opening: None,
            directory,
            umask,
            niceness: 0,
            limits: Vec::new(),
            ignores: 0,
            catches: 0,
            held: 0,
            stopped: false,
            queued: false,
            awaits_input: false,
            timer: None,
            children: 0,
            news: VecDeque::new(),
            awaits_child: false,
            cpu: Duration::ZERO,
            children_cpu: Duration::ZERO,
        }
    }

    pub fn place(&self) -> Place {
        Place {
            directory: self.directory.clone(),
            umask: self.umask,
        }
    }

    pub fn limit(&self, resource: Resource) -> Limit {
        let set = self.limits.iter().find(|(which, _)| *which == resource);
        set.map(|&(_, limit)| limit).unwrap_or(match resource {
            Resource::OpenFiles => Limit {
                soft: Some(DEFAULT_OPEN_FILES),
                hard: Some(MOST_OPEN_FILES),
            },
            Resource::CoreSize => Limit {
                soft: Some(0),
                hard: None,
            },
            _ => Limit {
                soft: None,
                hard: None,
            },
        })
    }

    pub fn set_disposition(
        &mut self,
        signal: Signal,
        disposition: Disposition,
    ) -> Result<Disposition> {
        if matches!(signal, Signal::NONE | Signal::KILL | Signal::STOP) {
            return Err(Errno::Invalid);
        }
        let previous = self.disposition(signal);
        self.ignores = self.ignores & !bit(signal)
            | if disposition == Disposition::Ignore {
                bit(signal)
            } else {
                0
            };
        self.catches = self.catches & !bit(signal)
            | if disposition == Disposition::Catch {
                bit(signal)
            } else {
                0
            };
        Ok(previous)
    }

    fn disposition(&self, signal: Signal) -> Disposition {
        match (self.ignores & bit(signal), self.catches & bit(signal)) {
            (0, 0) => Disposition::Default,
            (0, _) => Disposition::Catch,
            _ => Disposition::Ignore,
        }
    }
}

impl Kernel {
    pub(super) fn process(&self, pid: Pid) -> Result<&Process> {
        self.processes.get(&pid).ok_or(Errno::NoProcess)
    }

    pub(super) fn process_mut(&mut self, pid: Pid) -> Result<&mut Process> {
        self.processes.get_mut(&pid).ok_or(Errno::NoProcess)
    }

    pub fn is_alive(&self, pid: Pid) -> bool {
        self.processes.contains_key(&pid)
    }

    fn next_pid(&mut self) -> Pid {
        loop {
            self.last_pid = if self.last_pid == LAST_PID {
                INIT + 1
            } else {
                self.last_pid + 1
            };
            if !self.is_alive(self.last_pid) {
                return self.last_pid;
            }
        }
    }

    /// Makes a process in the leader's place, with no parent, descriptors or future yet.
    pub fn new_process(&mut self) -> Pid {
        let pid = self.next_pid();
        self.add_process(pid);
        pid
    }

    pub fn clerk(&mut self) -> Pid {
        if !self.is_alive(CLERK) {
            self.add_process(CLERK);
        }
        CLERK
    }

    fn add_process(&mut self, pid: Pid) {
        let (args, place) = ([b"tellin".into()].into(), self.leader_place());
        self.processes
            .insert(pid, Process::new(INIT, pid, 0, args, place));
    }

    /// Copies a process, but for its future.
    pub(super) fn fork(&mut self, parent: Pid) -> Result<Pid> {
        if self.processes.len() >= self.limits.processes as usize {
            self.stop_flood();
        }
        self.process(parent)?;
        if self.processes.len() >= self.limits.processes as usize {
            self.note_departure(|| {
                "it reached the limit on processes; --max-processes raises it".into()
            });
            return Err(Errno::Other(
                "Resource temporarily unavailable (the limit on processes; --max-processes raises it)",
            ));
        }
        let pid = self.next_pid();
        let original = self.process_mut(parent)?;
        original.children += 1;
        let copy = Process {
            descriptors: original.descriptors.clone(),
            limits: original.limits.clone(),
            ignores: original.ignores,
            niceness: original.niceness,
            ..Process::new(
                parent,
                original.group,
                original.work,
                original.args.clone(),
                original.place(),
            )
        };
        self.processes.insert(pid, copy);
        Ok(pid)
    }

    pub(super) fn exit(&mut self, pid: Pid, status: WaitStatus) {
        self.set_timer(pid, None);
        let Some(process) = self.processes.remove(&pid) else {
            return;
        };
        process.image.ended.set(true);
        self.handovers.push_back((pid, None));
        let descriptions = process
            .descriptors
            .into_iter()
            .flatten()
            .map(|descriptor| descriptor.description);
        descriptions
            .chain(process.opening.map(|opening| opening.0))
            .for_each(|description| self.release(description));
        if process.children > 0 {
            self.processes
                .values_mut()
                .filter(|child| child.parent == pid)
                .for_each(|child| child.parent = INIT);
        }
        if let Ok(parent) = self.process_mut(process.parent) {
            parent.children -= 1;
            parent.children_cpu += process.cpu + process.children_cpu;
        }
        if pid == self.leader {
            self.last_place = Place {
                directory: process.directory,
                umask: process.umask,
            };
        }
        if let Some(channel) = self.channels.get(&process.work)
            && channel.shell == pid
        {
            channel.shell_death.set(Some(status));
        }
        self.tell(process.parent, pid, status);
    }

    /// Counts the time of a turn, and holds the process to its limit as Linux does: XCPU once a second, then KILL.
    pub(super) fn charge(&mut self, pid: Pid, time: Duration) {
        let Ok(process) = self.process_mut(pid) else {
            return;
        };
        process.cpu += time;
        let seconds = process.cpu.as_secs();
        let Some((_, limit)) = process
            .limits
            .iter_mut()
            .find(|(which, _)| *which == Resource::CpuTime)
        else {
            return;
        };
        if limit.hard.is_some_and(|hard| seconds >= hard) {
            self.signal(pid, Signal::KILL);
        } else if limit.soft.is_some_and(|soft| seconds >= soft) {
            limit.soft = Some(seconds + 1);
            self.signal(pid, Signal::XCPU);
        }
    }

    /// Takes back a process that never ran.
    pub(super) fn abort_start(&mut self, pid: Pid) {
        let parent = self
            .process_mut(pid)
            .map(|process| std::mem::replace(&mut process.parent, INIT));
        if let Ok(parent) = parent.and_then(|parent| self.process_mut(parent)) {
            parent.children -= 1;
        }
        self.exit(pid, WaitStatus::Exited(0));
    }

    fn tell(&mut self, parent: Pid, child: Pid, status: WaitStatus) {
        let Ok(process) = self.process_mut(parent) else {
            return;
        };
        let is_stale = |&(pid, status): &(Pid, WaitStatus)| pid == child && !has_ended(status);
        if let Some(stale) = process.news.iter().rev().take(64).position(is_stale) {
            process.news.remove(process.news.len() - 1 - stale);
        }
        process.news.push_back((child, status));
        if std::mem::take(&mut process.awaits_child) {
            self.wake(parent);
        }
        self.signal(parent, Signal::CHLD);
    }

    pub(super) fn wait(
        &mut self,
        pid: Pid,
        child: Option<Pid>,
        options: WaitOptions,
    ) -> Poll<Result<Option<(Pid, WaitStatus)>>> {
        let is_child = child.is_some_and(|child| {
            self.process(child)
                .is_ok_and(|process| process.parent == pid)
        });
        let process = self.process_mut(pid)?;
        let wanted = |&(pid, status): &(Pid, WaitStatus)| {
            child.is_none_or(|child| child == pid) && (options.stops || has_ended(status))
        };
        // One child is most likely the latest, while any child should be the first.
        let found = if child.is_some() {
            process.news.iter().rposition(wanted)
        } else {
            process.news.iter().position(wanted)
        };
        if let Some(index) = found {
            return Poll::Ready(Ok(process.news.remove(index)));
        }
        if !is_child && (child.is_some() || process.children == 0) {
            return Poll::Ready(Err(Errno::NoChild));
        }
        if !options.block {
            return Poll::Ready(Ok(None));
        }
        process.awaits_child = true;
        self.block(pid)
    }

    pub(super) fn kill(&mut self, sender: Pid, target: Pid, signal: Signal) -> Result<()> {
        let own_group = self.process(sender)?.group;
        let targets = self.pids_where(|pid, process| match target {
            -1 => pid != sender,
            0 => process.group == own_group,
            ..0 => process.group == target.wrapping_neg(),
            _ => pid == target,
        });
        targets.iter().for_each(|&pid| self.signal(pid, signal));
        if targets.is_empty() {
            Err(Errno::NoProcess)
        } else {
            Ok(())
        }
    }

    pub(super) fn pids_where(&self, test: impl Fn(Pid, &Process) -> bool) -> Vec<Pid> {
        self.processes
            .iter()
            .filter(|&(&pid, process)| pid != CLERK && test(pid, process))
            .map(|(&pid, _)| pid)
            .collect()
    }

    pub fn signal(&mut self, pid: Pid, signal: Signal) {
        let Some(process) = self
            .processes
            .get_mut(&pid)
            .filter(|_| signal != Signal::NONE)
        else {
            return;
        };
        let parent = process.parent;
        if signal == Signal::CONT && std::mem::take(&mut process.stopped) {
            let held = std::mem::take(&mut process.held);
            self.wake(pid);
            self.tell(parent, pid, WaitStatus::Continued);
            Signal::all()
                .filter(|&held_signal| held & bit(held_signal) != 0)
                .for_each(|held| self.signal(pid, held));
            return self.signal(pid, signal);
        }
        match (process.disposition(signal), signal) {
            (Disposition::Ignore, _)
            | (Disposition::Default, Signal::CHLD | Signal::CONT | Signal::URG | Signal::WINCH) => {
            }
            (Disposition::Catch, _) => {
                process.image.caught.update(|caught| caught | bit(signal));
                process.image.interrupted.set(true);
                self.wake(pid);
            }
            (Disposition::Default, Signal::STOP | Signal::TSTP | Signal::TTIN | Signal::TTOU) => {
                if !std::mem::replace(&mut process.stopped, true) {
                    self.tell(parent, pid, WaitStatus::Stopped(signal));
                }
            }
            (Disposition::Default, _) if process.stopped && signal != Signal::KILL => {
                process.held |= bit(signal)
            }
            (Disposition::Default, _) => self.exit(pid, WaitStatus::Killed(signal)),
        }
    }

    /// Keeps working directories right after `from` was renamed to `to`, or removed.
    pub(super) fn move_directories(&mut self, from: &[u8], to: Option<&[u8]>) {
        for process in self.processes.values_mut() {
            if let Some(rest @ ([] | [b'/', ..])) = process.directory.strip_prefix(from) {
                process.directory = to.map(|to| [to, rest].concat()).unwrap_or_default().into();
            }
        }
    }
}

fn has_ended(status: WaitStatus) -> bool {
    matches!(status, WaitStatus::Exited(_) | WaitStatus::Killed(_))
}
