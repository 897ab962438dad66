//! Dates as people write them, for `date -d`, `touch` and `find`.

mod items;
mod tokens;
mod words;

use super::context::Context;
use Token::{Fraction, Mark, Number};
use items::signed;
use jiff::tz::TimeZone;
use tellin_os::Time;
use tellin_text::calendar::{
    Clocks, civil_from_seconds, clocks_at, days_from_civil, seconds_from_civil, weekday,
};
use tellin_text::printf::time_zone;
use tokens::{Token, tokens};
pub use words::month_number;

const SECOND: i64 = 1_000_000_000;
/// No part of a date is larger, so that sums of them cannot overflow.
const LARGEST: i64 = 1 << 36;

fn later_by(time: Time, seconds: i64, nanoseconds: i64) -> Option<Time> {
    let sum = i64::from(time.nanoseconds) + nanoseconds;
    let seconds = time
        .seconds
        .checked_add(seconds)?
        .checked_add(sum.div_euclid(SECOND))?;
    Some(Time {
        seconds,
        nanoseconds: sum.rem_euclid(SECOND) as u32,
    })
}

fn full_year(year: i64, digits: usize) -> i64 {
    if digits != 2 {
        year
    } else {
        year + if year < 69 { 2000 } else { 1900 }
    }
}

#[derive(Default)]
struct Fields {
    year: Option<i64>,
    month_and_day: Option<[i64; 2]>,
    clock: Option<[i64; 3]>,
    nanoseconds: u32,
    /// Seconds east.
    offset: Option<i64>,
    /// How the local clocks stand in the course of a year. Their names come before the usual ones.
    seasons: Vec<Clocks>,
    /// Whether the local name that was given is that of summer time.
    is_summer: Option<bool>,
    /// Which one, and the day of the week.
    weekday: Option<(i64, i64)>,
    /// The last part is nanoseconds.
    shift: [i64; 7],
    is_shifted: bool,
}

impl Fields {
    fn resolve(&self, now: Time, zone: &TimeZone) -> Option<Time> {
        let [year, month, day, hour, minute, second] = civil_from_seconds(now.seconds, zone)?;
        let keeps_clock =
            self.clock.is_none() && self.month_and_day.is_none() && self.weekday.is_none();
        let [hour, minute, second] = self.clock.unwrap_or(if keeps_clock {
            [hour, minute, second]
        } else {
            [0; 3]
        });
        let (year, [month, mut day]) = (
            self.year.unwrap_or(year),
            self.month_and_day.unwrap_or([month, day]),
        );
        let (offset, zone_of_text) = self.offset.map_or((0, zone), |offset| (offset, &UTC));
        // What is out of range, or is skipped by the clocks, comes back as another time.
        let stated = [year, month, day, hour, minute, second];
        let start = seconds_from_civil(stated, zone_of_text)
            .filter(|&start| civil_from_seconds(start, zone_of_text) == Some(stated))?;
        if self
            .is_summer
            .is_some_and(|is_summer| is_summer != clocks_at(start - offset, zone).is_summer)
        {
            return None;
        }
        if let Some((which, wanted)) = self.weekday.filter(|_| self.month_and_day.is_none()) {
            let ahead = (wanted - weekday(days_from_civil(year, month, day))).rem_euclid(7);
            day += ahead + 7 * (which - i64::from(which > 0 && ahead > 0));
        }
        let [years, months, days, hours, minutes, seconds, nanoseconds] = self.shift;
        let local = [
            year + years,
            month + months,
            day + days,
            hour,
            minute,
            second,
        ];
        // A time that only moves from now does not follow the clocks into another season.
        let moved = match self
            .offset
            .or(keeps_clock.then(|| clocks_at(now.seconds, zone).offset))
        {
            Some(offset) => seconds_from_civil(local, &UTC)? - offset,
            None => seconds_from_civil(local, zone)?,
        };
        let moved = Time {
            seconds: moved,
            nanoseconds: if keeps_clock {
                now.nanoseconds
            } else {
                self.nanoseconds
            },
        };
        later_by(moved, hours * 3600 + minutes * 60 + seconds, nanoseconds)
    }
}

static UTC: TimeZone = TimeZone::UTC;

/// Reads such as `2024-03-01 12:00 UTC`, `Mar 1`, `3 days ago`, `next friday` or `@1700000000`.
pub fn parse_date(text: &[u8], now: Time, zone: &TimeZone) -> Option<Time> {
    let text = text.to_ascii_lowercase();
    let time = match tokens(&text)?[..] {
        [Mark(b'@'), ref number @ ..] => {
            let (sign, number) = if let [Mark(sign @ (b'+' | b'-')), rest @ ..] = number {
                (*sign, rest)
            } else {
                (b'+', number)
            };
            match *number {
                [Number(seconds, _)] => later_by(Time::default(), signed(sign, seconds), 0),
                [Number(seconds, _), Fraction(fraction)] => later_by(
                    Time::default(),
                    signed(sign, seconds),
                    signed(sign, fraction),
                ),
                _ => None,
            }
        }
        ref all => {
            let seasons = (0..4)
                .map(|quarter| clocks_at(now.seconds.saturating_add(quarter * 90 * 86400), zone))
                .collect();
            let (mut rest, mut fields) = (
                all,
                Fields {
                    seasons,
                    ..Fields::default()
                },
            );
            while !rest.is_empty() {
                rest = fields.item(rest)?;
            }
            fields.clock = fields.clock.or((!fields.is_shifted).then_some([0; 3]));
            fields.resolve(now, zone)
        }
    };
    time.filter(|time| civil_from_seconds(time.seconds, zone).is_some())
}

impl Context {
    /// Like [`parse_date`]. As in `TZ="Asia/Tokyo" 09:00`, the text may name the zone that it is in.
    pub async fn read_date(&self, text: &[u8], now: Time, zone: &TimeZone) -> Option<Time> {
        let Some(rest) = text.trim_ascii_start().strip_prefix(b"TZ=\"") else {
            return parse_date(text, now, zone);
        };
        let (name, rest) = rest.split_at(memchr::memchr(b'"', rest)?);
        parse_date(&rest[1..], now, &time_zone(&*self.os, Some(name)).await)
    }
}

/// Reads `[[CC]YY]MMDDhhmm[.ss]`.
pub fn parse_stamp(text: &[u8], now: Time, zone: &TimeZone) -> Option<Time> {
    let (all, digits, second) = match tokens(text)?[..] {
        [Number(all, digits @ (8 | 10 | 12))] => (all, digits, 0),
        [Number(all, digits @ (8 | 10 | 12)), Fraction(fraction)] if text.len() == digits + 3 => {
            (all, digits, fraction / 10_000_000)
        }
        _ => return None,
    };
    let [month, day, hour, minute] = [6, 4, 2, 0].map(|place| all / 10i64.pow(place) % 100);
    let year = (digits > 8).then(|| full_year(all / 100_000_000, digits - 8));
    Fields {
        year,
        month_and_day: Some([month, day]),
        clock: Some([hour, minute, second]),
        ..Fields::default()
    }
    .resolve(now, zone)
}
