//! `wait`.

use crate::flow::Result;
use crate::state::{Job, JobState};
use crate::values::{Scalar, Str, decimal};
use crate::{Shell, complain};
use tellin_os::{Errno, Pid, Signal};

/// Something to wait for.
#[derive(Clone, Copy)]
enum Awaited {
    Job(usize),
    Process(Pid),
}

pub async fn wait(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let status = wait_for_jobs(shell, args).await?;
    shell.report_jobs(false).await;
    Ok(status)
}

async fn wait_for_jobs(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "fnp:")?;
    let variable = flags
        .value(b'p')
        .map(|name| {
            shell
                .place_named(name)?
                .map_or_else(|| shell.not_a_name(name), Ok)
        })
        .transpose()?;
    if let Some(place) = variable.as_ref().filter(|place| place.key.is_none()) {
        shell.unset(place.symbol);
    }
    let own_jobs = shell
        .jobs
        .list
        .iter()
        .filter(|_| !shell.jobs.are_inherited && flags.operands.is_empty());
    let mut all: Vec<_> = own_jobs.map(|job| Ok(Awaited::Job(job.number))).collect();
    all.extend(flags.operands.iter().map(|name| match shell.awaited(name) {
        Ok(Awaited::Process(pid)) if flags.has(b'n') && shell.jobs.owner_of(pid).is_none() => {
            Err(127)
        }
        Err(_) if flags.has(b'n') => Err(127),
        awaited => awaited,
    }));
    if all.is_empty() && !flags.has(b'n') {
        all.extend(
            shell
                .jobs
                .last_started
                .filter(|&pid| shell.children.is_retired(pid) && shell.jobs.last_is_substitution)
                .map(Awaited::Process)
                .map(Ok),
        );
    }
    let mut last = (if flags.has(b'n') { 127 } else { 0 }, None);
    let mut ended = Vec::new();
    for group in all.chunks(if flags.has(b'n') { all.len().max(1) } else { 1 }) {
        let candidates: Vec<_> = group.iter().flatten().copied().collect();
        last = match group[0] {
            Err(status) if candidates.is_empty() => (status, None),
            _ => match shell.wait_for_any(&candidates).await? {
                Ok((status, pid)) => (status, Some(pid)),
                Err(status) => return Ok(status),
            },
        };
        ended.extend(last.1);
    }
    ended.sort_unstable();
    let has_ended = |job: &Job| {
        job.members
            .iter()
            .any(|pid| ended.binary_search(pid).is_ok())
    };
    for job in shell.jobs.list.clone().iter().filter(|job| has_ended(job)) {
        if let JobState::Done(tellin_os::WaitStatus::Killed(signal)) = job.state(&shell.children)
            && signal != Signal::TERM
        {
            shell.report_death(job.members[0], signal, &job.source);
        }
    }
    shell.remove_jobs(|children, job| has_ended(job) && job.state(children).is_done());
    if let (Some(place), Some(pid)) = (variable, last.1) {
        shell.assign_place(place, Scalar::Integer(pid.into()), false)?;
    }
    if flags.operands.is_empty() && !flags.has(b'n') {
        shell.children.forget_retired();
        return Ok(0);
    }
    Ok(last.0)
}

impl Shell {
    /// The error is the status for what cannot be waited for.
    fn awaited(&mut self, name: &Str) -> std::result::Result<Awaited, i32> {
        if name.starts_with(b"%") {
            return self
                .find_job(name)
                .ok()
                .filter(|_| !self.jobs.are_inherited)
                .map(Awaited::Job)
                .ok_or(127);
        }
        let Some(pid) = decimal(name)
            .and_then(|pid| Pid::try_from(pid).ok())
            .filter(|&pid| pid >= 0)
        else {
            complain!(self, "`{name}': not a pid or valid job spec");
            return Err(1);
        };
        match self.jobs.owner_of(pid).filter(|_| !self.jobs.are_inherited) {
            Some(number)
                if self
                    .jobs
                    .get(number)
                    .is_some_and(|job| job.members.last() == Some(&pid)) =>
            {
                Ok(Awaited::Job(number))
            }
            Some(_) => Ok(Awaited::Process(pid)),
            None if self.children.is_retired(pid) => Ok(Awaited::Process(pid)),
            None => {
                complain!(self, "pid {pid} is not a child of this shell");
                Err(127)
            }
        }
    }

    /// Gives the status and the process of the first to end, or the status for an interrupted wait.
    async fn wait_for_any(
        &mut self,
        candidates: &[Awaited],
    ) -> Result<std::result::Result<(i32, Pid), i32>> {
        loop {
            let ended = candidates.iter().find_map(|awaited| match *awaited {
                Awaited::Process(pid) => Some((self.children.status(pid)?.code(), pid)),
                Awaited::Job(number) => {
                    let job = self.jobs.get(number)?;
                    Some((
                        Some(job.state(&self.children))
                            .filter(|&state| state != JobState::Running)?
                            .code(),
                        *job.members.last()?,
                    ))
                }
            });
            if let Some(ended) = ended {
                return Ok(Ok(ended));
            }
            self.check_patience()?;
            if let Some(signal) = self.traps.trapped_arrival() {
                return Ok(Err(128 + signal.number()));
            }
            if self
                .children
                .next_change_of_any(&*self.os, self.has_job_control())
                .await
                .is_err_and(|error| error != Errno::Interrupted)
            {
                return Ok(Err(127));
            }
        }
    }
}
