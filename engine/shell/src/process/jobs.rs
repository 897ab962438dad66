//! Keeps the table of jobs, and waits for those in the foreground.

use crate::flow::Result;
use crate::options::Opt;
use crate::state::{Children, Job, JobState};
use crate::values::Str;
use crate::{Shell, report};
use std::rc::Rc;
use tellin_os::{Pid, Signal, WaitStatus};

impl Shell {
    pub(crate) fn has_job_control(&self) -> bool {
        self.options.has(Opt::MONITOR) && !self.role.subshell
    }

    pub(crate) fn add_job(&mut self, members: Vec<Pid>, source: Str) -> usize {
        if std::mem::take(&mut self.jobs.are_inherited) {
            self.jobs.list = Rc::default();
        }
        self.reap();
        if self.jobs.is_crowded() {
            self.remove_jobs(|children, job| job.state(children).is_done());
        }
        let (is_grouped, pipefail) = (self.has_job_control(), self.options.has(Opt::PIPEFAIL));
        self.jobs.add(members, source, is_grouped, pipefail)
    }

    pub(crate) fn remove_jobs(&mut self, goes: impl Fn(&Children, &Job) -> bool) {
        for job in self.jobs.remove(|job| goes(&self.children, job)) {
            job.members
                .iter()
                .for_each(|&pid| self.children.retire(pid));
            if let Some((name, descriptors)) = job.coprocess.filter(|_| !self.jobs.are_inherited) {
                self.dispose_of_coprocess(&name, descriptors);
            }
        }
    }

    /// Tells the user of jobs that have stopped or finished.
    pub(crate) fn announce_jobs(&mut self) {
        self.reap();
        let recent = self.jobs.recent(&self.children);
        for job in self.jobs.list.clone().iter() {
            let state = job.state(&self.children);
            if state != job.reported && state != JobState::Running {
                self.print_error(&job.line(&self.children, recent, false));
            }
            self.jobs.change(job.number, |job| job.reported = state);
        }
        self.remove_jobs(|_, job| job.reported.is_done());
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
            self.notice_signals();
            self.traps.overlook_interrupt();
        }
        if self.has_job_control() && self.jobs.terminal.is_some() {
            self.jobs.give_terminal_to(&*self.os, self.os.group());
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
                .unwrap_or_else(|| shell.position.command_text().into())
        };
        if stopped {
            let number = number.unwrap_or_else(|| self.add_job(members.to_vec(), text(self)));
            self.jobs.touch(number);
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
