//! JSON values with the arithmetic, order and error messages of jq 1.6.

use super::json::{Style, write};
use crate::support::order::sort_with;
use indexmap::IndexMap;
use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};
use std::rc::Rc;

pub type Answer<T = Value> = Result<T, jaq_core::Error<Value>>;
pub type Map = IndexMap<Rc<String>, Value, foldhash::fast::FixedState>;

/// Comparing and merging look no deeper than this.
pub const MAX_DEPTH: usize = 512;
/// The longest string or array that a number in the program can ask for.
pub const MAX_LENGTH: usize = 1 << 25;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<String>),
    Array(Rc<Items>),
    Object(Rc<Members>),
}

#[derive(Clone, Default)]
pub struct Items(pub Vec<Value>);

#[derive(Clone, Default)]
pub struct Members(pub Map);

/// Frees without recursion, as a program can nest values to any depth.
fn dismantle(values: &mut dyn Iterator<Item = Value>) {
    let mut waiting: Vec<Value> = values.filter(Value::is_container).collect();
    while let Some(mut value) = waiting.pop() {
        match &mut value {
            Value::Array(items) => waiting
                .extend(Rc::get_mut(items).into_iter().flat_map(|items| items.0.drain(..)).filter(Value::is_container)),
            Value::Object(members) => {
                let members = Rc::get_mut(members).into_iter().flat_map(|members| members.0.drain(..));
                waiting.extend(members.map(|(_, value)| value).filter(Value::is_container));
            }
            _ => {}
        }
    }
}

impl Drop for Items {
    fn drop(&mut self) {
        dismantle(&mut self.0.drain(..));
    }
}

impl Drop for Members {
    fn drop(&mut self) {
        dismantle(&mut self.0.drain(..).map(|(_, value)| value));
    }
}

pub fn refuse<T>(message: impl Into<String>) -> Answer<T> {
    Err(jaq_core::Error::new(message.into().into()))
}

impl Value {
    pub fn text(text: &str) -> Self {
        text.to_owned().into()
    }

    pub fn array(items: Vec<Self>) -> Self {
        Self::Array(Rc::new(Items(items)))
    }

    pub fn object(members: Map) -> Self {
        Self::Object(Rc::new(Members(members)))
    }

    pub fn record(members: Vec<(&str, Self)>) -> Self {
        Self::object(members.into_iter().map(|(key, value)| (Rc::new(key.into()), value)).collect())
    }

    pub fn count(count: usize) -> Self {
        Self::Number(count as f64)
    }

    fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_))
    }

    pub fn kind(&self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object"][self.rank()]
    }

    fn rank(&self) -> usize {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Number(_) => 2,
            Self::Text(_) => 3,
            Self::Array(_) => 4,
            Self::Object(_) => 5,
        }
    }

    /// Its type and the start of its text, for a message.
    pub fn described(&self) -> String {
        let text = self.to_string();
        let (shown, dots) =
            if text.len() > 14 { (&text[..text.floor_char_boundary(11)], "...") } else { (&text[..], "") };
        format!("{} ({shown}{dots})", self.kind())
    }

    /// A string as it is, and anything else as JSON.
    pub fn plain(&self) -> String {
        if let Self::Text(text) = self { text.to_string() } else { self.to_string() }
    }

    pub fn as_number(&self) -> Answer<f64> {
        if let Self::Number(number) = self { Ok(*number) } else { refuse(self.described() + " number required") }
    }

    pub fn as_text(&self) -> Answer<&str> {
        if let Self::Text(text) = self { Ok(text) } else { refuse(self.described() + " is not a string") }
    }

    pub fn as_items(&self) -> Answer<&[Self]> {
        if let Self::Array(items) = self { Ok(&items.0) } else { refuse(self.described() + " is not an array") }
    }

    /// Something that sorts as a scalar, or an array that starts with one, does; and whether it says all. Comparing
    /// these follows no pointers.
    pub fn summary(&self) -> Option<((bool, u8, u64), bool)> {
        let (first, is_alone) =
            if let Self::Array(items) = self { (items.0.first()?, items.0.len() == 1) } else { (self, true) };
        let (bits, is_exact) = match first {
            Self::Number(number) if !number.is_nan() => {
                let bits = (number + 0.0).to_bits();
                (if *number < 0.0 { !bits } else { bits | 1 << 63 }, true)
            }
            Self::Text(text) => {
                let start = text.bytes().chain([0; 7]).take(7).fold(0, |bits, byte| bits << 8 | u64::from(byte));
                (start << 8 | text.len().min(8) as u64, text.len() < 8)
            }
            _ => return None,
        };
        Some(((self.is_container(), first.rank() as u8, bits), is_exact && is_alone))
    }

    pub fn order(&self, other: &Self) -> Ordering {
        self.order_at(other, 0)
    }

    fn order_at(&self, other: &Self, depth: usize) -> Ordering {
        let first_difference = |mut orders: &mut dyn Iterator<Item = Ordering>| {
            Iterator::find(&mut orders, |order| order.is_ne()).unwrap_or(Ordering::Equal)
        };
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Number(a), Self::Number(b)) => {
                a.partial_cmp(b).unwrap_or(if a.is_nan() { Ordering::Less } else { Ordering::Greater })
            }
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Array(a), Self::Array(b)) if depth < MAX_DEPTH => {
                first_difference(&mut a.0.iter().zip(&b.0).map(|(a, b)| a.order_at(b, depth + 1)))
                    .then(a.0.len().cmp(&b.0.len()))
            }
            (Self::Object(a), Self::Object(b)) if depth < MAX_DEPTH => {
                let keys = a.sorted_keys();
                keys.cmp(&b.sorted_keys()).then_with(|| {
                    first_difference(&mut keys.iter().map(|&key| a.0[key].order_at(&b.0[key], depth + 1)))
                })
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }

    fn mismatch(&self, other: &Self, verb: &str) -> Answer {
        refuse(format!("{} and {} cannot be {verb}", self.described(), other.described()))
    }

    fn merge(&mut self, other: &Self, depth: usize) {
        match (self, other) {
            (Self::Object(ours), Self::Object(theirs)) if depth < MAX_DEPTH => {
                let ours = &mut Rc::make_mut(ours).0;
                theirs.0.iter().for_each(|(key, value)| ours.entry(key.clone()).or_default().merge(value, depth + 1));
            }
            (ours, _) => *ours = other.clone(),
        }
    }
}

impl Members {
    pub fn sorted_keys(&self) -> Vec<&Rc<String>> {
        let mut keys = self.0.keys().collect();
        sort_with(&mut keys, &|a: &&Rc<String>, b| a.cmp(b));
        keys
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut text = Vec::new();
        write(self, &Style::default(), 0, &mut text);
        formatter.write_str(&String::from_utf8_lossy(&text))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.order(other).is_eq()
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.order(other))
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<isize> for Value {
    fn from(number: isize) -> Self {
        Self::Number(number as f64)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(Rc::new(text))
    }
}

impl FromIterator<Self> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self::array(items.into_iter().collect())
    }
}

impl Add for Value {
    type Output = Answer;

    fn add(mut self, other: Self) -> Answer {
        match (&mut self, &other) {
            (Self::Null, _) => return Ok(other),
            (_, Self::Null) => {}
            (Self::Number(a), Self::Number(b)) => *a += b,
            (Self::Text(a), Self::Text(b)) => Rc::make_mut(a).push_str(b),
            (Self::Array(a), Self::Array(b)) => Rc::make_mut(a).0.extend_from_slice(&b.0),
            (Self::Object(a), Self::Object(b)) => Rc::make_mut(a).0.extend(b.0.clone()),
            _ => return self.mismatch(&other, "added"),
        }
        Ok(self)
    }
}

impl Sub for Value {
    type Output = Answer;

    fn sub(self, other: Self) -> Answer {
        match (&self, &other) {
            (Self::Number(a), Self::Number(b)) => Ok(Self::Number(a - b)),
            (Self::Array(a), Self::Array(b)) => {
                let mut unwanted = b.0.clone();
                sort_with(&mut unwanted, &Self::order);
                Ok(a.0
                    .iter()
                    .filter(|item| unwanted.binary_search_by(|other| other.order(item)).is_err())
                    .cloned()
                    .collect())
            }
            _ => self.mismatch(&other, "subtracted"),
        }
    }
}

impl Mul for Value {
    type Output = Answer;

    fn mul(mut self, other: Self) -> Answer {
        match (&self, &other) {
            (Self::Number(a), Self::Number(b)) => Ok(Self::Number(a * b)),
            (Self::Text(text), Self::Number(times)) | (Self::Number(times), Self::Text(text)) => {
                match (*times as usize).max(1) {
                    _ if *times <= 0.0 => Ok(Self::Null),
                    times if text.len().saturating_mul(times) > MAX_LENGTH => refuse("Repeat string result too long"),
                    times => Ok(text.repeat(times).into()),
                }
            }
            (Self::Object(_), Self::Object(_)) => {
                self.merge(&other, 0);
                Ok(self)
            }
            _ => self.mismatch(&other, "multiplied"),
        }
    }
}

impl Div for Value {
    type Output = Answer;

    fn div(self, other: Self) -> Answer {
        match (&self, &other) {
            (Self::Number(_), Self::Number(0.0)) => self.mismatch(&other, "divided because the divisor is zero"),
            (Self::Number(a), Self::Number(b)) => Ok(Self::Number(a / b)),
            (Self::Text(text), Self::Text(separator)) => {
                let keeps_empty = !text.is_empty() && !separator.is_empty();
                Ok(text
                    .split(separator.as_str())
                    .filter(|part| keeps_empty || !part.is_empty())
                    .map(Self::text)
                    .collect())
            }
            _ => self.mismatch(&other, "divided"),
        }
    }
}

impl Rem for Value {
    type Output = Answer;

    fn rem(self, other: Self) -> Answer {
        match (&self, &other) {
            (Self::Number(a), Self::Number(b)) if *b as i64 != 0 => {
                Ok(Self::Number((*a as i64).wrapping_rem(*b as i64) as f64))
            }
            (Self::Number(_), Self::Number(_)) => {
                self.mismatch(&other, "divided (remainder) because the divisor is zero")
            }
            _ => self.mismatch(&other, "divided (remainder)"),
        }
    }
}

impl Neg for Value {
    type Output = Answer;

    fn neg(self) -> Answer {
        if let Self::Number(number) = self {
            Ok(Self::Number(-number))
        } else {
            refuse(self.described() + " cannot be negated")
        }
    }
}
