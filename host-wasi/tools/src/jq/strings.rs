//! Built-in filters for text: formats, patterns and dates.

use super::session::Session;
use super::value::{Answer, Value, refuse};
use crate::support::quote::show;
use crate::support::time::{civil_from_seconds, days_from_civil, seconds_from_civil};
use crate::support::unicode::replace_all;
use jaq_core::ValT;
use jiff::tz::TimeZone;
use tellin_os::Time;
use tellin_text::regex::Captures;

pub fn escaped(text: &str, pairs: &[(&str, &str)]) -> String {
    show(
        &pairs
            .iter()
            .fold(text.as_bytes().to_vec(), |text, (from, to)| replace_all(&text, from.as_bytes(), to.as_bytes())),
    )
}

/// Joins the items of a row. `null` gives `missing`, and `quote` deals with strings.
pub fn row(items: &[Value], separator: &str, missing: &str, complaint: &str, quote: fn(&str) -> String) -> Answer {
    let cells = items.iter().map(|item| match item {
        Value::Null => Ok(missing.to_owned()),
        Value::Text(text) => Ok(quote(text)),
        Value::Bool(_) | Value::Number(_) => Ok(item.to_string()),
        _ => refuse(format!("{} {complaint}", item.described())),
    });
    Ok(cells.collect::<Answer<Vec<_>>>()?.join(separator).into())
}

pub fn percent_encoded(text: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_.!~*'()".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.bytes().map(encode).collect()
}

/// jq's description of each match, or with `brief` only a `true` for the first.
pub fn matches(session: &Session, input: &Value, pattern: &Value, flags: &Value, brief: bool) -> Answer<Vec<Value>> {
    let Value::Text(text) = input else {
        return refuse(input.described() + " cannot be matched, as it is not a string");
    };
    let flags = if let Value::Null = flags { "" } else { flags.as_text()? };
    let regex = session.regex(pattern.as_text()?, flags)?;
    let (mut found, mut captures, mut from, mut counted) = (Vec::new(), Captures::default(), 0, (0, 0));
    while from <= text.len()
        && (found.is_empty() || flags.contains('g'))
        && regex.captures_at(text.as_bytes(), from, &mut captures)
    {
        let whole = captures.whole();
        from = if whole.is_empty() { regex.step(text.as_bytes(), whole.end) } else { whole.end };
        if whole.is_empty() && flags.contains('n') {
            continue;
        } else if brief {
            return Ok(vec![true.into()]);
        }
        let chars = |range| text.get(range).map_or(0, |part: &str| part.chars().count());
        counted = (whole.start, counted.1 + chars(counted.0..whole.start));
        let describe = |group, last: (&'static str, Value)| {
            Value::record(match captures.get(group) {
                Some(range) => {
                    let offset = counted.1 + chars(whole.start..range.start) - chars(range.start..whole.start);
                    let string = Value::text(text.get(range.clone()).unwrap_or_default());
                    vec![
                        ("offset", Value::count(offset)),
                        ("length", Value::count(chars(range))),
                        ("string", string),
                        last,
                    ]
                }
                None => {
                    vec![("offset", Value::Number(-1.0)), ("string", Value::Null), ("length", Value::count(0)), last]
                }
            })
        };
        let groups = regex
            .group_names()
            .into_iter()
            .enumerate()
            .skip(1)
            .map(|(group, name)| describe(group, ("name", name.map_or(Value::Null, Value::from))));
        found.push(describe(0, ("captures", groups.collect())));
    }
    if regex.gave_up() { refuse("the regular expression needs too much backtracking") } else { Ok(found) }
}

/// The pieces of `text` around the matches.
pub fn between(text: &str, matches: &[Value]) -> Answer {
    let (mut rest, mut used, mut pieces) = (text.chars(), 0, Vec::new());
    for found in matches {
        let field =
            |name| Ok::<_, jaq_core::Error<Value>>(found.clone().index(&Value::text(name))?.as_number()? as usize);
        let (offset, length) = (field("offset")?, field("length")?);
        pieces.push(rest.by_ref().take(offset.saturating_sub(used)).collect::<String>().into());
        used = offset.saturating_add(rest.by_ref().take(length).count());
    }
    pieces.push(Value::text(rest.as_str()));
    Ok(Value::array(pieces))
}

/// Year, month from 0, day, hour, minute, second, day of the week and day of the year.
pub fn broken_down(seconds: f64, zone: &TimeZone) -> Answer {
    let Some([year, month, day, hour, minute, second]) = civil_from_seconds(seconds.floor() as i64, zone) else {
        return refuse("error converting number of seconds since epoch to datetime");
    };
    let days = days_from_civil(year, month, day);
    let mut parts =
        [year, month - 1, day, hour, minute, second, (days + 4).rem_euclid(7), days - days_from_civil(year, 1, 1)]
            .map(|part| part as f64);
    parts[5] += seconds - seconds.floor();
    Ok(parts.into_iter().map(Value::Number).collect())
}

pub fn seconds_of(time: &Value, zone: &TimeZone) -> Answer<i64> {
    let parts =
        time.as_items()?.iter().map(|part| Ok((part.as_number()? as i32).into())).collect::<Answer<Vec<i64>>>()?;
    let seconds = parts.first_chunk().and_then(|&[year, month, day, hour, minute, second]| {
        seconds_from_civil([year, month + 1, day, hour, minute, second], zone)
    });
    seconds.map_or_else(|| refuse("mktime requires parsed datetime inputs"), Ok)
}

pub fn format_time(time: &Value, format: &Value, zone: &TimeZone) -> Answer {
    let seconds = if let Value::Number(seconds) = time { *seconds as i64 } else { seconds_of(time, zone)? };
    let mut text = Vec::new();
    tellin_text::printf::strftime(format.as_text()?.as_bytes(), Time { seconds, nanoseconds: 0 }, zone, &mut text);
    Ok(show(&text).into())
}

/// `strptime`, in the C locale. As there, a zone is read but not applied.
pub fn parse_time(mut text: &[u8], format: &str) -> Option<i64> {
    let format = escaped(format, &[("%F", "%Y-%m-%d"), ("%T", "%H:%M:%S"), ("%R", "%H:%M"), ("%D", "%m/%d/%y")]);
    let (mut format, mut parts) = (format.bytes(), [1900, 1, 1, 0, 0, 0]);
    while let Some(byte) = format.next() {
        let mut take = |most: usize, wanted: fn(&u8) -> bool| {
            text.split_off(..text.iter().take(most).take_while(|byte| wanted(byte)).count())
        };
        match if byte == b'%' { format.next()? } else { 0 } {
            0 if byte == b' ' => _ = take(usize::MAX, u8::is_ascii_whitespace),
            0 | b'%' => text = text.strip_prefix(&[byte])?,
            b'a' | b'A' | b'Z' => _ = take(9, u8::is_ascii_alphabetic),
            b'z' => _ = take(6, |byte| b"Z+-:0123456789".contains(byte)),
            b'b' | b'B' | b'h' => {
                parts[1] =
                    crate::support::dates::month_number(&show(take(9, u8::is_ascii_alphabetic)?).to_ascii_lowercase())?
            }
            b'p' => {
                parts[3] = parts[3] % 12 + 12 * i64::from(take(2, u8::is_ascii_alphabetic)?.eq_ignore_ascii_case(b"pm"))
            }
            b's' => return crate::support::numbers::parse(text),
            letter => {
                let index = b"YymdeHIMS".iter().position(|&known| known == letter)?;
                take(1, |byte| *byte == b' ');
                let number: i64 =
                    crate::support::numbers::parse(take(if index == 0 { 4 } else { 2 }, u8::is_ascii_digit)?)?;
                parts[[0, 0, 1, 2, 2, 3, 3, 4, 5][index]] = number
                    + if index != 1 {
                        0
                    } else if number < 69 {
                        2000
                    } else {
                        1900
                    };
            }
        }
    }
    seconds_from_civil(parts, &TimeZone::UTC).filter(|_| text.is_empty())
}
