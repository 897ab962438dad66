//! Runs the instructions that may have to wait.

use super::Step;
use super::frames::{Frame, Mark, Run};
use crate::Shell;
use crate::compile::{Form, Instruction, Op};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::process::Event;
use crate::values::Str;

impl Shell {
    /// Runs the next instruction, whose `words` may have been expanded. Returns whether it is a failure that
    /// something cares about.
    pub(super) async fn run_waiting(
        &mut self,
        run: &mut Run,
        words: Option<Vec<Str>>,
    ) -> Result<bool> {
        let code = run.code.clone();
        let instruction = &code.instructions[run.next];
        run.next += 1;
        self.arrive_in(run, instruction);
        if self.traps.has(Event::Debug)
            && words.is_none()
            && !Box::pin(self.debug(run, instruction)).await?
        {
            return Ok(false);
        }
        let (unchecked, mark) = (self.unchecked, self.mark());
        self.unchecked |= self.is_condition(instruction.check);
        self.scratch.substituted = None;
        let step = self.perform(run, instruction, words, mark).await;
        self.unchecked = unchecked;
        if !self.scratch.prepared.is_empty() {
            self.scratch.prepared.clear();
        }
        let written = !self.output.is_backed_up() || self.drain().await;
        let keeps = matches!(
            (&step, &instruction.op),
            (Ok(Step::Call(..)), _) | (Ok(Step::Next), Op::Redirect { .. } | Op::Items { .. })
        );
        if !keeps {
            self.release(mark);
        }
        if !matches!(step, Ok(Step::Call(..))) {
            self.fuel -= 8;
            self.notice_signals();
        }
        match step? {
            Step::Call(function, words) => {
                self.enter_function(run, function, words, mark, instruction.check)?;
                if self.traps.has(Event::Debug) {
                    Box::pin(self.debug_function(run)).await?;
                }
                Ok(false)
            }
            Step::Status(status) => {
                Ok(self.conclude(instruction, if written { status } else { 1 }))
            }
            _ if let Op::Pipeline(pipeline) = &instruction.op
                && self.is_noticed(instruction) =>
            {
                // In bash, a subshell that ends the pipeline runs the trap for itself first.
                if pipeline
                    .stages
                    .last()
                    .is_some_and(|last| last.form == Form::Subshell)
                    && !self.options.has(Opt::ERREXIT)
                {
                    self.run_event(Event::Error).await?;
                }
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    async fn perform(
        &mut self,
        run: &mut Run,
        instruction: &Instruction,
        words: Option<Vec<Str>>,
        mark: Mark,
    ) -> Result<Step> {
        let is_last =
            run.is_last && run.next == run.code.instructions.len() && run.frames.is_empty();
        match &instruction.op {
            Op::Simple(simple) => self.run_simple_waiting(simple, words, mark, is_last).await,
            Op::Assign(assignment) => {
                self.prepare_assignment(assignment).await?;
                self.step_once(run, instruction)?;
                Ok(Step::Status(self.scratch.substituted.unwrap_or(0)))
            }
            _ => Box::pin(self.perform_compound(run, instruction, mark, is_last)).await,
        }
    }

    #[inline(never)]
    fn step_once(&mut self, run: &mut Run, instruction: &Instruction) -> Result<Step> {
        self.step(run, instruction)
    }

    async fn perform_compound(
        &mut self,
        run: &mut Run,
        instruction: &Instruction,
        mark: Mark,
        is_last: bool,
    ) -> Result<Step> {
        let status = |result: Result<i32>| result.or_else(Flow::into_status).map(Step::Status);
        match &instruction.op {
            Op::Arithmetic(expression) | Op::Clause { expression, .. } => {
                self.prepare_if_it_waits(&expression.word).await?
            }
            Op::Case { subject, .. } => self.prepare_if_it_waits(subject).await?,
            Op::Items { words, .. } => self.prepare_arguments(words).await?,
            Op::Test(test) => return status(self.run_test_waiting(test).await),
            Op::Subshell(body) => return status(self.run_subshell(body, is_last).await),
            Op::Background(pipeline) => return status(self.run_in_background(pipeline).await),
            Op::Coprocess(name, pipeline) => {
                return status(self.run_coprocess(name, pipeline).await);
            }
            Op::Pipeline(pipeline) => {
                if let Some(last) = pipeline
                    .stages
                    .iter()
                    .filter_map(|stage| stage.plain_stage())
                    .next_back()
                {
                    self.arrive(last);
                }
                self.status = self
                    .run_pipeline(pipeline)
                    .await
                    .or_else(Flow::into_status)?;
                return Ok(Step::Next);
            }
            Op::NextChoice { variable, end } => {
                self.trace_heading(instruction);
                return self.choose(run, *variable, *end).await.map(|()| Step::Next);
            }
            Op::Redirect { redirects, end } => {
                if let Err(flow) = self.redirect(redirects).await {
                    run.next = *end;
                    // The ERR trap gets the line that goes with `BASH_COMMAND`.
                    self.line = self
                        .command
                        .as_ref()
                        .map_or(self.line, |command| command.line);
                    return status(Err(flow));
                }
                run.frames.push(Frame::Redirect(mark));
                return Ok(Step::Next);
            }
            Op::Match {
                patterns,
                otherwise,
            } => {
                for pattern in patterns {
                    self.prepare_if_it_waits(&pattern.word).await?;
                    if self.matches(pattern, run.subject(), false)? {
                        return Ok(Step::Next);
                    }
                }
                run.next = *otherwise;
                return Ok(Step::Next);
            }
            _ => {}
        }
        self.step_once(run, instruction)
    }
}
