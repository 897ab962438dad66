//! Associative arrays, and the orders in which they are visited.

use super::value::{Map, Numerals, Text, Value, as_integer};
use crate::support::order::sort_with;
use indexmap::Equivalent;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use tellin_text::bytes::same;

/// A subscript. Text that is the plain form of a whole number is always stored as that number.
#[derive(Clone)]
pub enum Key {
    Integer(i64),
    Text(Text),
    /// These two equal the others of the same text. They came from input that looks like a number, as gawk remembers.
    InputInteger(i64),
    InputNumber(Rc<[u8]>),
}

enum Identity<'a> {
    Whole(i64),
    Bytes(&'a [u8]),
}

impl PartialEq for Key {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.identity().equivalent(other)
    }
}

impl Eq for Key {}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state)
    }
}

impl Hash for Identity<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Self::Whole(whole) => state.write_i64(whole),
            Self::Bytes(bytes) => state.write(bytes),
        }
    }
}

impl Equivalent<Key> for Identity<'_> {
    #[inline]
    fn equivalent(&self, key: &Key) -> bool {
        match (self, key.identity()) {
            (Self::Whole(ours), Identity::Whole(theirs)) => *ours == theirs,
            (Self::Bytes(ours), Identity::Bytes(theirs)) => same(ours, theirs),
            _ => false,
        }
    }
}

impl Array {
    /// The fast path to an element that exists, for the subscripts that need not be made into a [`Key`] first.
    #[inline]
    pub fn existing(&mut self, subscript: &Value) -> Option<&mut Value> {
        let identity = match subscript {
            Value::Number(number) => Identity::Whole(as_integer(*number)?),
            Value::Text(text) | Value::Input(text) => {
                plain_integer(text).map_or(Identity::Bytes(text), Identity::Whole)
            }
            _ => return None,
        };
        self.0.get_mut(&identity)
    }
}

/// The number of which `text` is the plain form.
#[inline]
fn plain_integer(text: &[u8]) -> Option<i64> {
    let digits = match text {
        [b'0'] => return Some(0),
        [b'1'..=b'9', ..] => text,
        [b'-', b'1'..=b'9', ..] => &text[1..],
        _ => return None,
    };
    let sign = if digits.len() < text.len() { -1 } else { 1 };
    digits.iter().try_fold(0i64, |whole, &digit| {
        let digit = digit.is_ascii_digit().then(|| i64::from(digit - b'0'))?;
        // Only so many digits can overflow, and checking is slow in WebAssembly.
        match digits.len() {
            ..=18 => Some(whole * 10 + sign * digit),
            _ => whole.checked_mul(10)?.checked_add(sign * digit),
        }
    })
}

impl Key {
    #[inline]
    pub fn new(value: &Value, format: &[u8], numerals: Numerals) -> Self {
        match value {
            Value::Number(number) if let Some(whole) = as_integer(*number) => Self::Integer(whole),
            Value::Subscript(subscript) => Self::Integer(subscript.whole),
            Value::Input(text) => match Self::from_text(text.clone()) {
                Self::Integer(whole) => Self::InputInteger(whole),
                _ if value.numeric(numerals).is_some() => Self::InputNumber(Rc::from(&text[..])),
                key => key,
            },
            _ => Self::from_text(value.to_text(format)),
        }
    }

    #[inline]
    fn identity(&self) -> Identity<'_> {
        match self {
            Self::Integer(whole) | Self::InputInteger(whole) => Identity::Whole(*whole),
            Self::Text(text) => Identity::Bytes(text),
            Self::InputNumber(text) => Identity::Bytes(text),
        }
    }

    pub fn whole(&self) -> Option<i64> {
        if let Identity::Whole(whole) = self.identity() {
            Some(whole)
        } else {
            None
        }
    }

    #[inline]
    pub fn from_text(text: Text) -> Self {
        plain_integer(&text).map_or(Self::Text(text), Self::Integer)
    }

    pub fn text(&self) -> Text {
        match self {
            Self::Integer(whole) | Self::InputInteger(whole) => {
                Text::new(itoa::Buffer::new().format(*whole).as_bytes())
            }
            Self::Text(text) => text.clone(),
            Self::InputNumber(text) => Text::new(text),
        }
    }

    fn position(&self) -> Option<i64> {
        self.whole()
            .filter(|position| (0..=0x7fff_ffff).contains(position))
    }
}

#[derive(Default)]
pub struct Array(pub Map<Key, Value>);

impl Drop for Array {
    /// Without recursion, as arrays can be nested to any depth.
    fn drop(&mut self) {
        let mut waiting = vec![std::mem::take(&mut self.0)];
        while let Some(elements) = waiting.pop() {
            for value in elements.into_values() {
                if let Value::Array(inner) = value
                    && let Some(inner) =
                        Rc::into_inner(inner).filter(|inner| !inner.borrow().0.is_empty())
                {
                    waiting.push(std::mem::take(&mut inner.borrow_mut().0));
                }
            }
        }
    }
}

/// Rearranges `keys`, given in the order of their arrival, as gawk's chained hash table would hold them. POSIX leaves
/// the order open, but a script's output should not change with its host.
fn hashed_order(keys: Vec<&Key>) -> Vec<&Key> {
    const SIZES: [usize; 12] = [
        13, 127, 1021, 8191, 16381, 32749, 65497, 131101, 262147, 524309, 1048583, 2097169,
    ];
    let hash = |key: &Key| {
        key.text().iter().fold(0u32, |hash, &byte| {
            hash.wrapping_mul(65599).wrapping_add(byte as i8 as u32)
        })
    };
    let hashes: Vec<u32> = keys.iter().map(|key| hash(key)).collect();
    let mut order: Vec<usize> = Vec::new();
    for (round, size) in SIZES.into_iter().enumerate() {
        // Each chain has its newest key first. A table holds fewer than three keys for each chain.
        order.extend(
            order.len()..if round + 1 < SIZES.len() {
                keys.len().min(3 * size - 1)
            } else {
                keys.len()
            },
        );
        let (mut heads, mut links) = (vec![None; size], vec![None; order.len()]);
        for index in order.drain(..) {
            links[index] = heads[hashes[index] as usize % size].replace(index);
        }
        order.extend(
            heads
                .into_iter()
                .flat_map(|head| std::iter::successors(head, |&index| links[index])),
        );
        if order.len() == keys.len() {
            break;
        }
    }
    order.into_iter().map(|index| keys[index]).collect()
}

fn compare_numbers(a: &Value, b: &Value, numerals: Numerals) -> Ordering {
    a.number(numerals)
        .partial_cmp(&b.number(numerals))
        .unwrap_or(Ordering::Equal)
}

/// Gives the form in which text is compared.
type Fold<'a> = &'a dyn Fn(Text) -> Text;

fn compare_texts(a: &Value, b: &Value, fold: Fold) -> Ordering {
    fold(a.to_text(b"%.6g")).cmp(&fold(b.to_text(b"%.6g")))
}

/// Numbers come before text.
fn compare_by_type(a: &Value, b: &Value, fold: Fold, numerals: Numerals) -> Ordering {
    match (a.numeric(numerals), b.numeric(numerals)) {
        (Some(_), Some(_)) => compare_numbers(a, b, numerals),
        (None, None) => compare_texts(a, b, fold),
        (a, b) => b.is_some().cmp(&a.is_some()),
    }
}

impl Array {
    pub fn set(&mut self, key: &[u8], value: Value) {
        self.0.insert(Key::from_text(Text::new(key)), value);
    }

    /// gawk chooses how to hold an array by its first key.
    pub fn is_keyed_by_text(&self) -> bool {
        self.0.first().is_some_and(|(key, _)| key.whole().is_none())
    }

    /// Adds an element after those numbered from 1.
    pub fn push(&mut self, value: Value) {
        self.0.insert(Key::Integer(self.0.len() as i64 + 1), value);
    }

    /// The subscripts, in an order such as `@val_num_desc`.
    pub fn keys(&self, order: &[u8], fold: Fold, numerals: Numerals) -> Result<Vec<Key>, String> {
        if matches!(order, b"" | b"@unsorted") {
            let is_list = self
                .0
                .first()
                .is_some_and(|(key, _)| key.position().is_some());
            let (mut positions, others): (Vec<_>, _) = self
                .0
                .keys()
                .partition(|key| is_list && key.position().is_some());
            sort_with(&mut positions, &|a, b| a.position().cmp(&b.position()));
            return Ok(hashed_order(others)
                .into_iter()
                .chain(positions)
                .cloned()
                .collect());
        }
        let words: Vec<&[u8]> = order.split(|&byte| byte == b'_').collect();
        let [
            part @ (b"@ind" | b"@val"),
            how @ (b"str" | b"num" | b"type"),
            way @ (b"asc" | b"desc"),
        ] = words[..]
        else {
            return Err(format!(
                "there is no order `{}': use one such as @val_num_asc",
                order.escape_ascii()
            ));
        };
        let mut entries: Vec<_> = self
            .0
            .iter()
            .map(|(key, value)| (Value::Text(key.text()), value, key))
            .collect();
        sort_with(&mut entries, &|a, b| {
            let (ours, theirs) = if part == b"@ind" {
                (&a.0, &b.0)
            } else {
                (a.1, b.1)
            };
            let order = match how {
                b"num" => compare_numbers(ours, theirs, numerals)
                    .then_with(|| compare_texts(ours, theirs, fold)),
                b"str" => compare_texts(ours, theirs, fold),
                _ => compare_by_type(ours, theirs, fold, numerals),
            };
            let is_array = |value: &Value| matches!(value, Value::Array(_));
            let order = is_array(ours)
                .cmp(&is_array(theirs))
                .then(order)
                .then_with(|| compare_texts(&a.0, &b.0, fold));
            if way == b"desc" {
                order.reverse()
            } else {
                order
            }
        });
        Ok(entries.into_iter().map(|(_, _, key)| key.clone()).collect())
    }
}
