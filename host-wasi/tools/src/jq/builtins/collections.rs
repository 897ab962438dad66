//! Functions on arrays and objects.

use super::Natives;
use crate::jq::operators::add;
use crate::jq::order::{compare, sort_order};
use crate::jq::paths::{has, index};
use crate::jq::value::{Answer, Map, Value, refuse};

pub const NATIVES: Natives = &[
    ("keys_unsorted", 0, |input, _, _| {
        keys(&input).map(Value::from)
    }),
    ("keys", 0, |input, _, _| {
        keys(&input).map(|keys| sorted(&keys).into())
    }),
    ("to_entries", 0, |input, _, _| to_entries(&input)),
    ("from_entries", 0, |input, _, _| from_entries(&input)),
    ("add", 0, |input, _, _| {
        input.members()?.try_fold(Value::Null, add)
    }),
    ("reverse", 0, |input, _, _| reverse(input)),
    ("flatten", 1, |input, [depth, ..], _| {
        flatten(&input, &depth)
    }),
    ("join", 1, |input, [separator, ..], _| {
        join(&input, &separator)
    }),
    ("indices", 1, |input, [part, ..], _| indices(&input, part)),
    ("bsearch", 1, |input, [wanted, ..], _| {
        bisect(&input, &wanted)
    }),
    ("sort", 0, |input, _, _| {
        sortable(&input).map(|items| sorted(items).into())
    }),
    ("unique", 0, |input, _, _| {
        let mut items = sorted(sortable(&input)?);
        items.dedup();
        Ok(items.into())
    }),
    ("min", 0, |input, _, _| extreme(&input, &input, true)),
    ("max", 0, |input, _, _| extreme(&input, &input, false)),
    ("_min_by", 1, |input, [keys, ..], _| {
        extreme(&input, &keys, true)
    }),
    ("_max_by", 1, |input, [keys, ..], _| {
        extreme(&input, &keys, false)
    }),
    ("_sort_by", 1, |input, [keys, ..], _| {
        Ok(items_of(&by_key(&input, &keys)?))
    }),
    ("_group_by", 1, |input, [keys, ..], _| {
        Ok(by_key(&input, &keys)?
            .chunk_by(|left, right| left.0 == right.0)
            .map(items_of)
            .collect())
    }),
];

fn keys(container: &Value) -> Answer<Vec<Value>> {
    container
        .members()
        .map(drop)
        .map_err(|_| container.fault("has no keys"))?;
    Ok((0..container.size())
        .map(|index| container.key(index))
        .collect())
}

fn to_entries(container: &Value) -> Answer {
    let names = ["key", "value"].map(|name| Value::from(name).into_text());
    let entry = |(key, value): (Value, &Value)| {
        Map::from_iter(names.clone().into_iter().zip([key, value.clone()])).into()
    };
    Ok(keys(container)?
        .into_iter()
        .zip(container.members()?)
        .map(entry)
        .collect())
}

fn from_entries(entries: &Value) -> Answer {
    let (key_names, [value, other_value]) = (
        ["key", "Key", "name", "Name"].map(Value::from),
        ["value", "Value"].map(Value::from),
    );
    let mut map = Map::default();
    for entry in entries.members()? {
        let or_next = |found: Value, name| {
            if found.is_true() {
                Ok(found)
            } else {
                index(entry, name)
            }
        };
        match key_names.iter().try_fold(Value::Null, or_next)? {
            Value::Text(key) => map.insert(
                key,
                index(
                    entry,
                    if has(entry, &value)? {
                        &value
                    } else {
                        &other_value
                    },
                )?,
            ),
            other => return refuse(format!("Cannot use {} as object key", other.described())),
        };
    }
    Ok(map.into())
}

fn reverse(input: Value) -> Answer {
    match input.items() {
        Some(items) => Ok(items.iter().rev().cloned().collect()),
        None => match super::length(input.clone())?.number() {
            Some(length) if length > 0.0 => index(&input, &(length - 1.0).into()),
            _ => Ok(Vec::new().into()),
        },
    }
}

fn flatten(container: &Value, depth: &Value) -> Answer {
    if compare(depth, &0.0.into()).is_lt() {
        return refuse("flatten depth must not be negative");
    }
    let deepest = depth
        .number()
        .ok_or_else(|| depth.fault("number required"))?;
    let (mut flat, mut open) = (Vec::new(), Vec::new());
    for member in container.members()? {
        open.push(std::slice::from_ref(member).iter());
        while let Some(items) = open.last_mut() {
            match items.next() {
                Some(Value::Array(inner)) if open.len() as f64 != deepest + 1.0 => {
                    open.push(inner.iter())
                }
                Some(item) => flat.push(item.clone()),
                None => _ = open.pop(),
            }
        }
    }
    Ok(flat.into())
}

fn join(container: &Value, separator: &Value) -> Answer {
    container
        .members()?
        .enumerate()
        .try_fold("".into(), |text, (index, item)| {
            let text = if index > 0 {
                add(text, separator)?
            } else {
                text
            };
            match item {
                Value::Bool(_) | Value::Number(_) | Value::Literal(_) => {
                    add(text, &item.to_string().into())
                }
                _ => add(text, item),
            }
        })
}

/// In a string they count characters, and may overlap.
fn indices(whole: &Value, part: Value) -> Answer {
    let Some((text, wanted)) = whole.text().zip(part.text()) else {
        let is_one_item = whole.items().is_some() && part.items().is_none();
        return index(whole, &if is_one_item { vec![part].into() } else { part });
    };
    let starts = text
        .char_indices()
        .map(|(offset, _)| &text[offset..])
        .enumerate();
    Ok(starts
        .filter(|(_, rest)| !wanted.is_empty() && rest.starts_with(wanted))
        .map(|(at, _)| at.into())
        .collect())
}

fn bisect(sorted: &Value, wanted: &Value) -> Answer {
    let items = sorted
        .items()
        .ok_or_else(|| sorted.fault("cannot be searched from"))?;
    let mut range = 0..items.len();
    while !range.is_empty() {
        let middle = range.start + range.len() / 2;
        match compare(wanted, &items[middle]) {
            std::cmp::Ordering::Equal => return Ok(middle.into()),
            std::cmp::Ordering::Less => range.end = middle,
            std::cmp::Ordering::Greater => range.start = middle + 1,
        }
    }
    Ok((-1.0 - range.start as f64).into())
}

fn sortable(input: &Value) -> Answer<&[Value]> {
    input
        .items()
        .ok_or_else(|| input.fault("cannot be sorted, as it is not an array"))
}

fn sorted(items: &[Value]) -> Vec<Value> {
    let mut items = items.to_vec();
    items.sort_by(sort_order);
    items
}

/// Each item after its key, in the order of those.
fn by_key<'a>(input: &'a Value, keys: &'a Value) -> Answer<Vec<(&'a Value, &'a Value)>> {
    let arrays = keys.items().zip(input.items());
    let (keys, items) = arrays
        .ok_or_else(|| input.fault_with(keys, "cannot be sorted, as they are not both arrays"))?;
    // Most keys are arrays of one value, and compare faster without the array.
    let are_single = keys.iter().all(|key| key.size() == 1);
    let keys = keys
        .iter()
        .map(|key| key.member(0).filter(|_| are_single).unwrap_or(key));
    let mut pairs: Vec<_> = keys.zip(items).collect();
    pairs.sort_by(|left, right| sort_order(left.0, right.0));
    Ok(pairs)
}

fn items_of(pairs: &[(&Value, &Value)]) -> Value {
    pairs.iter().map(|&(_, item)| item.clone()).collect()
}

/// The first of the least, or the last of the greatest.
fn extreme(input: &Value, keys: &Value, is_least: bool) -> Answer {
    let arrays = keys.items().zip(input.items());
    let (keys, items) = arrays.ok_or_else(|| input.fault_with(keys, "cannot be iterated over"))?;
    let pairs = keys.iter().zip(items);
    let best = pairs.reduce(|best, next| {
        if compare(next.0, best.0).is_lt() == is_least {
            next
        } else {
            best
        }
    });
    Ok(best.map(|(_, item)| item.clone()).unwrap_or_default())
}
