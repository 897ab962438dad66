//! `jobs`, `fg`, `bg` and `disown`.

use super::for_each;
use crate::flow::{Flow, Result};
use crate::state::{Job, JobState};
use crate::values::{Str, decimal};
use crate::{Shell, reject};
use tellin_os::Signal;

pub async fn jobs(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "lnprsx")?;
    if flags.has(b'x') {
        let leader = |word: &Str| match shell.jobs.named(&shell.children, word)[..] {
            [number] if word.starts_with(b"%") => shell
                .jobs
                .get(number)
                .map(|job| i64::from(job.members[0]).into()),
            _ => None,
        };
        let words: Vec<_> = flags
            .operands
            .iter()
            .map(|word| leader(word).unwrap_or(word.clone()))
            .collect();
        shell.check_script_depth()?;
        shell.nesting.scripts += 1;
        let result = shell.run_command(&words).await;
        shell.nesting.scripts -= 1;
        return result;
    }
    if shell.role.input == Some(b'c') && !shell.role.persistent && !shell.role.interactive {
        // Under `-c`, bash drops the jobs that it has seen end.
        shell.remove_jobs(|children, job| job.state(children).is_done());
    }
    shell.reap();
    let recent = shell.jobs.recent(&shell.children);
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
        .filter_map(|number| shell.jobs.get(number).cloned())
        .collect::<Vec<_>>()
    {
        let state = job.state(&shell.children);
        let is_shown = match flags.last_of(b"nrs") {
            Some(b'n') => state != job.reported,
            Some(b'r') => state == JobState::Running,
            Some(_) => matches!(state, JobState::Stopped(_)),
            None => true,
        };
        if is_shown && flags.has(b'p') {
            shell.print(format!("{}\n", job.members[0]).as_bytes());
        } else if is_shown {
            shell.print(&job.line(&shell.children, recent, flags.has(b'l')));
            shell.jobs.change(job.number, |job| job.reported = state);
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
    shell.jobs.give_terminal_to(&*shell.os, job.members[0]);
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
            shell.jobs.touch(job.number);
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
    let is_taken = |job: &&Job| {
        takes_all && (!flags.has(b'r') || job.state(&shell.children) == JobState::Running)
    };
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
            let owner = decimal(name).and_then(|pid| shell.jobs.owner_of(pid.try_into().ok()?));
            owner
                .map_or_else(|| shell.find_job(name), Ok)
                .map(|number| numbers.push(number))
        },
    );
    if flags.has(b'h') {
        numbers
            .into_iter()
            .for_each(|number| shell.jobs.change(number, |job| job.outlives_hangup = true));
    } else {
        shell.remove_jobs(|_, job| numbers.contains(&job.number));
    }
    outcome
}

impl Shell {
    pub(super) fn find_job(&mut self, name: &Str) -> Result<usize> {
        match self.jobs.named(&self.children, name)[..] {
            [number] => Ok(number),
            [] => reject!(self, "{name}: no such job"),
            _ => reject!(self, "{name}: ambiguous job spec"),
        }
    }

    fn controlled_job(&mut self, name: Option<&Str>) -> Result<Job> {
        if !self.has_job_control() {
            return reject!(self, "no job control");
        }
        self.reap();
        let number = self.find_job(name.unwrap_or(&"current".into()))?;
        match self.jobs.get(number).cloned().ok_or(Flow::Failed)? {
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
        self.jobs
            .change(job.number, |job| job.reported = JobState::Running);
        // It may have ended meanwhile, which waiting will show.
        let _ = job.signal(&*self.os, &self.children, Signal::CONT);
    }
}
