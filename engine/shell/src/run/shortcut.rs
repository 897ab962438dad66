//! Runs the commands that have a [`Shortcut`]. Each does just what its builtin would. `None` means that the builtin
//! must run after all, and that nothing has happened.

use super::Effect;
use crate::Shell;
use crate::code::{Argument, Comparison, Shortcut, Simple, Term};
use crate::expand::Peek;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::values::{Scalar, Str, Value};
use crate::variables::{Attributes, Symbol, Variable};
use tellin_text::bytes::same;

impl Shell {
    /// Unless the command's name has come to mean something else, or its words are to be shown.
    #[inline(always)]
    pub(super) fn shortcut_of<'a>(&self, simple: &'a Simple) -> Option<&'a Shortcut> {
        let shortcut = simple.shortcut.as_ref()?;
        let applies = self.functions.get(simple.name?.0).is_none()
            && self.commands.are_all_enabled()
            && !self.options.has(Opt::XTRACE);
        applies.then_some(shortcut)
    }

    /// Gives the status.
    #[inline(always)]
    pub(super) fn take_shortcut(
        &mut self,
        shortcut: &Shortcut,
        arguments: &[Argument],
    ) -> Result<Option<i32>> {
        let status = match *shortcut {
            Shortcut::Test(ref terms) => {
                return Ok(self
                    .test_terms(terms, arguments)
                    .map(|holds| (!holds).into()));
            }
            Shortcut::Local(ref names) => {
                return Ok(self.bind_locals(names, &arguments[1..]).map(|()| 0));
            }
            Shortcut::Mark(attribute, ref names) => {
                return Ok(self
                    .mark_variables(attribute, names, &arguments[1..])
                    .map(|()| 0));
            }
            Shortcut::Unset(ref names) if self.unset_variables(names) => 0,
            Shortcut::SetOptions(ref changes) => {
                changes
                    .iter()
                    .for_each(|&(option, on)| self.options.set_bit(option, on));
                0
            }
            Shortcut::Status(status) => status,
            Shortcut::Shift(count) if count <= self.parameters.positionals.len() => {
                self.parameters.positionals.start += count;
                0
            }
            Shortcut::Return(status) if self.calls.can_return() => {
                self.note_last(arguments);
                return Err(Flow::Return(status.unwrap_or(self.last.status)));
            }
            Shortcut::Leave(flow) if self.nesting.loops > 0 => {
                self.note_last(arguments);
                self.last.status = 0;
                return Err(flow);
            }
            _ => return Ok(None),
        };
        self.note_last(arguments);
        Ok(Some(status))
    }

    /// Sets `$_`, from arguments that can all be peeked at.
    #[inline]
    fn note_last(&mut self, arguments: &[Argument]) {
        match arguments.last() {
            Some(Argument::Constant(text)) => self.last.argument = text.clone(),
            last => {
                self.last.argument = last
                    .and_then(|last| self.peek_field(last))
                    .unwrap_or_default()
            }
        }
    }

    /// `set -- ..`, whose words become the positional parameters as they are.
    pub(super) fn set_positionals(&mut self, words: Vec<Str>) -> Effect {
        self.last.argument = words.last().cloned().unwrap_or_default();
        let positionals = self.scratch.positionals(words, 2);
        let old = std::mem::replace(&mut self.parameters.positionals, positionals);
        self.scratch.recycle_positionals(old);
        Effect::Status(0)
    }

    #[inline(never)]
    fn test_terms(&mut self, terms: &[Term], arguments: &[Argument]) -> Option<bool> {
        let (mut any, mut all) = (false, true);
        for term in terms {
            if term.is_alternative {
                (any, all) = (any || all, true);
            }
            all &= self.compare(term, arguments, terms.len() > 1)? != term.is_negated;
        }
        self.note_last(arguments);
        Some(any || all)
    }

    /// `among_others`, an operand that looks like an operator could change how the terms are read.
    #[inline(always)]
    fn compare(&self, term: &Term, arguments: &[Argument], among_others: bool) -> Option<bool> {
        let (mut first, mut second) = (None, None);
        let left = self.peek_operand(&arguments[term.operand], &mut first)?;
        if let Comparison::Integers(orderings) = term.comparison {
            let right = self.peek_operand(&arguments[term.operand + 2], &mut second)?;
            return Some(orderings.hold_for(left.integer()?, right.integer()?));
        }
        left.with_bytes(|left| match (left, term.comparison) {
            ([b'!' | b'(' | b'-' | b'=' | b'<' | b'>', ..], _) if among_others => None,
            (_, Comparison::Equal) => {
                let right = self.peek_operand(&arguments[term.operand + 2], &mut second)?;
                Some(right.with_bytes(|right| same(left, right)))
            }
            _ => Some(left.is_empty()),
        })
    }

    /// `joined` holds the value if it is made of pieces.
    #[inline(always)]
    fn peek_operand<'a>(
        &'a self,
        argument: &'a Argument,
        joined: &'a mut Option<Str>,
    ) -> Option<Peek<'a>> {
        match self.peek_argument(argument) {
            None => Some(Peek::Text(joined.insert(self.peek_joined_field(argument)?))),
            value => value,
        }
    }

    /// `local`, for names that have no attributes to inherit. All the values are read before any name is bound.
    #[inline(never)]
    fn bind_locals(&mut self, names: &[(Symbol, usize)], operands: &[Argument]) -> Option<()> {
        if !self.variables.is_directly_in_function()
            || self.options.has(Opt::ALLEXPORT)
            || self.options.has(Opt::LOCALVAR_INHERIT)
        {
            return None;
        }
        let height = self.variables.height();
        let staged = self.stage_locals(names, operands);
        match staged {
            Some(()) => self.variables.bind_staged(height),
            None => self.variables.drop_staged(height),
        }
        staged
    }

    #[inline(always)]
    fn stage_locals(&mut self, names: &[(Symbol, usize)], operands: &[Argument]) -> Option<()> {
        let scope = self.variables.depth();
        for (index, (&(symbol, length), operand)) in names.iter().zip(operands).enumerate() {
            let outer = self.variables.get(symbol);
            let is_plain = outer.attributes.is_empty()
                || (outer.attributes == Attributes::UNASSIGNED
                    && !self.variables.is_for_command(outer));
            if !is_plain || (outer.scope == scope && outer.value.is_array()) {
                return None;
            }
            let (text, is_last) = (operand.leading_text()?, index + 1 == names.len());
            if text.len() == length {
                if is_last {
                    self.last.argument = text.into();
                }
                if outer.scope != scope {
                    self.variables.stage(
                        symbol,
                        Variable {
                            value: Value::Unset,
                            attributes: Attributes::UNASSIGNED,
                            scope,
                        },
                    );
                }
                continue;
            }
            let value = self.given_value(operand, length, is_last)?;
            self.variables.stage(
                symbol,
                Variable {
                    value: Value::Scalar(value),
                    attributes: Attributes::empty(),
                    scope,
                },
            );
        }
        Some(())
    }

    /// `export` or `readonly`, for variables with no other attribute. All the values are read before any is assigned.
    #[inline(never)]
    fn mark_variables(
        &mut self,
        attribute: Attributes,
        names: &[(Symbol, usize)],
        operands: &[Argument],
    ) -> Option<()> {
        let mut marked = std::mem::take(&mut self.scratch.replaced);
        let are_ready =
            names
                .iter()
                .zip(operands)
                .enumerate()
                .try_for_each(|(index, (&name, operand))| {
                    let mut variable =
                        self.variable_as_given(name, operand, index + 1 == names.len())?;
                    variable.attributes |= attribute;
                    marked.push((name.0, variable));
                    Some(())
                });
        while let Some((symbol, variable)) = marked.pop() {
            if are_ready.is_some() {
                self.variables.replace(symbol, variable);
            }
        }
        self.scratch.replaced = marked;
        are_ready
    }

    /// What a variable becomes by an operand that names it.
    #[inline(always)]
    fn variable_as_given(
        &mut self,
        (symbol, length): (Symbol, usize),
        operand: &Argument,
        is_last: bool,
    ) -> Option<Variable> {
        let old = self.variables.get(symbol);
        if !old.is_ordinary()
            || self.variables.is_for_command(old)
            || self.options.has(Opt::ALLEXPORT)
        {
            return None;
        }
        let text = operand.leading_text()?;
        if text.len() > length {
            return Some(Variable {
                attributes: old.attributes - Attributes::UNASSIGNED,
                scope: old.scope,
                value: Value::Scalar(self.given_value(operand, length, is_last)?),
            });
        }
        let mut variable = old.clone();
        if !variable.exists() {
            variable.attributes = Attributes::UNASSIGNED;
        }
        if is_last {
            self.last.argument = text.into();
        }
        Some(variable)
    }

    /// Returns false, with nothing done, unless each name is an ordinary variable or nothing at all.
    #[inline(never)]
    fn unset_variables(&mut self, names: &[(Symbol, usize)]) -> bool {
        if !names.iter().all(|&(symbol, _)| self.unsets_plainly(symbol)) {
            return false;
        }
        for &(symbol, _) in names {
            if self.variables.get(symbol).exists() {
                self.unset(symbol);
            }
        }
        true
    }

    pub(super) fn unsets_plainly(&self, symbol: Symbol) -> bool {
        self.variables.get(symbol).is_ordinary() && self.functions.get(symbol).is_none()
    }

    /// The value in an operand whose name has this `length`. The last operand also sets `$_`.
    #[inline(always)]
    fn given_value(&mut self, operand: &Argument, length: usize, is_last: bool) -> Option<Scalar> {
        let (name, start) = operand.leading_text()?.split_at(length + 1);
        let value = self.peek_after(start, operand)?;
        if is_last {
            self.last.argument = name.into();
            Peek::from(&value).append_to(&mut self.last.argument);
            self.fuel.spend(self.last.argument.len());
        }
        Some(value)
    }

    /// The value in `name=value`. `start` is as much of it as the operand's leading text holds.
    #[inline(always)]
    fn peek_after(&self, start: &[u8], operand: &Argument) -> Option<Scalar> {
        match operand {
            Argument::Word(word) if let ([], [_, only]) = (start, &*word.segments) => {
                Some(self.peek(only)?.to_scalar())
            }
            Argument::Word(word) => self
                .peek_joined(start.into(), &word.segments[1..])
                .map(Scalar::Text),
            _ => Some(start.into()),
        }
    }
}
