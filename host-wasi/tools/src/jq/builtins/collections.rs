//! Functions on arrays and objects.

use super::Natives;
use crate::jq::operators::add;
use crate::jq::order::{compare, counted_order, equal, sort_by_value, sorted};
use crate::jq::paths::{has, index, occurrences};
use crate::jq::value::{Answer, Map, Value, refuse};
use crate::support::pace::Pace;

pub const NATIVES: Natives = &[
    ("keys_unsorted", 0, |input, _, _| {
        keys(&input).map(Value::from)
    }),
    ("keys", 0, |input, _, library| {
        library.defer(async move |pace| {
            Ok(sorted(&keys(&input)?, pace)
                .await
                .into_iter()
                .cloned()
                .collect())
        })
    }),
    ("to_entries", 0, |input, _, _| to_entries(&input)),
    ("from_entries", 0, |input, _, _| from_entries(&input)),
    ("add", 0, |input, _, library| {
        library.defer(async move |pace| sum(&input, pace).await)
    }),
    ("reverse", 0, |input, _, _| reverse(input)),
    ("flatten", 1, |input, [depth, ..], library| {
        library.defer(async move |pace| flatten(&input, &depth, pace).await)
    }),
    ("join", 1, |input, [separator, ..], library| {
        library.defer(async move |pace| join(&input, &separator, pace).await)
    }),
    ("indices", 1, |input, [part, ..], _| indices(&input, part)),
    ("bsearch", 1, |input, [wanted, ..], _| {
        bisect(&input, &wanted)
    }),
    ("sort", 0, |input, _, library| {
        library.defer(async move |pace| {
            Ok(sorted(sortable(&input)?, pace)
                .await
                .into_iter()
                .cloned()
                .collect())
        })
    }),
    ("unique", 0, |input, _, library| {
        library.defer(async move |pace| unique(sortable(&input)?, pace).await)
    }),
    ("min", 0, |input, _, library| {
        library.defer(async move |pace| extreme(&input, &input, true, pace).await)
    }),
    ("max", 0, |input, _, library| {
        library.defer(async move |pace| extreme(&input, &input, false, pace).await)
    }),
    ("_min_by", 1, |input, [keys, ..], library| {
        library.defer(async move |pace| extreme(&input, &keys, true, pace).await)
    }),
    ("_max_by", 1, |input, [keys, ..], library| {
        library.defer(async move |pace| extreme(&input, &keys, false, pace).await)
    }),
    ("_sort_by", 1, |input, [keys, ..], library| {
        library.defer(async move |pace| Ok(items_of(&by_key(&input, &keys, pace).await?)))
    }),
    ("_group_by", 1, |input, [keys, ..], library| {
        library.defer(async move |pace| {
            let pairs = by_key(&input, &keys, pace).await?;
            Ok(groups(&pairs, pace)
                .await
                .into_iter()
                .map(items_of)
                .collect())
        })
    }),
];

/// An item after its key.
type Keyed<'a> = (&'a Value, &'a Value);

async fn sum(container: &Value, pace: &Pace) -> Answer {
    let mut total = Value::Null;
    for term in container.members()? {
        total = add(total, term)?;
        pace.count(term.size());
        pace.step().await;
    }
    Ok(total)
}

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

async fn flatten(container: &Value, depth: &Value, pace: &Pace) -> Answer {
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
            pace.step().await;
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

async fn join(container: &Value, separator: &Value, pace: &Pace) -> Answer {
    let mut text = Value::from("");
    for (index, item) in container.members()?.enumerate() {
        if index > 0 {
            text = add(text, separator)?;
        }
        text = match item {
            Value::Bool(_) | Value::Number(_) | Value::Literal(_) => {
                add(text, &item.to_string().into())?
            }
            _ => add(text, item)?,
        };
        pace.count_bytes(item.size() + separator.size());
        pace.step().await;
    }
    Ok(text)
}

/// In a string they count characters, and may overlap.
fn indices(whole: &Value, part: Value) -> Answer {
    let Some((text, wanted)) = whole.text().zip(part.text()) else {
        let is_one_item = whole.items().is_some() && part.items().is_none();
        return index(whole, &if is_one_item { vec![part].into() } else { part });
    };
    let [letters, wanted] = [text, wanted].map(|text| Vec::from_iter(text.chars()));
    Ok(occurrences(&letters, &wanted))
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

async fn unique(items: &[Value], pace: &Pace) -> Answer {
    let mut kept: Vec<Value> = Vec::new();
    for item in sorted(items, pace).await {
        if kept
            .last()
            .is_none_or(|last| !equal(last, item, |steps| pace.count(steps)))
        {
            kept.push(item.clone());
        }
        pace.step().await;
    }
    Ok(kept.into())
}

/// In the order of the keys.
async fn by_key<'a>(input: &'a Value, keys: &'a Value, pace: &Pace) -> Answer<Vec<Keyed<'a>>> {
    let arrays = keys.items().zip(input.items());
    let (keys, items) = arrays
        .ok_or_else(|| input.fault_with(keys, "cannot be sorted, as they are not both arrays"))?;
    // Most keys are arrays of one value, and compare faster without the array.
    let are_single = keys.iter().all(|key| key.size() == 1);
    let keys = keys
        .iter()
        .map(|key| key.member(0).filter(|_| are_single).unwrap_or(key));
    let mut pairs: Vec<_> = keys.zip(items).collect();
    sort_by_value(&mut pairs, |pair| pair.0, pace).await;
    Ok(pairs)
}

/// The runs of equal keys.
async fn groups<'a>(pairs: &'a [Keyed<'a>], pace: &Pace) -> Vec<&'a [Keyed<'a>]> {
    let (mut groups, mut start) = (Vec::new(), 0);
    for end in 1..=pairs.len() {
        let continues = |next: &Keyed| equal(pairs[end - 1].0, next.0, |steps| pace.count(steps));
        if !pairs.get(end).is_some_and(continues) {
            groups.push(&pairs[start..end]);
            start = end;
        }
        pace.step().await;
    }
    groups
}

fn items_of(pairs: &[Keyed]) -> Value {
    pairs.iter().map(|&(_, item)| item.clone()).collect()
}

/// The first of the least, or the last of the greatest.
async fn extreme(input: &Value, keys: &Value, is_least: bool, pace: &Pace) -> Answer {
    let arrays = keys.items().zip(input.items());
    let (keys, items) = arrays.ok_or_else(|| input.fault_with(keys, "cannot be iterated over"))?;
    let mut best: Option<Keyed> = None;
    for (key, item) in keys.iter().zip(items) {
        let is_less = |other: &Value| match key.number() {
            Some(_) => compare(key, other).is_lt(),
            None => counted_order(key, other, |steps| pace.count(steps)).is_lt(),
        };
        if best.is_none_or(|(best_key, _)| is_less(best_key) == is_least) {
            best = Some((key, item));
        }
        pace.step().await;
    }
    Ok(best.map(|(_, item)| item.clone()).unwrap_or_default())
}
