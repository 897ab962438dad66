//! Command and process substitution.

use super::Child;
use super::pipeline::Stage;
use crate::code::{Code, Descriptor, Op, Redirect};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::state::{Event, move_descriptor};
use crate::values::Str;
use crate::{Shell, fail, report};
use std::rc::Rc;
use tellin_os::{Fd, OpenOptions, STDIN, STDOUT, Task};
use tellin_syntax::tree::RedirectOperator;

impl Shell {
    /// `$(..)`.
    pub(crate) async fn substitute(&mut self, body: &Rc<Code>) -> Result<Str> {
        self.drain().await;
        let (status, mut text) = if let Some(redirect) = lone_input(body) {
            Box::pin(self.substitute_file(redirect)).await?
        } else if body.instructions.is_empty() {
            (0, Vec::new())
        } else if let Some(plan) = self
            .plan_inline(body, true)
            .or_else(|| self.plan_tentative(body))
        {
            self.run_inline(plan, body, true).await?
        } else {
            Box::pin(self.capture(body, true)).await?
        };
        if memchr::memchr(0, &text).is_some() {
            report!(
                self,
                "warning: command substitution: ignored null byte in input"
            );
            text.retain(|&byte| byte != 0);
        }
        while text.pop_if(|last| *last == b'\n').is_some() {}
        text.shrink_to(2 * text.len());
        (self.last.status, self.last.substitution) = (status, Some(status));
        Ok(text.into())
    }

    async fn substitute_file(&mut self, redirect: &Redirect) -> Result<(i32, Vec<u8>)> {
        let mut text = Vec::new();
        let Ok(path) = self.target_text(redirect).await else {
            return Ok((1, text));
        };
        match self.open_target(&path, OpenOptions::READ).await {
            Ok(fd) => {
                // As in bash, a directory reads as empty.
                let _ = self.read_all(fd, &mut text, usize::MAX).await;
                let _ = self.os.close(fd);
                self.check_patience().map(|()| (0, text))
            }
            Err(flow) => Ok((flow.into_status()?, text)),
        }
    }

    /// Runs `body` in processes that write to a pipe.
    async fn capture(&mut self, body: &Rc<Code>, is_substitution: bool) -> Result<(i32, Vec<u8>)> {
        let (reader, writer) = self.pipe()?;
        let child = Child {
            dups: vec![(writer, STDOUT)],
            unused: vec![reader],
            is_substitution,
            ..Child::default()
        };
        let is_plain = is_substitution
            && !self.options.has(Opt::XTRACE)
            && !self.traps.inherits(self.options, Event::Error)
            && !self.traps.inherits(self.options, Event::Debug);
        // One command or pipeline needs no shell between it and this one.
        let started = match &body.instructions[..] {
            [only] if is_plain && let Op::Pipeline(pipeline) = &only.op => {
                self.start_stages(&pipeline.stages, child, None).await
            }
            [_] if is_plain => {
                self.start_stages(std::slice::from_ref(body), child, None)
                    .await
            }
            _ => self.fork_code(child, body).map(|pid| vec![Ok(pid)]),
        };
        self.collect(started, (reader, writer)).await
    }

    /// Runs `rest` in a process that takes over from this tentative subshell. Gives its status.
    pub(crate) async fn move_to_process(
        &mut self,
        rest: impl for<'a> FnOnce(&'a mut Shell) -> Task<'a, Result<i32>> + 'static,
    ) -> Result<i32> {
        let (reader, writer) = self.pipe()?;
        let child = Child {
            dups: vec![(writer, STDOUT)],
            unused: vec![reader],
            ..Child::default()
        };
        let (computed, nesting) = (self.computed.clone(), self.nesting.clone());
        let started = self.fork_child(child, move |shell| {
            // It is still the same subshell.
            (shell.computed, shell.nesting) = (computed, nesting);
            rest(shell)
        });
        let (status, text) = self
            .collect(started.map(|pid| vec![Ok(pid)]), (reader, writer))
            .await?;
        let _ = self.write(STDOUT, &text);
        Ok(status)
    }

    /// Reads what processes write to a pipe, and waits for them.
    async fn collect(
        &mut self,
        started: Result<Vec<Stage>>,
        (reader, writer): (Fd, Fd),
    ) -> Result<(i32, Vec<u8>)> {
        let _ = self.os.close(writer);
        let mut text = Vec::new();
        let read = self.read_all(reader, &mut text, usize::MAX).await;
        let _ = self.os.close(reader);
        let mut statuses = Vec::new();
        for stage in started? {
            statuses.push(match stage {
                Ok(pid) => self
                    .wait_for(pid)
                    .await
                    .inspect(|_| self.children.forget(pid))?
                    .code(),
                Err(status) => status,
            });
        }
        if read.is_err() {
            self.check_patience()?;
        }
        Ok((self.pipeline_status(&statuses), text))
    }

    /// A subshell that needs a process, within a substitution that has none.
    pub(super) async fn capture_into_capture(&mut self, body: &Rc<Code>) -> Result<i32> {
        let (status, text) = Box::pin(self.capture(body, false)).await?;
        let _ = self.write(STDOUT, &text);
        Ok(status)
    }

    /// `<(..)` or `>(..)`. The descriptor stays open until the command ends.
    pub(crate) async fn substitute_process(
        &mut self,
        body: &Rc<Code>,
        writing: bool,
    ) -> Result<Str> {
        self.drain().await;
        if let Some(redirect) = lone_input(body).filter(|_| !writing) {
            return Box::pin(self.substitute_process_by_file(redirect)).await;
        }
        let (reader, writer) = self.pipe()?;
        let (ours, theirs) = if writing {
            (writer, (reader, STDIN))
        } else {
            (reader, (writer, STDOUT))
        };
        let started = self.fork_code(
            Child {
                dups: vec![theirs],
                unused: vec![ours],
                is_substitution: true,
                ..Child::default()
            },
            body,
        );
        let _ = self.os.close(theirs.0);
        let path = self.lend_descriptor(ours);
        (self.jobs.last_started, self.jobs.last_is_substitution) = (Some(started?), true);
        self.children.retire(started?);
        Ok(path)
    }

    /// `<(<file)`, which is empty if the file cannot be read.
    async fn substitute_process_by_file(&mut self, redirect: &Redirect) -> Result<Str> {
        let Ok(path) = self.target_text(redirect).await else {
            return Ok("/dev/null".into());
        };
        match self.open_target(&path, OpenOptions::READ).await {
            Ok(fd) => Ok(self.lend_descriptor(fd)),
            Err(flow) => flow.into_status().map(|_| "/dev/null".into()),
        }
    }

    fn lend_descriptor(&mut self, fd: Fd) -> Str {
        let fd = self.move_high(fd);
        self.descriptors.close_substitution_later(fd);
        format!("/dev/fd/{fd}").into()
    }

    /// Moves `fd` to the highest free number below 64, where it is out of a script's way, and lets programs inherit it.
    pub(super) fn move_high(&self, fd: Fd) -> Fd {
        let free = (fd + 1..64)
            .rev()
            .find(|&number| self.os.closes_on_exec(number).is_err())
            .unwrap_or(fd);
        move_descriptor(&*self.os, fd, free);
        free
    }

    /// Neither end is a standard descriptor, even if one of those is closed.
    pub(super) fn pipe(&mut self) -> Result<(Fd, Fd)> {
        let lift = |fd: Fd| {
            if fd > 2 {
                Ok(fd)
            } else {
                self.os
                    .dup(fd, 3)
                    .and_then(|copy| self.os.close(fd).map(|()| copy))
            }
        };
        let ends = self
            .os
            .pipe()
            .and_then(|(reader, writer)| Ok((lift(reader)?, lift(writer)?)));
        ends.or_else(|error| fail!(self, "pipe error: {error}").map_err(Flow::abort))
    }
}

/// The redirection of `$(<file)`.
fn lone_input(body: &Code) -> Option<&Redirect> {
    let simple = body.lone_simple()?.1;
    match &simple.redirects[..] {
        [
            redirect @ Redirect {
                descriptor: Descriptor::Number(STDIN),
                operator: RedirectOperator::Read,
                ..
            },
        ] => (simple.arguments.is_empty() && simple.assignments.is_empty()).then_some(redirect),
        _ => None,
    }
}
