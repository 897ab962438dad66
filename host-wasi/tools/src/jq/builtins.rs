//! The filters that are written in Rust.

use super::json::parse_one;
use super::session::{Host, Session};
use super::strings::{self, escaped, row};
use super::value::{Answer, MAX_DEPTH, Value, refuse};
use crate::data::encode::Alphabet;
use crate::support::order::{sort_with, sorted_indices};
use crate::support::quote::show;
use jaq_core::box_iter::box_once;
use jaq_core::native::{Fun, bome, v};
use jaq_core::{Cv, Exn, Native, RunPtr, ValT, ValXs};
use jiff::tz::TimeZone;

/// Takes the session, the input and the arguments, and gives one result.
type Simple = fn(&Session, Value, &[Value]) -> Answer;

fn call<'a>((mut context, input): Cv<'a, Host>, arity: usize, filter: Simple) -> ValXs<'a, Value> {
    let mut arguments = [Value::Null, Value::Null];
    arguments[..arity].iter_mut().rev().for_each(|argument| *argument = context.pop_var());
    bome(filter(context.data(), input, &arguments))
}

macro_rules! simple {
    ($($name:literal / $arity:literal => $filter:expr,)*) => { [$(($name, $arity, (|cv| call(cv, $arity, $filter)) as RunPtr<Host>)),*] };
}

fn length(value: &Value) -> Answer {
    Ok(match value {
        Value::Null => Value::count(0),
        Value::Bool(_) => return refuse(value.described() + " has no length"),
        Value::Number(number) => Value::Number(number.abs()),
        Value::Text(text) => Value::count(text.chars().count()),
        Value::Array(items) => Value::count(items.0.len()),
        Value::Object(members) => Value::count(members.0.len()),
    })
}

fn keys(value: &Value) -> Answer {
    match value {
        Value::Object(members) => Ok(members.sorted_keys().into_iter().cloned().map(Value::Text).collect()),
        Value::Array(items) => Ok((0..items.0.len()).map(Value::count).collect()),
        _ => refuse(value.described() + " has no keys"),
    }
}

fn has(value: &Value, key: &Value) -> Answer<bool> {
    match (value, key) {
        (Value::Null, _) => Ok(false),
        (Value::Object(members), Value::Text(key)) => Ok(members.0.contains_key(key)),
        (Value::Array(items), Value::Number(index)) => Ok((0.0..items.0.len() as f64).contains(index)),
        _ => refuse(format!("Cannot check whether {} has a {} key", value.kind(), key.kind())),
    }
}

fn contains(whole: &Value, part: &Value, depth: usize) -> bool {
    match (whole, part) {
        _ if depth > MAX_DEPTH => false,
        (Value::Text(whole), Value::Text(part)) => whole.contains(part.as_str()),
        (Value::Array(whole), Value::Array(part)) => {
            part.0.iter().all(|part| whole.0.iter().any(|item| contains(item, part, depth + 1)))
        }
        (Value::Object(whole), Value::Object(part)) => {
            part.0.iter().all(|(key, part)| whole.0.get(key).is_some_and(|member| contains(member, part, depth + 1)))
        }
        _ => whole == part,
    }
}

fn indices(whole: Value, part: &Value) -> Answer {
    match (&whole, part) {
        (Value::Text(whole), Value::Text(part)) => Ok(whole
            .match_indices(part.as_str())
            .filter(|_| !part.is_empty())
            .map(|(at, _)| Value::count(at))
            .collect()),
        (Value::Null, _) => Ok(Value::Null),
        (_, Value::Array(_)) => whole.index(part),
        _ => whole.index(&Value::array(vec![part.clone()])),
    }
}

/// Sorts, groups or picks from `items` according to `keys`, one for each.
fn by(operation: &str, items: &Value, keys: &Value) -> Answer {
    let (Value::Array(items), Value::Array(keys)) = (items, keys) else {
        return refuse(items.described() + " cannot be sorted, as it is not an array");
    };
    let summaries: Vec<_> = keys.0.iter().map(Value::summary).collect();
    let compare = |a: usize, b: usize| match (summaries[a], summaries[b]) {
        (Some(ours), Some(theirs)) if ours.0 != theirs.0 || (ours.1 && theirs.1) => ours.0.cmp(&theirs.0),
        _ => keys.0[a].order(&keys.0[b]),
    };
    let order = sorted_indices(keys.0.len().min(items.0.len()), &compare);
    let (item, groups) = (|index: &usize| items.0[*index].clone(), order.chunk_by(|a, b| compare(*a, *b).is_eq()));
    Ok(match operation {
        "min" => order.first().map(item).unwrap_or_default(),
        "max" => order.last().map(item).unwrap_or_default(),
        "group" => groups.map(|group| Value::array(group.iter().map(item).collect())).collect(),
        "unique" => groups.map(|group| item(&group[0])).collect(),
        _ => Value::array(order.iter().map(item).collect()),
    })
}

fn delete_paths(mut value: Value, paths: &Value) -> Answer {
    let mut paths = paths.as_items()?.to_vec();
    // From the last, so that no deletion moves what another names.
    sort_with(&mut paths, &|a, b| b.order(a));
    paths.dedup();
    for path in &paths {
        let path = Some(path.as_items()?)
            .filter(|path| path.len() <= MAX_DEPTH)
            .map_or_else(|| refuse("the path is too long"), Ok)?;
        value = value.delete(path).or_else(|exception| exception.get_err().map_or(Ok(Value::Null), Err))?;
    }
    Ok(value)
}

fn trimmed(value: Value, affix: &Value, strip: for<'a> fn(&'a str, &str) -> Option<&'a str>) -> Answer {
    Ok(value
        .as_text()
        .ok()
        .zip(affix.as_text().ok())
        .and_then(|(text, affix)| strip(text, affix))
        .map_or(value.clone(), Value::text))
}

fn from_json(text: &str) -> Answer {
    parse_one(text.as_bytes()).or_else(|problem| refuse(format!("{problem} (while parsing '{text}')")))
}

fn math(value: &Value, function: fn(f64) -> f64) -> Answer {
    Ok(Value::Number(function(value.as_number()?)))
}

fn encoded(value: &Value, alphabet: &Alphabet) -> Answer {
    Ok(show(&alphabet.encode(value.plain().as_bytes())).into())
}

fn decoded(value: &Value, alphabet: &Alphabet) -> Answer {
    let mut bytes = Vec::new();
    if alphabet.decode(value.plain().as_bytes(), &mut bytes) {
        Ok(show(&bytes).into())
    } else {
        refuse(value.described() + " is not valid base64 data")
    }
}

fn range<'a>((mut context, _): Cv<'a, Host>) -> ValXs<'a, Value> {
    let (Value::Number(step), Value::Number(end), Value::Number(start)) =
        (context.pop_var(), context.pop_var(), context.pop_var())
    else {
        return bome(refuse("Range bounds must be numeric"));
    };
    let numbers = std::iter::successors(Some(start), move |number| Some(number + step));
    let session = *context.data();
    Box::new(
        numbers
            .take_while(move |number| (end - number) * step > 0.0)
            .map(move |number| session.step().map(|()| Value::Number(number))),
    )
}

pub fn builtins() -> impl Iterator<Item = Fun<Host>> {
    let simple = simple! {
        "null"/0 => |_, _, _| Ok(Value::Null),
        "type"/0 => |_, input, _| Ok(Value::text(input.kind())),
        "length"/0 => |_, input, _| length(&input),
        "utf8bytelength"/0 => |_, input, _| Ok(Value::count(input.as_text()?.len())),
        "keys"/0 => |_, input, _| keys(&input),
        "has"/1 => |_, input, args| has(&input, &args[0]).map(Value::Bool),
        "contains"/1 => |_, input, args| match input.kind() == args[0].kind() {
            true => Ok(contains(&input, &args[0], 0).into()),
            false => refuse(format!("{} and {} cannot have their containment checked", input.described(), args[0].described())),
        },
        "indices"/1 => |_, input, args| indices(input, &args[0]),
        "add"/0 => |_, input, _| input.values().try_fold(Value::Null, |sum, item| sum + item?),
        "_by"/2 => |_, input, args| by(args[0].as_text()?, &input, &args[1]),
        "_delpaths"/1 => |_, input, args| delete_paths(input, &args[0]),
        "_join"/1 => |_, input, args| {
            let (first, rest) = input.as_items()?.split_at(input.as_items()?.len().min(1));
            rest.iter().flat_map(|item| [&args[0], item]).try_fold((Value::text("") + first.first().cloned().unwrap_or_default())?, |sum, item| sum + item.clone())
        },
        "tojson"/0 => |_, input, _| Ok(input.to_string().into()),
        "fromjson"/0 => |_, input, _| from_json(input.as_text()?),
        "tonumber"/0 => |_, input, _| match if let Value::Text(text) = &input { from_json(text)? } else { input.clone() } {
            number @ Value::Number(_) => Ok(number),
            _ => refuse(input.described() + " cannot be parsed as a number"),
        },
        "split"/1 => |_, input, args| input.as_text().and(args[0].as_text()).or(refuse("split input and separator must be strings")).and(input.clone() / args[0].clone()),
        "startswith"/1 => |_, input, args| Ok(input.as_text()?.starts_with(args[0].as_text()?).into()),
        "endswith"/1 => |_, input, args| Ok(input.as_text()?.ends_with(args[0].as_text()?).into()),
        "ltrimstr"/1 => |_, input, args| trimmed(input, &args[0], |text, affix| text.strip_prefix(affix)),
        "rtrimstr"/1 => |_, input, args| trimmed(input, &args[0], |text, affix| text.strip_suffix(affix)),
        "trim"/0 => |_, input, _| Ok(Value::text(input.as_text()?.trim())),
        "ltrim"/0 => |_, input, _| Ok(Value::text(input.as_text()?.trim_start())),
        "rtrim"/0 => |_, input, _| Ok(Value::text(input.as_text()?.trim_end())),
        "ascii_downcase"/0 => |_, input, _| Ok(input.as_text()?.to_ascii_lowercase().into()),
        "ascii_upcase"/0 => |_, input, _| Ok(input.as_text()?.to_ascii_uppercase().into()),
        "explode"/0 => |_, input, _| Ok(input.as_text()?.chars().map(|character| Value::count(character as usize)).collect()),
        "implode"/0 => |_, input, _| {
            let characters = input.as_items()?.iter().map(|code| Ok(char::from_u32(code.as_number()? as u32).unwrap_or(char::REPLACEMENT_CHARACTER)));
            characters.collect::<Answer<String>>().map(Value::from)
        },
        "test"/2 => |session, input, args| Ok((!strings::matches(session, &input, &args[0], &args[1], true)?.is_empty()).into()),
        "_matches"/2 => |session, input, args| strings::matches(session, &input, &args[0], &args[1], false).map(Value::array),
        "_between"/1 => |_, input, args| strings::between(input.as_text()?, args[0].as_items()?),
        "@csv"/0 => |_, input, _| row(input.as_items()?, ",", "", "is not valid in a csv row", |text| format!("\"{}\"", escaped(text, &[("\"", "\"\"")]))),
        "@tsv"/0 => |_, input, _| row(input.as_items()?, "\t", "", "is not valid in a csv row", |text| escaped(text, &[("\\", "\\\\"), ("\t", "\\t"), ("\n", "\\n"), ("\r", "\\r")])),
        "@sh"/0 => |_, input, _| row(input.as_items().unwrap_or(std::slice::from_ref(&input)), " ", "null", "can not be escaped for shell", |text| format!("'{}'", escaped(text, &[("'", "'\\''")]))),
        "@html"/0 => |_, input, _| Ok(escaped(&input.plain(), &[("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("'", "&apos;"), ("\"", "&quot;")]).into()),
        "@uri"/0 => |_, input, _| Ok(strings::percent_encoded(&input.plain()).into()),
        "@base64"/0 => |_, input, _| encoded(&input, &Alphabet::OF_64),
        "@base64d"/0 => |_, input, _| decoded(&input, &Alphabet::OF_64),
        "@base32"/0 => |_, input, _| encoded(&input, &Alphabet::OF_32),
        "@base32d"/0 => |_, input, _| decoded(&input, &Alphabet::OF_32),
        "infinite"/0 => |_, _, _| Ok(Value::Number(f64::INFINITY)),
        "nan"/0 => |_, _, _| Ok(Value::Number(f64::NAN)),
        "floor"/0 => |_, input, _| math(&input, f64::floor),
        "ceil"/0 => |_, input, _| math(&input, f64::ceil),
        "round"/0 => |_, input, _| math(&input, f64::round),
        "trunc"/0 => |_, input, _| math(&input, f64::trunc),
        "fabs"/0 => |_, input, _| math(&input, f64::abs),
        "sqrt"/0 => |_, input, _| math(&input, f64::sqrt),
        "log"/0 => |_, input, _| math(&input, f64::ln),
        "log2"/0 => |_, input, _| math(&input, f64::log2),
        "log10"/0 => |_, input, _| math(&input, f64::log10),
        "exp"/0 => |_, input, _| math(&input, f64::exp),
        "exp2"/0 => |_, input, _| math(&input, f64::exp2),
        "exp10"/0 => |_, input, _| math(&input, |power| 10f64.powf(power)),
        "sin"/0 => |_, input, _| math(&input, f64::sin),
        "cos"/0 => |_, input, _| math(&input, f64::cos),
        "tan"/0 => |_, input, _| math(&input, f64::tan),
        "asin"/0 => |_, input, _| math(&input, f64::asin),
        "acos"/0 => |_, input, _| math(&input, f64::acos),
        "cbrt"/0 => |_, input, _| math(&input, f64::cbrt),
        "atan"/0 => |_, input, _| math(&input, f64::atan),
        "pow"/2 => |_, _, args| Ok(Value::Number(args[0].as_number()?.powf(args[1].as_number()?))),
        "fmod"/2 => |_, _, args| Ok(Value::Number(args[0].as_number()? % args[1].as_number()?)),
        "atan2"/2 => |_, _, args| Ok(Value::Number(args[0].as_number()?.atan2(args[1].as_number()?))),
        "now"/0 => |session, _, _| Ok(Value::Number(session.os.now().seconds as f64 + f64::from(session.os.now().nanoseconds / 1000) / 1e6)),
        "gmtime"/0 => |_, input, _| strings::broken_down(input.as_number()?, &TimeZone::UTC),
        "localtime"/0 => |session, input, _| strings::broken_down(input.as_number()?, &session.zone),
        "mktime"/0 => |_, input, _| Ok(Value::Number(strings::seconds_of(&input, &TimeZone::UTC)? as f64)),
        "strftime"/1 => |_, input, args| strings::format_time(&input, &args[0], &TimeZone::UTC),
        "strflocaltime"/1 => |session, input, args| strings::format_time(&input, &args[0], &session.zone),
        "strptime"/1 => |_, input, args| match strings::parse_time(input.as_text()?.as_bytes(), args[0].as_text()?) {
            Some(seconds) => strings::broken_down(seconds as f64, &TimeZone::UTC),
            None => refuse(format!("date {input} does not match format {}", args[0])),
        },
        "input"/0 => |session, _, _| session.take_input().map_or_else(|| refuse("No more inputs"), Ok),
        "input_filename"/0 => |session, _, _| Ok(session.place().unwrap_or_default().0),
        "input_line_number"/0 => |session, _, _| Ok(Value::count(session.place().unwrap_or_default().1)),
        "_report"/0 => |session, input, _| {
            session.reports.borrow_mut().extend(input.plain().bytes());
            Ok(input)
        },
    };
    let others: [(&str, usize, RunPtr<Host>); 4] = [
        ("_range", 3, range),
        ("_step", 0, |(context, _)| box_once(context.data().step().map(|()| true.into()))),
        ("_halt", 1, |(mut context, _)| {
            box_once(Err(Exn::halt(context.pop_var().as_number().map_or(5, |status| status as i32 & 0xff))))
        }),
        ("inputs", 0, |(context, _)| Box::new(std::iter::from_fn(move || context.data().take_input().map(Ok)))),
    ];
    simple
        .into_iter()
        .chain(others)
        .map(|(name, arity, run)| (name, v(arity), Native::<Host>::new(run)))
        .chain(jaq_core::funs())
}
