//! The interpreter. One loop runs instructions without suspending, and hands those that may wait to another.

mod assignment;
mod command_text;
mod debug;
mod eval;
mod frames;
mod script;
mod select;
mod shortcut;
mod simple;
mod standard_input;
mod test;
mod time;
mod trace;
mod traps;
mod waiting;

pub use script::Reading;
pub use test::{binary_test, unary_test};
pub use time::minutes_and_seconds;

use crate::code::{Arithmetic, Check, Code, Instruction, Op};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::state::{Event, Fuel, Function};
use crate::values::{Scalar, Str};
use crate::variables::{Attributes, Symbol};
use crate::{Shell, report};
use frames::{Frame, Run};
use std::rc::Rc;
use tellin_os::Task;

/// What an instruction came to. It fits in a register.
#[derive(Clone, Copy)]
enum Effect {
    Next,
    /// A command ended with this status.
    Status(i32),
    /// Other code is running now, in a frame of its own.
    Entered,
    /// It is a command that may have to wait.
    Waits,
}

/// What one that may wait came to.
enum Performed {
    Done(Effect),
    /// A function is to be called, once the command's redirections and assignments are in force.
    Call(Rc<Function>, Vec<Str>),
}

impl Performed {
    fn status(status: i32) -> Self {
        Self::Done(Effect::Status(status))
    }
}

/// Why the synchronous loop stopped.
enum Stop {
    End,
    OutOfFuel,
    /// The next instruction may have to wait.
    Waits,
    /// A command failed, which `set -e` or a trap cares about.
    Failed,
    /// A function has ended, which a trap cares about.
    Returning,
    /// A tentative subshell has come to code that can tell it from a process.
    NeedsProcess,
}

impl Shell {
    /// Leaves the status in `self.last.status`. With `is_last`, this process has nothing more to do afterwards.
    pub(crate) fn run<'a>(&'a mut self, code: &'a Rc<Code>, is_last: bool) -> Task<'a, Result<()>> {
        let run = Run {
            code: code.clone(),
            next: 0,
            frames: Vec::new(),
            is_last,
            words: None,
            status_before_return: None,
            spares_error_trap: false,
        };
        self.go_on(run, None)
    }

    /// `stopped` is what there is to attend to first.
    fn go_on(&mut self, mut run: Run, mut stopped: Option<Stop>) -> Task<'_, Result<()>> {
        Box::pin(async move {
            loop {
                let stop = stopped
                    .take()
                    .map_or_else(|| self.run_without_waiting(&mut run), Ok);
                if self.output.is_backed_up() && !Box::pin(self.drain()).await {
                    self.last.status = 1;
                }
                let result = match stop {
                    Ok(Stop::End) => return Ok(()),
                    Ok(stop) if self.role.is_tentative && self.needs_process(&run, &stop) => {
                        return Box::pin(self.go_on_in_process(run, stop)).await;
                    }
                    Ok(stop) => Box::pin(self.attend(&mut run, stop)).await,
                    Err(flow) => Err(flow),
                };
                if let Err(flow) = result {
                    self.unwind(&mut run, flow)?;
                }
            }
        })
    }

    /// For a tentative subshell. While traps wait for it, it may neither wait nor run for long.
    fn needs_process(&self, run: &Run, stop: &Stop) -> bool {
        match stop {
            Stop::NeedsProcess => true,
            Stop::Waits | Stop::OutOfFuel if self.traps.catches_signals() => true,
            Stop::Waits => !self.is_contained(&run.code.instructions[run.next]),
            _ => false,
        }
    }

    async fn go_on_in_process(&mut self, run: Run, stop: Stop) -> Result<()> {
        let run = Run {
            is_last: true,
            ..run
        };
        let moved = self.move_to_process(|shell| {
            Box::pin(async move {
                shell
                    .go_on(run, Some(stop))
                    .await
                    .map(|()| shell.last.status)
            })
        });
        self.last.status = moved.await?;
        Ok(())
    }

    async fn attend(&mut self, run: &mut Run, stop: Stop) -> Result<()> {
        let result = match stop {
            Stop::End | Stop::NeedsProcess => Ok(false),
            Stop::OutOfFuel => self.rest().await.map(|()| false),
            Stop::Failed => Ok(true),
            Stop::Waits => self.run_waiting(run).await,
            Stop::Returning => self
                .run_return_trap(run)
                .await
                .map(|()| self.leave_code(run)),
        };
        let result = if result == Ok(true) {
            self.command_failed(run).await
        } else {
            result.map(drop)
        };
        self.drain().await;
        result
    }

    async fn rest(&mut self) -> Result<()> {
        self.fuel = Fuel::FULL;
        self.os.yield_now().await;
        self.reap();
        self.run_signal_traps().await
    }

    async fn command_failed(&mut self, run: &mut Run) -> Result<()> {
        if !std::mem::take(&mut run.spares_error_trap) {
            self.run_event(Event::Error).await?;
        }
        if self.options.has(Opt::ERREXIT) {
            Err(Flow::Fatal(self.last.status))
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn run_without_waiting(&mut self, run: &mut Run) -> Result<Stop> {
        loop {
            let code = run.code.clone();
            if code.needs_process && self.role.is_tentative {
                return Ok(Stop::NeedsProcess);
            }
            let instructions = &code.instructions[..];
            let switched = loop {
                self.fuel.burn(1);
                if self.fuel.has_run_out() {
                    return Ok(Stop::OutOfFuel);
                }
                let Some(instruction) = instructions.get(run.next) else {
                    break false;
                };
                if instruction.waits
                    || (self.traps.has(Event::Debug) && instruction.source.is_some())
                {
                    return Ok(Stop::Waits);
                }
                self.arrive_in(run, instruction);
                run.next += 1;
                match self.step(run, instruction)? {
                    Effect::Next => {}
                    Effect::Status(status) if self.conclude(instruction, status) => {
                        return Ok(Stop::Failed);
                    }
                    Effect::Status(status) => run.next = instruction.next_after(status),
                    Effect::Entered => break true,
                    Effect::Waits => {
                        run.next -= 1;
                        return Ok(Stop::Waits);
                    }
                }
            };
            match switched {
                true => {}
                false if run.frames.is_empty() => return Ok(Stop::End),
                false if self.traps.has(Event::Return) && run.is_in_function() => {
                    return Ok(Stop::Returning);
                }
                false if self.leave_code(run) => return Ok(Stop::Failed),
                false => {}
            }
        }
    }

    /// A `for` loop that has run out of items is no command.
    #[inline(always)]
    fn arrive_in(&mut self, run: &Run, instruction: &Instruction) {
        if !matches!(instruction.op, Op::NextItem { .. }) || run.has_items() {
            self.arrive(instruction);
        }
    }

    #[inline(always)]
    fn arrive(&mut self, instruction: &Instruction) {
        self.position.line = instruction.line;
        if instruction.source.is_some() && !self.traps.is_running() {
            self.position.command.clone_from(&instruction.source);
        }
    }

    /// Records a command's status. Returns whether it is a failure that something cares about.
    #[inline(always)]
    fn conclude(&mut self, instruction: &Instruction, status: i32) -> bool {
        self.last.ended_with(status);
        self.is_noticed(instruction)
    }

    #[inline(always)]
    fn is_noticed(&self, instruction: &Instruction) -> bool {
        self.last.status != 0
            && instruction.check == Check::Applies
            && !self.nesting.unchecked
            && (self.options.has(Opt::ERREXIT) || self.traps.has(Event::Error))
    }

    /// Whether `set -e` spares the commands that an instruction runs.
    #[inline(always)]
    fn is_condition(&self, check: Check) -> bool {
        check == Check::Condition || (check == Check::Negated && self.options.has(Opt::ERREXIT))
    }

    /// Runs an instruction whose words, if they run commands, are prepared.
    #[inline(always)]
    fn step(&mut self, run: &mut Run, instruction: &Instruction) -> Result<Effect> {
        match &instruction.op {
            Op::Simple(simple) => return self.run_simple(run, simple, instruction.check),
            Op::Assign(assignment) => {
                self.run_assignment(assignment)?;
                self.last.argument = Str::EMPTY;
                return Ok(Effect::Status(0));
            }
            Op::Arithmetic(expression) => {
                return self
                    .clause(expression)
                    .map(|value| Effect::Status((value.unwrap_or(0) == 0).into()));
            }
            Op::Test(test) => {
                return self
                    .run_test(test)
                    .or_else(Flow::into_status)
                    .map(Effect::Status);
            }
            Op::Switch(switch) => {
                self.trace_heading(instruction);
                run.next = self.find_arm(switch)?;
            }
            Op::Jump(_) | Op::JumpIfSucceeded(_) | Op::JumpIfFailed(_) => {
                run.next = instruction.next_after(self.last.status)
            }
            Op::Negate => {
                self.last.status = (self.last.status == 0).into();
                run.next = instruction.next_after(self.last.status);
            }
            Op::Succeed => (self.last.status, run.next) = (0, instruction.next_after(0)),
            Op::Repeat(target) => {
                run.end_loop_with(self.last.status);
                run.next = *target;
            }
            Op::Clause {
                expression,
                is_condition,
                end,
            } => match self.clause(expression)? {
                Some(0) if *is_condition => run.next = *end,
                Some(_) => {}
                None => run.fail_loop(*end),
            },
            Op::NextItem { variable, end } => match run.next_item() {
                Some(item) => {
                    self.trace_heading(instruction);
                    if let Err(flow) = self.assign_item(*variable, item) {
                        flow.into_status()?;
                        run.fail_loop(*end);
                    }
                }
                None => run.next = *end,
            },
            _ => return self.structural_step(run, instruction),
        }
        Ok(Effect::Next)
    }

    #[inline(never)]
    fn structural_step(&mut self, run: &mut Run, instruction: &Instruction) -> Result<Effect> {
        match &instruction.op {
            Op::Given(simple) => {
                let words = run.words.take().unwrap_or_default();
                return self.run_expanded(run, simple, words, instruction.check);
            }
            Op::Arm(arm) => {
                let code = self.compiler().arm(arm, instruction.check).clone();
                run.frames.push(Frame::Arm {
                    code: std::mem::replace(&mut run.code, code),
                    next: std::mem::take(&mut run.next),
                });
                return Ok(Effect::Entered);
            }
            Op::Define(name, body) => {
                return self
                    .run_definition(name, body)
                    .or_else(Flow::into_status)
                    .map(Effect::Status);
            }
            Op::Loop { next, end, test } => {
                self.nesting.loops += 1;
                run.frames.push(Frame::Loop {
                    next: *next,
                    end: *end,
                    test: *test,
                    status: 0,
                    items: Vec::new(),
                    position: 0,
                    mark: self.mark(),
                });
            }
            Op::Items { name, end, .. } if !tellin_syntax::is_name(name) => {
                report!(self, "`{name}': not a valid identifier");
                run.fail_loop(*end);
            }
            Op::Items { words, .. } => {
                let mut fields = self.scratch.list();
                self.expand_arguments(words, &mut fields)?;
                if let Some(Frame::Loop { items, .. }) = run.frames.last_mut() {
                    *items = fields;
                }
            }
            Op::Negation => {
                run.frames.push(Frame::Negation(self.nesting.unchecked));
                self.nesting.unchecked |= self.is_condition(Check::Negated);
            }
            Op::Case { subject, .. } => {
                self.trace_heading(instruction);
                run.frames.push(Frame::Case(self.case_subject(subject)?));
            }
            Op::Match {
                patterns,
                otherwise,
            } => {
                for pattern in patterns {
                    if self.matches(pattern, run.subject(), false)? {
                        return Ok(Effect::Next);
                    }
                }
                run.next = *otherwise;
            }
            Op::Time(_) if self.role.is_tentative => return Ok(Effect::Waits),
            Op::Time(timing) => run
                .frames
                .push(Frame::Time(Box::new(self.start_timing(*timing)))),
            Op::Leave => match run.frames.pop() {
                Some(frame @ Frame::Loop { status, .. }) => {
                    self.last.status = status;
                    self.close(frame);
                }
                Some(frame) => self.close(frame),
                None => {}
            },
            _ => unreachable!("these always wait"),
        }
        Ok(Effect::Next)
    }

    /// `(( ))`. `None` if it is faulty.
    #[inline]
    fn clause(&mut self, expression: &Arithmetic) -> Result<Option<i64>> {
        self.position.builtin = "((";
        let result = if self.options.has(Opt::XTRACE) {
            self.evaluate_with_trace(expression)
        } else {
            self.evaluate(expression)
        };
        self.position.builtin = "";
        result
            .map(Some)
            .or_else(|flow| flow.into_status().map(|_| None))
    }

    /// A loop's variable that is a reference is pointed at each item.
    #[inline]
    fn assign_item(&mut self, variable: Symbol, item: Str) -> Result<()> {
        if self.variables.get(variable).has(Attributes::REFERENCE) {
            self.assign_place(variable.into(), item.into(), false)
        } else {
            self.assign(variable, Scalar::Text(item))
        }
    }
}
