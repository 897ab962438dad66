//! How values compare. Nothing here recurses on the depth of a value without a limit.

use super::number::compare_digits;
use super::value::{Answer, Map, Text, Value, refuse};
use std::cell::Cell;
use std::cmp::Ordering;

const DEEPEST_CONTAINMENT: usize = 1000;
const CONTAINMENT_STEPS: usize = 20_000;

fn rank(value: &Value) -> u8 {
    match value {
        Value::Null => 0,
        Value::Bool(truth) => 1 + u8::from(*truth),
        Value::Number(number) if number.is_nan() => 3,
        Value::Number(_) | Value::Literal(_) => 4,
        Value::Text(_) => 5,
        Value::Array(_) => 6,
        Value::Object(_) => 7,
    }
}

pub fn sorted_entries(map: &Map) -> Vec<&(Text, Value)> {
    let mut entries: Vec<_> = map.entries().iter().collect();
    entries.sort_unstable_by_key(|(key, _)| key);
    entries
}

/// For two numbers. As in jq, digits beyond a double's count only if both have them, and NaN is less than itself.
fn compare_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    let (left_number, right_number) = (left.number()?, right.number()?);
    Some(match left_number.partial_cmp(&right_number) {
        None if left_number.is_nan() => Ordering::Less,
        None => Ordering::Greater,
        Some(Ordering::Equal)
            if matches!((left, right), (Value::Literal(_), Value::Literal(_))) =>
        {
            compare_digits(left, right)
        }
        Some(order) => order,
    })
}

/// What `<` goes by.
pub fn compare(left: &Value, right: &Value) -> Ordering {
    compare_numbers(left, right).unwrap_or_else(|| sort_order(left, right))
}

/// What is left to compare, last first.
enum Pending<'a> {
    Items(&'a [Value], &'a [Value]),
    Pair(&'a Value, &'a Value),
}

fn compare_surfaces<'a>(
    left: &'a Value,
    right: &'a Value,
    pending: &mut Vec<Pending<'a>>,
) -> Ordering {
    match (left, right) {
        (Value::Text(left), Value::Text(right)) => return left.cmp(right),
        _ if left.is_same(right) => {}
        (Value::Array(left), Value::Array(right)) => pending.push(Pending::Items(left, right)),
        (Value::Object(left), Value::Object(right)) => {
            let (left, right) = (sorted_entries(left), sorted_entries(right));
            pending.extend(
                left.iter()
                    .zip(&right)
                    .rev()
                    .map(|(left, right)| Pending::Pair(&left.1, &right.1)),
            );
            return left
                .iter()
                .map(|entry| &entry.0)
                .cmp(right.iter().map(|entry| &entry.0));
        }
        _ => {
            let has_digits =
                matches!(left, Value::Literal(_)) || matches!(right, Value::Literal(_));
            return match left
                .number()
                .zip(right.number())
                .and_then(|(left, right)| left.partial_cmp(&right))
            {
                Some(Ordering::Equal) if has_digits => compare_digits(left, right),
                order => order.unwrap_or_else(|| rank(left).cmp(&rank(right))),
            };
        }
    }
    Ordering::Equal
}

/// A total order, as sorting needs.
pub fn sort_order(left: &Value, right: &Value) -> Ordering {
    let mut pending = Vec::new();
    let mut order = compare_surfaces(left, right, &mut pending);
    while let (Ordering::Equal, Some(next)) = (order, pending.pop()) {
        order = match next {
            Pending::Pair(left, right) => compare_surfaces(left, right, &mut pending),
            Pending::Items([left, left_rest @ ..], [right, right_rest @ ..]) => {
                pending.push(Pending::Items(left_rest, right_rest));
                compare_surfaces(left, right, &mut pending)
            }
            Pending::Items(left, right) => left.len().cmp(&right.len()),
        };
    }
    order
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        let (mut next, mut pending) = (Some((self, other)), Vec::new());
        while let Some((left, right)) = next {
            match (left, right) {
                (Value::Number(_) | Value::Literal(_), _) => {
                    if compare_numbers(left, right) != Some(Ordering::Equal) {
                        return false;
                    }
                }
                _ if left.is_same(right) => {}
                _ if left.size() != right.size() => return false,
                (Value::Text(left), Value::Text(right)) if left == right => {}
                (Value::Array(left), Value::Array(right)) => {
                    pending.extend(left.iter().zip(right.iter()))
                }
                (Value::Object(left), Value::Object(right)) => {
                    for (key, left) in left.entries() {
                        let Some(right) = right.get(key) else {
                            return false;
                        };
                        pending.push((left, right));
                    }
                }
                _ => return false,
            }
            next = pending.pop();
        }
        true
    }
}

/// Fails with null once it has no steps left.
fn contains_within<'a>(
    whole: &'a Value,
    part: &'a Value,
    depth: usize,
    steps: &Cell<usize>,
) -> Answer<bool> {
    steps.set(steps.get().checked_sub(1).ok_or(Value::Null)?);
    let holds = |whole, part| contains_within(whole, part, depth + 1, steps);
    let deciding = match (whole, part) {
        _ if depth > DEEPEST_CONTAINMENT => return refuse("Containment check too deep"),
        (Value::Text(whole), Value::Text(part)) => return Ok(whole.contains(part.as_str())),
        (Value::Array(whole), Value::Array(part)) => {
            let find = |part| {
                whole
                    .iter()
                    .map(|whole| holds(whole, part))
                    .find(|found| !matches!(found, Ok(false)))
            };
            part.iter()
                .map(|part| find(part).unwrap_or(Ok(false)))
                .find(|found| !matches!(found, Ok(true)))
        }
        (Value::Object(whole), Value::Object(part)) => {
            let find = |(key, part): &'a (Text, Value)| {
                whole.get(key).map_or(Ok(false), |whole| holds(whole, part))
            };
            part.entries()
                .iter()
                .map(find)
                .find(|found| !matches!(found, Ok(true)))
        }
        _ => return Ok(whole == part),
    };
    deciding.unwrap_or(Ok(true))
}

/// The work can grow as the product of the sizes. If it is too much to do without a pause, this gives null.
pub fn contains(whole: &Value, part: &Value) -> Answer {
    match contains_within(whole, part, 0, &CONTAINMENT_STEPS.into()) {
        Err(Value::Null) => Ok(Value::Null),
        answer => answer.map(Value::Bool),
    }
}
