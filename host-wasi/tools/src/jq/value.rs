//! JSON values. Clones share their storage, which is copied only when one that is shared changes.

use super::json;
pub use super::map::Map;
use super::number::Literal;
use crate::support::pace::Pace;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use tellin_text::stream::BLOCK;

pub type Text = Rc<String>;

/// Any value can be an error.
pub type Answer<T = Value> = Result<T, Value>;

pub fn refuse<T>(message: impl Into<String>) -> Answer<T> {
    Err(message.into().into())
}

/// As in jq, one U+FFFD stands for each sequence that is not UTF-8, as long as its first byte says.
pub fn decode(mut bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text.push_str(chunk.valid());
        bytes = &bytes[chunk.valid().len()..];
        let promised = match bytes.first() {
            None => break,
            Some(first @ 0xc2..=0xf4) => first.leading_ones() as usize,
            Some(_) => 1,
        };
        let length = bytes.get(1..promised).map_or(bytes.len(), |tail| {
            1 + tail.iter().take_while(|&&byte| byte & 0xc0 == 0x80).count()
        });
        text.push(char::REPLACEMENT_CHARACTER);
        bytes = &bytes[length..];
    }
    text
}

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    /// A number from the input or the filter, whose digits a double would not give back.
    Literal(Rc<Literal>),
    Text(Text),
    Array(Rc<Nest<Vec<Value>>>),
    Object(Rc<Nest<Map>>),
}

/// A collection that is dropped without recursion, however deeply it nests.
#[derive(Clone)]
pub struct Nest<T: Members>(T);

pub trait Members {
    fn members(&mut self) -> impl Iterator<Item = &mut Value>;
}

impl Members for Vec<Value> {
    fn members(&mut self) -> impl Iterator<Item = &mut Value> {
        self.iter_mut()
    }
}

impl Members for Map {
    fn members(&mut self) -> impl Iterator<Item = &mut Value> {
        self.entries_mut().map(|(_, value)| value)
    }
}

fn take_nested(collection: &mut impl Members, orphans: &mut Vec<Value>) {
    let nested = collection
        .members()
        .filter(|member| matches!(member, Value::Array(_) | Value::Object(_)));
    orphans.extend(nested.map(std::mem::take));
}

impl<T: Members> Drop for Nest<T> {
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        take_nested(&mut self.0, &mut orphans);
        while let Some(mut orphan) = orphans.pop() {
            match &mut orphan {
                Value::Array(items) => {
                    Rc::get_mut(items).map(|items| take_nested(&mut items.0, &mut orphans))
                }
                Value::Object(map) => {
                    Rc::get_mut(map).map(|map| take_nested(&mut map.0, &mut orphans))
                }
                _ => None,
            };
        }
    }
}

impl<T: Members> Deref for Nest<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Members> DerefMut for Nest<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl Value {
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        fields
            .into_iter()
            .map(|(name, value)| (Rc::new(name.into()), value))
            .collect::<Map>()
            .into()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        decode(bytes).into()
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) | Self::Literal(_) => "number",
            Self::Text(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Literal(literal) => Some(literal.value),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn items(&self) -> Option<&[Value]> {
        if let Self::Array(items) = self {
            Some(items)
        } else {
            None
        }
    }

    /// The items of an array, or the values of an object.
    pub fn members(&self) -> Answer<impl Iterator<Item = &Value>> {
        match self {
            Self::Array(_) | Self::Object(_) => {
                Ok((0..self.size()).filter_map(|index| self.member(index)))
            }
            _ => refuse(format!("Cannot iterate over {}", self.described())),
        }
    }

    pub fn member(&self, index: usize) -> Option<&Value> {
        match self {
            Self::Array(items) => items.get(index),
            Self::Object(map) => map.entries().get(index).map(|(_, value)| value),
            _ => None,
        }
    }

    /// The key of [`Value::member`].
    pub fn key(&self, index: usize) -> Value {
        match self {
            Self::Object(map) => map
                .entries()
                .get(index)
                .map_or(Self::Null, |(key, _)| Self::Text(key.clone())),
            _ => index.into(),
        }
    }

    /// How many members or bytes it has.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Array(items) => items.len(),
            Self::Object(map) => map.entries().len(),
            _ => 0,
        }
    }

    /// Whether one is a copy of the other, and not only equal to it.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Number(left), Self::Number(right)) => left.to_bits() == right.to_bits(),
            (Self::Literal(left), Self::Literal(right)) => Rc::ptr_eq(left, right),
            (Self::Text(left), Self::Text(right)) => Rc::ptr_eq(left, right),
            (Self::Array(left), Self::Array(right)) => Rc::ptr_eq(left, right),
            (Self::Object(left), Self::Object(right)) => Rc::ptr_eq(left, right),
            _ => false,
        }
    }

    /// A string as it is, and anything else as JSON.
    pub fn into_text(self) -> Text {
        if let Self::Text(text) = self {
            text
        } else {
            Rc::new(json::compact(&self))
        }
    }

    /// Values that share their parts can have a text far longer than they are large.
    pub async fn to_json(&self, pace: &Pace) -> String {
        let (mut text, mut printer) = (Vec::new(), json::Printer::new(self, &json::Style::COMPACT));
        loop {
            let enough = text.len() + BLOCK;
            if printer.write(&mut text, enough) {
                pace.count(text.len() % BLOCK / 8);
                return String::from_utf8(text).unwrap_or_default();
            }
            pace.count(BLOCK / 8);
            pace.step().await;
        }
    }

    /// [`Value::into_text`] for a value of any size.
    pub async fn to_text(&self, pace: &Pace) -> Text {
        match self {
            Self::Text(text) => text.clone(),
            _ => Rc::new(self.to_json(pace).await),
        }
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_))
    }

    /// Its JSON, shortened for a message.
    pub fn excerpt(&self) -> String {
        const LONGEST: usize = 29;
        let mut start = Vec::new();
        json::Printer::new(self, &json::Style::COMPACT).write(&mut start, LONGEST + 1);
        let text = String::from_utf8_lossy(&start);
        let closing = match self {
            _ if text.len() <= LONGEST => return text.into_owned(),
            Self::Text(_) => "\"",
            Self::Array(_) => "]",
            Self::Object(_) => "}",
            _ => "",
        };
        format!(
            "{}...{closing}",
            &text[..text.floor_char_boundary(LONGEST - 3 - closing.len())]
        )
    }

    pub fn described(&self) -> String {
        format!("{} ({})", self.kind(), self.excerpt())
    }

    /// The error that says what is wrong with this value.
    pub fn fault(&self, complaint: &str) -> Value {
        format!("{} {complaint}", self.described()).into()
    }

    pub fn fault_with(&self, other: &Value, complaint: &str) -> Value {
        format!("{} and {} {complaint}", self.described(), other.described()).into()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&json::compact(self))
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(Rc::new(text))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Self::Array(Rc::new(Nest(items)))
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Object(Rc::new(Nest(map)))
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<Items: IntoIterator<Item = Value>>(items: Items) -> Self {
        Vec::from_iter(items).into()
    }
}
