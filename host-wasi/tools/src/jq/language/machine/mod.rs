//! Runs compiled filters. All its state is on the heap, so it can stop anywhere and recursion costs no stack.

mod calls;
mod choices;
mod frames;
mod steps;

use super::code::{Instruction, Operand, Program, Request, Slot, Target};
use crate::jq::builtins::{Library, Native};
use crate::jq::paths;
use crate::jq::value::{Answer, Map, Value, refuse};
use frames::{Cell, Closure, Frames};
use std::mem::{replace, take};
use std::rc::Rc;
use tellin_os::Task;

/// About how many instructions run between pauses.
const FUEL: isize = 20_000;

/// Why [`Machine::run`] has returned.
pub enum Stop {
    Result(Value),
    /// Call [`Machine::answer`] before running on.
    Asks(Request, Value),
    /// A function that pauses by itself. Give its result to [`Machine::answer`] before running on.
    Awaits(Task<'static, Answer>),
    /// It is time for other processes to have a turn.
    Paused,
    Finished,
    Failed(Value),
}

/// What a choice restores.
#[derive(Clone, Copy, Default)]
struct Registers {
    next: Target,
    frame: usize,
    /// The choice of the `try` that catches errors.
    handler: Option<usize>,
    /// The last step of the path.
    tip: usize,
    /// Paths are followed only while this is 0.
    asides: usize,
}

enum Resumption {
    /// Nothing is left of it.
    Spent,
    With(Value),
    Catch,
    /// The members from this one on.
    Members(Value, usize),
    Range {
        next: f64,
        end: f64,
        step: f64,
    },
}

struct Choice {
    resumption: Resumption,
    registers: Registers,
    frames: usize,
    steps: usize,
}

/// One key of a path that is being followed, and the value that it leads to.
struct PathLink {
    previous: usize,
    origin: Origin,
    value: Value,
}

enum Origin {
    Key(Value),
    /// The path starts here, within so many asides.
    Start(usize),
}

/// Why the next instruction is not simply the following one.
enum Turn {
    Backtrack,
    Raise(Value),
    Stop(Stop),
}

impl From<Value> for Turn {
    fn from(error: Value) -> Self {
        Self::Raise(error)
    }
}

type Flow = Result<(), Turn>;

pub struct Machine<'a> {
    program: &'a Program,
    library: Library,
    value: Value,
    registers: Registers,
    frames: Frames,
    choices: Vec<Choice>,
    steps: Vec<PathLink>,
    /// To be taken before the next instruction.
    turn: Option<Turn>,
    fuel: isize,
    labels: usize,
    arguments: Vec<Closure>,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, library: Library) -> Self {
        let (value, registers, frames, choices, steps, turn, labels, arguments) =
            Default::default();
        Self {
            program,
            library,
            value,
            registers,
            frames,
            choices,
            steps,
            turn,
            fuel: FUEL,
            labels,
            arguments,
        }
    }

    pub fn start(&mut self, input: Value) {
        let main = self.program.functions[0];
        self.choices.clear();
        self.steps.clear();
        self.frames.truncate(0);
        self.frames.push(main, 0, &[], (None, 0));
        (self.value, self.turn) = (input, None);
        self.registers = Registers {
            next: main.entry,
            asides: 1,
            ..Registers::default()
        };
    }

    pub fn answer(&mut self, answer: Answer) {
        self.turn = answer
            .map(|value| self.value = value)
            .err()
            .map(Turn::Raise);
    }

    pub fn run(&mut self) -> Stop {
        let (program, mut flow) = (self.program, self.turn.take().map_or(Ok(()), Err));
        loop {
            flow = match flow {
                Ok(()) if self.fuel < 0 => {
                    self.fuel = FUEL;
                    return Stop::Paused;
                }
                Ok(()) => {
                    self.fuel -= 1;
                    self.registers.next += 1;
                    self.execute(&program.code[self.registers.next - 1])
                }
                Err(Turn::Backtrack) => self.backtrack(),
                Err(Turn::Raise(error)) => self.raise(error),
                Err(Turn::Stop(stop)) => return stop,
            };
        }
    }

    fn execute(&mut self, instruction: &Instruction) -> Flow {
        match *instruction {
            Instruction::Load(ref operand) => self.value = self.fetch(operand),
            Instruction::Save(slot) => self.write(slot, self.value.clone()),
            Instruction::Store(slot) => self.store(slot),
            Instruction::Enter(saved) => {
                self.write(saved, self.value.clone());
                self.registers.asides += 1;
            }
            Instruction::Leave { saved, result } => {
                let computed = self.leave(saved);
                self.write(result, computed);
            }
            Instruction::Branch { saved, when, to } => {
                if self.leave(saved).is_true() == when {
                    self.registers.next = to;
                }
            }
            Instruction::Aside => self.registers.asides += 1,
            Instruction::Rejoin => self.registers.asides -= 1,
            Instruction::Operate(operator, ref operand) => {
                let right = self.fetch(operand);
                self.spend(self.value.size() + right.size());
                self.value = operator.apply(take(&mut self.value), right, &mut self.library)?;
                return self.hand_over_deferred();
            }
            Instruction::Native(native, ref operands) => {
                self.call_native(native, operands)?;
                return self.hand_over_deferred();
            }
            Instruction::Object(ref entries) => self.value = self.object(entries)?,
            Instruction::Ask(request) => {
                return Err(Turn::Stop(Stop::Asks(request, take(&mut self.value))));
            }
            Instruction::Index {
                ref key,
                is_optional,
            } => return self.index(key, is_optional),
            Instruction::Iterate { is_optional } => return self.iterate(is_optional),
            Instruction::GetPath(ref path) => self.get_path(path)?,
            Instruction::Range(ref bounds) => return self.range(bounds),
            Instruction::Jump(to) => self.registers.next = to,
            Instruction::Fork(to) => self.choose(to, Resumption::With(self.value.clone())),
            Instruction::Finally(to) => self.choose(to, Resumption::With(Value::Null)),
            Instruction::Backtrack => return Err(Turn::Backtrack),
            Instruction::Append(slot) => {
                let item = take(&mut self.value);
                self.append(slot, item);
                return Err(Turn::Backtrack);
            }
            Instruction::Mark(slot) => self.write(slot, Value::Null),
            Instruction::Cut(slot) => self.cut(slot),
            Instruction::Keep(_) if !self.value.is_true() => return Err(Turn::Backtrack),
            Instruction::Keep(slot) => {
                let choice = self.cell(slot).choices;
                self.choices[choice].resumption = Resumption::Spent;
                self.drop_if_last(choice);
            }
            Instruction::Try(handler) => {
                self.choose(handler, Resumption::Catch);
                self.registers.handler = Some(self.choices.len() - 1);
            }
            Instruction::EndTry => {
                if let Some(choice) = self.registers.handler {
                    self.registers.handler = self.choices[choice].registers.handler;
                    self.drop_if_last(choice);
                }
            }
            Instruction::NewLabel(slot) => {
                self.write(slot, Value::record([("__jq", self.labels.into())]));
                self.labels += 1;
            }
            Instruction::CatchBreak(slot) => {
                let error = take(&mut self.value);
                return Err(if error == self.cell(slot).value {
                    Turn::Backtrack
                } else {
                    error.into()
                });
            }
            Instruction::Raise => return Err(take(&mut self.value).into()),
            Instruction::BeginPath => {
                let asides = replace(&mut self.registers.asides, 0);
                self.add_step(Origin::Start(asides));
            }
            Instruction::EndPath => self.end_path()?,
            Instruction::NextPath {
                update,
                on_empty,
                on_end,
            } => self.next_path(update, on_empty, on_end)?,
            Instruction::SetPath(update) => {
                self.cut(update.count);
                let (path, value) = (self.current_path(update), take(&mut self.value));
                paths::set(&mut self.cell(update.root).value, &path, value)?;
            }
            Instruction::DropPath(update) => {
                let path = self.current_path(update);
                self.append(update.doomed, path);
            }
            Instruction::Call(callee, ref arguments) => self.call(callee, arguments)?,
            Instruction::Return => return self.finish_call(),
        }
        Ok(())
    }

    /// Work on a large value counts as many instructions.
    fn spend(&mut self, size: usize) {
        self.fuel -= (size / 8) as isize;
    }

    fn cell(&mut self, slot: Slot) -> &mut Cell {
        self.frames.cell(self.registers.frame, slot)
    }

    fn write(&mut self, slot: Slot, value: Value) {
        *self.cell(slot) = Cell {
            value,
            choices: self.choices.len(),
        };
    }

    fn store(&mut self, slot: Slot) {
        let value = take(&mut self.value);
        self.write(slot, value);
    }

    fn append(&mut self, slot: Slot, item: Value) {
        if let Value::Array(items) = &mut self.cell(slot).value {
            Rc::make_mut(items).push(item);
        }
    }

    fn fetch(&mut self, operand: &Operand) -> Value {
        match *operand {
            Operand::Constant(ref value) => value.clone(),
            Operand::Variable(address) => {
                self.frames.variable(self.registers.frame, address).clone()
            }
            Operand::Temporary(slot) => {
                let (choices, cell) = (self.choices.len(), self.cell(slot));
                if choices > cell.choices {
                    cell.value.clone()
                } else {
                    take(&mut cell.value)
                }
            }
            Operand::State(slot) => take(&mut self.cell(slot).value),
        }
    }

    /// Gives what was computed.
    fn leave(&mut self, saved: Slot) -> Value {
        self.registers.asides -= 1;
        let input = self.fetch(&Operand::Temporary(saved));
        replace(&mut self.value, input)
    }

    fn call_native(&mut self, native: Native, operands: &[Operand]) -> Answer<()> {
        let mut arguments = [Value::Null, Value::Null, Value::Null];
        arguments
            .iter_mut()
            .zip(operands)
            .for_each(|(argument, operand)| *argument = self.fetch(operand));
        self.spend(self.value.size());
        self.value = native(take(&mut self.value), arguments, &mut self.library)?;
        self.spend(self.value.size());
        Ok(())
    }

    #[inline]
    fn hand_over_deferred(&mut self) -> Flow {
        match self.library.deferred.take() {
            Some(task) => Err(Turn::Stop(Stop::Awaits(task))),
            None => Ok(()),
        }
    }

    fn object(&mut self, entries: &[(Operand, Operand)]) -> Answer {
        let mut map = Map::with_capacity(entries.len());
        for (key, value) in entries {
            match self.fetch(key) {
                Value::Text(key) => map.insert(key, self.fetch(value)),
                other => return refuse(format!("Cannot use {} as object key", other.described())),
            };
        }
        Ok(map.into())
    }
}
