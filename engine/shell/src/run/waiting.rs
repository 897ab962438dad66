//! Runs the instructions that may have to wait.

use super::frames::{Frame, Mark, Run};
use super::{Effect, Performed};
use crate::Shell;
use crate::code::{Form, Instruction, Op};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::state::Event;
use crate::values::Str;

impl Shell {
    /// Runs the next instruction. Returns whether it is a failure that something cares about.
    pub(super) async fn run_waiting(&mut self, run: &mut Run) -> Result<bool> {
        let (code, words) = (run.code.clone(), run.words.take());
        let instruction = &code.instructions[run.next];
        run.next += 1;
        // Bash names a subshell in `BASH_COMMAND` only for the sake of an ERR trap.
        if matches!(instruction.op, Op::Subshell(_)) && !self.traps.has(Event::Error) {
            self.position.line = instruction.line;
        } else {
            self.arrive_in(run, instruction);
        }
        if self.traps.has(Event::Debug)
            && words.is_none()
            && !Box::pin(self.debug(run, instruction)).await?
        {
            return Ok(false);
        }
        let (unchecked, mark) = (self.nesting.unchecked, self.mark());
        self.nesting.unchecked |= self.is_condition(instruction.check);
        self.last.substitution = None;
        let effect = self.perform(run, instruction, words, mark).await;
        self.nesting.unchecked = unchecked;
        if !self.expansion.prepared.is_empty() {
            self.expansion.prepared.clear();
        }
        let written = !self.output.is_backed_up() || self.drain().await;
        let keeps = matches!(
            (&effect, &instruction.op),
            (Ok(Performed::Call(..)), _)
                | (
                    Ok(Performed::Done(Effect::Next)),
                    Op::Redirect { .. } | Op::Items { .. }
                )
        );
        if !keeps {
            self.release(mark);
        }
        if !matches!(effect, Ok(Performed::Call(..))) {
            self.fuel.burn(8);
            self.notice_signals();
        }
        match effect? {
            Performed::Call(function, words) => {
                self.enter_function(run, function, words, mark, instruction.check)?;
                if self.traps.has(Event::Debug) {
                    Box::pin(self.debug_function(run)).await?;
                }
                Ok(false)
            }
            Performed::Done(Effect::Status(status)) => {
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
    ) -> Result<Performed> {
        let is_last =
            run.is_last && run.next == run.code.instructions.len() && run.frames.is_empty();
        match &instruction.op {
            Op::Simple(simple) | Op::Given(simple) => {
                self.run_simple_waiting(simple, words, mark, is_last).await
            }
            Op::Assign(assignment) => {
                self.prepare_assignment(assignment).await?;
                self.step_once(run, instruction)?;
                Ok(Performed::status(self.last.substitution.unwrap_or(0)))
            }
            _ => Box::pin(self.perform_compound(run, instruction, mark, is_last))
                .await
                .map(Performed::Done),
        }
    }

    #[inline(never)]
    fn step_once(&mut self, run: &mut Run, instruction: &Instruction) -> Result<Effect> {
        self.step(run, instruction)
    }

    async fn perform_compound(
        &mut self,
        run: &mut Run,
        instruction: &Instruction,
        mark: Mark,
        is_last: bool,
    ) -> Result<Effect> {
        let status = |result: Result<i32>| result.or_else(Flow::into_status).map(Effect::Status);
        match &instruction.op {
            Op::Arithmetic(expression) | Op::Clause { expression, .. } => {
                self.prepare_if_it_waits(&expression.word).await?
            }
            Op::Case { subject, .. } => self.prepare_if_it_waits(subject).await?,
            Op::Switch(switch) => self.prepare_if_it_waits(&switch.subject).await?,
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
                self.last.status = self
                    .run_pipeline(pipeline)
                    .await
                    .or_else(Flow::into_status)?;
                return Ok(Effect::Next);
            }
            Op::NextChoice { variable, end } => {
                self.trace_heading(instruction);
                return self
                    .choose(run, *variable, *end)
                    .await
                    .map(|()| Effect::Next);
            }
            Op::Redirect { redirects, end } => {
                if let Err(flow) = self.redirect(redirects).await {
                    run.next = *end;
                    // The ERR trap gets the line that goes with `BASH_COMMAND`.
                    self.position.line = self
                        .position
                        .command
                        .as_ref()
                        .map_or(self.position.line, |command| command.line);
                    return status(Err(flow));
                }
                run.frames.push(Frame::Redirect(mark));
                return Ok(Effect::Next);
            }
            Op::Match {
                patterns,
                otherwise,
            } => {
                for pattern in patterns {
                    self.prepare_if_it_waits(&pattern.word).await?;
                    if self.matches(pattern, run.subject(), false)? {
                        return Ok(Effect::Next);
                    }
                }
                run.next = *otherwise;
                return Ok(Effect::Next);
            }
            _ => {}
        }
        self.step_once(run, instruction)
    }
}
