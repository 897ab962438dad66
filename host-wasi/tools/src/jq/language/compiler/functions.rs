//! Definitions and calls.

use super::{Compiler, LATER, Meaning, Name};
use crate::jq::builtins;
use crate::jq::language::code::{Callee, Function, Instruction, Request};
use crate::jq::language::parser::{Parsed, parse_definition};
use crate::jq::language::tree::Filter;
use std::mem::{replace, take};

impl<'a> Compiler<'a> {
    pub(super) fn declare(&mut self) -> usize {
        self.program.functions.push(Function::default());
        self.program.functions.len() - 1
    }

    pub(super) fn define(
        &mut self,
        index: usize,
        parameters: &[&'a str],
        body: &Filter<'a>,
    ) -> Parsed<()> {
        let (skip, outer_slots, outer_names) = (
            self.emit(Instruction::Jump(LATER)),
            take(&mut self.slots),
            self.scope.len(),
        );
        self.level += 1;
        for (position, name) in parameters.iter().enumerate() {
            self.name(Name::Function(name, 0), Meaning::Parameter(position));
        }
        self.filter(body)?;
        self.emit(Instruction::Return);
        self.level -= 1;
        self.scope.truncate(outer_names);
        self.program.functions[index] = Function {
            entry: skip + 1,
            slots: replace(&mut self.slots, outer_slots),
        };
        // The filter itself is not stepped over, and has nothing after it.
        if index > 0 {
            self.land(skip);
        }
        Ok(())
    }

    fn argument(&mut self, filter: &Filter<'a>) -> Parsed<Callee> {
        if let Filter::Call(name, arguments) = filter
            && let Some(callee) = self.callee(name, 0).filter(|_| arguments.is_empty())
        {
            return Ok(callee);
        }
        let index = self.declare();
        self.define(index, &[], filter).map(|()| Callee::Function {
            index,
            hops: Some(0),
        })
    }

    fn prelude_function(&mut self, name: &'a str, arity: usize) -> Parsed<Option<usize>> {
        let wanted = Name::Function(name, arity);
        if let Some(&(_, index)) = self.built_in.iter().find(|(name, _)| *name == wanted) {
            return Ok(Some(index));
        }
        let Some(source) = builtins::source(name, arity) else {
            return Ok(None);
        };
        let (definition, index, scope) = (
            parse_definition(source)?,
            self.declare(),
            take(&mut self.scope),
        );
        self.built_in.push((wanted, index));
        self.define(index, &definition.parameters, &definition.body)?;
        self.scope = scope;
        Ok(Some(index))
    }

    pub(super) fn call(&mut self, name: &'a str, arguments: &[Filter<'a>]) -> Parsed<()> {
        let arity = arguments.len();
        let callee = if let Some(callee) = self.callee(name, arity) {
            callee
        } else if self.intrinsic(name, arguments)? {
            return Ok(());
        } else if let Some(native) = builtins::native(name, arity) {
            let operands = self.operands(arguments.iter())?;
            self.emit(Instruction::Native(native, operands.into()));
            return Ok(());
        } else {
            let index = self
                .prelude_function(name, arity)?
                .ok_or_else(|| format!("{name}/{arity} is not defined"))?;
            Callee::Function { index, hops: None }
        };
        let arguments = arguments
            .iter()
            .map(|argument| self.argument(argument))
            .collect::<Parsed<_>>()?;
        self.emit(Instruction::Call(callee, arguments));
        Ok(())
    }

    /// Compiles a function that has instructions of its own, if this is one. [`builtins::INTRINSICS`] lists them.
    pub(super) fn intrinsic(&mut self, name: &str, arguments: &[Filter<'a>]) -> Parsed<bool> {
        let last = match (name, arguments) {
            ("empty", []) => Instruction::Backtrack,
            ("error", []) => Instruction::Raise,
            ("_input", []) => Instruction::Ask(Request::Input),
            ("input_filename", []) => Instruction::Ask(Request::FileName),
            ("input_line_number", []) => Instruction::Ask(Request::LineNumber),
            ("now", []) => Instruction::Ask(Request::Now),
            ("_report", []) => Instruction::Ask(Request::Report),
            ("_halt", []) => Instruction::Ask(Request::Halt),
            ("getpath", [path]) => Instruction::GetPath(self.operand(path)?),
            ("_range", [_, _, _]) => Instruction::Range(self.operands(arguments.iter())?.into()),
            ("path", [filter]) => {
                self.emit(Instruction::BeginPath);
                self.filter(filter).map(|()| Instruction::EndPath)?
            }
            ("first", [filter]) => {
                let mark = self.with_slot(Instruction::Mark);
                self.filter(filter).map(|()| Instruction::Cut(mark))?
            }
            ("select", [condition]) => {
                let saved = self.with_slot(Instruction::Enter);
                self.filter(condition)?;
                self.emit(Instruction::Branch {
                    saved,
                    when: true,
                    to: self.here() + 2,
                });
                Instruction::Backtrack
            }
            _ => return Ok(false),
        };
        self.emit(last);
        Ok(true)
    }
}
