//! What a variable can hold.

mod associative;
mod indexed;

pub use associative::{Associative, bucket};
pub use indexed::Indexed;
pub use tellin_text::Str;

use std::rc::Rc;
use tellin_text::bytes::same;

/// Hashed without a random seed, which would need the operating system.
pub type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;

/// A string, kept as a number while it has only been one.
#[derive(Clone, Debug)]
pub enum Scalar {
    Text(Str),
    Integer(i64),
}

impl Scalar {
    pub const EMPTY: Self = Self::Text(Str::EMPTY);

    #[inline]
    pub fn into_text(self) -> Str {
        match self {
            Self::Text(text) => text,
            Self::Integer(number) => number.into(),
        }
    }

    /// The number, if this is one in plain decimal.
    #[inline]
    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Text(text) => plain_integer(text),
            Self::Integer(number) => Some(*number),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_empty())
    }
}

impl<T: Into<Str>> From<T> for Scalar {
    #[inline]
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

/// Reads up to 18 digits with an optional minus, and no leading zero: what every part of the shell reads alike.
#[inline]
pub fn plain_integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = match text {
        [digit @ b'0'..=b'9'] => return Some((digit - b'0').into()),
        [b'-', digits @ ..] => (-1, digits),
        _ => (1, text),
    };
    if !matches!(digits, [b'0'] | [b'1'..=b'9', ..]) || digits.len() > 18 {
        return None;
    }
    let mut value = 0;
    for &digit in digits {
        digit.is_ascii_digit().then_some(())?;
        value = value * 10 + i64::from(digit - b'0');
    }
    Some(sign * value)
}

/// Reads a builtin's decimal argument, which may have a sign and blanks around it.
#[inline]
pub fn decimal(text: &[u8]) -> Option<i64> {
    plain_integer(text).or_else(|| {
        str::from_utf8(text)
            .ok()?
            .trim_ascii_start()
            .trim_end_matches([' ', '\t'])
            .parse()
            .ok()
    })
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Unset,
    Scalar(Scalar),
    Indexed(Rc<Indexed>),
    Associative(Rc<Associative>),
}

impl Value {
    /// Equal arrays count only if they share their storage, so none is read.
    pub fn is_surely(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unset, Self::Unset) => true,
            (Self::Scalar(Scalar::Integer(ours)), Self::Scalar(Scalar::Integer(theirs))) => {
                ours == theirs
            }
            (Self::Scalar(Scalar::Text(ours)), Self::Scalar(Scalar::Text(theirs))) => {
                same(ours, theirs)
            }
            (Self::Indexed(ours), Self::Indexed(theirs)) => Rc::ptr_eq(ours, theirs),
            (Self::Associative(ours), Self::Associative(theirs)) => Rc::ptr_eq(ours, theirs),
            _ => false,
        }
    }

    pub fn list(items: impl IntoIterator<Item = Str>) -> Self {
        Self::Indexed(Rc::new(items.into_iter().collect()))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Indexed(_) | Self::Associative(_))
    }

    /// What `$name` gives: for an array, element 0.
    #[inline]
    pub fn first(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(scalar.clone()),
            Self::Unset => None,
            Self::Indexed(array) => array.get(0).cloned().map(Scalar::Text),
            Self::Associative(array) => array.get(b"0").cloned().map(Scalar::Text),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Unset => 0,
            Self::Scalar(_) => 1,
            Self::Indexed(array) => array.len(),
            Self::Associative(array) => array.len(),
        }
    }

    pub fn items(&self) -> Vec<Str> {
        match self {
            Self::Indexed(array) => {
                let mut items = Vec::with_capacity(array.len());
                items.extend(array.from(0).map(|(_, item)| item.clone()));
                items
            }
            Self::Associative(array) => array
                .ordered()
                .into_iter()
                .map(|(_, item)| item.clone())
                .collect(),
            _ => self.first().map(Scalar::into_text).into_iter().collect(),
        }
    }

    pub fn keys(&self) -> Vec<Str> {
        match self {
            Self::Unset => Vec::new(),
            Self::Scalar(_) => vec![0.into()],
            Self::Indexed(array) => array.from(0).map(|(index, _)| index.into()).collect(),
            Self::Associative(array) => array
                .ordered()
                .into_iter()
                .map(|(key, _)| key.clone())
                .collect(),
        }
    }
}

/// A part of the inside of `name=(..)`, once it is expanded.
pub enum Element {
    Items(Vec<Str>),
    Keyed { key: Str, value: Str, append: bool },
}
