//! Dates as users write them, and as `--date` shows them.

use crate::prelude::*;
use gix_date::Time;
use jiff::tz::{Offset, TimeZone};
use tellin_text::calendar::clocks_at;
use tellin_text::printf::{strftime, time_zone};

const UNITS: [&str; 7] = ["second", "minute", "hour", "day", "week", "month", "year"];

/// In seconds east of Greenwich, if the date ends in one.
fn written_offset(text: &[u8]) -> Option<i32> {
    if ["Z", "UTC", "GMT"]
        .iter()
        .any(|name| text.ends_with_str(name))
    {
        return Some(0);
    }
    let offset = show(&text[text.rfind_byteset(b"+-")?..].replace(":", ""));
    let is_whole = offset.len() == 5 && offset[1..].bytes().all(|byte| byte.is_ascii_digit());
    let time = gix_date::parse_header(&format!("0 {offset}"));
    time.filter(|_| is_whole).map(|time| time.offset)
}

fn local(seconds: i64, zone: &TimeZone) -> Time {
    Time::new(seconds, (clocks_at(seconds, zone).offset / 60 * 60) as i32)
}

/// The words that mean to `date -d` what `text` means to git, where that is certain.
fn for_date_reader(text: &[u8], now: tellin_os::Time, zone: &TimeZone) -> Option<Vec<u8>> {
    if text.contains(&b':') {
        return Some(text.into());
    }
    let mut words = text.replace(".", " ");
    let span = words.strip_suffix(b" ago").unwrap_or(&words);
    let unit = span.strip_suffix(b"s").unwrap_or(span);
    if UNITS.iter().any(|name| unit.ends_with_str(name)) {
        // To git, a span always lies in the past.
        return Some(joined!(span.replace("last ", "1 "), " ago"));
    }
    if words.get(4) == Some(&b'-') {
        // A day without a time means this time of that day.
        strftime(b" %T", now, zone, &mut words);
        return Some(words);
    }
    matches!(text, b"yesterday" | b"now").then_some(words)
}

/// `None` is now.
pub async fn read(repo: &Repository, text: Option<&[u8]>) -> Outcome<Time> {
    let (now, zone) = (repo.os.now(), time_zone(&*repo.os, repo.var("TZ")).await);
    let Some(text) = text.map(<[u8]>::trim_ascii) else {
        return Ok(local(now.seconds, &zone));
    };
    let first = text.split_str(" ").next().unwrap_or_default();
    let counted = number(first.strip_prefix(b"@").unwrap_or(first))
        .filter(|&seconds: &i64| first.starts_with(b"@") || seconds > 99_999_999);
    let parsed = || {
        let words = for_date_reader(text, now, &zone)?;
        Some(tellin_tools::parse_date(&words, now, &zone)?.seconds)
    };
    let Some(seconds) = counted.or_else(parsed) else {
        unsupported!("the form of the date '{}'", show(text))
    };
    Ok(match written_offset(text) {
        Some(offset) => Time::new(seconds, offset),
        None => local(seconds, &zone),
    })
}

fn ago(seconds: i64) -> String {
    let seconds = seconds.clamp(-1, i64::MAX / 2);
    let count = |amount: i64, unit: &str| format!("{amount} {unit}{}", plural(amount as usize));
    let minutes = (seconds + 30) / 60;
    let hours = (minutes + 30) / 60;
    let days = (hours + 12) / 24;
    let months = (days * 24 + 365) / 730;
    let span = match () {
        _ if seconds < 0 => return "in the future".into(),
        _ if seconds < 90 => count(seconds, "second"),
        _ if minutes < 90 => count(minutes, "minute"),
        _ if hours < 36 => count(hours, "hour"),
        _ if days < 14 => count(days, "day"),
        _ if days < 70 => count((days + 3) / 7, "week"),
        _ if days < 365 => count((days + 15) / 30, "month"),
        _ if days >= 1825 => count((days + 183) / 365, "year"),
        _ if months % 12 == 0 => count(months / 12, "year"),
        _ => format!(
            "{}, {}",
            count(months / 12, "year"),
            count(months % 12, "month")
        ),
    };
    span + " ago"
}

/// `style` is what `--date` takes.
pub fn written(repo: &Repository, time: Time, style: &[u8]) -> Outcome<Vec<u8>> {
    let format: &[u8] = match style {
        b"default" => b"%a %b %-d %T %Y %z",
        b"iso" | b"iso8601" => b"%F %T %z",
        b"iso-strict" | b"iso8601-strict" if time.offset == 0 => b"%FT%TZ",
        b"iso-strict" | b"iso8601-strict" => {
            let (sign, minutes) = (
                if time.offset < 0 { '-' } else { '+' },
                time.offset.abs() / 60,
            );
            &format!("%FT%T{sign}{:02}:{:02}", minutes / 60, minutes % 60).into_bytes()
        }
        b"rfc" | b"rfc2822" => b"%a, %-d %b %Y %T %z",
        b"short" => b"%F",
        b"raw" => b"%s %z",
        b"unix" => b"%s",
        b"relative" => return Ok(ago(repo.os.now().seconds.saturating_sub(time.seconds)).into()),
        _ if let Some(format) = style.strip_prefix(b"format:") => &format.replace("%Z", ""),
        _ => unsupported!("the date format '{}'", show(style)),
    };
    let zone = TimeZone::fixed(Offset::from_seconds(time.offset).unwrap_or(Offset::UTC));
    let moment = tellin_os::Time {
        seconds: time.seconds,
        nanoseconds: 0,
    };
    let mut text = Vec::new();
    strftime(format, moment, &zone, &mut text);
    Ok(text)
}
