//! Names a variable, or an element of one.

use super::Symbol;
use crate::values::Str;

#[derive(Clone, Debug)]
pub enum Key {
    /// As written, so possibly negative.
    Index(i64),
    Name(Str),
    All {
        joined: bool,
    },
}

/// A variable that is not a reference, or an element of one.
#[derive(Clone, Debug)]
pub struct Place {
    pub symbol: Symbol,
    pub key: Option<Key>,
}

impl From<Symbol> for Place {
    fn from(symbol: Symbol) -> Self {
        Self { symbol, key: None }
    }
}

/// Splits `name` or `name[subscript]`.
pub fn split_reference(text: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    match text.split_at(tellin_syntax::name_length(text)) {
        ([], _) => None,
        (name, []) => Some((name, None)),
        (name, [b'[', subscript @ .., b']']) if !subscript.is_empty() => {
            Some((name, Some(subscript)))
        }
        _ => None,
    }
}
