//! Turns a tree into code, with every name resolved. Built-in functions are compiled only if they are used.

mod bindings;
mod functions;

use super::code::{Address, Callee, Instruction, Operand, Program, Slot, Target, Update};
use super::parser::{Parsed, parse};
use super::tree::{Accessor, Assignment, Definition, Filter};
use crate::jq::builtins;
use crate::jq::operators::Operator;
use crate::jq::value::{Map, Value};

/// For a jump whose target is not yet known.
const LATER: Target = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name<'a> {
    Variable(&'a str),
    Label(&'a str),
    /// With its number of parameters.
    Function(&'a str, usize),
}

#[derive(Clone, Copy)]
enum Meaning {
    Slot(Slot),
    Parameter(usize),
    Function(usize),
}

struct Compiler<'a> {
    program: Program,
    globals: &'a Map,
    /// Innermost last, each with how many definitions enclose it.
    scope: Vec<(Name<'a>, Meaning, usize)>,
    level: usize,
    /// How many the current function has.
    slots: usize,
    /// The functions of the prelude that have been compiled.
    built_in: Vec<(Name<'a>, usize)>,
}

/// `globals` are the variables that the command line sets.
pub fn compile<'a>(source: &'a str, globals: &'a Map) -> Parsed<Program> {
    let filter = parse(source)?;
    let (program, scope, level, slots, built_in) = Default::default();
    let mut compiler = Compiler {
        program,
        globals,
        scope,
        level,
        slots,
        built_in,
    };
    let main = compiler.declare();
    compiler.define(main, &[], &filter)?;
    let code = &mut compiler.program.code;
    // This shows which calls are in tail position.
    for at in (0..code.len()).rev() {
        if matches!(code[at], Instruction::Jump(to) if matches!(code[to], Instruction::Return)) {
            code[at] = Instruction::Return;
        }
    }
    Ok(compiler.program)
}

impl<'a> Compiler<'a> {
    fn here(&self) -> Target {
        self.program.code.len()
    }

    /// Gives where it is.
    fn emit(&mut self, instruction: Instruction) -> Target {
        self.program.code.push(instruction);
        self.here() - 1
    }

    fn emit_all<const COUNT: usize>(&mut self, instructions: [Instruction; COUNT]) {
        self.program.code.extend(instructions);
    }

    fn load(&mut self, value: impl Into<Value>) {
        self.emit(Instruction::Load(Operand::Constant(value.into())));
    }

    /// Has the instruction at `jump` go to the next one that is emitted.
    fn land(&mut self, jump: Target) {
        use Instruction::{Branch, Finally, Fork, Jump, Try};
        let here = self.here();
        if let Jump(to) | Fork(to) | Finally(to) | Try(to) | Branch { to, .. } =
            &mut self.program.code[jump]
        {
            *to = here;
        }
    }

    fn land_all(&mut self, jumps: Vec<Target>) {
        jumps.into_iter().for_each(|jump| self.land(jump));
    }

    fn slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    /// Emits an instruction that takes a new slot, and gives that.
    fn with_slot(&mut self, instruction: fn(Slot) -> Instruction) -> Slot {
        let slot = self.slot();
        self.emit(instruction(slot));
        slot
    }

    // Names.

    fn name(&mut self, name: Name<'a>, meaning: Meaning) {
        self.scope.push((name, meaning, self.level));
    }

    /// With how far out it was defined.
    fn look_up(&self, wanted: Name) -> Option<(Meaning, usize)> {
        self.scope
            .iter()
            .rfind(|(name, ..)| *name == wanted)
            .map(|&(_, meaning, level)| (meaning, self.level - level))
    }

    fn variable(&self, name: Name) -> Parsed<Operand> {
        match (self.look_up(name), name) {
            (Some((Meaning::Slot(slot), hops)), _) => Ok(Operand::Variable(Address { hops, slot })),
            (_, Name::Label(name)) => Err(format!("$*label-{name} is not defined")),
            (_, Name::Variable(name) | Name::Function(name, _)) => {
                match self.globals.get(&name.to_owned().into()) {
                    Some(value) => Ok(Operand::Constant(value.clone())),
                    None => Err(format!("${name} is not defined")),
                }
            }
        }
    }

    fn callee(&self, name: &str, arity: usize) -> Option<Callee> {
        match self.look_up(Name::Function(name, arity))? {
            (Meaning::Function(index), hops) => Some(Callee::Function {
                index,
                hops: Some(hops),
            }),
            (Meaning::Parameter(slot) | Meaning::Slot(slot), hops) => {
                Some(Callee::Parameter(Address { hops, slot }))
            }
        }
    }

    // Values that are computed on the side.

    /// Keeps the current value, and gives the slot of what `code` makes of it.
    fn beside(&mut self, code: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<Slot> {
        let (saved, result) = (self.with_slot(Instruction::Enter), self.slot());
        code(self)?;
        self.emit(Instruction::Leave { saved, result });
        Ok(result)
    }

    fn operand(&mut self, filter: &Filter<'a>) -> Parsed<Operand> {
        match filter {
            Filter::Constant(value) => Ok(Operand::Constant(value.clone())),
            Filter::Variable(name) => self.variable(Name::Variable(name)),
            _ => self
                .beside(|compiler| compiler.filter(filter))
                .map(Operand::Temporary),
        }
    }

    /// The last varies slowest.
    fn operands<'b>(
        &mut self,
        filters: impl DoubleEndedIterator<Item = &'b Filter<'a>>,
    ) -> Parsed<Vec<Operand>>
    where
        'a: 'b,
    {
        let mut operands = filters
            .rev()
            .map(|filter| self.operand(filter))
            .collect::<Parsed<Vec<_>>>()?;
        operands.reverse();
        Ok(operands)
    }

    /// Gives the jump that is taken if the truth of `condition` is `when`.
    fn branch(&mut self, condition: &Filter<'a>, when: bool) -> Parsed<Target> {
        let saved = self.with_slot(Instruction::Enter);
        self.filter(condition)?;
        Ok(self.emit(Instruction::Branch {
            saved,
            when,
            to: LATER,
        }))
    }

    // Filters.

    fn filter(&mut self, filter: &Filter<'a>) -> Parsed<()> {
        let outer_names = self.scope.len();
        let compiled = match filter {
            Filter::Identity => Ok(()),
            Filter::Constant(_) | Filter::Variable(_) => self
                .operand(filter)
                .map(|operand| self.emit_all([Instruction::Load(operand)])),
            Filter::Call(name, arguments) => self.call(name, arguments),
            Filter::Pipe(stages) => stages.iter().try_for_each(|stage| self.filter(stage)),
            Filter::Comma(parts) => self.in_turn(parts, false),
            Filter::Alternatives(parts) => self.in_turn(parts, true),
            Filter::Logic { decided_by, terms } => self.logic(*decided_by, terms),
            Filter::Operations(first, operations) => self.operations(first, operations),
            Filter::Path(base, steps) => self.path(base, steps),
            Filter::Assign(target, kind, source) => self.assign(target, *kind, source),
            Filter::Array(items) => self.collect(|compiler| compiler.filter(items)),
            Filter::Object(entries) => self.object(entries),
            Filter::If(branches, otherwise) => self.conditional(branches, otherwise),
            Filter::Try(body, Some(handler)) => {
                self.attempt(body, |compiler| compiler.filter(handler))
            }
            Filter::Try(body, None) => {
                self.attempt(body, |compiler| compiler.intrinsic("empty", &[]).map(drop))
            }
            Filter::Bind(binding, body) => self.bind(binding, body),
            Filter::Fold {
                binding,
                start,
                update,
                extract,
            } => self.fold(binding, start, update, extract.as_deref()),
            Filter::Define(definitions, body) => self
                .definitions(definitions)
                .and_then(|()| self.filter(body)),
            Filter::Label(name, body) => self.label(name, body),
            Filter::Break(name) => self
                .variable(Name::Label(name))
                .map(|label| self.emit_all([Instruction::Load(label), Instruction::Raise])),
        };
        self.scope.truncate(outer_names);
        compiled
    }

    fn definitions(&mut self, definitions: &[Definition<'a>]) -> Parsed<()> {
        definitions.iter().try_for_each(
            |Definition {
                 name,
                 parameters,
                 body,
             }| {
                let index = self.declare();
                self.name(
                    Name::Function(name, parameters.len()),
                    Meaning::Function(index),
                );
                self.define(index, parameters, body)
            },
        )
    }

    /// With `until_true`, only true results count, and the first part that has any is the last to run.
    fn in_turn(&mut self, parts: &[Filter<'a>], until_true: bool) -> Parsed<()> {
        let Some((last, others)) = parts.split_last() else {
            return Ok(());
        };
        let mut ends = Vec::new();
        for part in others {
            let mark = until_true.then(|| self.with_slot(Instruction::Mark));
            let fork = self.emit(Instruction::Fork(LATER));
            self.filter(part)?;
            self.program.code.extend(mark.map(Instruction::Keep));
            ends.push(self.emit(Instruction::Jump(LATER)));
            self.land(fork);
        }
        self.filter(last).map(|()| self.land_all(ends))
    }

    fn logic(&mut self, decided_by: bool, terms: &[Filter<'a>]) -> Parsed<()> {
        let decisions = terms
            .iter()
            .map(|term| self.branch(term, decided_by))
            .collect::<Parsed<_>>()?;
        self.load(!decided_by);
        self.emit(Instruction::Jump(self.here() + 2));
        self.land_all(decisions);
        self.load(decided_by);
        Ok(())
    }

    fn conditional(
        &mut self,
        branches: &[(Filter<'a>, Filter<'a>)],
        otherwise: &Filter<'a>,
    ) -> Parsed<()> {
        let mut ends = Vec::new();
        for (condition, body) in branches {
            let skip = self.branch(condition, false)?;
            self.filter(body)?;
            ends.push(self.emit(Instruction::Jump(LATER)));
            self.land(skip);
        }
        self.filter(otherwise).map(|()| self.land_all(ends))
    }

    fn operations(
        &mut self,
        first: &Filter<'a>,
        operations: &[(Operator, Filter<'a>)],
    ) -> Parsed<()> {
        let operands = self.operands(operations.iter().map(|(_, right)| right))?;
        self.emit(Instruction::Aside);
        self.filter(first)?;
        self.emit(Instruction::Rejoin);
        let operate = |((operator, _), operand): (&(Operator, _), _)| {
            Instruction::Operate(*operator, operand)
        };
        self.program
            .code
            .extend(operations.iter().zip(operands).map(operate));
        Ok(())
    }

    fn path(&mut self, base: &Filter<'a>, steps: &[Accessor<'a>]) -> Parsed<()> {
        let mut keys = self
            .operands(steps.iter().filter_map(|step| step.key.as_ref()))?
            .into_iter();
        self.filter(base)?;
        for &Accessor {
            ref key,
            is_optional,
        } in steps
        {
            self.emit(match key.as_ref().and_then(|_| keys.next()) {
                Some(key) => Instruction::Index { key, is_optional },
                None => Instruction::Iterate { is_optional },
            });
        }
        Ok(())
    }

    fn collect(&mut self, items: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let array = self.empty_array()?;
        let end = self.emit(Instruction::Finally(LATER));
        items(self)?;
        self.emit(Instruction::Append(array));
        self.land(end);
        self.emit(Instruction::Load(Operand::State(array)));
        Ok(())
    }

    fn empty_array(&mut self) -> Parsed<Slot> {
        self.beside(|compiler| compiler.filter(&Filter::Constant(Vec::new().into())))
    }

    /// The first entry varies slowest.
    fn object(&mut self, entries: &[(Filter<'a>, Option<Filter<'a>>)]) -> Parsed<()> {
        let mut operands = Vec::new();
        for (key, value) in entries {
            let key = self.operand(key)?;
            let value = match value {
                Some(value) => self.operand(value)?,
                None => Operand::Temporary(self.beside(|compiler| {
                    compiler.emit(Instruction::Index {
                        key: key.kept(),
                        is_optional: false,
                    });
                    Ok(())
                })?),
            };
            operands.push((key, value));
        }
        self.emit(Instruction::Object(operands.into()));
        Ok(())
    }

    fn attempt(
        &mut self,
        body: &Filter<'a>,
        handler: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        let catch = self.emit(Instruction::Try(LATER));
        self.filter(body)?;
        self.emit(Instruction::EndTry);
        let end = self.emit(Instruction::Jump(LATER));
        self.land(catch);
        handler(self).map(|()| self.land(end))
    }

    fn label(&mut self, name: &'a str, body: &Filter<'a>) -> Parsed<()> {
        let label = self.with_slot(Instruction::NewLabel);
        self.name(Name::Label(name), Meaning::Slot(label));
        self.attempt(body, |compiler| {
            compiler.emit(Instruction::CatchBreak(label));
            Ok(())
        })
    }

    fn assign(&mut self, target: &Filter<'a>, kind: Assignment, source: &Filter<'a>) -> Parsed<()> {
        let operand = (kind != Assignment::Update)
            .then(|| self.operand(source))
            .transpose()?;
        let paths = self.beside(|compiler| {
            compiler.collect(|compiler| {
                compiler
                    .intrinsic("path", std::slice::from_ref(target))
                    .map(drop)
            })
        })?;
        if let (Assignment::Set, Some(operand)) = (kind, &operand) {
            self.emit(Instruction::Native(
                builtins::set_paths,
                [Operand::Temporary(paths), operand.clone()].into(),
            ));
            return Ok(());
        }
        let doomed = self.empty_array()?;
        let update = Update {
            paths,
            doomed,
            root: self.with_slot(Instruction::Store),
            count: self.with_slot(Instruction::Mark),
        };
        self.emit(Instruction::Aside);
        let next = self.emit(Instruction::Backtrack);
        match (kind, operand) {
            (Assignment::Combine(operator), Some(operand)) => {
                _ = self.emit(Instruction::Operate(operator, operand.kept()))
            }
            _ => self.filter(source)?,
        }
        self.emit_all([Instruction::SetPath(update), Instruction::Jump(next)]);
        let on_empty = self.here();
        self.emit_all([Instruction::DropPath(update), Instruction::Jump(next)]);
        self.program.code[next] = Instruction::NextPath {
            update,
            on_empty,
            on_end: self.emit(Instruction::Rejoin),
        };
        Ok(())
    }
}
