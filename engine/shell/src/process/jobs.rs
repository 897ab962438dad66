//! The table of jobs, and the terminal that they take turns at.

use crate::flow::Result;
use crate::options::Opt;
use crate::values::Str;
use crate::{Shell, report};
use std::rc::Rc;
use tellin_os::{Fd, Pid, Signal, WaitStatus};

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

impl Shell {
    pub(crate) fn has_job_control(&self) -> bool {
        self.options.has(Opt::MONITOR) && !self.role.subshell
    }

    pub(crate) fn add_job(&mut self, members: Vec<Pid>, source: Str) -> usize {
        if std::mem::take(&mut self.jobs.are_inherited) {
            self.jobs.list = Rc::default();
        }
        self.reap();
        if self.jobs.list.len() >= CROWDED && self.jobs.list.len().is_multiple_of(CROWDED / 4) {
            self.remove_jobs(|shell, job| shell.job_state(job).is_done());
        }
        let number = self.jobs.list.last().map_or(1, |last| last.number + 1);
        let (is_grouped, pipefail) = (self.has_job_control(), self.options.has(Opt::PIPEFAIL));
        let job = Job {
            number,
            members,
            is_grouped,
            source,
            outlives_hangup: false,
            pipefail,
            touched: 0,
            reported: JobState::Running,
            coprocess: None,
        };
        Rc::make_mut(&mut self.jobs.list).push(job);
        self.touch_job(number);
        number
    }

    pub(crate) fn job(&self, number: usize) -> Option<&Job> {
        self.jobs
            .list
            .binary_search_by_key(&number, |job| job.number)
            .ok()
            .map(|at| &self.jobs.list[at])
    }

    pub(crate) fn job_mut(&mut self, number: usize) -> Option<&mut Job> {
        Rc::make_mut(&mut self.jobs.list)
            .iter_mut()
            .rfind(|job| job.number == number)
    }

    /// Makes it the current job.
    pub(crate) fn touch_job(&mut self, number: usize) {
        self.jobs.clock += 1;
        let now = self.jobs.clock;
        self.job_mut(number)
            .into_iter()
            .for_each(|job| job.touched = now);
    }

    pub(crate) fn remove_jobs(&mut self, goes: impl Fn(&Self, &Job) -> bool) {
        let list = Rc::unwrap_or_clone(std::mem::take(&mut self.jobs.list));
        let (gone, kept): (Vec<_>, Vec<_>) = list.into_iter().partition(|job| goes(self, job));
        self.jobs.list = kept.into();
        for job in gone {
            job.members
                .iter()
                .for_each(|&pid| self.children.retire(pid));
            if let Some((name, descriptors)) = job.coprocess.filter(|_| !self.jobs.are_inherited) {
                self.dispose_of_coprocess(&name, descriptors);
            }
        }
    }

    pub(crate) fn job_state(&self, job: &Job) -> JobState {
        let mut state = JobState::Done(WaitStatus::Exited(0));
        for &pid in &job.members {
            state = match (self.children.status(pid), state) {
                (None, _) => return JobState::Running,
                (Some(WaitStatus::Stopped(signal)), _) | (_, JobState::Stopped(signal)) => {
                    JobState::Stopped(signal)
                }
                (Some(WaitStatus::Exited(0)), _) if job.pipefail => state,
                (Some(status), _) => JobState::Done(status),
            };
        }
        state
    }

    /// The numbers of `%+` and `%-`. Stopped jobs come first.
    pub(crate) fn recent_jobs(&self) -> [Option<usize>; 2] {
        let mut jobs: Vec<_> = self.jobs.list.iter().collect();
        jobs.sort_by_key(|job| {
            (
                matches!(self.job_state(job), JobState::Stopped(_)),
                job.touched,
            )
        });
        [jobs.pop(), jobs.pop()].map(|job| job.map(|job| job.number))
    }

    /// As `jobs` shows it.
    pub(crate) fn job_line(
        &self,
        job: &Job,
        recent: [Option<usize>; 2],
        with_pid: bool,
    ) -> Vec<u8> {
        let mark = recent
            .iter()
            .position(|&number| number == Some(job.number))
            .map_or(' ', |at| ['+', '-'][at]);
        let (state, pid) = (
            self.job_state(job),
            if with_pid {
                format!("{:5}", job.members[0])
            } else {
                String::new()
            },
        );
        let start = format!("[{}]{mark} {pid} {:24}", job.number, state.description());
        [
            start.as_bytes(),
            &job.source,
            if state == JobState::Running {
                b" &\n"
            } else {
                b"\n"
            },
        ]
        .concat()
    }

    /// Tells the user of jobs that have stopped or finished.
    pub(crate) fn announce_jobs(&mut self) {
        self.reap();
        let recent = self.recent_jobs();
        for job in self.jobs.list.clone().iter() {
            let state = self.job_state(job);
            if state != job.reported && state != JobState::Running {
                self.print_error(&self.job_line(job, recent, false));
            }
            self.job_mut(job.number)
                .into_iter()
                .for_each(|job| job.reported = state);
        }
        self.remove_jobs(|_, job| job.reported.is_done());
    }

    pub(crate) fn signal_job(&self, job: &Job, signal: Signal) -> tellin_os::Result<()> {
        if job.is_grouped {
            return self.os.kill(-job.members[0], signal);
        }
        let living = job.members.iter().filter(|&&pid| {
            self.children
                .status(pid)
                .is_none_or(|status| matches!(status, WaitStatus::Stopped(_)))
        });
        living
            .map(|&pid| self.os.kill(pid, signal))
            .fold(Ok(()), tellin_os::Result::or)
    }

    pub(crate) fn give_terminal_to(&self, group: Pid) {
        if let Some(terminal) = self.jobs.terminal {
            // The group may have ended already.
            let _ = self.os.set_foreground(terminal, group);
        }
    }

    /// Waits for the processes of a foreground command, and gives their statuses. If they stop they become a job,
    /// unless they are job `number` already.
    pub(crate) async fn wait_in_foreground(
        &mut self,
        members: &[Pid],
        source: Option<&Str>,
        number: Option<usize>,
    ) -> Result<Vec<i32>> {
        let mut statuses = Vec::with_capacity(members.len());
        for &pid in members {
            statuses.push(self.wait_for(pid).await?);
        }
        let stopped = statuses
            .iter()
            .any(|status| matches!(status, WaitStatus::Stopped(_)));
        let killed = if let Some(WaitStatus::Killed(signal)) = statuses.last() {
            Some(*signal)
        } else {
            None
        };
        if self.role.serves && !statuses.contains(&WaitStatus::Killed(Signal::INT)) {
            self.overlook_interrupt();
        }
        if self.has_job_control() && self.jobs.terminal.is_some() {
            self.give_terminal_to(self.os.group());
            self.hooks
                .iter()
                .for_each(|hooks| hooks.terminal_returned(stopped || killed.is_some()));
            if statuses.contains(&WaitStatus::Killed(Signal::INT)) {
                // The keyboard's signal went to the job alone.
                self.traps.note(Signal::INT);
            }
        }
        let text = |shell: &Self| {
            source
                .cloned()
                .unwrap_or_else(|| shell.command_text().into())
        };
        if stopped {
            let number = number.unwrap_or_else(|| self.add_job(members.to_vec(), text(self)));
            self.touch_job(number);
            self.print_error(b"\n");
            self.announce_jobs();
        } else {
            if let Some(number) = number {
                self.remove_jobs(|_, job| job.number == number);
            }
            members.iter().for_each(|&pid| self.children.forget(pid));
        }
        if let Some(signal) = killed.filter(|_| self.check_patience().is_ok()) {
            self.report_death(members[0], signal, &text(self));
        }
        Ok(statuses.into_iter().map(WaitStatus::code).collect())
    }

    pub(crate) fn report_death(&mut self, pid: Pid, signal: Signal, source: &Str) {
        match signal {
            Signal::INT | Signal::PIPE => {}
            _ if self.role.interactive || signal == Signal::TERM => {
                self.print_error(format!("{}\n", signal.description()).as_bytes())
            }
            _ => report!(self, "{pid:5} {:24}{source}", signal.description()),
        }
    }

    pub(crate) async fn wait_for_command(&mut self, pid: Pid) -> Result<i32> {
        Ok(self.wait_in_foreground(&[pid], None, None).await?[0])
    }
}
