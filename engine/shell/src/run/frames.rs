//! The blocks and calls that are open. They live on the heap, so functions recurse without using the stack.

use super::Effect;
use super::eval::Evaluator;
use super::time::Stopwatch;
use crate::code::{Check, Code, Label, Op};
use crate::flow::{Flow, Result};
use crate::options::{Family, Opt};
use crate::state::{Call, Callee, Event, Function, HiddenTraps, Positionals};
use crate::values::{Str, decimal};
use crate::variables::{ScopeKind, Symbol};
use crate::{Shell, fail};
use std::mem::replace;
use std::rc::Rc;

const MAX_FUNCTION_DEPTH: u32 = 10_000;

pub struct Run {
    pub code: Rc<Code>,
    pub next: Label,
    pub frames: Vec<Frame>,
    pub is_last: bool,
    /// Those of the next instruction, if they have been expanded already.
    pub words: Option<Vec<Str>>,
    /// `$?` as it was when `return` ended the function, which is what the RETURN trap sees.
    pub status_before_return: Option<i32>,
    /// The failure is that of a function which was called with no ERR trap, so one that it has set does not run.
    pub spares_error_trap: bool,
}

pub enum Frame {
    Loop {
        next: Label,
        end: Label,
        test: Label,
        status: i32,
        items: Vec<Str>,
        position: usize,
        mark: Mark,
    },
    Redirect(Mark),
    Case(Str),
    /// Holds whether the shell was within a condition.
    Negation(bool),
    Time(Box<Stopwatch>),
    Call(Caller),
    Eval(Evaluator),
    /// What an arm with code of its own goes back to.
    Arm {
        code: Rc<Code>,
        next: Label,
    },
}

/// What a function goes back to.
pub struct Caller {
    code: Rc<Code>,
    next: Label,
    positionals: Positionals,
    last_argument: Str,
    loop_depth: u32,
    unchecked: bool,
    traps: Option<Box<HiddenTraps>>,
    mark: Mark,
}

/// How many scopes and redirections were in force.
#[derive(Clone, Copy)]
pub struct Mark {
    pub scopes: u32,
    pub saved: u32,
}

impl Run {
    /// Leaves the running command to the loop that can wait.
    pub(super) fn wait_with(&mut self, words: Vec<Str>) -> Effect {
        self.words = Some(words);
        Effect::Waits
    }

    #[inline]
    pub fn end_loop_with(&mut self, last: i32) {
        if let Some(Frame::Loop { status, .. }) = self.frames.last_mut() {
            *status = last;
        }
    }

    pub fn fail_loop(&mut self, end: Label) {
        self.end_loop_with(1);
        self.next = end;
    }

    #[inline]
    pub fn next_item(&mut self) -> Option<Str> {
        let Some(Frame::Loop {
            items, position, ..
        }) = self.frames.last_mut()
        else {
            return None;
        };
        *position += 1;
        items.get_mut(*position - 1).map(std::mem::take)
    }

    pub fn is_in_function(&self) -> bool {
        matches!(self.frames.last(), Some(Frame::Call(_)))
    }

    pub fn has_items(&self) -> bool {
        matches!(self.frames.last(), Some(Frame::Loop { items, position, .. }) if *position < items.len())
    }

    #[inline]
    pub fn subject(&self) -> &[u8] {
        if let Some(Frame::Case(subject)) = self.frames.last() {
            subject
        } else {
            b""
        }
    }
}

impl Shell {
    #[inline]
    pub(super) fn mark(&self) -> Mark {
        Mark {
            scopes: self.variables.depth(),
            saved: self.descriptors.height() as u32,
        }
    }

    #[inline]
    pub(super) fn release(&mut self, mark: Mark) {
        while self.variables.depth() > mark.scopes {
            self.variables.close_scope();
        }
        self.follow_switches();
        if self.descriptors.height() > mark.saved as usize {
            self.restore_descriptors(mark.saved as usize);
        }
    }

    /// `words` starts with the function's name.
    #[inline]
    pub(super) fn enter_function(
        &mut self,
        run: &mut Run,
        function: Rc<Function>,
        words: Vec<Str>,
        mark: Mark,
        check: Check,
    ) -> Result<()> {
        if self.nesting.functions >= MAX_FUNCTION_DEPTH
            || self.variables.get(Symbol::FUNCNEST).exists()
        {
            self.check_nesting(&function.name)
                .inspect_err(|_| self.release(mark))?;
        }
        let code = self.code_of(&function).clone();
        let (traps, unchecked) = (
            self.traps.hide(self.options, function.traced),
            self.nesting.unchecked,
        );
        let arguments = self.options.has(Opt::EXTDEBUG).then(|| words[1..].into());
        self.calls.push(Call {
            callee: Callee::Function(function),
            line: self.position.line,
            arguments,
            options: None,
        });
        run.frames.push(Frame::Call(Caller {
            code: replace(&mut run.code, code),
            next: replace(&mut run.next, 0),
            last_argument: words.last().cloned().unwrap_or_default(),
            positionals: replace(
                &mut self.parameters.positionals,
                self.scratch.positionals(words, 1),
            ),
            loop_depth: self.nesting.loops,
            unchecked,
            traps,
            mark,
        }));
        self.nesting.unchecked |= self.is_condition(check);
        if self.options.level() > 43 {
            self.nesting.loops = 0;
        }
        self.nesting.functions += 1;
        self.variables.open_scope(ScopeKind::Function);
        Ok(())
    }

    #[cold]
    fn check_nesting(&mut self, name: &Str) -> Result<()> {
        let chosen = self
            .variables
            .text(Symbol::FUNCNEST)
            .and_then(|text| u32::try_from(decimal(&text)?).ok());
        let limit = chosen
            .filter(|&limit| limit > 0)
            .unwrap_or(MAX_FUNCTION_DEPTH);
        if self.nesting.functions < limit {
            return Ok(());
        }
        let hint = if chosen.is_some() {
            ""
        } else {
            "; FUNCNEST raises the limit"
        };
        fail!(
            self,
            "{name}: maximum function nesting level exceeded ({limit}){hint}"
        )
        .map_err(Flow::abort)
    }

    /// Goes back from a function, an `eval` or an arm. Returns whether that is a failure that something cares about.
    #[inline]
    pub(super) fn leave_code(&mut self, run: &mut Run) -> bool {
        let mut may_trap = true;
        (run.code, run.next) = match run.frames.pop() {
            Some(Frame::Call(caller)) => {
                may_trap = caller
                    .traps
                    .as_ref()
                    .is_some_and(|hidden| hidden.had_error_trap());
                self.return_to(caller)
            }
            Some(Frame::Eval(evaluator)) => self.return_from_eval(evaluator),
            Some(Frame::Arm { code, next }) => {
                run.next = code.instructions[next - 1].next_after(self.last.status);
                run.code = code;
                return false;
            }
            _ => return false,
        };
        let instruction = &run.code.instructions[run.next - 1];
        self.position.line = instruction.line;
        let has_failed = self.conclude(instruction, self.last.status)
            && (may_trap || self.options.has(Opt::ERREXIT));
        if has_failed {
            run.spares_error_trap = !may_trap;
        } else {
            run.next = instruction.next_after(self.last.status);
        }
        has_failed
    }

    #[inline]
    fn return_to(&mut self, caller: Caller) -> (Rc<Code>, Label) {
        self.release(caller.mark);
        self.scratch.recycle_positionals(replace(
            &mut self.parameters.positionals,
            caller.positionals,
        ));
        (
            self.nesting.loops,
            self.nesting.unchecked,
            self.last.argument,
        ) = (caller.loop_depth, caller.unchecked, caller.last_argument);
        if let Some(hidden) = caller.traps {
            self.traps.reveal(*hidden);
        }
        self.nesting.functions -= 1;
        if let Some(saved) = self.calls.pop().and_then(|call| call.options) {
            let mut options = self.options;
            Opt::all(Family::Set).for_each(|option| options.set(option, saved.has(option)));
            self.adopt_options(options);
        }
        (caller.code, caller.next)
    }

    pub(super) fn close(&mut self, frame: Frame) {
        match frame {
            Frame::Loop { items, mark, .. } => {
                self.nesting.loops -= 1;
                self.scratch.recycle(items);
                self.release(mark);
            }
            Frame::Redirect(mark) => self.release(mark),
            Frame::Case(_) | Frame::Arm { .. } => {}
            Frame::Negation(unchecked) => self.nesting.unchecked = unchecked,
            Frame::Time(stopwatch) => self.report_time(&stopwatch),
            Frame::Call(caller) => _ = self.return_to(caller),
            Frame::Eval(evaluator) => _ = self.return_from_eval(evaluator),
        }
    }

    /// Whether `flow` ends the process with a trap, which sees the calls, variables and redirections that were in force.
    #[inline]
    pub(super) fn leaves_for_exit_trap(&self, flow: Option<Flow>) -> bool {
        let is_final = match flow {
            Some(Flow::Exit(_)) => true,
            // Whatever runs a nested script may yet turn it into a status.
            Some(Flow::Fatal(_)) => self.nesting.scripts == 0,
            _ => false,
        };
        is_final
            && !self.role.persistent
            && !self.role.is_interactive()
            && self.traps.has(Event::Exit)
    }

    /// Closes blocks until one deals with `flow`.
    pub(super) fn unwind(&mut self, run: &mut Run, mut flow: Flow) -> Result<()> {
        (self.position.builtin, run.words) = ("", None);

        let is_negated = run
            .code
            .instructions
            .get(run.next)
            .is_some_and(|next| matches!(next.op, Op::Negate));
        if is_negated && matches!(flow, Flow::Break(_) | Flow::Continue(_)) {
            self.last.status = (self.last.status == 0).into();
        }
        if self.leaves_for_exit_trap(Some(flow)) {
            run.frames.retain(|frame| matches!(frame, Frame::Time(_)));
        }
        while let Some(frame) = run.frames.last_mut() {
            match (frame, flow) {
                // In the condition, one whose status ends the loop anyway leaves it the status of its body.
                (Frame::Loop { end, test, .. }, Flow::Continue(1) | Flow::Break(1))
                    if run.next <= *test
                        && matches!(run.code.instructions[*test].op, Op::JumpIfSucceeded(_))
                            == (self.last.status == 0) =>
                {
                    run.next = *end;
                    return Ok(());
                }
                (
                    Frame::Loop {
                        status,
                        next: target,
                        ..
                    },
                    Flow::Continue(1),
                )
                | (
                    Frame::Loop {
                        status,
                        end: target,
                        ..
                    },
                    Flow::Break(1),
                ) => {
                    (*status, run.next) = (self.last.status, *target);
                    return Ok(());
                }
                (Frame::Loop { .. }, Flow::Break(count)) => flow = Flow::Break(count - 1),
                (Frame::Loop { .. }, Flow::Continue(count)) => flow = Flow::Continue(count - 1),
                (Frame::Call(_), Flow::Return(status)) => {
                    run.status_before_return =
                        self.traps.has(Event::Return).then_some(self.last.status);
                    (self.last.status, run.next) = (status, Label::MAX);
                    return Ok(());
                }
                (Frame::Eval(evaluator), _) => match self.status_of_eval(evaluator, flow) {
                    Ok(status) => {
                        (self.last.status, run.next) = (status, Label::MAX);
                        return Ok(());
                    }
                    Err(onward) => flow = onward,
                },
                _ => {}
            }
            match run.frames.pop() {
                Some(Frame::Eval(evaluator)) => {
                    (run.code, run.next) = self.return_from_eval(evaluator);
                    return self.unwind(run, flow);
                }
                // Under `compat43`, `break` in a function leaves the caller's loop.
                Some(Frame::Call(caller)) => (run.code, run.next) = self.return_to(caller),
                Some(Frame::Arm { code, next }) => (run.code, run.next) = (code, next),
                Some(frame) => self.close(frame),
                None => {}
            }
        }
        Err(flow)
    }
}
