//! Looks at the value of a plain variable or parameter where it lies, which spares copying it. `None` always means
//! that the full expansion must be used; nothing has happened by then.

use crate::Shell;
use crate::code::{Argument, Name, Operation, Parameter, Piece, Segment};
use crate::values::{Scalar, Str, Value, plain_integer};
use crate::variables::{Attributes, Symbol};

#[derive(Clone, Copy)]
pub enum Peek<'a> {
    Text(&'a Str),
    Integer(i64),
}

impl Peek<'_> {
    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Text(text) => plain_integer(text),
            Self::Integer(number) => Some(number),
        }
    }

    #[inline(always)]
    pub fn with_bytes<T>(self, action: impl FnOnce(&[u8]) -> T) -> T {
        let mut digits = itoa::Buffer::new();
        action(match self {
            Self::Text(text) => text,
            Self::Integer(number) => digits.format(number).as_bytes(),
        })
    }

    #[inline(always)]
    pub fn to_text(self) -> Str {
        match self {
            Self::Text(text) => text.clone(),
            Self::Integer(number) => number.into(),
        }
    }

    #[inline(always)]
    pub fn to_scalar(self) -> Scalar {
        match self {
            Self::Text(text) => Scalar::Text(text.clone()),
            Self::Integer(number) => Scalar::Integer(number),
        }
    }
}

impl Shell {
    #[inline(always)]
    pub(crate) fn peek<'a>(&'a self, segment: &'a Segment) -> Option<Peek<'a>> {
        match &segment.piece {
            Piece::Text(text) => Some(Peek::Text(text)),
            _ if !self.expansion.prepared.is_empty() => None,
            Piece::Variable(symbol) => self.peek_variable(*symbol),
            Piece::Positional(number) => self.peek_positional(*number),
            Piece::Parameter(parameter) => self
                .peek_number(parameter)
                .map(|number| Peek::Integer(number as i64)),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn peek_variable(&self, symbol: Symbol) -> Option<Peek<'_>> {
        let variable = self.variables.get(symbol);
        match &variable.value {
            _ if variable.has(Attributes::REFERENCE | Attributes::COMPUTED) => None,
            Value::Scalar(Scalar::Text(text)) => Some(Peek::Text(text)),
            Value::Scalar(Scalar::Integer(number)) => Some(Peek::Integer(*number)),
            _ => None,
        }
    }

    #[inline(always)]
    fn peek_positional(&self, number: usize) -> Option<Peek<'_>> {
        self.parameters
            .positionals
            .get(number.wrapping_sub(1))
            .map(Peek::Text)
    }

    /// The value that `parameter` does something to.
    #[inline]
    pub(super) fn peek_subject(&self, parameter: &Parameter) -> Option<Peek<'_>> {
        match parameter.name {
            _ if parameter.indirect || parameter.subscript.is_some() => None,
            Name::Variable(symbol) => self.peek_variable(symbol),
            Name::Positional(number) => self.peek_positional(number),
            Name::Special(_) => None,
        }
    }

    /// `$#`, `$?`, and the length of a short value.
    #[inline]
    fn peek_number(&self, parameter: &Parameter) -> Option<usize> {
        match (&parameter.operation, parameter.name) {
            _ if parameter.indirect => None,
            (Operation::Value, Name::Special(b'#')) => Some(self.parameters.positionals.len()),
            (Operation::Value, Name::Special(b'?')) => self.last.status.try_into().ok(),
            (Operation::Length, _) => self
                .peek_subject(parameter)?
                .with_bytes(|text| (text.len() < 256 && text.is_ascii()).then_some(text.len())),
            _ => None,
        }
    }

    /// The value of an argument that gives exactly one field.
    #[inline(always)]
    pub(crate) fn peek_argument<'a>(&'a self, argument: &'a Argument) -> Option<Peek<'a>> {
        match argument {
            Argument::Constant(text) => Some(Peek::Text(text)),
            Argument::Word(word) if let [segment] = &*word.segments => self
                .peek(segment)
                .filter(|&value| word.is_single || self.stays_whole(value)),
            _ => None,
        }
    }

    /// Whether a value is one field, and no pattern, without quotes.
    #[inline]
    pub(super) fn stays_whole(&self, value: Peek) -> bool {
        let separators = self.variables.separators();
        match value {
            Peek::Integer(_) => !separators.splits_numbers(),
            Peek::Text(text) => {
                !text.is_empty()
                    && text.iter().all(|&byte| {
                        !separators.may_start(byte) && !matches!(byte, b'*' | b'?' | b'[' | b'(')
                    })
            }
        }
    }
}
