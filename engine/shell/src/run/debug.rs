//! The DEBUG and RETURN traps.

use super::frames::Run;
use crate::Shell;
use crate::code::{Code, Instruction, Label, Op, Pipeline};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::state::{Callee, Event};
use std::rc::Rc;

impl Shell {
    /// Runs the DEBUG trap before an instruction. Returns false if the instruction is not to run.
    pub(super) async fn debug(&mut self, run: &mut Run, instruction: &Instruction) -> Result<bool> {
        match &instruction.op {
            Op::Pipeline(pipeline) | Op::Background(pipeline) => {
                let Some(rest) = self.debug_stages(pipeline).await? else {
                    return Ok(true);
                };
                let is_job = matches!(instruction.op, Op::Background(_));
                self.last.status = if is_job {
                    self.run_in_background(&rest).await?
                } else {
                    self.run_pipeline(&rest).await?
                };
                return Ok(false);
            }
            Op::NextItem { .. } if !run.has_items() => return Ok(true),
            Op::Subshell(_) => return Ok(true),
            _ if instruction.source.is_none() || !self.debug_skips().await? => return Ok(true),
            Op::NextItem { .. } => {
                run.next_item();
                run.next -= 1;
            }
            Op::Switch(switch) => run.next = switch.end,
            Op::Case { end, .. }
            | Op::NextChoice { end, .. }
            | Op::Clause {
                is_condition: true,
                end,
                ..
            } => {
                run.next = *end;
            }
            _ => {}
        }
        self.last.status = 0;
        Ok(false)
    }

    /// Runs the trap for each simple stage. If that skips any, gives the pipeline with empty ones in their place.
    async fn debug_stages(&mut self, pipeline: &Pipeline) -> Result<Option<Pipeline>> {
        let mut rest = None;
        for (index, stage) in pipeline.stages.iter().enumerate() {
            let Some(command) = stage.plain_stage() else {
                continue;
            };
            self.arrive(command);
            if self.debug_skips().await? {
                let stages = rest.get_or_insert_with(|| pipeline.stages.clone());
                stages[index] = Rc::new(Code::default());
            }
        }
        Ok(rest.map(|stages| Pipeline {
            stages,
            source: pipeline.source.clone(),
        }))
    }

    /// Under `extdebug`, a trap that fails skips the command, and status 2 returns from the function or file.
    async fn debug_skips(&mut self) -> Result<bool> {
        let status = self.run_event(Event::Debug).await?;
        let can_return = self.calls.can_return();
        match status {
            _ if !self.options.has(Opt::EXTDEBUG) => Ok(false),
            2 if can_return => Err(Flow::Return(2)),
            _ => Ok(status != 0),
        }
    }

    /// A function that has the DEBUG trap runs it once more as it starts.
    pub(super) async fn debug_function(&mut self, run: &mut Run) -> Result<()> {
        self.go_to_function_body();
        let status = self.run_event(Event::Debug).await?;
        if status != 0 && self.options.has(Opt::EXTDEBUG) {
            (self.last.status, run.next) = (status, Label::MAX);
        }
        Ok(())
    }

    pub(super) async fn run_return_trap(&mut self, run: &mut Run) -> Result<()> {
        let status = self.last.status;
        match run.status_before_return.take() {
            Some(earlier) => self.last.status = earlier,
            None => self.go_to_function_body(),
        }
        self.run_event(Event::Return).await?;
        self.last.status = status;
        Ok(())
    }

    fn go_to_function_body(&mut self) {
        if let Some(Callee::Function(function)) = self.calls.last().map(|call| &call.callee) {
            self.position.line = function.body.line;
        }
    }
}
