//! Peeks at `${..}`, for the operations whose result is a number or lies within some value.

use super::peek::{MAX_PEEKED, Peek};
use super::strip::Cut;
use crate::Shell;
use crate::code::{Arithmetic, Name, Operation, Parameter, Subscript};
use crate::options::Opt;
use crate::values::{Str, Value};
use crate::variables::Symbol;
use tellin_syntax::is_name;

impl Shell {
    #[inline(always)]
    pub(super) fn peek_parameter<'a>(&'a self, parameter: &'a Parameter) -> Option<Peek<'a>> {
        let subject = match (parameter.name, &parameter.subscript) {
            (name, None) if !parameter.indirect => self.peek_name(name)?,
            (pointer, None) => self.peek_indirectly(pointer)?,
            _ if parameter.indirect => return None,
            (Name::Variable(array), Some(Subscript::Key(key))) => {
                self.peek_element(array, key)?.map(Peek::Text)
            }
            (Name::Variable(array), Some(_))
                if matches!(parameter.operation, Operation::Length) =>
            {
                let array = self.peek_value(array).filter(|value| value.is_array())?;
                return Some(Peek::Integer(array.len() as i64));
            }
            _ => return None,
        };
        match (&parameter.operation, subject) {
            (Operation::Value, Some(value)) => Some(value),
            (
                Operation::Strip {
                    suffix,
                    longest,
                    pattern,
                },
                Some(Peek::Text(text)),
            ) if text.len() <= MAX_PEEKED => Some(Peek::Part(
                text,
                self.peek_stripped(text, Cut::new(*suffix, *longest), pattern)?,
            )),
            (
                Operation::Default {
                    operator,
                    missing,
                    word,
                },
                _,
            ) => {
                match (
                    operator,
                    subject.filter(|value| !(missing.if_empty && value.is_empty())),
                ) {
                    (b'+', Some(_)) | (b'-', None) => self.peek_word(word),
                    (b'+', None) => Some(Peek::EMPTY),
                    (_, value) => value,
                }
            }
            (Operation::Length, Some(Peek::Text(text))) => {
                // The first count of a long text takes time, and so needs fuel.
                let is_quick = text.len() <= MAX_PEEKED;
                is_quick.then(|| Peek::Integer(self.length_of(text) as i64))
            }
            (Operation::Length, Some(number @ Peek::Integer(_))) => {
                Some(Peek::Integer(number.with_bytes(<[u8]>::len) as i64))
            }
            (Operation::Slice { offset, length }, Some(Peek::Text(text)))
                if text.len() <= MAX_PEEKED =>
            {
                let length = match length {
                    Some(length) => Some(self.peek_arithmetic(length)?),
                    None => None,
                };
                Some(Peek::Part(
                    text,
                    self.substring(text, self.peek_arithmetic(offset)?, length)?,
                ))
            }
            (Operation::Value | Operation::Strip { .. }, None) => self.peek_unset(),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn peek_unset(&self) -> Option<Peek<'static>> {
        (!self.options.has(Opt::NOUNSET)).then_some(Peek::EMPTY)
    }

    #[inline(never)]
    fn peek_indirectly(&self, pointer: Name) -> Option<Option<Peek<'_>>> {
        let name = self
            .peek_name(pointer)??
            .bytes()
            .filter(|name| is_name(name))?;
        self.peek_name(Name::Variable(self.symbols.find(name)?))
    }

    /// `Some(None)` if it is unset.
    #[inline(never)]
    fn peek_element(&self, array: Symbol, key: &Arithmetic) -> Option<Option<&Str>> {
        match self.peek_value(array)? {
            Value::Indexed(array) => {
                Some(array.get(self.peek_arithmetic(key).filter(|&index| index >= 0)?))
            }
            Value::Associative(array) => {
                let key = self.peek_word(&key.word).filter(|key| !key.is_empty())?;
                Some(key.with_bytes(|key| array.get(key)))
            }
            Value::Unset => self
                .peek_arithmetic(key)
                .filter(|&index| index >= 0)
                .map(|_| None),
            Value::Scalar(_) => None,
        }
    }
}
