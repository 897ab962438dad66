//! Assignments, alone or before a command.

use crate::code::{Assigned, Assignment, Piece, Segment, Word};
use crate::expand::Peek;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::values::{Scalar, Str, Value};
use crate::variables::{Attributes, Place, Symbol, Variable};
use crate::{Shell, fail, report};

impl Shell {
    pub(super) fn assign_for_command(
        &mut self,
        assignment: &Assignment,
        persists: bool,
    ) -> Result<()> {
        let name = |shell: &Self| shell.symbols.name(assignment.variable);
        let mut symbol = assignment.variable;
        if assignment.subscript.is_none() && !self.variables.get(symbol).is_ordinary() {
            symbol = self.place_of(symbol)?.symbol;
            let is_strict = self.options.has(Opt::ERREXIT);
            self.check_writable(symbol)
                .map_err(|flow| if is_strict { Flow::Fatal(1) } else { flow })?;
        }
        let mut value = match &assignment.value {
            _ if assignment.subscript.is_some() => {
                let subscript = assignment
                    .source
                    .split_inclusive(|&byte| byte == b']')
                    .next()
                    .unwrap_or_default();
                return fail!(
                    self,
                    "`{}{}': not a valid identifier",
                    name(self),
                    Str::from(subscript)
                );
            }
            Assigned::Scalar(word) => self.word_scalar(word)?,
            Assigned::Array(_) => assignment.source[1 + usize::from(assignment.append)..].into(),
        };
        if self.options.has(Opt::XTRACE) {
            self.trace_assignment(assignment, Some(&value));
        }
        if assignment.append
            && let Some(old) = self.variables.text(symbol)
        {
            value = if self.variables.get(symbol).has(Attributes::INTEGER) {
                self.sum(Some(old.into()), &value)?
            } else {
                [old, value.into_text()].concat().into()
            };
        }
        let attributes = if persists {
            Attributes::EXPORTED | Attributes::LASTING
        } else {
            Attributes::EXPORTED
        };
        self.variables.bind(
            symbol,
            Variable {
                value: Value::Scalar(value),
                attributes,
                scope: self.variables.depth(),
            },
        );
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn run_assignment(&mut self, assignment: &Assignment) -> Result<()> {
        let result = match &assignment.value {
            Assigned::Scalar(word)
                if assignment.subscript.is_none()
                    && !assignment.append
                    && !self.options.has(Opt::XTRACE) =>
            {
                self.assign_word(assignment.variable, word)
            }
            _ => self.run_any_assignment(assignment),
        };
        result.map_err(Flow::abort)
    }

    #[inline(always)]
    fn assign_word(&mut self, symbol: Symbol, word: &Word) -> Result<()> {
        let value = match &*word.segments {
            [segment] => match self.peek(segment) {
                Some(Peek::Integer(number)) => return self.assign_integer(symbol, number),
                Some(value) => value.to_scalar(),
                None => self.expanded_scalar(segment)?,
            },
            [] => Scalar::EMPTY,
            segments => return self.assign_concatenation(symbol, segments),
        };
        self.assign(symbol, value)
    }

    fn assign_concatenation(&mut self, symbol: Symbol, segments: &[Segment]) -> Result<()> {
        // `text="$text more"` appends, so that a loop of them takes linear time.
        if let [
            Segment {
                piece: Piece::Variable(first),
                ..
            },
            rest @ ..,
        ] = segments
            && *first == symbol
            && self.expansion.prepared.is_empty()
            && let Some(Scalar::Text(_)) = self.plain_slot(symbol)
        {
            // What cannot be peeked at might change the variable, and the value to extend is the one before that.
            let (before, more) = match self.peek_joined(Str::EMPTY, rest) {
                Some(more) => (None, more),
                None => (self.variables.text(symbol), self.concatenation(rest)?),
            };
            let mut text = match (before, self.plain_slot(symbol)) {
                (None, Some(Scalar::Text(text))) => {
                    text.push(&more);
                    return Ok(());
                }
                (before, Some(slot)) => {
                    *slot = Scalar::EMPTY;
                    before.unwrap_or_default()
                }
                (before, None) => before.unwrap_or_default(),
            };
            text.push(&more);
            return self.assign(symbol, Scalar::Text(text));
        }
        let text = self.concatenation(segments)?;
        self.assign(symbol, Scalar::Text(text))
    }

    fn run_any_assignment(&mut self, assignment: &Assignment) -> Result<()> {
        let value: Option<Scalar> = match &assignment.value {
            Assigned::Scalar(word) => Some(self.word_scalar(word)?),
            Assigned::Array(_) => None,
        };
        if self.options.has(Opt::XTRACE) {
            self.trace_assignment(assignment, value.as_ref());
        }
        let place = match (&assignment.value, &assignment.subscript) {
            (Assigned::Array(items), None) => {
                let symbol = self.array_of(assignment.variable)?;
                let elements = self.expand_array(items, self.is_associative(symbol))?;
                return self.assign_array(symbol, elements, assignment.append);
            }
            (Assigned::Array(_), Some(subscript)) => {
                report!(
                    self,
                    "{}[{}]: cannot assign list to array member",
                    self.symbols.name(assignment.variable),
                    subscript.text
                );
                return Err(Flow::Failed);
            }
            (_, None)
                if let (true, Some(more)) = (assignment.append, &value)
                    && let Some(Scalar::Text(text)) = self.plain_slot(assignment.variable) =>
            {
                Peek::from(more).append_to(text);
                return Ok(());
            }
            (_, None) => self.place_of(assignment.variable)?,
            (_, Some(subscript)) => {
                let symbol = self.array_of(assignment.variable)?;
                if subscript.word.segments.is_empty()
                    || (!self.is_associative(symbol) && matches!(subscript.text[..], [b'@' | b'*']))
                {
                    return fail!(
                        self,
                        "{}[{}]: bad array subscript",
                        self.symbols.name(symbol),
                        subscript.text
                    );
                }
                Place {
                    symbol,
                    key: Some(self.key(symbol, subscript)?),
                }
            }
        };
        self.assign_place(place, value.unwrap_or(Scalar::EMPTY), assignment.append)
    }
}
