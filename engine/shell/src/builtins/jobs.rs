//! `jobs`, `fg`, `bg`, `disown` and `wait`.

use super::for_each;
use crate::flow::{Flow, Result};
use crate::process::{Job, JobState};
use crate::values::{Scalar, Str, decimal};
use crate::{Shell, complain, reject};
use bstr::ByteSlice;
use tellin_os::{Errno, Pid, Signal};

pub async fn jobs(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "lnprsx")?;
    if flags.has(b'x') {
        let leader = |word: &Str| match shell.jobs_named(word)[..] {
            [number] if word.starts_with(b"%") => shell
                .job(number)
                .map(|job| i64::from(job.members[0]).into()),
            _ => None,
        };
        let words: Vec<_> = flags
            .operands
            .iter()
            .map(|word| leader(word).unwrap_or(word.clone()))
            .collect();
        shell.check_script_depth()?;
        shell.script_depth += 1;
        let result = shell.run_command(&words).await;
        shell.script_depth -= 1;
        return result;
    }
    if shell.role.input == Some(b'c') && !shell.role.persistent && !shell.role.interactive {
        // Under `-c`, bash drops the jobs that it has seen end.
        shell.remove_jobs(|shell, job| shell.job_state(job).is_done());
    }
    shell.reap();
    let recent = shell.recent_jobs();
    let mut numbers: Vec<_> = shell
        .jobs
        .list
        .iter()
        .filter(|_| flags.operands.is_empty())
        .map(|job| job.number)
        .collect();
    let outcome = for_each(flags.operands, |name| {
        shell.find_job(name).map(|number| numbers.push(number))
    });
    for job in numbers
        .into_iter()
        .filter_map(|number| shell.job(number).cloned())
        .collect::<Vec<_>>()
    {
        let state = shell.job_state(&job);
        let is_shown = match flags.last_of(b"nrs") {
            Some(b'n') => state != job.reported,
            Some(b'r') => state == JobState::Running,
            Some(_) => matches!(state, JobState::Stopped(_)),
            None => true,
        };
        if is_shown && flags.has(b'p') {
            shell.print(format!("{}\n", job.members[0]).as_bytes());
        } else if is_shown {
            shell.print(&shell.job_line(&job, recent, flags.has(b'l')));
            shell
                .job_mut(job.number)
                .into_iter()
                .for_each(|job| job.reported = state);
        }
    }
    shell.remove_jobs(|_, job| job.reported.is_done());
    outcome
}

pub async fn fg(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let name = shell.flags(args, "")?.operands.first();
    let job = shell.controlled_job(name)?;
    shell.print_line(&[&job.source]);
    shell.flush();
    shell.give_terminal_to(job.members[0]);
    shell.resume(&job);
    let statuses = shell
        .wait_in_foreground(&job.members, Some(&job.source), Some(job.number))
        .await?;
    Ok(shell.pipeline_status(&statuses))
}

pub fn bg(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let names = shell.flags(args, "")?.operands;
    for_each(
        (0..names.len().max(1)).map(|index| names.get(index)),
        |name| {
            let job = shell.controlled_job(name)?;
            shell.touch_job(job.number);
            shell.print_line(&[format!("[{}]+ ", job.number).as_bytes(), &job.source, b" &"]);
            shell.resume(&job);
            shell.jobs.last_started = job.members.last().copied();
            Ok(())
        },
    )
}

pub fn disown(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "ahr")?;
    let takes_all = flags.operands.is_empty() && flags.last_of(b"ar").is_some();
    let is_taken =
        |job: &&Job| takes_all && (!flags.has(b'r') || shell.job_state(job) == JobState::Running);
    let mut numbers: Vec<_> = shell
        .jobs
        .list
        .iter()
        .filter(is_taken)
        .map(|job| job.number)
        .collect();
    let current = ["current".into()];
    let outcome = for_each(
        if flags.operands.is_empty() && !takes_all {
            &current
        } else {
            flags.operands
        },
        |name| {
            let owner = decimal(name).and_then(|pid| shell.job_of(pid.try_into().ok()?));
            owner
                .map_or_else(|| shell.find_job(name), Ok)
                .map(|number| numbers.push(number))
        },
    );
    if flags.has(b'h') {
        numbers.into_iter().for_each(|number| {
            shell
                .job_mut(number)
                .into_iter()
                .for_each(|job| job.outlives_hangup = true)
        });
    } else {
        shell.remove_jobs(|_, job| numbers.contains(&job.number));
    }
    outcome
}

/// Something to wait for.
#[derive(Clone, Copy)]
enum Awaited {
    Job(usize),
    Process(Pid),
}

pub async fn wait(shell: &mut Shell, args: &[Str]) -> Result<i32> {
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
        Ok(Awaited::Process(pid)) if flags.has(b'n') && shell.job_of(pid).is_none() => Err(127),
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
    for job in shell.jobs.list.clone().iter().filter(|job| {
        job.members
            .iter()
            .any(|pid| ended.binary_search(pid).is_ok())
    }) {
        if let JobState::Done(tellin_os::WaitStatus::Killed(signal)) = shell.job_state(job)
            && signal != Signal::TERM
        {
            shell.report_death(job.members[0], signal, &job.source);
        }
    }
    shell.remove_jobs(|shell, job| {
        job.members
            .iter()
            .any(|pid| ended.binary_search(pid).is_ok())
            && shell.job_state(job).is_done()
    });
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
    /// Reads `%1`, `%+`, `%-`, `%name` or `%?text`.
    fn jobs_named(&self, name: &Str) -> Vec<usize> {
        let matching = |fits: &dyn Fn(&Job) -> bool| {
            self.jobs
                .list
                .iter()
                .filter(|job| fits(job))
                .map(|job| job.number)
                .collect()
        };
        match name.strip_prefix(b"%").unwrap_or(name) {
            b"" | b"%" | b"+" | b"current" => self.recent_jobs()[0].into_iter().collect(),
            b"-" => self
                .recent_jobs()
                .into_iter()
                .flatten()
                .last()
                .into_iter()
                .collect(),
            text if let Some(number) = decimal(text) => {
                matching(&|job| job.number as i64 == number)
            }
            [b'?', text @ ..] => matching(&|job| job.source.contains_str(text)),
            text => matching(&|job| job.source.starts_with(text)),
        }
    }

    pub(super) fn find_job(&mut self, name: &Str) -> Result<usize> {
        match self.jobs_named(name)[..] {
            [number] => Ok(number),
            [] => reject!(self, "{name}: no such job"),
            _ => reject!(self, "{name}: ambiguous job spec"),
        }
    }

    fn job_of(&self, pid: Pid) -> Option<usize> {
        self.jobs
            .list
            .iter()
            .rfind(|job| job.members.contains(&pid))
            .map(|job| job.number)
    }

    fn controlled_job(&mut self, name: Option<&Str>) -> Result<Job> {
        if !self.has_job_control() {
            return reject!(self, "no job control");
        }
        self.reap();
        let number = self.find_job(name.unwrap_or(&"current".into()))?;
        match self.job(number).cloned().ok_or(Flow::Failed)? {
            job if !job.is_grouped => reject!(self, "job {number} started without job control"),
            job => Ok(job),
        }
    }

    fn resume(&mut self, job: &Job) {
        let stopped = job.members.iter().filter(|&&pid| {
            matches!(
                self.children.status(pid),
                Some(tellin_os::WaitStatus::Stopped(_))
            )
        });
        stopped.for_each(|&pid| self.children.forget(pid));
        self.job_mut(job.number)
            .into_iter()
            .for_each(|job| job.reported = JobState::Running);
        // It may have ended meanwhile, which waiting will show.
        let _ = self.signal_job(job, Signal::CONT);
    }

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
        match self.job_of(pid).filter(|_| !self.jobs.are_inherited) {
            Some(number)
                if self
                    .job(number)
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
                    let job = self.job(number)?;
                    Some((
                        Some(self.job_state(job))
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
                .next_change_of_any()
                .await
                .is_err_and(|error| error != Errno::Interrupted)
            {
                return Ok(Err(127));
            }
        }
    }
}
