//! One cell of a table.

use std::cmp::Ordering;

/// The order of the variants is the order in which values of different types sort.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Boolean,
    Number,
    Text,
    /// An array or object, kept as its JSON.
    Nested,
    #[default]
    Null,
}

/// Every value keeps its spelling, so that no digit is lost on the way through a pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub kind: Kind,
    pub bytes: Vec<u8>,
}

/// Whether `text` is a number as JSON spells them. `007` and `+1` are not: they are usually codes.
pub fn is_number(text: &[u8]) -> bool {
    matches!(
        (text.first(), text.last()),
        (Some(b'-' | b'0'..=b'9'), Some(b'0'..=b'9'))
    ) && serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
}

/// A number, with integers kept exact.
#[derive(Clone, Copy)]
pub struct Number {
    rounded: f64,
    exact: Option<i128>,
}

impl Number {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text)
            .ok()
            .filter(|text| text.bytes().any(|byte| byte.is_ascii_digit()))?
            .trim();
        let rounded: f64 = text.parse().ok()?;
        let whole = (rounded.fract() == 0.0).then_some(rounded as i128);
        // Adding zero makes -0 equal to 0.
        Some(Self {
            rounded: rounded + 0.0,
            exact: text.parse().ok().or(whole),
        })
    }

    pub fn compare(self, other: Self) -> Ordering {
        self.rounded
            .total_cmp(&other.rounded)
            .then(self.exact.cmp(&other.exact))
    }
}

impl Value {
    pub fn text_of(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            kind: Kind::Text,
            bytes: bytes.into(),
        }
    }

    pub fn integer(number: impl Into<i64>) -> Self {
        Self {
            kind: Kind::Number,
            bytes: number.into().to_string().into(),
        }
    }

    pub fn boolean(truth: bool) -> Self {
        Self {
            kind: Kind::Boolean,
            bytes: truth.to_string().into(),
        }
    }

    /// The value that an untyped field stands for.
    pub fn infer(field: &[u8]) -> Self {
        match field.trim_ascii() {
            _ if field.is_empty() => Self::default(),
            b"true" | b"True" | b"TRUE" => Self::boolean(true),
            b"false" | b"False" | b"FALSE" => Self::boolean(false),
            number if is_number(number) => Self {
                kind: Kind::Number,
                bytes: number.to_vec(),
            },
            _ => Self::text_of(field),
        }
    }

    /// As it is printed. Null is empty.
    pub fn text(&self) -> &[u8] {
        &self.bytes
    }

    pub fn number(&self) -> Option<Number> {
        (self.kind == Kind::Number)
            .then(|| Number::parse(&self.bytes))
            .flatten()
    }
}
