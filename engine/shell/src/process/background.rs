//! Background jobs and coprocesses.

use super::Child;
use crate::Shell;
use crate::code::Pipeline;
use crate::flow::{Flow, Result};
use crate::values::{Scalar, Str};
use tellin_os::{Fd, STDIN, STDOUT};

impl Shell {
    pub(crate) async fn run_in_background(&mut self, pipeline: &Pipeline) -> Result<i32> {
        let mut diversion = None;
        if let Some(diverter) = self
            .diverter
            .filter(|_| !matches!(&pipeline.stages[..], [only] if only.redirects_all_output()))
        {
            self.drain().await;
            diversion = diverter(self).await;
        }
        let dups = diversion
            .iter()
            .flat_map(|to| to.streams.iter().map(|&stream| (to.file, stream)))
            .collect();
        let started = self
            .start_job(
                pipeline,
                Child {
                    dups,
                    ..Child::default()
                },
            )
            .await;
        if let Some(diversion) = diversion {
            let _ = self.os.close(diversion.file);
            if let Some(pid) = started.ok().and(self.jobs.last_started) {
                self.unreported_jobs.push((pid, diversion.report));
                if !self.role.persistent {
                    self.traps.catch_termination(&*self.os, &self.role);
                }
            }
        }
        started.map(|_| 0)
    }

    /// Tells the caller of the diverted jobs that have ended, and with `is_last_chance` of the others too.
    pub(crate) async fn report_jobs(&mut self, is_last_chance: bool) {
        for (pid, report) in std::mem::take(&mut *self.unreported_jobs) {
            self.drain().await;
            if !report.deliver(self, pid, is_last_chance).await {
                self.unreported_jobs.push((pid, report));
            }
        }
    }

    async fn start_job(&mut self, pipeline: &Pipeline, child: Child) -> Result<usize> {
        let child = Child {
            background: true,
            group: self.foreground().group,
            ..child
        };
        let members: Vec<_> = self
            .start_stages(&pipeline.stages, child, None)
            .await?
            .into_iter()
            .flatten()
            .collect();
        let last = *members.last().ok_or(Flow::Failed)?;
        (self.jobs.last_started, self.jobs.last_is_substitution) = (Some(last), false);
        let number = self.add_job(members, pipeline.source.clone());
        if self.role.is_interactive() {
            self.print_error(format!("[{number}] {last}\n").as_bytes());
        }
        Ok(number)
    }

    pub(crate) async fn run_coprocess(&mut self, name: &Str, pipeline: &Pipeline) -> Result<i32> {
        let ((from_child, output), (input, to_child)) = (self.pipe()?, self.pipe()?);
        let child = Child {
            dups: vec![(input, STDIN), (output, STDOUT)],
            unused: vec![from_child, to_child],
            ..Child::default()
        };
        let started = self.start_job(pipeline, child).await;
        [input, output]
            .into_iter()
            .for_each(|fd| _ = self.os.close(fd));
        // Programs do not inherit these, or the coprocess would never see the end of its input.
        let ours = [(from_child, 63), (to_child, 60)].map(|(fd, lowest)| {
            self.os
                .dup(fd, lowest)
                .inspect(|_| _ = self.os.close(fd))
                .unwrap_or(fd)
        });
        self.jobs
            .change(started?, |job| job.coprocess = Some((name.clone(), ours)));
        self.assign_list(
            self.symbols.intern(name),
            ours.map(|fd| i64::from(fd).into()).into(),
        )?;
        let pid = Scalar::Integer(self.jobs.last_started.unwrap_or(0).into());
        self.assign(self.symbols.intern(&[name, &b"_PID"[..]].concat()), pid)
            .map(|()| 0)
    }

    pub(super) fn dispose_of_coprocess(&mut self, name: &[u8], descriptors: [Fd; 2]) {
        // One that the script has closed may be in use for something else by now.
        descriptors
            .into_iter()
            .filter(|&fd| self.os.closes_on_exec(fd) == Ok(true))
            .for_each(|fd| _ = self.os.close(fd));
        self.unset(self.symbols.intern(name));
        self.unset(self.symbols.intern(&[name, b"_PID"].concat()));
    }
}
