//! Indexing, slicing and updating values, as jaq asks for them.

use super::value::{Answer, MAX_LENGTH, Map, Value, refuse};
use crate::support::unicode::char_offset;
use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::path::Opt;
use jaq_core::val::Range;
use jaq_core::{ValT, ValX};
use std::rc::Rc;

type Updated<'a> = ValX<'a, Value>;
/// Gives the new value of a part, or `None` to delete it.
type Update<'a, 'f> = &'f dyn Fn(Value) -> Option<Updated<'a>>;

impl From<Range<Self>> for Value {
    fn from(range: Range<Self>) -> Self {
        Self::record(vec![("start", range.start.unwrap_or_default()), ("end", range.end.unwrap_or_default())])
    }
}

fn bounds(range: Range<&Value>, length: usize) -> Answer<std::ops::Range<usize>> {
    let bound = |bound: Option<&Value>, default: usize, round: fn(f64) -> f64| match bound {
        None | Some(Value::Null) => Ok(default),
        Some(&Value::Number(index)) => {
            Ok((round(if index < 0.0 { index + length as f64 } else { index }) as usize).min(length))
        }
        Some(_) => refuse("Start and end indices of an array slice must be numbers"),
    };
    let start = bound(range.start, 0, f64::floor)?;
    Ok(start..bound(range.end, length, f64::ceil)?.max(start))
}

fn as_range(slice: &Map) -> Range<&Value> {
    let bound = |name: &str| slice.get(&name.to_owned());
    bound("start")..bound("end")
}

/// Keeps `value` if the path was optional.
fn unless_optional<'a>(opt: Opt, value: Value, failure: Answer) -> Updated<'a> {
    if matches!(opt, Opt::Optional) { Ok(value) } else { Ok(failure?) }
}

impl Value {
    fn cannot_index(&self, index: &Self) -> Answer {
        let what = if let Self::Text(key) = index { format!("string \"{key}\"") } else { index.kind().into() };
        refuse(format!("Cannot index {} with {what}", self.kind()))
    }

    fn cannot_iterate(&self) -> Answer {
        refuse(format!("Cannot iterate over {}", self.described()))
    }

    pub fn update_at<'a>(mut self, index: &Self, opt: Opt, update: Update<'a, '_>) -> Updated<'a> {
        match (&mut self, index) {
            (Self::Null | Self::Array(_), Self::Object(slice)) => return self.update_slice(as_range(&slice.0), update),
            (Self::Null, Self::Text(_)) => return Self::object(Map::default()).update_at(index, opt, update),
            (Self::Null, Self::Number(_)) => return Self::array(Vec::new()).update_at(index, opt, update),
            (Self::Object(members), Self::Text(key)) => {
                let members = &mut Rc::make_mut(members).0;
                match update(members.get_mut(key).map(std::mem::take).unwrap_or_default()).transpose()? {
                    Some(new) => members.insert(key.clone(), new),
                    None => members.shift_remove(key),
                };
            }
            (Self::Array(items), &Self::Number(index)) => {
                let items = &mut Rc::make_mut(items).0;
                let at = match if index < 0.0 { index + items.len() as f64 } else { index } {
                    ..0.0 => refuse("Out of bounds negative array index")?,
                    at if at as usize > MAX_LENGTH => refuse("Array index too large")?,
                    at => at as usize,
                };
                match update(items.get_mut(at).map(std::mem::take).unwrap_or_default()).transpose()? {
                    Some(new) => {
                        items.resize(items.len().max(at + 1), Self::Null);
                        items[at] = new;
                    }
                    None if at < items.len() => drop(items.remove(at)),
                    None => {}
                }
            }
            _ => return unless_optional(opt, self.clone(), self.cannot_index(index)),
        }
        Ok(self)
    }

    fn update_slice<'a>(self, range: Range<&Self>, update: Update<'a, '_>) -> Updated<'a> {
        let items = if matches!(self, Self::Null) { &[] } else { self.as_items()? };
        let part = bounds(range, items.len())?;
        match update(Self::array(items[part.clone()].to_vec())).unwrap_or(Ok(Self::array(Vec::new())))? {
            Self::Array(new) => Ok(Self::array([&items[..part.start], &new.0, &items[part.end..]].concat())),
            _ => Ok(refuse("A slice of an array can only be assigned another array")?),
        }
    }

    fn update_each<'a>(mut self, opt: Opt, update: Update<'a, '_>) -> Updated<'a> {
        match &mut self {
            Self::Array(items) => {
                let items = &mut Rc::make_mut(items).0;
                *items = items.drain(..).filter_map(update).collect::<Result<_, _>>()?;
            }
            Self::Object(members) => {
                let members = &mut Rc::make_mut(members).0;
                for (key, value) in std::mem::take(members) {
                    members.extend(update(value).transpose()?.map(|new| (key, new)));
                }
            }
            _ => return unless_optional(opt, self.clone(), self.cannot_iterate()),
        }
        Ok(self)
    }

    /// Removes what `path` leads to, if it is there.
    pub fn delete<'a>(self, path: &[Self]) -> Updated<'a> {
        match path {
            [] => Ok(Self::Null),
            [first, ..]
                if matches!(self.clone().index(first)?, Self::Null)
                    && (path.len() > 1 || matches!(self, Self::Null)) =>
            {
                Ok(self)
            }
            [first, rest @ ..] => {
                self.update_at(first, Opt::Essential, &|inner| (!rest.is_empty()).then(|| inner.delete(rest)))
            }
        }
    }
}

impl ValT for Value {
    fn from_num(text: &str) -> Answer {
        text.parse().map(Self::Number).or_else(|_| refuse(format!("Invalid numeric literal {text}")))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(members: I) -> Answer {
        let members = members.into_iter().map(|(key, value)| match key {
            Self::Text(key) => Ok((key, value)),
            _ => refuse(format!("Cannot use {} as object key", key.described())),
        });
        members.collect::<Answer<_>>().map(Self::object)
    }

    fn key_values(self) -> BoxIter<'static, Answer<(Self, Self)>> {
        match self {
            Self::Array(items) => {
                Box::new((0..items.0.len()).map(move |index| Ok((Self::count(index), items.0[index].clone()))))
            }
            Self::Object(members) => Box::new((0..members.0.len()).filter_map(move |index| {
                members.0.get_index(index).map(|(key, value)| Ok((Self::Text(key.clone()), value.clone())))
            })),
            _ => box_once(self.cannot_iterate().map(|value| (Self::Null, value))),
        }
    }

    fn values(self) -> BoxIter<'static, Answer> {
        Box::new(self.key_values().map(|member| member.map(|(_, value)| value)))
    }

    fn index(self, index: &Self) -> Answer {
        let found = match (&self, index) {
            (Self::Object(members), Self::Text(key)) => members.0.get(key),
            (Self::Array(items), &Self::Number(at)) => Some(if at < 0.0 { at + items.0.len() as f64 } else { at })
                .filter(|&at| at >= 0.0)
                .and_then(|at| items.0.get(at as usize)),
            (Self::Array(items), Self::Array(part)) => {
                let starts = (0..items.0.len()).filter(|&at| !part.0.is_empty() && items.0[at..].starts_with(&part.0));
                return Ok(starts.map(Self::count).collect());
            }
            (Self::Array(_) | Self::Text(_), Self::Object(slice)) => return self.range(as_range(&slice.0)),
            (Self::Null, Self::Text(_) | Self::Number(_) | Self::Object(_)) => None,
            _ => return self.cannot_index(index),
        };
        Ok(found.cloned().unwrap_or_default())
    }

    fn range(self, range: Range<&Self>) -> Answer {
        match &self {
            Self::Null => Ok(self),
            Self::Array(items) => Ok(Self::array(items.0[bounds(range, items.0.len())?].to_vec())),
            Self::Text(text) => {
                let part = bounds(range, text.chars().count())?;
                let [start, end] = [part.start, part.end].map(|count| char_offset(text.as_bytes(), count, true));
                Ok(Self::text(&text[start..end]))
            }
            _ => refuse(format!("Cannot index {} with object", self.kind())),
        }
    }

    fn map_values<'a, I: Iterator<Item = Updated<'a>>>(self, opt: Opt, update: impl Fn(Self) -> I) -> Updated<'a> {
        self.update_each(opt, &|value| update(value).next())
    }

    fn map_index<'a, I: Iterator<Item = Updated<'a>>>(
        self,
        index: &Self,
        opt: Opt,
        update: impl Fn(Self) -> I,
    ) -> Updated<'a> {
        self.update_at(index, opt, &|value| update(value).next())
    }

    fn map_range<'a, I: Iterator<Item = Updated<'a>>>(
        self,
        range: Range<&Self>,
        _: Opt,
        update: impl Fn(Self) -> I,
    ) -> Updated<'a> {
        self.update_slice(range, &|value| update(value).next())
    }

    fn as_bool(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    fn into_string(self) -> Self {
        if let Self::Text(_) = self { self } else { self.to_string().into() }
    }
}
