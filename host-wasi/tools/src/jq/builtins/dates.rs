//! Functions on times. A broken-down time is an array of the year, the month from 0, the day, the hour, the minute, the
//! second, the day of the week and the day of the year.

use super::Natives;
use super::strings::both;
use crate::jq::value::{Answer, Value, refuse};
use crate::support::dates::month_number;
use jiff::tz::TimeZone;
use std::ops::RangeInclusive;
use tellin_os::Time;
use tellin_text::calendar::{civil_from_seconds, days_from_civil, seconds_from_civil};

const OUT_OF_RANGE: &str = "error converting number of seconds since epoch to datetime";

pub const NATIVES: Natives = &[
    ("gmtime", 0, |input, _, _| {
        break_down("gmtime", &input, &TimeZone::UTC)
    }),
    ("localtime", 0, |input, _, library| {
        break_down("localtime", &input, &library.zone)
    }),
    ("mktime", 0, |input, _, _| {
        let fields = input
            .items()
            .ok_or_else(|| Value::from("mktime requires array inputs"))?;
        Ok((seconds_of("mktime", fields, &TimeZone::UTC)? as f64).into())
    }),
    ("strftime", 1, |input, [format, ..], _| {
        let greenwich = TimeZone::posix("GMT0").unwrap_or(TimeZone::UTC);
        format_time("strftime/1", &input, &format, &greenwich)
    }),
    ("strflocaltime", 1, |input, [format, ..], library| {
        format_time("strflocaltime/1", &input, &format, &library.zone)
    }),
    ("strptime", 1, |input, [format, ..], library| {
        let (text, format) = both(
            &input,
            &format,
            "strptime/1 requires string inputs and arguments",
        )?;
        let parsed = parse_time(text, format, &library.zone);
        parsed.ok_or_else(|| format!("date \"{text}\" does not match format \"{format}\"").into())
    }),
];

/// The month counts from 1 here.
fn fields_of([year, month, day, hour, minute, second]: [i64; 6]) -> [f64; 8] {
    let days = days_from_civil(year, month, day);
    let (of_week, of_year) = ((days + 4).rem_euclid(7), days - days_from_civil(year, 1, 1));
    [year, month - 1, day, hour, minute, second, of_week, of_year].map(|field| field as f64)
}

fn break_down(function: &str, input: &Value, zone: &TimeZone) -> Answer {
    let Some(seconds) = input.number() else {
        return refuse(format!("{function}() requires numeric inputs"));
    };
    let Some(civil) = civil_from_seconds(seconds as i64, zone) else {
        return refuse(OUT_OF_RANGE);
    };
    let mut fields = fields_of(civil);
    fields[5] += seconds - seconds.floor();
    Ok(fields.into_iter().map(Value::from).collect())
}

fn seconds_of(function: &str, fields: &[Value], zone: &TimeZone) -> Answer<i64> {
    let mut civil = [1900, 0, 0, 0, 0, 0, 0, 0];
    for (place, field) in civil.iter_mut().zip(fields) {
        match field.number().filter(|number| !number.is_nan()) {
            Some(number) => *place = (number as i32).into(),
            None => return refuse(format!("{function} requires parsed datetime inputs")),
        }
    }
    let [year, month, day, hour, minute, second, ..] = civil;
    seconds_from_civil([year, month + 1, day, hour, minute, second], zone)
        .ok_or_else(|| OUT_OF_RANGE.into())
}

fn format_time(function: &str, time: &Value, format: &Value, zone: &TimeZone) -> Answer {
    let seconds = match (time.number(), time.items()) {
        (Some(seconds), _) if civil_from_seconds(seconds as i64, zone).is_none() => {
            return refuse(OUT_OF_RANGE);
        }
        (Some(seconds), _) => seconds as i64,
        (_, fields) => seconds_of(function, fields.unwrap_or(&[Value::Null]), zone)?,
    };
    let Some(format) = format.text() else {
        return refuse(format!("{function} requires a string format"));
    };
    let mut text = Vec::new();
    tellin_text::printf::strftime(
        format.as_bytes(),
        Time {
            seconds,
            nanoseconds: 0,
        },
        zone,
        &mut text,
    );
    Ok(Value::from_bytes(&text))
}

/// The state of `strptime`, in the C locale.
struct Reading<'a> {
    rest: &'a str,
    zone: &'a TimeZone,
    civil: [i64; 6],
    has_date: bool,
    day_of_year: Option<i64>,
    is_twelve_hour: bool,
    is_afternoon: bool,
}

impl<'a> Reading<'a> {
    fn take(&mut self, most: usize, belongs: fn(&u8) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self
            .rest
            .split_at(self.rest.bytes().take(most).take_while(belongs).count());
        taken
    }

    fn number(&mut self, range: RangeInclusive<i64>) -> Option<i64> {
        self.rest = self.rest.trim_ascii_start();
        let digits = self.take(range.end().ilog10() as usize + 1, u8::is_ascii_digit);
        digits.parse().ok().filter(|number| range.contains(number))
    }

    fn word(&mut self) -> String {
        self.take(usize::MAX, u8::is_ascii_alphabetic)
            .to_ascii_lowercase()
    }

    /// As in jq, it is read but not applied.
    fn offset(&mut self) -> Option<()> {
        self.rest = self.rest.trim_ascii_start();
        if self.take(1, |&byte| byte == b'Z').is_empty() {
            self.rest = self.rest.strip_prefix(['+', '-'])?;
            self.number(0..=99)?;
            self.take(1, |&byte| byte == b':');
            self.take(2, u8::is_ascii_digit);
        }
        Some(())
    }

    fn conversion(&mut self, letter: char) -> Option<()> {
        self.has_date |= "YymbBhdes".contains(letter);
        match letter {
            'Y' => self.civil[0] = self.number(0..=9999)?,
            'y' => {
                self.civil[0] = self
                    .number(0..=99)
                    .map(|year| year + if year < 69 { 2000 } else { 1900 })?
            }
            'm' => self.civil[1] = self.number(1..=12)?,
            'b' | 'B' | 'h' => self.civil[1] = month_number(&self.word())?,
            'd' | 'e' => self.civil[2] = self.number(1..=31)?,
            'j' => self.day_of_year = Some(self.number(1..=366)?),
            'H' | 'k' => self.civil[3] = self.number(0..=23)?,
            'I' | 'l' => (self.civil[3], self.is_twelve_hour) = (self.number(1..=12)? % 12, true),
            'M' => self.civil[4] = self.number(0..=59)?,
            'S' => self.civil[5] = self.number(0..=61)?,
            's' => self.civil = civil_from_seconds(self.number(0..=i64::MAX)?, self.zone)?,
            'p' => {
                self.is_afternoon =
                    Some(self.word()).filter(|half| half == "am" || half == "pm")? == "pm"
            }
            'a' | 'A' => {
                _ = self
                    .word()
                    .get(..3)
                    .filter(|day| "sun mon tue wed thu fri sat".contains(day))?
            }
            'z' => self.offset()?,
            'Z' => _ = self.take(usize::MAX, |byte| byte.is_ascii_graphic()),
            '%' => self.rest = self.rest.strip_prefix('%')?,
            'n' | 't' => self.follow(" ")?,
            'F' => self.follow("%Y-%m-%d")?,
            'D' | 'x' => self.follow("%m/%d/%y")?,
            'T' | 'X' => self.follow("%H:%M:%S")?,
            'R' => self.follow("%H:%M")?,
            'r' => self.follow("%I:%M:%S %p")?,
            'c' => self.follow("%a %b %e %T %Y")?,
            _ => return None,
        }
        Some(())
    }

    fn follow(&mut self, format: &str) -> Option<()> {
        let mut letters = format.chars();
        while let Some(letter) = letters.next() {
            match letter {
                '%' => {
                    self.conversion(letters.find(|letter| !"_-^#0123456789EO".contains(*letter))?)?
                }
                _ if letter.is_ascii_whitespace() => self.rest = self.rest.trim_ascii_start(),
                _ => self.rest = self.rest.strip_prefix(letter)?,
            }
        }
        Some(())
    }
}

/// What follows a space after the time is a last item.
fn parse_time(text: &str, format: &str, zone: &TimeZone) -> Option<Value> {
    let (has_date, day_of_year, is_twelve_hour, is_afternoon) = Default::default();
    let civil = [1900, 1, 0, 0, 0, 0];
    let mut reading = Reading {
        rest: text,
        zone,
        civil,
        has_date,
        day_of_year,
        is_twelve_hour,
        is_afternoon,
    };
    reading.follow(format)?;
    let Reading {
        mut civil, rest, ..
    } = reading;
    civil[3] += if reading.is_twelve_hour && reading.is_afternoon {
        12
    } else {
        0
    };
    if let Some(day) = reading.day_of_year {
        let date = civil_from_seconds(days_from_civil(civil[0], 1, day) * 86400, &TimeZone::UTC)?;
        civil[1..3].copy_from_slice(&date[1..3]);
    }
    let mut fields = fields_of(civil);
    if !reading.has_date && reading.day_of_year.is_none() {
        // These are jq's marks for days that are unknown.
        fields[6..].copy_from_slice(&[8.0, 367.0]);
    }
    let fields = fields
        .into_iter()
        .map(Value::from)
        .chain((!rest.is_empty()).then(|| rest.into()));
    rest.bytes()
        .next()
        .is_none_or(|byte| byte.is_ascii_whitespace())
        .then(|| fields.collect())
}
