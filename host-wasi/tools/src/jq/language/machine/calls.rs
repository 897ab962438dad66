//! Calling and returning.

use super::{Flow, Machine, Stop, Turn};
use crate::jq::language::code::{Callee, Instruction};
use crate::jq::value::{Answer, refuse};
use std::mem::take;

const MOST_FRAMES: usize = 1 << 20;

impl Machine<'_> {
    pub(super) fn call(&mut self, callee: Callee, arguments: &[Callee]) -> Answer<()> {
        let current = self.registers.frame;
        let closure = self.frames.closure(current, callee);
        self.arguments.clear();
        self.arguments.extend(
            arguments
                .iter()
                .map(|&argument| self.frames.closure(current, argument)),
        );
        let mut link = (Some((self.registers.next, current)), self.frames.len());
        if current > 0 && matches!(self.program.code[self.registers.next], Instruction::Return) {
            // In tail position the call takes over our caller, and our frame too if nothing else needs that.
            let frame = self.frames.get(current);
            let needed = self
                .arguments
                .iter()
                .fold(closure.outer, |most, argument| most.max(argument.outer))
                + 1;
            self.frames
                .truncate(needed.max(frame.floor).max(self.frames_in_use()));
            link = (frame.caller, frame.floor);
        }
        if self.frames.len() >= MOST_FRAMES {
            return refuse("the filter recurses too deeply");
        }
        let function = self.program.functions[closure.function];
        self.registers.frame = self
            .frames
            .push(function, closure.outer, &self.arguments, link);
        self.registers.next = function.entry;
        Ok(())
    }

    pub(super) fn finish_call(&mut self) -> Flow {
        let frame = self.frames.get(self.registers.frame);
        let Some(caller) = frame.caller else {
            self.turn = Some(Turn::Backtrack);
            return Err(Turn::Stop(Stop::Result(take(&mut self.value))));
        };
        self.frames.truncate(frame.floor.max(self.frames_in_use()));
        (self.registers.next, self.registers.frame) = caller;
        Ok(())
    }
}
