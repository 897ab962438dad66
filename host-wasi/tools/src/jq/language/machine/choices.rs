//! Leaving choices, and returning to them for further results or with an error.

use super::{Choice, Flow, Machine, Registers, Resumption, Stop, Turn};
use crate::jq::language::code::{Operand, Slot, Target};
use crate::jq::value::Value;

impl Machine<'_> {
    pub(super) fn choose(&mut self, next: Target, resumption: Resumption) {
        let registers = Registers {
            next,
            ..self.registers
        };
        self.choices.push(Choice {
            resumption,
            registers,
            frames: self.frames.len(),
            steps: self.steps.len(),
        });
    }

    pub(super) fn drop_if_last(&mut self, choice: usize) {
        if choice + 1 == self.choices.len() {
            self.choices.pop();
        }
    }

    pub(super) fn cut(&mut self, mark: Slot) {
        let count = self.cell(mark).choices;
        self.choices.truncate(count);
        self.frames
            .truncate(self.frames_in_use().max(self.registers.frame + 1));
    }

    /// How many frames a choice can return to.
    pub(super) fn frames_in_use(&self) -> usize {
        self.choices.last().map_or(0, |choice| choice.frames)
    }

    fn return_to_choice(&mut self) -> Option<Resumption> {
        let choice = self.choices.pop()?;
        self.registers = choice.registers;
        self.frames.truncate(choice.frames);
        self.steps.truncate(choice.steps);
        Some(choice.resumption)
    }

    pub(super) fn backtrack(&mut self) -> Flow {
        match self.return_to_choice().ok_or(Turn::Stop(Stop::Finished))? {
            Resumption::Spent | Resumption::Catch => return Err(Turn::Backtrack),
            Resumption::With(value) => self.value = value,
            Resumption::Members(container, index) => return self.visit(container, index),
            Resumption::Range { next, end, step } => return self.count(next.into(), end, step),
        }
        Ok(())
    }

    pub(super) fn raise(&mut self, error: Value) -> Flow {
        let Some(handler) = self.registers.handler else {
            return Err(Turn::Stop(Stop::Failed(error)));
        };
        self.choices.truncate(handler + 1);
        self.return_to_choice();
        self.value = error;
        Ok(())
    }

    pub(super) fn range(&mut self, bounds: &[Operand]) -> Flow {
        let [start, end, step] = [0, 1, 2].map(|index| self.fetch(&bounds[index]));
        let bounds = start.number().and(end.number().zip(step.number()));
        let (end, step) = bounds.ok_or_else(|| Value::from("Range bounds must be numeric"))?;
        self.count(start, end, step)
    }

    fn count(&mut self, from: Value, end: f64, step: f64) -> Flow {
        let number = from.number().unwrap_or_default();
        let has_ended = if step > 0.0 {
            number >= end
        } else {
            !(step < 0.0 && number > end)
        };
        if has_ended {
            return Err(Turn::Backtrack);
        }
        self.choose(
            self.registers.next,
            Resumption::Range {
                next: number + step,
                end,
                step,
            },
        );
        self.value = from;
        Ok(())
    }
}
