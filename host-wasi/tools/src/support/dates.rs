//! Dates as people write them, for `date -d`, `touch` and `find`.

use super::context::Context;
use super::numbers::{parse, split_digits};
use jiff::tz::TimeZone;
use tellin_os::Time;
use tellin_text::calendar::{
    Clocks, civil_from_seconds, clocks_at, days_from_civil, seconds_from_civil, weekday,
};
use tellin_text::printf::time_zone;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";
const ORDINALS: &str =
    "last this next _ third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";
/// Each with the part of a date that it moves, and by how much.
const UNITS: [(&str, usize, i64); 10] = [
    ("year", 0, 1),
    ("month", 1, 1),
    ("fortnight", 2, 14),
    ("week", 2, 7),
    ("day", 2, 1),
    ("hour", 3, 1),
    ("minute", 4, 1),
    ("min", 4, 1),
    ("second", 5, 1),
    ("sec", 5, 1),
];
/// Names of zones, by their minutes east of Greenwich. The single letters are the military ones.
const ZONES: [(i64, &str); 29] = [
    (-720, "y sst"),
    (-660, "x"),
    (-600, "w hst hast"),
    (-540, "v akst hadt"),
    (-480, "u pst akdt"),
    (-420, "t mst pdt"),
    (-360, "s cst mdt"),
    (-300, "r est cdt"),
    (-240, "q ast clt edt"),
    (-210, "nst"),
    (-180, "p art brt adt clst"),
    (-150, "ndt"),
    (-120, "o brst"),
    (-60, "n"),
    (0, "z utc ut gmt wet"),
    (60, "a wat cet met mez west bst"),
    (120, "b eet cat sast cest mest mesz"),
    (180, "c eat msk eest"),
    (240, "d msd"),
    (300, "e"),
    (330, "ist"),
    (360, "f"),
    (420, "g"),
    (480, "h sgt"),
    (540, "i kst jst"),
    (600, "k gst"),
    (660, "l"),
    (720, "m nzst"),
    (780, "nzdt"),
];
const SECOND: i64 = 1_000_000_000;
/// No part of a date is larger, so that sums of them cannot overflow.
const LARGEST: i64 = 1 << 36;

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    /// Its value, and how many digits it had.
    Number(i64, usize),
    /// The nanoseconds after a number's point.
    Fraction(i64),
    Word(&'a str),
    Mark(u8),
}

use Token::{Fraction, Mark, Number, Word};

/// The length of the comment that `text` starts with. They nest.
fn comment_length(text: &[u8]) -> usize {
    let mut depth = 0;
    let mut closes = |byte: &u8| {
        depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
        depth == 0
    };
    text.iter()
        .position(&mut closes)
        .map_or(text.len(), |last| last + 1)
}

fn tokens(mut text: &[u8]) -> Option<Vec<Token<'_>>> {
    let (mut tokens, mut follows_digit) = (Vec::new(), false);
    while let Some(&first) = text.first() {
        let mut length = 1;
        match (first, split_digits(&text[1..]).0) {
            (b'0'..=b'9', more) => {
                length += more.len();
                tokens.push(Number(parse(&text[..length])?, length));
            }
            (b'.' | b',', digits @ [_, ..]) if follows_digit => {
                length += digits.len();
                tokens.push(Fraction(
                    format!("{:0<9.9}", str::from_utf8(digits).ok()?)
                        .parse()
                        .ok()?,
                ));
            }
            (b'a'..=b'z', _) => {
                length = text
                    .iter()
                    .take_while(|&&byte| byte.is_ascii_alphabetic() || byte == b'.')
                    .count();
                tokens.push(Word(
                    match str::from_utf8(&text[..length]).ok()?.trim_end_matches('.') {
                        "a.m" => "am",
                        "p.m" => "pm",
                        word => word,
                    },
                ));
            }
            (b'(', _) => length = comment_length(text),
            _ if first.is_ascii_whitespace() || first == b',' => {}
            _ => tokens.push(Mark(first)),
        }
        (text, follows_digit) = (&text[length..], first.is_ascii_digit());
    }
    Some(tokens)
}

/// The place in a list of a name, which may be cut short in the usual ways.
fn position(list: &str, word: &str) -> Option<i64> {
    let is_short = word.len() == 3 || ["sept", "tues", "wednes", "thur", "thurs"].contains(&word);
    list.split(' ')
        .position(|name| name == word || (is_short && name.starts_with(word)))
        .map(|index| index as i64)
}

/// Counts from 1. The name is in lower case, and may be cut to three letters.
pub fn month_number(name: &str) -> Option<i64> {
    position(MONTHS, name).map(|index| index + 1)
}

fn unit(word: &str) -> Option<(usize, i64)> {
    UNITS
        .iter()
        .find(|(name, ..)| *name == word.strip_suffix('s').unwrap_or(word))
        .map(|&(_, part, size)| (part, size))
}

fn signed(sign: u8, value: i64) -> i64 {
    if sign == b'-' { -value } else { value }
}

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
    fn date(&mut self, year: Option<i64>, month: i64, day: i64) -> Option<()> {
        self.year = year.or(self.year);
        self.month_and_day
            .replace([month, day])
            .is_none()
            .then_some(())
    }

    /// Only seconds may have a `fraction`.
    fn shift<'a>(
        &mut self,
        count: i64,
        fraction: i64,
        word: &str,
        rest: &'a [Token<'a>],
    ) -> Option<&'a [Token<'a>]> {
        let (part, size) = unit(word).filter(|(part, _)| fraction == 0 || *part == 5)?;
        let (direction, rest) = match rest {
            [Word("ago"), tail @ ..] => (-1, tail),
            [Word("hence"), tail @ ..] => (1, tail),
            _ => (1, rest),
        };
        self.shift[part] = count
            .checked_mul(size * direction)?
            .checked_add(self.shift[part])?;
        (self.shift[6], self.is_shifted) = (self.shift[6] + fraction * direction, true);
        (self.shift[part].unsigned_abs() < 1 << 48).then_some(rest)
    }

    /// Sets the zone to `base` seconds east, and as much more as `tokens` start with.
    fn zone<'a>(&mut self, base: Option<i64>, tokens: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
        let (sign, minutes, rest) = match *tokens {
            [
                Mark(sign @ (b'+' | b'-')),
                Number(hours, ..=2),
                Mark(b':'),
                Number(minutes, ..=2),
                ref rest @ ..,
            ] => (sign, hours * 60 + minutes, rest),
            [
                Mark(sign @ (b'+' | b'-')),
                Number(hours, ..=2),
                ref rest @ ..,
            ] => (sign, hours * 60, rest),
            [Mark(sign @ (b'+' | b'-')), Number(both, _), ref rest @ ..] => {
                (sign, both / 100 * 60 + both % 100, rest)
            }
            _ if base.is_none() => return Some(tokens),
            _ => (b'+', 0, tokens),
        };
        let offset =
            (minutes <= 24 * 60).then(|| base.unwrap_or(0) + signed(sign, minutes) * 60)?;
        self.offset.replace(offset).is_none().then_some(rest)
    }

    fn named_zone<'a>(&mut self, word: &str, rest: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
        let is_universal = ["utc", "ut", "gmt"].contains(&word);
        let local = self
            .seasons
            .iter()
            .find(|clocks| !is_universal && clocks.abbreviation.eq_ignore_ascii_case(word));
        if let Some(&Clocks {
            offset, is_summer, ..
        }) = local
        {
            self.is_summer = Some(is_summer);
            return self.zone(Some(offset), &[]).and(Some(rest));
        }
        let offset = 60
            * ZONES
                .iter()
                .find(|(_, names)| names.split(' ').any(|name| name == word))?
                .0;
        match rest {
            [Word("dst"), tail @ ..] => self.zone(Some(offset + 3600), &[]).and(Some(tail)),
            [_, _, Word(next), ..] if unit(next).is_some() => {
                self.zone(Some(offset), &[]).and(Some(rest))
            }
            _ => self.zone(Some(offset), rest),
        }
    }

    /// Reads what follows the hour.
    fn clock<'a>(&mut self, hour: i64, mut rest: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
        let mut clock = [hour, 0, 0];
        for part in &mut clock[1..] {
            if let [Mark(b':'), Number(value, _), tail @ ..] = rest {
                (*part, rest) = (*value, tail);
            }
        }
        if let [Fraction(fraction), tail @ ..] = rest {
            (self.nanoseconds, rest) = (*fraction as u32, tail);
        }
        rest = match rest {
            [Word(half @ ("am" | "pm")), tail @ ..] if (1..=12).contains(&hour) => {
                clock[0] = hour % 12 + if *half == "pm" { 12 } else { 0 };
                tail
            }
            _ => self.zone(None, rest)?,
        };
        self.clock.replace(clock).is_none().then_some(rest)
    }

    fn word<'a>(&mut self, word: &str, rest: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
        let ordinal = if word == "first" {
            Some(1)
        } else {
            ORDINALS
                .split(' ')
                .position(|known| known == word)
                .map(|index| index as i64 - 1)
        };
        match (word, ordinal, rest) {
            ("now" | "today", ..) => self.is_shifted = true,

            ("tomorrow", ..) => return self.shift(1, 0, "day", &[]).and(Some(rest)),
            ("yesterday", ..) => return self.shift(-1, 0, "day", &[]).and(Some(rest)),
            (_, Some(count), [Word(next), tail @ ..]) => return self.counted(count, next, tail),
            _ if unit(word).is_some() => return self.shift(1, 0, word, rest),
            _ if position(WEEKDAYS, word).is_some() => return self.counted(0, word, rest),
            _ => return self.named_zone(word, rest),
        }
        Some(rest)
    }

    /// So many of a unit, or of a day of the week.
    fn counted<'a>(
        &mut self,
        count: i64,
        word: &str,
        rest: &'a [Token<'a>],
    ) -> Option<&'a [Token<'a>]> {
        match position(WEEKDAYS, word) {
            Some(day) => {
                (self.weekday.replace((count, day)).is_none() && count < LARGEST).then_some(rest)
            }
            None => self.shift(count, 0, word, rest),
        }
    }

    /// Reads one item, and returns what follows it.
    fn item<'a>(&mut self, tokens: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
        let (done, rest) = match *tokens {
            [
                Number(..),
                Mark(b'-'),
                Number(..),
                Mark(b'-'),
                Number(..),
                Word("t"),
                Number(hour, ..=2),
                ref rest @ ..,
            ] => {
                return self.item(&tokens[..5]).and_then(|_| self.clock(hour, rest));
            }
            [
                Number(year, digits),
                Mark(b'-'),
                Number(month, _),
                Mark(b'-'),
                Number(day, _),
                ref rest @ ..,
            ]
            | [
                Number(year, digits @ 4..),
                Mark(b'/'),
                Number(month, _),
                Mark(b'/'),
                Number(day, _),
                ref rest @ ..,
            ]
            | [
                Number(month, _),
                Mark(b'/'),
                Number(day, _),
                Mark(b'/'),
                Number(year, digits),
                ref rest @ ..,
            ] => (self.date(Some(full_year(year, digits)), month, day), rest),
            [Number(month, _), Mark(b'/'), Number(day, _), ref rest @ ..] => {
                (self.date(None, month, day), rest)
            }
            [
                Number(day, _),
                Mark(b'-'),
                Word(name),
                Mark(b'-'),
                Number(year, digits),
                ref rest @ ..,
            ]
            | [
                Word(name),
                Mark(b'-'),
                Number(day, _),
                Mark(b'-'),
                Number(year, digits),
                ref rest @ ..,
            ] if month_number(name).is_some() => (
                self.date(Some(full_year(year, digits)), month_number(name)?, day),
                rest,
            ),
            [Number(hour, _), Mark(b':') | Word("am" | "pm"), ..] => {
                return self.clock(hour, &tokens[1..]);
            }
            [Number(count, _), Word(word), ref rest @ ..]
                if unit(word).is_some() || position(WEEKDAYS, word).is_some() =>
            {
                return self.counted(count, word, rest);
            }
            [
                Number(count, _),
                Fraction(fraction),
                Word(word),
                ref rest @ ..,
            ] => {
                return self.shift(count, fraction, word, rest);
            }
            [
                Mark(sign @ (b'+' | b'-')),
                Number(count, _),
                Word(word),
                ref rest @ ..,
            ] => {
                return self.shift(signed(sign, count), 0, word, rest);
            }
            [
                Mark(sign @ (b'+' | b'-')),
                Number(count, _),
                Fraction(fraction),
                Word(word),
                ref rest @ ..,
            ] => {
                return self.shift(signed(sign, count), signed(sign, fraction), word, rest);
            }
            [Mark(b'+' | b'-'), ref rest @ ..] if !matches!(rest, [Number(..), ..]) => {
                (Some(()), rest)
            }
            [
                Word(name),
                Number(day, ..=2),
                Number(year, digits),
                ref rest @ ..,
            ]
            | [
                Number(day, ..=2),
                Word(name),
                Number(year, digits),
                ref rest @ ..,
            ] if month_number(name).is_some()
                && !matches!(rest, [Mark(b':') | Word("am" | "pm"), ..])
                && !matches!(rest, [Word(next), ..] if unit(next).is_some()) =>
            {
                (
                    self.date(Some(full_year(year, digits)), month_number(name)?, day),
                    rest,
                )
            }
            [Number(day, ..=2), Word(name), ref rest @ ..]
            | [Word(name), Number(day, ..=2), ref rest @ ..]
                if month_number(name).is_some() =>
            {
                (self.date(None, month_number(name)?, day), rest)
            }
            [Number(year, digits), ref rest @ ..]
                if self.month_and_day.is_some()
                    && self.year.is_none()
                    && !self.is_shifted
                    && (self.clock.is_some() || digits > 2) =>
            {
                self.year = Some(full_year(year, digits));
                (Some(()), rest)
            }
            [Number(all, digits @ 5..), ref rest @ ..] => (
                self.date(
                    Some(full_year(all / 10000, digits - 4)),
                    all / 100 % 100,
                    all % 100,
                ),
                rest,
            ),
            [Number(time, digits), ref rest @ ..] => (
                self.clock
                    .replace(if digits > 2 {
                        [time / 100, time % 100, 0]
                    } else {
                        [time, 0, 0]
                    })
                    .is_none()
                    .then_some(()),
                rest,
            ),
            [Word(word), ref rest @ ..] => return self.word(word, rest),
            _ => return None,
        };
        done.map(|()| rest)
    }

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
