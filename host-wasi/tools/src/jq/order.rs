//! How values compare. Nothing here recurses on the depth of a value without a limit.

use super::number::compare_digits;
use super::value::{Answer, Map, Text, Value, refuse};
use crate::support::pace::Pace;
use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::rc::Rc;

const DEEPEST_CONTAINMENT: usize = 1000;
const CONTAINMENT_STEPS: usize = 20_000;
const STEPS_WITHOUT_MEMORY: usize = 10_000;
/// How many light values are sorted without a pause.
const LIGHT_RUN: usize = 16_384;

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

/// Values that share their parts can be far larger as trees than in memory. A long comparison therefore remembers the
/// pairs of shared containers that it has met, and passes over them the next time.
#[derive(Default)]
struct Acquaintance {
    steps: usize,
    pairs: BTreeSet<[*const (); 2]>,
}

fn address_if_shared(value: &Value) -> Option<*const ()> {
    match value {
        Value::Array(items) if Rc::strong_count(items) > 1 => Some(Rc::as_ptr(items).cast()),
        Value::Object(map) if Rc::strong_count(map) > 1 => Some(Rc::as_ptr(map).cast()),
        _ => None,
    }
}

impl Acquaintance {
    #[inline]
    fn has_met(&mut self, left: &Value, right: &Value) -> bool {
        self.steps += 1 + left.text().map_or(0, |text| text.len() / 64);
        self.steps > STEPS_WITHOUT_MEMORY
            && address_if_shared(left)
                .zip(address_if_shared(right))
                .is_some_and(|pair| !self.pairs.insert(pair.into()))
    }
}

/// A total order, as sorting needs.
pub fn sort_order(left: &Value, right: &Value) -> Ordering {
    counted_order(left, right, drop)
}

/// [`sort_order`], which also tells `count` how many steps it took.
#[inline]
pub fn counted_order(left: &Value, right: &Value, count: impl FnOnce(usize)) -> Ordering {
    let mut pending = Vec::new();
    let mut order = compare_surfaces(left, right, &mut pending);
    if pending.is_empty() {
        count(1 + left.size() / 64);
        return order;
    }
    let mut known = Acquaintance::default();
    while let (Ordering::Equal, Some(next)) = (order, pending.pop()) {
        let (left, right) = match next {
            Pending::Pair(left, right) => (left, right),
            Pending::Items([left, left_rest @ ..], [right, right_rest @ ..]) => {
                pending.push(Pending::Items(left_rest, right_rest));
                (left, right)
            }
            Pending::Items(left, right) => {
                order = left.len().cmp(&right.len());
                continue;
            }
        };
        if !known.has_met(left, right) {
            order = compare_surfaces(left, right, &mut pending);
        }
    }
    count(known.steps + left.size());
    order
}

/// `==`, which also tells `count` how many steps it took.
#[inline]
pub fn equal(left: &Value, right: &Value, count: impl FnOnce(usize)) -> bool {
    let mut pending = Vec::new();
    let mut is_equal = surfaces_are_equal(left, right, &mut pending);
    if pending.is_empty() {
        count(1 + left.size() / 64);
        return is_equal;
    }
    let mut known = Acquaintance::default();
    while is_equal && let Some((left, right)) = pending.pop() {
        is_equal = known.has_met(left, right) || surfaces_are_equal(left, right, &mut pending);
    }
    count(known.steps + pending.len());
    is_equal
}

fn surfaces_are_equal<'a>(
    left: &'a Value,
    right: &'a Value,
    pending: &mut Vec<(&'a Value, &'a Value)>,
) -> bool {
    match (left, right) {
        (Value::Number(_) | Value::Literal(_), _) => {
            compare_numbers(left, right) == Some(Ordering::Equal)
        }
        _ if left.is_same(right) => true,
        _ if left.size() != right.size() => false,
        (Value::Text(left), Value::Text(right)) => left == right,
        (Value::Array(left), Value::Array(right)) => {
            pending.extend(left.iter().zip(right.iter()));
            true
        }
        (Value::Object(left), Value::Object(right)) => left.entries().iter().all(|(key, left)| {
            right
                .get(key)
                .map(|right| pending.push((left, right)))
                .is_some()
        }),
        _ => false,
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        equal(self, other, drop)
    }
}

/// Whether comparing it with anything is quick.
fn is_light(value: &Value) -> bool {
    let is_short_scalar = |value: &Value| !value.is_container() && value.size() <= 1024;
    let mut members = (0..value.size()).map_while(|index| value.member(index));
    is_short_scalar(value) || (value.size() <= 16 && members.all(is_short_scalar))
}

pub async fn sort_by_value<'a, T: Copy>(
    items: &mut [T],
    value: impl Fn(&T) -> &'a Value,
    pace: &Pace,
) {
    let are_light = items.iter().map(&value).all(is_light);
    let run = if are_light { LIGHT_RUN } else { 1 };
    let order =
        |left: &T, right: &T| counted_order(value(left), value(right), |steps| pace.count(steps));
    pace.sort(items, run, order).await;
}

pub async fn sorted<'a>(items: &'a [Value], pace: &Pace) -> Vec<&'a Value> {
    let mut sorted = Vec::from_iter(items);
    sort_by_value(&mut sorted, |item| item, pace).await;
    sorted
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
