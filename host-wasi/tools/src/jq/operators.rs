//! The binary operators. Each changes its left operand in place when nothing else holds it.

use super::builtins::Library;
use super::order::{compare, counted_order, sorted};
use super::value::{Answer, Map, Value, refuse};
use crate::support::pace::Pace;
use std::ops::DerefMut;
use std::rc::Rc;

const LONGEST_REPEAT: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    /// What `//=` does to each value.
    OrElse,
}

impl Operator {
    pub fn apply(self, left: Value, right: Value, library: &mut Library) -> Answer {
        let holds = match self {
            Self::Add => return add(left, &right),
            Self::Subtract => return subtract(left, right, library),
            Self::Multiply => return multiply(left, right, library),
            Self::Divide => return divide(&left, &right),
            Self::Remainder => return remainder(&left, &right),
            Self::OrElse => return Ok(if left.is_true() { left } else { right }),
            Self::Equal => left == right,
            Self::Unequal => left != right,
            Self::Less => compare(&left, &right).is_lt(),
            Self::AtMost => compare(&left, &right).is_le(),
            Self::Greater => compare(&left, &right).is_gt(),
            Self::AtLeast => compare(&left, &right).is_ge(),
        };
        Ok(holds.into())
    }
}

fn numbers(left: &Value, right: &Value, complaint: &str) -> Answer<(f64, f64)> {
    left.number()
        .zip(right.number())
        .ok_or_else(|| left.fault_with(right, complaint))
}

pub fn add(mut left: Value, right: &Value) -> Answer {
    match (&mut left, right) {
        (Value::Null, _) => return Ok(right.clone()),
        (_, Value::Null) => {}
        (Value::Text(left), Value::Text(right)) => Rc::make_mut(left).push_str(right),
        (Value::Array(left), Value::Array(right)) => Rc::make_mut(left).extend_from_slice(right),
        (Value::Object(left), Value::Object(right)) => {
            Rc::make_mut(left).extend(right.entries().iter().cloned());
        }
        _ => {
            return numbers(&left, right, "cannot be added")
                .map(|(left, right)| (left + right).into());
        }
    }
    Ok(left)
}

async fn difference(items: &[Value], unwanted: &[Value], pace: &Pace) -> Value {
    let (unwanted, mut kept) = (sorted(unwanted, pace).await, Vec::new());
    for item in items {
        let found = unwanted
            .binary_search_by(|other| counted_order(other, item, |steps| pace.count(steps)));
        if !found.is_ok_and(|at| unwanted[at] == item) {
            kept.push(item.clone());
        }
        pace.step().await;
    }
    kept.into()
}

fn subtract(left: Value, right: Value, library: &mut Library) -> Answer {
    match (left, right) {
        (Value::Array(items), Value::Array(unwanted)) => {
            library.defer(async move |pace| Ok(difference(&items, &unwanted, pace).await))
        }
        (left, right) => numbers(&left, &right, "cannot be subtracted")
            .map(|(left, right)| (left - right).into()),
    }
}

fn repeat(text: &str, times: f64) -> Answer {
    match text.len().saturating_mul(times as usize) {
        _ if times < 0.0 || times.is_nan() => Ok(Value::Null),
        0 => Ok("".into()),
        LONGEST_REPEAT.. => refuse("Repeat string result too long"),
        _ => Ok(text.repeat(times as usize).into()),
    }
}

/// Objects under the same key are merged too.
async fn merge(target: &mut Map, source: &Map, pace: &Pace) {
    let mut pending = vec![(target, source)];
    while let Some((target, source)) = pending.pop() {
        pace.count(target.entries().len() + source.entries().len());
        pace.step().await;
        for (key, value) in source.entries() {
            if !matches!(
                (target.get(key), value),
                (Some(Value::Object(_)), Value::Object(_))
            ) {
                target.insert(key.clone(), value.clone());
            }
        }
        for (key, value) in target.entries_mut() {
            if let (Value::Object(target), Some(Value::Object(source))) = (value, source.get(key))
                && !Rc::ptr_eq(target, source)
            {
                pending.push((Rc::make_mut(target).deref_mut(), source));
            }
        }
    }
}

fn multiply(left: Value, right: Value, library: &mut Library) -> Answer {
    if let Some((text, times)) = left
        .text()
        .zip(right.number())
        .or(right.text().zip(left.number()))
    {
        return repeat(text, times);
    }
    match (left, right) {
        (Value::Object(mut target), Value::Object(source)) => library.defer(async move |pace| {
            merge(Rc::make_mut(&mut target).deref_mut(), &source, pace).await;
            Ok(Value::Object(target))
        }),
        (left, right) => numbers(&left, &right, "cannot be multiplied")
            .map(|(left, right)| (left * right).into()),
    }
}

pub fn split(text: &str, separator: &str) -> Value {
    if text.is_empty() || separator.is_empty() {
        return text
            .chars()
            .map(|letter| String::from(letter).into())
            .collect();
    }
    text.split(separator).map(Value::from).collect()
}

fn divide(left: &Value, right: &Value) -> Answer {
    if let Some((text, separator)) = left.text().zip(right.text()) {
        return Ok(split(text, separator));
    }
    match numbers(left, right, "cannot be divided")? {
        (_, 0.0) => Err(left.fault_with(right, "cannot be divided because the divisor is zero")),
        (dividend, divisor) => Ok((dividend / divisor).into()),
    }
}

fn remainder(left: &Value, right: &Value) -> Answer {
    let (dividend, divisor) = numbers(left, right, "cannot be divided (remainder)")?;
    match divisor as i64 {
        _ if dividend.is_nan() || divisor.is_nan() => Ok(f64::NAN.into()),
        0 => Err(left.fault_with(
            right,
            "cannot be divided (remainder) because the divisor is zero",
        )),
        divisor => Ok(((dividend as i64).wrapping_rem(divisor) as f64).into()),
    }
}
