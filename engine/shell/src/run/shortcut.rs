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
use tellin_text::same_bytes;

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
    ) -> Option<Result<i32>> {
        let outcome = match *shortcut {
            Shortcut::Test(ref terms) => Ok((!self.terms_hold(terms, arguments)?).into()),
            Shortcut::Status(status) => Ok(status),
            Shortcut::Shift(count) if count <= self.parameters.positionals.len() => {
                self.parameters.positionals.start += count;
                Ok(0)
            }
            Shortcut::Return(status) if self.calls.can_return() => {
                Err(Flow::Return(status.unwrap_or(self.last.status)))
            }
            Shortcut::Break | Shortcut::Continue if self.nesting.loops > 0 => {
                self.last.status = 0;
                Err(if matches!(shortcut, Shortcut::Break) {
                    Flow::Break(1)
                } else {
                    Flow::Continue(1)
                })
            }
            Shortcut::Local(ref names) => {
                return self.bind_locals(names, &arguments[1..]).map(|()| Ok(0));
            }
            _ => return None,
        };
        match arguments.last()? {
            Argument::Constant(text) => self.last.argument = text.clone(),
            operand => self.last.argument = self.peek_field(operand)?,
        }
        Some(outcome)
    }

    /// `set -- ..`, whose words become the positional parameters as they are.
    pub(super) fn set_positionals(&mut self, words: Vec<Str>) -> Effect {
        self.last.argument = words.last().cloned().unwrap_or_default();
        let positionals = self.scratch.positionals(words, 2);
        let old = std::mem::replace(&mut self.parameters.positionals, positionals);
        self.scratch.recycle_positionals(old);
        Effect::Status(0)
    }

    #[inline]
    fn terms_hold(&self, terms: &[Term], arguments: &[Argument]) -> Option<bool> {
        let (mut any, mut all) = (false, true);
        for term in terms {
            if term.is_alternative {
                (any, all) = (any || all, true);
            }
            all &= self.compare(term, arguments, terms.len() > 1)? != term.is_negated;
        }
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
                Some(right.with_bytes(|right| same_bytes(left, right)))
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
        let scope = self.variables.depth();
        if !self.variables.is_directly_in_function()
            || self.options.has(Opt::ALLEXPORT)
            || self.options.has(Opt::LOCALVAR_INHERIT)
        {
            return None;
        }
        self.scratch.values.clear();
        for (&(symbol, length), operand) in names.iter().zip(operands) {
            let outer = self.variables.get(symbol);
            let is_declared =
                outer.attributes == Attributes::UNASSIGNED && !self.variables.is_for_command(outer);
            if !(outer.attributes.is_empty() || is_declared) || outer.value.is_array() {
                return None;
            }
            let value = match operand.leading_text()?.get(length + 1..) {
                Some(start) => Some(self.peek_after(start, operand)?),
                None => None,
            };
            self.scratch.values.push(value);
        }
        let last = operands.last()?.leading_text()?;
        self.last.argument = last[..last.len().min(names.last()?.1 + 1)].into();
        if let Some(Some(value)) = self.scratch.values.last() {
            Peek::from(value).with_bytes(|text| self.last.argument.push(text));
            self.fuel.spend(self.last.argument.len());
        }
        for (&(symbol, _), value) in names.iter().zip(&mut self.scratch.values) {
            let (value, attributes) = match value.take() {
                Some(value) => (Value::Scalar(value), Attributes::empty()),
                None if self.variables.get(symbol).scope == scope => continue,
                None => (Value::Unset, Attributes::UNASSIGNED),
            };
            self.variables.bind_innermost(
                symbol,
                Variable {
                    value,
                    attributes,
                    scope,
                },
            );
        }
        Some(())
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
