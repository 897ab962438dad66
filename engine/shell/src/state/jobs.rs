//! The table of jobs.

use super::Children;
use crate::values::{Str, decimal};
use bstr::ByteSlice;
use std::rc::Rc;
use tellin_os::{Fd, Os, Pid, Signal, WaitStatus};

/// Past this many, finished jobs leave the table unreported.
const CROWDED: usize = 1024;

#[derive(Clone, Default)]
pub struct Jobs {
    pub list: Rc<Vec<Job>>,
    /// `$!`.
    pub last_started: Option<Pid>,
    pub last_is_substitution: bool,
    /// The terminal that the shell hands to foreground jobs.
    pub terminal: Option<Fd>,
    /// The jobs are those of a parent shell, which can be listed but not waited for.
    pub are_inherited: bool,
    /// The command at which the user was told of stopped jobs.
    pub warned_at: Option<usize>,
    clock: u64,
}

#[derive(Clone)]
pub struct Job {
    pub number: usize,
    pub members: Vec<Pid>,
    /// Whether its first member leads a process group.
    pub is_grouped: bool,
    pub source: Str,
    pub outlives_hangup: bool,
    pipefail: bool,
    /// When it last became the current job.
    touched: u64,
    /// The state that the user last saw.
    pub reported: JobState,
    /// The array that holds the descriptors of a coprocess, and those descriptors.
    pub coprocess: Option<(Str, [Fd; 2])>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobState {
    Running,
    Stopped(Signal),
    Done(WaitStatus),
}

impl JobState {
    pub fn is_done(self) -> bool {
        matches!(self, Self::Done(_))
    }

    pub fn code(self) -> i32 {
        match self {
            Self::Running => 0,
            Self::Stopped(signal) => WaitStatus::Stopped(signal).code(),
            Self::Done(status) => status.code(),
        }
    }

    fn description(self) -> String {
        match self {
            Self::Running => "Running".into(),
            Self::Stopped(_) => "Stopped".into(),
            Self::Done(WaitStatus::Killed(signal)) => signal.description().into(),
            Self::Done(WaitStatus::Exited(code @ 1..)) => format!("Exit {code}"),
            Self::Done(_) => "Done".into(),
        }
    }
}

impl Job {
    pub fn state(&self, children: &Children) -> JobState {
        let mut state = JobState::Done(WaitStatus::Exited(0));
        for &pid in &self.members {
            state = match (children.status(pid), state) {
                (None, _) => return JobState::Running,
                (Some(WaitStatus::Stopped(signal)), _) | (_, JobState::Stopped(signal)) => {
                    JobState::Stopped(signal)
                }
                (Some(WaitStatus::Exited(0)), _) if self.pipefail => state,
                (Some(status), _) => JobState::Done(status),
            };
        }
        state
    }

    pub fn signal(
        &self,
        os: &dyn Os,
        children: &Children,
        signal: Signal,
    ) -> tellin_os::Result<()> {
        if self.is_grouped {
            return os.kill(-self.members[0], signal);
        }
        let living = self.members.iter().filter(|&&pid| {
            children
                .status(pid)
                .is_none_or(|status| matches!(status, WaitStatus::Stopped(_)))
        });
        living
            .map(|&pid| os.kill(pid, signal))
            .fold(Ok(()), tellin_os::Result::or)
    }

    /// As `jobs` shows it. `recent` is what [`Jobs::recent`] gives.
    pub fn line(&self, children: &Children, recent: [Option<usize>; 2], with_pid: bool) -> Vec<u8> {
        let rank = recent
            .iter()
            .position(|&number| number == Some(self.number));
        let mark = rank.map_or(' ', |rank| ['+', '-'][rank]);
        let pid = if with_pid {
            format!("{:5}", self.members[0])
        } else {
            String::new()
        };
        let state = self.state(children);
        let start = format!("[{}]{mark} {pid} {:24}", self.number, state.description());
        let end = if state == JobState::Running {
            " &\n"
        } else {
            "\n"
        };
        [start.as_bytes(), &self.source, end.as_bytes()].concat()
    }
}

impl Jobs {
    /// Makes it the current job, and gives its number.
    pub fn add(
        &mut self,
        members: Vec<Pid>,
        source: Str,
        is_grouped: bool,
        pipefail: bool,
    ) -> usize {
        let number = self.list.last().map_or(1, |last| last.number + 1);
        Rc::make_mut(&mut self.list).push(Job {
            number,
            members,
            is_grouped,
            source,
            outlives_hangup: false,
            pipefail,
            touched: 0,
            reported: JobState::Running,
            coprocess: None,
        });
        self.touch(number);
        number
    }

    /// Whether it is time to drop the jobs that have finished.
    pub fn is_crowded(&self) -> bool {
        self.list.len() >= CROWDED && self.list.len().is_multiple_of(CROWDED / 4)
    }

    pub fn get(&self, number: usize) -> Option<&Job> {
        let at = self
            .list
            .binary_search_by_key(&number, |job| job.number)
            .ok()?;
        Some(&self.list[at])
    }

    pub fn change(&mut self, number: usize, change: impl FnOnce(&mut Job)) {
        if let Some(job) = Rc::make_mut(&mut self.list)
            .iter_mut()
            .rfind(|job| job.number == number)
        {
            change(job);
        }
    }

    /// Makes it the current job.
    pub fn touch(&mut self, number: usize) {
        self.clock += 1;
        let now = self.clock;
        self.change(number, |job| job.touched = now);
    }

    pub fn remove(&mut self, goes: impl Fn(&Job) -> bool) -> Vec<Job> {
        Rc::make_mut(&mut self.list)
            .extract_if(.., |job| goes(job))
            .collect()
    }

    pub fn owner_of(&self, pid: Pid) -> Option<usize> {
        self.list
            .iter()
            .rfind(|job| job.members.contains(&pid))
            .map(|job| job.number)
    }

    /// The numbers of `%+` and `%-`. Stopped jobs come first.
    pub fn recent(&self, children: &Children) -> [Option<usize>; 2] {
        let is_stopped = |job: &Job| matches!(job.state(children), JobState::Stopped(_));
        let mut jobs: Vec<_> = self.list.iter().collect();
        jobs.sort_by_key(|job| (is_stopped(job), job.touched));
        [jobs.pop(), jobs.pop()].map(|job| job.map(|job| job.number))
    }

    /// Reads `%1`, `%+`, `%-`, `%name` or `%?text`.
    pub fn named(&self, children: &Children, name: &Str) -> Vec<usize> {
        let matching = |fits: &dyn Fn(&Job) -> bool| {
            self.list
                .iter()
                .filter(|job| fits(job))
                .map(|job| job.number)
                .collect()
        };
        match name.strip_prefix(b"%").unwrap_or(name) {
            b"" | b"%" | b"+" | b"current" => Vec::from_iter(self.recent(children)[0]),
            b"-" => {
                let [current, previous] = self.recent(children);
                Vec::from_iter(previous.or(current))
            }
            text if let Some(number) = decimal(text) => {
                matching(&|job| job.number as i64 == number)
            }
            [b'?', text @ ..] => matching(&|job| job.source.contains_str(text)),
            text => matching(&|job| job.source.starts_with(text)),
        }
    }

    pub fn give_terminal_to(&self, os: &dyn Os, group: Pid) {
        if let Some(terminal) = self.terminal {
            // The group may have ended already.
            let _ = os.set_foreground(terminal, group);
        }
    }
}
