//! Runs compiled filters. All its state is on the heap, so it can stop anywhere and recursion costs no stack.

use super::code::{Callee, Instruction, Operand, Program, Request, Slot, Target, Update};
use super::frames::{Cell, Closure, Frames};
use crate::jq::builtins::{Library, Native};
use crate::jq::paths;
use crate::jq::value::{Answer, Map, Value, refuse};
use std::mem::{replace, take};
use std::rc::Rc;

/// About how many instructions run between pauses.
const FUEL: isize = 20_000;
const MOST_FRAMES: usize = 1 << 20;

/// Why [`Machine::run`] has returned.
pub enum Stop {
    Result(Value),
    /// Call [`Machine::answer`] before running on.
    Asks(Request, Value),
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
struct Step {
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

type Progress = Result<(), Turn>;

pub struct Machine<'a> {
    program: &'a Program,
    library: Library,
    value: Value,
    registers: Registers,
    frames: Frames,
    choices: Vec<Choice>,
    steps: Vec<Step>,
    /// To be taken before the next instruction.
    turn: Option<Turn>,
    fuel: isize,
    labels: usize,
    arguments: Vec<Closure>,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, library: Library) -> Self {
        let (value, registers, frames, choices, steps, turn, labels, arguments) = Default::default();
        Self { program, library, value, registers, frames, choices, steps, turn, fuel: FUEL, labels, arguments }
    }

    pub fn start(&mut self, input: Value) {
        let main = self.program.functions[0];
        self.choices.clear();
        self.steps.clear();
        self.frames.truncate(0);
        self.frames.push(main, 0, &[], (None, 0));
        (self.value, self.turn) = (input, None);
        self.registers = Registers { next: main.entry, asides: 1, ..Registers::default() };
    }

    pub fn answer(&mut self, answer: Answer) {
        self.turn = answer.map(|value| self.value = value).err().map(Turn::Raise);
    }

    pub fn run(&mut self) -> Stop {
        let (program, mut progress) = (self.program, self.turn.take().map_or(Ok(()), Err));
        loop {
            progress = match progress {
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

    fn execute(&mut self, instruction: &Instruction) -> Progress {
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
                self.value = operator.apply(take(&mut self.value), right)?;
            }
            Instruction::Native(native, ref operands) => self.call_native(native, operands)?,
            Instruction::Object(ref entries) => self.value = self.object(entries)?,
            Instruction::Ask(request) => return Err(Turn::Stop(Stop::Asks(request, take(&mut self.value)))),
            Instruction::Index { ref key, is_optional } => return self.index(key, is_optional),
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
                return Err(if error == self.cell(slot).value { Turn::Backtrack } else { error.into() });
            }
            Instruction::Raise => return Err(take(&mut self.value).into()),
            Instruction::BeginPath => {
                let asides = replace(&mut self.registers.asides, 0);
                self.add_step(Origin::Start(asides));
            }
            Instruction::EndPath => self.end_path()?,
            Instruction::NextPath { update, on_empty, on_end } => self.next_path(update, on_empty, on_end)?,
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

    // Slots.

    fn cell(&mut self, slot: Slot) -> &mut Cell {
        self.frames.cell(self.registers.frame, slot)
    }

    fn write(&mut self, slot: Slot, value: Value) {
        *self.cell(slot) = Cell { value, choices: self.choices.len() };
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
            Operand::Variable(address) => self.frames.variable(self.registers.frame, address).clone(),
            Operand::Temporary(slot) => {
                let (choices, cell) = (self.choices.len(), self.cell(slot));
                if choices > cell.choices { cell.value.clone() } else { take(&mut cell.value) }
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
        arguments.iter_mut().zip(operands).for_each(|(argument, operand)| *argument = self.fetch(operand));
        self.spend(self.value.size());
        self.value = native(take(&mut self.value), arguments, &mut self.library)?;
        self.spend(self.value.size());
        Ok(())
    }

    fn object(&mut self, entries: &[(Operand, Operand)]) -> Answer {
        let mut map = Map::with_capacity_and_hasher(entries.len(), Default::default());
        for (key, value) in entries {
            match self.fetch(key) {
                Value::Text(key) => map.insert(key, self.fetch(value)),
                other => return refuse(format!("Cannot use {} as object key", other.described())),
            };
        }
        Ok(map.into())
    }

    // Choices.

    fn choose(&mut self, next: Target, resumption: Resumption) {
        let registers = Registers { next, ..self.registers };
        self.choices.push(Choice { resumption, registers, frames: self.frames.len(), steps: self.steps.len() });
    }

    fn drop_if_last(&mut self, choice: usize) {
        if choice + 1 == self.choices.len() {
            self.choices.pop();
        }
    }

    fn cut(&mut self, mark: Slot) {
        let count = self.cell(mark).choices;
        self.choices.truncate(count);
        self.frames.truncate(self.frames_in_use().max(self.registers.frame + 1));
    }

    /// How many frames a choice can return to.
    fn frames_in_use(&self) -> usize {
        self.choices.last().map_or(0, |choice| choice.frames)
    }

    fn return_to_choice(&mut self) -> Option<Resumption> {
        let choice = self.choices.pop()?;
        self.registers = choice.registers;
        self.frames.truncate(choice.frames);
        self.steps.truncate(choice.steps);
        Some(choice.resumption)
    }

    fn backtrack(&mut self) -> Progress {
        match self.return_to_choice().ok_or(Turn::Stop(Stop::Finished))? {
            Resumption::Spent | Resumption::Catch => return Err(Turn::Backtrack),
            Resumption::With(value) => self.value = value,
            Resumption::Members(container, index) => return self.visit(container, index),
            Resumption::Range { next, end, step } => return self.count(next.into(), end, step),
        }
        Ok(())
    }

    fn raise(&mut self, error: Value) -> Progress {
        let Some(handler) = self.registers.handler else { return Err(Turn::Stop(Stop::Failed(error))) };
        self.choices.truncate(handler + 1);
        self.return_to_choice();
        self.value = error;
        Ok(())
    }

    fn range(&mut self, bounds: &[Operand]) -> Progress {
        let [start, end, step] = [0, 1, 2].map(|index| self.fetch(&bounds[index]));
        let bounds = start.number().and(end.number().zip(step.number()));
        let (end, step) = bounds.ok_or_else(|| Value::from("Range bounds must be numeric"))?;
        self.count(start, end, step)
    }

    fn count(&mut self, from: Value, end: f64, step: f64) -> Progress {
        let number = from.number().unwrap_or_default();
        let has_ended = if step > 0.0 { number >= end } else { !(step < 0.0 && number > end) };
        if has_ended {
            return Err(Turn::Backtrack);
        }
        self.choose(self.registers.next, Resumption::Range { next: number + step, end, step });
        self.value = from;
        Ok(())
    }

    // Calls.

    fn call(&mut self, callee: Callee, arguments: &[Callee]) -> Answer<()> {
        let current = self.registers.frame;
        let closure = self.frames.closure(current, callee);
        self.arguments.clear();
        self.arguments.extend(arguments.iter().map(|&argument| self.frames.closure(current, argument)));
        let mut link = (Some((self.registers.next, current)), self.frames.len());
        if current > 0 && matches!(self.program.code[self.registers.next], Instruction::Return) {
            // In tail position the call takes over our caller, and our frame too if nothing else needs that.
            let frame = self.frames.get(current);
            let needed = self.arguments.iter().fold(closure.outer, |most, argument| most.max(argument.outer)) + 1;
            self.frames.truncate(needed.max(frame.floor).max(self.frames_in_use()));
            link = (frame.caller, frame.floor);
        }
        if self.frames.len() >= MOST_FRAMES {
            return refuse("the filter recurses too deeply");
        }
        let function = self.program.functions[closure.function];
        self.registers.frame = self.frames.push(function, closure.outer, &self.arguments, link);
        self.registers.next = function.entry;
        Ok(())
    }

    fn finish_call(&mut self) -> Progress {
        let frame = self.frames.get(self.registers.frame);
        let Some(caller) = frame.caller else {
            self.turn = Some(Turn::Backtrack);
            return Err(Turn::Stop(Stop::Result(take(&mut self.value))));
        };
        self.frames.truncate(frame.floor.max(self.frames_in_use()));
        (self.registers.next, self.registers.frame) = caller;
        Ok(())
    }

    // Paths.

    fn follows_path(&self) -> bool {
        self.registers.asides == 0
    }

    /// Whether the value has come from somewhere else than the path that is being followed.
    fn has_strayed(&self) -> bool {
        self.follows_path() && !self.value.is_same(&self.steps[self.registers.tip].value)
    }

    fn add_step(&mut self, origin: Origin) {
        let previous = replace(&mut self.registers.tip, self.steps.len());
        self.steps.push(Step { previous, origin, value: self.value.clone() });
    }

    fn index(&mut self, key: &Operand, is_optional: bool) -> Progress {
        let key = self.fetch(key);
        if self.has_strayed() {
            let attempt = format!("access element {} of {}", key.excerpt(), self.value.excerpt());
            return Ok(refuse(format!("Invalid path expression near attempt to {attempt}"))?);
        } else if let Value::Object(_) | Value::Array(_) = key {
            self.spend(self.value.size());
        }
        let failure = |error| if is_optional { Turn::Backtrack } else { Turn::Raise(error) };
        self.value = paths::index(&self.value, &key).map_err(failure)?;
        if self.follows_path() {
            self.add_step(Origin::Key(key));
        }
        Ok(())
    }

    fn iterate(&mut self, is_optional: bool) -> Progress {
        if self.has_strayed() {
            let container = self.value.excerpt();
            return Ok(refuse(format!("Invalid path expression near attempt to iterate through {container}"))?);
        } else if !is_optional {
            self.value.members().map(drop)?;
        }
        let container = take(&mut self.value);
        self.visit(container, 0)
    }

    fn visit(&mut self, container: Value, index: usize) -> Progress {
        self.value = container.member(index).ok_or(Turn::Backtrack)?.clone();
        let key = self.follows_path().then(|| container.key(index));
        if index + 1 < container.size() {
            self.choose(self.registers.next, Resumption::Members(container, index + 1));
        }
        if let Some(key) = key {
            self.add_step(Origin::Key(key));
        }
        Ok(())
    }

    fn get_path(&mut self, path: &Operand) -> Answer<()> {
        let (path, is_followed) = (self.fetch(path), self.follows_path() && !self.has_strayed());
        for key in paths::keys_of(&path)? {
            self.value = paths::index(&self.value, key)?;
            if is_followed {
                self.add_step(Origin::Key(key.clone()));
            }
        }
        Ok(())
    }

    fn end_path(&mut self) -> Answer<()> {
        if self.has_strayed() {
            return refuse(format!("Invalid path expression with result {}", self.value.excerpt()));
        }
        let (mut keys, mut at) = (Vec::new(), self.registers.tip);
        self.registers.asides = loop {
            match &self.steps[at].origin {
                Origin::Key(key) => keys.push(key.clone()),
                Origin::Start(asides) => break *asides,
            }
            at = self.steps[at].previous;
        };
        self.registers.tip = self.steps[at].previous;
        self.steps.truncate(at.max(self.choices.last().map_or(0, |choice| choice.steps)));
        keys.reverse();
        self.spend(keys.len() * 8);
        self.value = keys.into();
        Ok(())
    }

    fn paths_started(&mut self, update: Update) -> usize {
        self.cell(update.count).value.number().unwrap_or_default() as usize
    }

    fn current_path(&mut self, update: Update) -> Value {
        let index = self.paths_started(update) - 1;
        self.cell(update.paths).value.member(index).cloned().unwrap_or_default()
    }

    fn next_path(&mut self, update: Update, on_empty: Target, on_end: Target) -> Answer<()> {
        let (started, total) = (self.paths_started(update), self.cell(update.paths).value.size());
        if started == total {
            let [root, doomed, ..] =
                [update.root, update.doomed, update.paths, update.count].map(|slot| take(&mut self.cell(slot).value));
            self.value = paths::delete(root, &doomed)?;
            self.registers.next = on_end;
            return Ok(());
        }
        self.write(update.count, (started + 1).into());
        let path = self.current_path(update);
        let root = &mut self.cell(update.root).value;
        // No later path can look at the place of the last.
        self.value = if started + 1 == total { paths::take(root, &path)? } else { paths::get(root.clone(), &path)? };
        self.choose(on_empty, Resumption::With(Value::Null));
        Ok(())
    }
}
