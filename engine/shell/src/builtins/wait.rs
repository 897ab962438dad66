//! `wait`.

use crate::flow::Result;
use crate::state::{Job, JobState};
use crate::values::{Scalar, Str, decimal};
use crate::variables::Place;
use crate::{Shell, complain};
use tellin_os::{Errno, Pid, Signal, WaitStatus};

/// Something to wait for.
#[derive(Clone, Copy)]
enum Awaited {
    Job(usize),
    Process(Pid),
}

/// Or the status for an operand that cannot be waited for.
type Operand = std::result::Result<Awaited, i32>;

const NO_SUCH_CHILD: i32 = 127;

/// How a wait for some jobs or processes came to its end.
enum Waited {
    Ended {
        status: i32,
        pid: Pid,
    },
    /// A trapped signal came, or there were no children left.
    GaveUp {
        status: i32,
    },
}

pub async fn wait(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let status = wait_for_jobs(shell, args).await?;
    shell.report_jobs(false).await;
    Ok(status)
}

async fn wait_for_jobs(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "fnp:")?;
    let wants_first = flags.has(b'n');
    let variable = flags
        .value(b'p')
        .map(|name| shell.clear_variable_for_pid(name))
        .transpose()?;
    let operands = match flags.operands {
        [] => shell.everything_to_wait_for(wants_first),
        names => names
            .iter()
            .map(|name| shell.wait_operand(name, wants_first))
            .collect(),
    };

    // With `-n` they are waited for all together, and otherwise one by one.
    let group_size = if wants_first {
        operands.len().max(1)
    } else {
        1
    };
    let (mut last_status, mut last_pid) = (if wants_first { NO_SUCH_CHILD } else { 0 }, None);
    let mut ended = Vec::new();
    for group in operands.chunks(group_size) {
        let candidates: Vec<_> = group.iter().flatten().copied().collect();
        (last_status, last_pid) = match group[0] {
            Err(status) if candidates.is_empty() => (status, None),
            _ => match shell.wait_for_any(&candidates).await? {
                Waited::Ended { status, pid } => (status, Some(pid)),
                Waited::GaveUp { status } => return Ok(status),
            },
        };
        ended.extend(last_pid);
    }
    shell.remove_jobs_of(ended);

    if let (Some(place), Some(pid)) = (variable, last_pid) {
        shell.assign_place(place, Scalar::Integer(pid.into()), false)?;
    }
    if flags.operands.is_empty() && !wants_first {
        shell.children.forget_retired();
        return Ok(0);
    }
    Ok(last_status)
}

impl Shell {
    /// For `-p`.
    fn clear_variable_for_pid(&mut self, name: &Str) -> Result<Place> {
        let Some(place) = self.place_named(name)? else {
            return self.not_a_name(name);
        };
        if place.key.is_none() {
            self.unset(place.symbol);
        }
        Ok(place)
    }

    /// The shell's own jobs. If it has none, the last process substitution counts, though not for `-n`.
    fn everything_to_wait_for(&self, wants_first: bool) -> Vec<Operand> {
        if !self.jobs.are_inherited && !self.jobs.list.is_empty() {
            return self
                .jobs
                .list
                .iter()
                .map(|job| Ok(Awaited::Job(job.number)))
                .collect();
        }
        match self.jobs.last_started {
            Some(pid)
                if !wants_first
                    && self.jobs.last_is_substitution
                    && self.children.is_retired(pid) =>
            {
                vec![Ok(Awaited::Process(pid))]
            }
            _ => Vec::new(),
        }
    }

    /// `-n` takes only what belongs to a job.
    fn wait_operand(&mut self, name: &Str, wants_first: bool) -> Operand {
        match self.awaited(name) {
            Ok(Awaited::Process(pid)) if wants_first && self.jobs.owner_of(pid).is_none() => {
                Err(NO_SUCH_CHILD)
            }
            Err(_) if wants_first => Err(NO_SUCH_CHILD),
            operand => operand,
        }
    }

    /// Drops the finished jobs that have one of these processes, and reports those that a signal killed.
    fn remove_jobs_of(&mut self, mut pids: Vec<Pid>) {
        pids.sort_unstable();
        let is_meant = |job: &Job| {
            job.members
                .iter()
                .any(|pid| pids.binary_search(pid).is_ok())
        };
        for job in self.jobs.list.clone().iter().filter(|job| is_meant(job)) {
            if let JobState::Done(WaitStatus::Killed(signal)) = job.state(&self.children)
                && signal != Signal::TERM
            {
                self.report_death(job.members[0], signal, &job.source);
            }
        }
        self.remove_jobs(|children, job| is_meant(job) && job.state(children).is_done());
    }

    /// `None` while it runs.
    fn end_of(&self, awaited: Awaited) -> Option<Waited> {
        let (status, pid) = match awaited {
            Awaited::Process(pid) => (self.children.status(pid)?.code(), pid),
            Awaited::Job(number) => {
                let job = self.jobs.get(number)?;
                match job.state(&self.children) {
                    JobState::Running => return None,
                    state => (state.code(), *job.members.last()?),
                }
            }
        };
        Some(Waited::Ended { status, pid })
    }

    async fn wait_for_any(&mut self, candidates: &[Awaited]) -> Result<Waited> {
        loop {
            if let Some(ended) = candidates.iter().find_map(|&awaited| self.end_of(awaited)) {
                return Ok(ended);
            }
            self.check_patience()?;
            if let Some(signal) = self.traps.trapped_arrival() {
                return Ok(Waited::GaveUp {
                    status: 128 + signal.number(),
                });
            }
            let change = self
                .children
                .next_change_of_any(&*self.os, self.has_job_control());
            if change.await.is_err_and(|error| error != Errno::Interrupted) {
                return Ok(Waited::GaveUp {
                    status: NO_SUCH_CHILD,
                });
            }
        }
    }

    fn awaited(&mut self, name: &Str) -> Operand {
        if name.starts_with(b"%") {
            return self
                .find_job(name)
                .ok()
                .filter(|_| !self.jobs.are_inherited)
                .map(Awaited::Job)
                .ok_or(NO_SUCH_CHILD);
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
                Err(NO_SUCH_CHILD)
            }
        }
    }
}
