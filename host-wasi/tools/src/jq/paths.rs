//! Reading, changing and deleting the parts of a value. A key is a name, an index, or an object that gives a slice.

use super::order::sort_order;
use super::value::{Answer, Map, Value, refuse};
use std::ops::Range;
use std::rc::Rc;

const LONGEST_PATH: usize = 10_000;
/// Deleting, and assigning through slices, recurse.
const DEEPEST_CHANGE: usize = 1000;
/// An array does not grow past this by one assignment.
const LARGEST_INDEX: usize = 1 << 26;

fn slice_range(slice: &Map, length: usize) -> Answer<Range<usize>> {
    let length = length as f64;
    let bound = |name: &str, default: f64| {
        let given = slice
            .entries()
            .iter()
            .find(|(key, _)| key.as_str() == name)
            .map(|(_, bound)| bound);
        match given.and_then(|bound| {
            if bound.is_null() {
                Some(default)
            } else {
                bound.number()
            }
        }) {
            None => refuse("Array/string slice indices must be integers"),
            Some(bound) if bound.is_nan() => Ok(default),
            Some(bound) => Ok(if bound < 0.0 { bound + length } else { bound }.clamp(0.0, length)),
        }
    };
    let (start, end) = (
        bound("start", 0.0)? as usize,
        bound("end", length)?.ceil() as usize,
    );
    Ok(start..end.max(start))
}

fn slice_text(text: &str, slice: &Map) -> Answer {
    let range = slice_range(slice, text.chars().count())?;
    let offset = |text: &str, count| {
        text.char_indices()
            .nth(count)
            .map_or(text.len(), |(offset, _)| offset)
    };
    let rest = &text[offset(text, range.start)..];
    Ok(rest[..offset(rest, range.len())].into())
}

/// Negative indices count from the end.
fn position(index: f64, length: usize) -> Option<usize> {
    let index = if index.is_nan() {
        return None;
    } else {
        index as isize
    };
    if index < 0 {
        length.checked_add_signed(index)
    } else {
        Some(index as usize)
    }
}

/// Where `run` starts in `items`, overlaps included. It is Knuth, Morris and Pratt's search, which takes linear time.
pub fn occurrences<T: PartialEq>(items: &[T], run: &[T]) -> Value {
    // For each start of the run: the longest shorter start that it also ends with.
    let mut borders = vec![0; run.len() + 1];
    let extended = |borders: &[usize], mut matched: usize, next: &T| loop {
        if run.get(matched) == Some(next) {
            break matched + 1;
        } else if matched == 0 {
            break 0;
        }
        matched = borders[matched];
    };
    for length in 1..run.len() {
        borders[length + 1] = extended(&borders, borders[length], &run[length]);
    }
    let (mut starts, mut matched) = (Vec::new(), 0);
    for (index, item) in items.iter().enumerate() {
        matched = extended(&borders, matched, item);
        if matched == run.len() && matched > 0 {
            starts.push(Value::from(index + 1 - matched));
        }
    }
    starts.into()
}

pub fn index(container: &Value, key: &Value) -> Answer {
    let found = match (container, key, key.number()) {
        (Value::Object(map), Value::Text(name), _) => map.get(name),
        (Value::Array(items), _, Some(index)) => {
            position(index, items.len()).and_then(|index| items.get(index))
        }
        (Value::Array(items), Value::Object(slice), _) => {
            return Ok(items[slice_range(slice, items.len())?].to_vec().into());
        }
        (Value::Text(text), Value::Object(slice), _) => return slice_text(text, slice),
        (Value::Array(items), Value::Array(run), _) => return Ok(occurrences(items, run)),
        (Value::Null, Value::Text(_) | Value::Object(_), _) | (Value::Null, _, Some(_)) => None,
        _ => {
            return refuse(format!(
                "Cannot index {} with {}",
                container.kind(),
                key.described()
            ));
        }
    };
    Ok(found.cloned().unwrap_or_default())
}

pub fn has(container: &Value, key: &Value) -> Answer<bool> {
    match (container, key, key.number()) {
        (Value::Null, ..) => Ok(false),
        (Value::Object(map), Value::Text(name), _) => Ok(map.get(name).is_some()),
        (Value::Array(items), _, Some(index)) => Ok(index > -1.0 && index < items.len() as f64),
        _ => refuse(format!(
            "Cannot check whether {} has a {} key",
            container.kind(),
            key.kind()
        )),
    }
}

pub fn keys_of(path: &Value) -> Answer<&[Value]> {
    match path.items() {
        None => refuse("Path must be specified as an array"),
        Some(keys) if keys.len() > LONGEST_PATH => refuse("Path too deep"),
        Some(keys) => Ok(keys),
    }
}

pub fn get(root: Value, path: &Value) -> Answer {
    keys_of(path)?
        .iter()
        .try_fold(root, |value, key| index(&value, key))
}

/// Like [`get`], but it leaves null in the place, so that the value can be changed without a copy.
pub fn take(root: &mut Value, path: &Value) -> Answer {
    let value = get(root.clone(), path)?;
    let is_slice = |key: &Value| matches!(key, Value::Object(_) | Value::Array(_));
    if value.size() > 0 && !keys_of(path)?.iter().any(is_slice) {
        set(root, path, Value::Null)?;
    }
    Ok(value)
}

/// The place of a name or an index, which is made if it is missing.
fn entry<'a>(container: &'a mut Value, key: &Value) -> Answer<&'a mut Value> {
    match (&container, key) {
        (Value::Null, Value::Text(_)) => *container = Map::default().into(),
        (Value::Null, Value::Number(_) | Value::Literal(_)) => *container = Vec::new().into(),
        _ => {}
    }
    match (container, key, key.number()) {
        (Value::Object(map), Value::Text(name), _) => Ok(Rc::make_mut(map).place(name.clone())),
        (Value::Array(items), _, Some(index)) => match position(index, items.len()) {
            None if index.is_nan() => refuse("Cannot set array element at NaN index"),
            None => refuse("Out of bounds negative array index"),
            Some(index) if index > LARGEST_INDEX.max(items.len()) => {
                refuse("Array index too large")
            }
            Some(index) => {
                let items = Rc::make_mut(items);
                let length = items.len().max(index + 1);
                items.resize(length, Value::Null);
                Ok(&mut items[index])
            }
        },
        (container, ..) => {
            index(container, key)?;
            refuse(format!(
                "Cannot update field at {} index of {}",
                key.kind(),
                container.kind()
            ))
        }
    }
}

fn set_slice(container: &mut Value, slice: &Map, value: &Value) -> Answer<()> {
    if container.is_null() {
        *container = Vec::new().into();
    }
    let Value::Array(items) = container else {
        return refuse("Cannot update string slices");
    };
    let range = slice_range(slice, items.len())?;
    let Some(new) = value.items() else {
        return refuse("A slice of an array can only be assigned another array");
    };
    Rc::make_mut(items).splice(range, new.iter().cloned());
    Ok(())
}

fn set_within(
    mut place: &mut Value,
    mut keys: &[Value],
    value: Value,
    slices: usize,
) -> Answer<()> {
    while let [key, rest @ ..] = keys {
        if let Value::Object(slice) = key {
            if slices > DEEPEST_CHANGE {
                return refuse("Path too deep");
            }
            let mut part = index(place, key)?;
            set_within(&mut part, rest, value, slices + 1)?;
            return set_slice(place, slice, &part);
        }
        (place, keys) = (entry(place, key)?, rest);
    }
    *place = value;
    Ok(())
}

pub fn set(root: &mut Value, path: &Value, value: Value) -> Answer<()> {
    set_within(root, keys_of(path)?, value, 0)
}

/// All at once, so that no index shifts before it is used.
fn remove_members(container: &mut Value, keys: &[&Value]) -> Answer<()> {
    match container {
        _ if keys.is_empty() => {}
        Value::Null => {}
        Value::Array(items) => {
            let mut is_kept = vec![true; items.len()];
            for key in keys {
                let range = match (key, key.number()) {
                    (Value::Object(slice), _) => slice_range(slice, items.len())?,
                    (_, Some(index)) => position(index, items.len())
                        .filter(|&at| at < items.len())
                        .map_or(0..0, |at| at..at + 1),
                    _ => return refuse(format!("Cannot delete {} element of array", key.kind())),
                };
                is_kept[range].fill(false);
            }
            let mut is_kept = is_kept.into_iter();
            Rc::make_mut(items).retain(|_| is_kept.next() == Some(true));
        }
        Value::Object(map) => {
            let mut names = Vec::new();
            for key in keys {
                let Value::Text(name) = key else {
                    return refuse(format!("Cannot delete {} field of object", key.kind()));
                };
                names.push(name);
            }
            Rc::make_mut(map).remove_all(names.into_iter());
        }
        _ => return refuse(format!("Cannot delete fields from {}", container.kind())),
    }
    Ok(())
}

/// The paths are sorted, and agree in their first `depth` keys, which lead to `container`.
fn delete_within(container: &mut Value, paths: &[&[Value]], depth: usize) -> Answer<()> {
    if depth > DEEPEST_CHANGE {
        return refuse("Path too deep");
    }
    let mut doomed = Vec::new();
    for group in paths.chunk_by(|left, right| left[depth] == right[depth]) {
        let key = &group[0][depth];
        if group.iter().any(|path| path.len() == depth + 1) {
            doomed.push(key);
            continue;
        }
        match (index(container, key)?, key) {
            (Value::Null, _) => {}
            (mut part, Value::Object(slice)) => {
                delete_within(&mut part, group, depth + 1)?;
                set_slice(container, slice, &part)?;
            }
            (copy, _) => {
                drop(copy);
                delete_within(entry(container, key)?, group, depth + 1)?;
            }
        }
    }
    remove_members(container, &doomed)
}

pub fn delete(mut root: Value, paths: &Value) -> Answer {
    let Some(paths) = paths.items() else {
        return refuse("Paths must be specified as an array");
    };
    let mut paths = paths.to_vec();
    paths.sort_by(sort_order);
    if let Some(other) = paths.iter().find(|path| path.items().is_none()) {
        return refuse(format!(
            "Path must be specified as array, not {}",
            other.kind()
        ));
    }
    let paths = paths.iter().map(keys_of).collect::<Answer<Vec<_>>>()?;
    if paths.iter().any(|path| path.is_empty()) {
        return Ok(Value::Null);
    }
    delete_within(&mut root, &paths, 0).map(|()| root)
}
