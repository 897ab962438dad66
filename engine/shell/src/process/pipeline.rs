//! Pipelines.

use super::Child;
use crate::Shell;
use crate::code::{Code, Form, Pipeline};
use crate::flow::Result;
use crate::options::Opt;
use crate::shell::{Resolved, Traits};
use crate::state::{Event, move_descriptor};
use std::rc::Rc;
use tellin_os::{Fd, Pid, STDIN, STDOUT};

/// What a new pipe surely takes without a reader.
const PIPE_ROOM: usize = 4096;

/// Its process, or its status if it has ended without one.
pub type Stage = std::result::Result<Pid, i32>;

impl Shell {
    /// Starts every stage. The last one's output is as `common` says, or goes to a pipe whose reader is put in `tail`.
    pub(super) async fn start_stages(
        &mut self,
        stages: &[Rc<Code>],
        mut common: Child,
        tail: Option<&mut Fd>,
    ) -> Result<Vec<Stage>> {
        self.drain().await;
        let (mut started, mut input) = (Vec::with_capacity(stages.len()), None);
        for (index, stage) in stages.iter().enumerate() {
            let mut child = Child {
                next_stage: self.extension_that_reads(stage, stages.get(index + 1)),
                ..common.clone()
            };
            let result = if index + 1 < stages.len() || tail.is_some() {
                self.pipe().map(Some)
            } else {
                Ok(None)
            };
            if let Ok(Some((reader, writer))) = result {
                child.unused.push(reader);
                child.dups.push((writer, STDOUT));
            }
            child.dups.extend(input.map(|reader| (reader, STDIN)));
            let pipe = result.unwrap_or(None);
            let outcome = match result {
                Ok(_) => {
                    self.start_stage(stage, child, pipe.map(|pipe| pipe.1))
                        .await
                }
                Err(flow) => Err(flow),
            };
            [input, pipe.map(|pipe| pipe.1)]
                .into_iter()
                .flatten()
                .for_each(|fd| _ = self.os.close(fd));
            input = pipe.map(|pipe| pipe.0);
            match outcome {
                Ok(stage) => started.push(stage),
                Err(flow) => {
                    input.into_iter().for_each(|fd| _ = self.os.close(fd));
                    started
                        .into_iter()
                        .flatten()
                        .for_each(|pid| self.children.retire(pid));
                    return Err(flow);
                }
            }
            if let (Some(0), Some(Ok(leader))) = (common.group, started.last()) {
                common.group = Some(*leader);
            }
        }
        if let (Some(tail), Some(reader)) = (tail, input) {
            *tail = reader;
        }
        Ok(started)
    }

    /// Where it is the same to the script, a stage gets no copy of the shell as a process.
    async fn start_stage(
        &mut self,
        stage: &Rc<Code>,
        child: Child,
        new_pipe: Option<Fd>,
    ) -> Result<Stage> {
        let is_plain = child.group.is_none()
            && !child.background
            && !self.options.has(Opt::XTRACE)
            && !stage.needs_process;
        let lone = stage.lone_simple().filter(|(_, simple)| {
            is_plain
                && !simple.waits
                && simple.redirects.is_empty()
                && simple.assignments.is_empty()
        });
        match (
            lone,
            lone.and_then(|(_, simple)| self.resolve_constant(simple)),
            new_pipe,
        ) {
            (Some((instruction, simple)), Some(Resolved::Program), _) => {
                let (mut copy, mut words) = (self.boxed_copy(), Vec::new());
                copy.position.line = instruction.line;
                copy.become_subshell(child.is_substitution);
                let started = match copy.expand_arguments(&simple.arguments, &mut words) {
                    Ok(()) => copy.start_program(&words, child),
                    Err(flow) => Ok(Err(flow.status())),
                };
                copy.drain().await;
                self.traps.pending = copy.traps.pending;
                started
            }
            (_, Some(Resolved::Builtin(builtin)), Some(writer))
                if builtin.traits.contains(Traits::BRIEF)
                    && let Some(plan) = self.plan_inline(stage, true) =>
            {
                let (status, output) = self.run_inline(plan, stage, true).await?;
                if output.len() <= PIPE_ROOM {
                    return Ok(Err(if self.os.write_all(writer, &output).await.is_ok() {
                        status
                    } else {
                        1
                    }));
                }
                let write = self.fork_child(child, move |shell| {
                    Box::pin(async move {
                        Ok(shell
                            .os
                            .write_all(STDOUT, &output)
                            .await
                            .map_or(1, |()| status))
                    })
                });
                write.map(Ok)
            }
            _ => {
                // A simple command's traps belong to the pipeline, though a function has its own.
                let is_bare = stage.form == Form::Plain
                    && stage.lone_simple().is_some_and(|(_, simple)| {
                        !matches!(self.resolve_constant(simple), Some(Resolved::Function(_)))
                    });
                let hidden = [Event::Error, Event::Debug]
                    .map(|event| (event, is_bare.then(|| self.traps.take(event)).flatten()));
                let loop_depth = self.nesting.loops;
                if stage.form != Form::Plain && self.options.level() > 44 {
                    self.nesting.loops = 0;
                }
                let started = self.fork_code(child, stage);
                self.nesting.loops = loop_depth;
                hidden
                    .into_iter()
                    .for_each(|(event, action)| self.traps.put_back(event, action));
                started.map(Ok)
            }
        }
    }

    /// The name of the next stage, if it and this one are both extensions with only the pipe between them.
    fn extension_that_reads(&self, stage: &Code, next: Option<&Rc<Code>>) -> Option<&'static str> {
        let extension = |code: &Code, fd: Fd| {
            let simple = code.lone_simple()?.1;
            let extension = match self.resolve_constant(simple)? {
                Resolved::Extension(extension) => extension,
                // As `history` does, a builtin may hand over to the extension of its name.
                Resolved::Builtin(builtin) => self.commands.extension(builtin.name.as_bytes())?,
                _ => return None,
            };
            (!simple
                .redirects
                .iter()
                .any(|redirect| redirect.involves(fd)))
            .then_some(extension.name)
        };
        extension(stage, STDOUT).and(extension(next?, STDIN))
    }

    pub(crate) fn pipeline_status(&self, statuses: &[i32]) -> i32 {
        let counts = |status: &&i32| **status != 0 || !self.options.has(Opt::PIPEFAIL);
        statuses.iter().rfind(counts).copied().unwrap_or(0)
    }

    pub(crate) async fn run_pipeline(&mut self, pipeline: &Pipeline) -> Result<i32> {
        let keeps_last = self.options.has(Opt::LASTPIPE) && !self.has_job_control();
        let (stages, mut tail) = (
            &pipeline.stages[..pipeline.stages.len() - usize::from(keeps_last)],
            -1,
        );
        let mut started = self
            .start_stages(stages, self.foreground(), keeps_last.then_some(&mut tail))
            .await?;
        let mut last = Ok(());
        if keeps_last {
            let height = self.descriptors.height();
            self.save_descriptor(STDIN)?;
            move_descriptor(&*self.os, tail, STDIN);
            last = match &pipeline.stages[stages.len()] {
                body if body.form == Form::Subshell => Box::pin(self.run_subshell(body, false))
                    .await
                    .map(|status| self.last.status = status),
                stage => self.run(stage, false).await,
            };
            self.restore_descriptors(height);
            started.push(Err(self.last.status));
        }
        let members: Vec<_> = started.iter().flatten().copied().collect();
        let mut waited = self
            .wait_in_foreground(&members, Some(&pipeline.source), None)
            .await?
            .into_iter();
        let statuses: Vec<_> = started
            .iter()
            .map(|stage| stage.err().or_else(|| waited.next()).unwrap_or(0))
            .collect();
        let status = self.pipeline_status(&statuses);
        self.last.set_stage_statuses(statuses);
        last.map(|()| status)
    }
}
