//! Looks at the value of an expansion where it lies, which spares copying it. Peeking changes nothing and reports
//! nothing, so `None` always means that the full expansion must be used instead.

use crate::Shell;
use crate::code::{Argument, Name, Piece, Segment, Word};
use crate::separators::may_be_wild;
use crate::values::{Scalar, Str, Value, plain_integer};
use crate::variables::{Attributes, Symbol};

/// Peeking spends no fuel, so it neither searches nor copies more than this.
pub const MAX_PEEKED: usize = 2048;

#[derive(Clone, Copy)]
pub enum Peek<'a> {
    Text(&'a Str),
    /// A slice of the string.
    Part(&'a Str, &'a [u8]),
    Integer(i64),
}

impl<'a> From<&'a Scalar> for Peek<'a> {
    #[inline(always)]
    fn from(value: &'a Scalar) -> Self {
        match value {
            Scalar::Text(text) => Self::Text(text),
            Scalar::Integer(number) => Self::Integer(*number),
        }
    }
}

impl<'a> Peek<'a> {
    pub const EMPTY: Self = Self::Text(&Str::EMPTY);

    /// `None` for a number.
    #[inline(always)]
    pub fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Text(text) => Some(text),
            Self::Part(_, part) => Some(part),
            Self::Integer(_) => None,
        }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.bytes().is_some_and(<[u8]>::is_empty)
    }

    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Integer(number) => Some(number),
            text => plain_integer(text.bytes()?),
        }
    }

    #[inline(always)]
    pub fn with_bytes<T>(self, action: impl FnOnce(&[u8]) -> T) -> T {
        let mut digits = itoa::Buffer::new();
        action(match self {
            Self::Text(text) => text,
            Self::Part(_, part) => part,
            Self::Integer(number) => digits.format(number).as_bytes(),
        })
    }

    #[inline]
    pub fn append_to(self, text: &mut Str) {
        self.with_bytes(|more| text.push(more));
    }

    #[inline]
    pub fn to_text(self) -> Str {
        match self {
            Self::Text(text) => text.clone(),
            Self::Part(whole, part) => whole.part(part),
            Self::Integer(number) => number.into(),
        }
    }

    #[inline(always)]
    pub fn to_scalar(self) -> Scalar {
        match self {
            Self::Text(text) => Scalar::Text(text.clone()),
            Self::Part(whole, part) => Scalar::Text(whole.part(part)),
            Self::Integer(number) => Scalar::Integer(number),
        }
    }
}

impl Shell {
    #[inline(always)]
    pub(crate) fn peek<'a>(&'a self, segment: &'a Segment) -> Option<Peek<'a>> {
        match &segment.piece {
            Piece::Text(text) => return Some(Peek::Text(text)),
            _ if !self.expansion.prepared.is_empty() => return None,
            Piece::Variable(symbol) if let Some(value) = self.peek_variable(*symbol) => {
                return Some(value);
            }
            Piece::Positional(number) if let Some(text) = self.peek_positional(*number) => {
                return Some(Peek::Text(text));
            }
            _ => {}
        }
        self.peek_further(&segment.piece)
    }

    #[inline(never)]
    fn peek_further<'a>(&'a self, piece: &'a Piece) -> Option<Peek<'a>> {
        let name = match piece {
            Piece::Parameter(parameter) => return self.peek_parameter(parameter),
            Piece::Arithmetic(arithmetic) => {
                return self.peek_arithmetic(arithmetic).map(Peek::Integer);
            }
            Piece::Variable(symbol) => Name::Variable(*symbol),
            Piece::Positional(number) => Name::Positional(*number),
            _ => return None,
        };
        self.peek_name(name)?.or_else(|| self.peek_unset())
    }

    /// A variable that holds a string or a number.
    #[inline(always)]
    pub(crate) fn peek_variable(&self, symbol: Symbol) -> Option<Peek<'_>> {
        match self.peek_value(symbol)? {
            Value::Scalar(value) => Some(value.into()),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn peek_value(&self, symbol: Symbol) -> Option<&Value> {
        let variable = self.variables.get(symbol);
        (!variable.has(Attributes::REFERENCE | Attributes::COMPUTED)).then_some(&variable.value)
    }

    #[inline(always)]
    fn peek_positional(&self, number: usize) -> Option<&Str> {
        self.parameters.positionals.item(number.checked_sub(1)?)
    }

    /// `Some(None)` if it is unset.
    #[inline(always)]
    pub(crate) fn peek_name(&self, name: Name) -> Option<Option<Peek<'_>>> {
        Some(match name {
            Name::Variable(symbol) => match self.peek_value(symbol)? {
                Value::Scalar(value) => Some(value.into()),
                Value::Unset => None,
                _ => return None,
            },
            Name::Positional(number @ 1..) => self.peek_positional(number).map(Peek::Text),
            Name::Special(b'#') => Some(Peek::Integer(self.parameters.positionals.len() as i64)),
            Name::Special(b'?') => Some(Peek::Integer(self.last.status.into())),
            _ => return None,
        })
    }

    /// A word of one piece at most, which is not split.
    #[inline]
    pub(crate) fn peek_word<'a>(&'a self, word: &'a Word) -> Option<Peek<'a>> {
        match &*word.segments {
            [segment] => self.peek(segment),
            [] => Some(Peek::EMPTY),
            _ => None,
        }
    }

    /// The value of an argument of one piece, if it gives exactly one field.
    #[inline(always)]
    pub(crate) fn peek_argument<'a>(&'a self, argument: &'a Argument) -> Option<Peek<'a>> {
        match argument {
            Argument::Constant(text) => Some(Peek::Text(text)),
            Argument::Word(word) if let [segment] = &*word.segments => self
                .peek(segment)
                .filter(|&value| self.is_one_field(word, segment, value)),
            _ => None,
        }
    }

    /// As [`Self::peek_argument`], for an argument of any number of pieces.
    pub(crate) fn peek_field(&self, argument: &Argument) -> Option<Str> {
        match self.peek_argument(argument) {
            Some(value) => Some(value.to_text()),
            None => self.peek_joined_field(argument),
        }
    }

    /// The same for an argument of several pieces.
    pub(crate) fn peek_joined_field(&self, argument: &Argument) -> Option<Str> {
        let Argument::Word(word @ Word { segments, .. }) = argument else {
            return None;
        };
        if segments.len() < 2 {
            return None;
        } else if word.is_single {
            return self.peek_joined(Str::EMPTY, segments);
        }
        let mut text = Str::EMPTY;
        for segment in segments {
            let value = self.peek(segment)?;
            let is_intact = match &segment.piece {
                _ if segment.quoted => value.bytes().is_none_or(|bytes| bytes.len() <= MAX_PEEKED),
                Piece::Text(literal) => !literal.iter().copied().any(may_be_wild),
                _ => self.stays_whole(value),
            };
            is_intact.then(|| value.append_to(&mut text))?;
        }
        Some(text).filter(|text| !text.is_empty())
    }

    /// `text`, followed by the values of `segments`.
    pub(crate) fn peek_joined(&self, mut text: Str, segments: &[Segment]) -> Option<Str> {
        for segment in segments {
            self.peek(segment)?
                .with_bytes(|more| (more.len() <= MAX_PEEKED).then(|| text.push(more)))?;
        }
        Some(text)
    }

    /// Whether `value`, that of the only `segment` of `word`, gives exactly one field.
    #[inline(always)]
    pub(super) fn is_one_field(&self, word: &Word, segment: &Segment, value: Peek) -> bool {
        segment.quoted || word.is_single || (!value.is_empty() && self.stays_whole(value))
    }

    /// Whether a value without quotes is neither split nor taken for a pattern.
    #[inline]
    pub(super) fn stays_whole(&self, value: Peek) -> bool {
        let separators = self.variables.separators();
        match value.bytes() {
            None => !separators.splits_numbers(),
            Some(text) => {
                text.len() <= MAX_PEEKED
                    && !text
                        .iter()
                        .any(|&byte| separators.may_start_or_be_wild(byte))
            }
        }
    }
}
