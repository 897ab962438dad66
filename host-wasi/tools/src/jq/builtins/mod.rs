//! The built-in functions. Those that take filters, or have several results, are written in `prelude.jq`. A name that
//! starts with `_` is for the prelude's use.

mod collections;
mod dates;
mod math;
mod patterns;
mod strings;

use super::value::{Answer, Value, refuse};
use super::{json, number, order, paths};
use crate::support::pace::Pace;
use jiff::tz::TimeZone;
use std::rc::Rc;
use tellin_os::Task;

const PRELUDE: &str = include_str!("prelude.jq");
/// The compiler has code of its own for these.
pub const INTRINSICS: &str =
    "empty/0 error/0 input_filename/0 input_line_number/0 now/0 getpath/1 path/1 first/1 select/1";

/// What the functions keep between calls.
pub struct Library {
    zone: TimeZone,
    patterns: patterns::Cache,
    pub pace: Rc<Pace>,
    /// What gives the result of the function that has just returned, in place of its null.
    pub deferred: Option<Task<'static, Answer>>,
}

impl Library {
    pub fn new(zone: TimeZone, pace: Pace) -> Self {
        Self {
            zone,
            patterns: patterns::Cache::default(),
            pace: Rc::new(pace),
            deferred: None,
        }
    }

    /// For work that may take too long to do without a pause.
    pub fn defer(&mut self, work: impl AsyncFnOnce(&Pace) -> Answer + 'static) -> Answer {
        let pace = self.pace.clone();
        self.deferred = Some(Box::pin(async move { work(&pace).await }));
        Ok(Value::Null)
    }
}

/// Takes the input and the arguments, padded with nulls, and gives one result.
pub type Native = fn(Value, [Value; 3], &mut Library) -> Answer;
/// Each with its name and its number of arguments.
type Natives = &'static [(&'static str, usize, Native)];

const GENERAL: Natives = &[
    ("not", 0, |input, _, _| Ok((!input.is_true()).into())),
    ("type", 0, |input, _, _| Ok(input.kind().into())),
    ("length", 0, |input, _, _| length(input)),
    ("tostring", 0, |input, _, library| {
        if !input.is_container() {
            return Ok(Value::Text(input.into_text()));
        }
        library.defer(async move |pace| Ok(input.to_json(pace).await.into()))
    }),
    ("tojson", 0, |input, _, library| {
        library.defer(async move |pace| Ok(input.to_json(pace).await.into()))
    }),
    ("fromjson", 0, |input, _, library| {
        library.defer(async move |pace| {
            let text = input
                .text()
                .ok_or_else(|| input.fault("only strings can be parsed"))?;
            let (values, fault) = json::parse_at_pace(text.as_bytes(), pace).await;
            json::only_value(text.as_bytes(), values, fault).or_else(refuse)
        })
    }),
    ("tonumber", 0, |input, _, _| {
        let parsed = input.text().and_then(|text| number::parse(text.as_bytes()));
        parsed
            .or(input.number().map(|_| input.clone()))
            .ok_or_else(|| input.fault("cannot be parsed as a number"))
    }),
    ("toboolean", 0, |input, _, _| match input {
        Value::Bool(_) => Ok(input),
        _ => (input
            .text()
            .and_then(|text| text.parse().ok())
            .map(Value::Bool))
        .ok_or_else(|| input.fault("cannot be parsed as a boolean")),
    }),
    ("has", 1, |input, [key, ..], _| {
        paths::has(&input, &key).map(Value::Bool)
    }),
    ("_contains_briefly", 1, |input, [part, ..], _| {
        order::contains(&input, &part)
    }),
    ("_check_alike", 1, |input, [other, ..], _| {
        match input.kind() == other.kind() && input.is_true() == other.is_true() {
            true => Ok(input),
            false => Err(input.fault_with(&other, "cannot have their containment checked")),
        }
    }),
    ("setpath", 2, |mut input, [path, value, _], _| {
        paths::set(&mut input, &path, value).map(|()| input)
    }),
    ("delpaths", 1, |input, [doomed, ..], _| {
        paths::delete(input, &doomed)
    }),
    ("builtins", 0, |_, _, _| Ok(public_names())),
    ("_negate", 0, |input, _, _| {
        number::negated(&input).ok_or_else(|| input.fault("cannot be negated"))
    }),
    ("_described", 0, |input, _, _| Ok(input.described().into())),
    ("_is_container", 0, |input, _, _| {
        Ok(input.is_container().into())
    }),
];

fn length(input: Value) -> Answer {
    match (&input, input.number()) {
        (Value::Bool(_), _) => Err(input.fault("has no length")),
        (Value::Text(text), _) => Ok(text.chars().count().into()),
        (_, Some(number)) if number.is_sign_negative() => {
            Ok(number::negated(&input).unwrap_or_default())
        }
        (_, Some(_)) => Ok(input),
        _ => Ok(input.size().into()),
    }
}

/// What `=` does with the paths on its left and the value on its right.
pub fn set_paths(mut root: Value, [targets, value, _]: [Value; 3], _: &mut Library) -> Answer {
    targets
        .members()?
        .try_for_each(|path| paths::set(&mut root, path, value.clone()))
        .map(|()| root)
}

fn natives() -> impl Iterator<Item = &'static (&'static str, usize, Native)> {
    [
        GENERAL,
        collections::NATIVES,
        strings::NATIVES,
        patterns::NATIVES,
        math::NATIVES,
        dates::NATIVES,
    ]
    .into_iter()
    .flatten()
}

pub fn native(name: &str, arity: usize) -> Option<Native> {
    natives()
        .find(|found| found.0 == name && found.1 == arity)
        .map(|found| found.2)
}

/// The name, the number of parameters and the text of each definition in a prelude.
pub fn definitions(
    prelude: &'static str,
) -> impl Iterator<Item = (&'static str, usize, &'static str)> {
    prelude.split("\ndef ").skip(1).map(|source| {
        let head = source.split(':').next().unwrap_or_default();
        let (name, parameters) = head.split_once('(').unwrap_or((head, ""));
        (name, parameters.split_terminator(';').count(), source)
    })
}

pub fn source(name: &str, arity: usize) -> Option<&'static str> {
    definitions(PRELUDE)
        .find(|found| found.0 == name && found.1 == arity)
        .map(|found| found.2)
}

fn public_names() -> Value {
    let defined = definitions(PRELUDE).map(|(name, arity, _)| (name, arity));
    let all = natives()
        .map(|&(name, arity, _)| (name, arity))
        .chain(defined);
    let public = all
        .filter(|(name, _)| !name.starts_with('_'))
        .map(|(name, arity)| format!("{name}/{arity}").into());
    public
        .chain(INTRINSICS.split(' ').map(Value::from))
        .collect()
}
