//! Dates as people write them, for `date -d`, `touch` and `find`.

use super::numbers::{parse, split_digits};
use super::time::{civil_from_seconds, days_from_civil, seconds_from_civil};
use jiff::tz::TimeZone;
use tellin_os::Time;

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";
const ORDINALS: &str = "last this next _ third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";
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
/// With their minutes east of Greenwich.
const ZONES: [(&str, i64); 19] = [
    ("utc", 0),
    ("ut", 0),
    ("gmt", 0),
    ("z", 0),
    ("bst", 60),
    ("cet", 60),
    ("cest", 120),
    ("eet", 120),
    ("msk", 180),
    ("ist", 330),
    ("jst", 540),
    ("est", -300),
    ("edt", -240),
    ("cst", -360),
    ("cdt", -300),
    ("mst", -420),
    ("mdt", -360),
    ("pst", -480),
    ("pdt", -420),
];

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    /// Its value, and how many digits it had.
    Number(i64, usize),
    Word(&'a str),
    Mark(u8),
}

use Token::{Mark, Number, Word};

fn tokens(mut text: &[u8]) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    while let Some(&first) = text.first() {
        let letters = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let digits = split_digits(text).0;
        match first {
            b'0'..=b'9' => tokens.push(Number(parse(&digits[..digits.len().min(12)])?, digits.len().min(12))),
            _ if letters > 0 => tokens.push(Word(str::from_utf8(&text[..letters]).ok()?)),
            b',' if matches!(tokens[..], [.., Mark(b':'), Number(..)])
                && text.get(1).is_some_and(u8::is_ascii_digit) =>
            {
                tokens.push(Mark(b'.'))
            }
            _ if first.is_ascii_whitespace() || first == b',' => {}
            _ => tokens.push(Mark(first)),
        }
        text = &text[letters.max(digits.len()).max(1)..];
    }
    Some(tokens)
}

/// The place of a name, or of its start, in a list.
fn position(list: &str, word: &str) -> Option<i64> {
    list.split(' ').position(|name| word.len() >= 3 && name.starts_with(word)).map(|index| index as i64)
}

/// Counts from 1. The name is in lower case, and may be cut to three letters.
pub fn month_number(name: &str) -> Option<i64> {
    position(MONTHS, name).map(|index| index + 1)
}

fn unit(word: &str) -> Option<(usize, i64)> {
    UNITS.iter().find(|(name, ..)| *name == word.strip_suffix('s').unwrap_or(word)).map(|&(_, part, size)| (part, size))
}

fn full_year(year: i64, digits: usize) -> i64 {
    if digits != 2 { year } else { year + if year < 69 { 2000 } else { 1900 } }
}

fn nanoseconds(fraction: i64, digits: usize) -> u32 {
    (i128::from(fraction) * 1_000_000_000 / 10i128.pow(digits as u32)) as u32
}

#[derive(Default)]
struct Fields {
    year: Option<i64>,
    month_and_day: Option<[i64; 2]>,
    clock: Option<[i64; 3]>,
    nanoseconds: u32,
    /// Minutes east.
    offset: Option<i64>,
    /// Which one, and the day of the week.
    weekday: Option<(i64, i64)>,
    shift: [i64; 6],
}

impl Fields {
    fn date(&mut self, year: Option<i64>, month: i64, day: i64) -> Option<()> {
        self.year = year.or(self.year);
        self.month_and_day.replace([month, day]).is_none().then_some(())
    }

    fn shift<'a>(&mut self, count: i64, word: &str, rest: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
        let ((part, size), ago) = (unit(word)?, rest.first() == Some(&Word("ago")));
        self.shift[part] += count * size * if ago { -1 } else { 1 };
        (self.shift[part].abs() < 1 << 40).then(|| &rest[usize::from(ago)..])
    }

    fn offset<'a>(&mut self, tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
        let (sign, minutes, rest) = match *tokens {
            [Mark(sign @ (b'+' | b'-')), Number(hours, ..=2), Mark(b':'), Number(minutes, _), ref rest @ ..] => {
                (sign, hours * 60 + minutes, rest)
            }
            [Mark(sign @ (b'+' | b'-')), Number(hours, ..=2), ref rest @ ..] => (sign, hours * 60, rest),
            [Mark(sign @ (b'+' | b'-')), Number(both, ..=4), ref rest @ ..] => {
                (sign, both / 100 * 60 + both % 100, rest)
            }
            _ => return tokens,
        };
        *self.offset.get_or_insert(0) += if sign == b'-' { -minutes } else { minutes };
        rest
    }

    /// Reads what follows the hour.
    fn clock<'a>(&mut self, hour: i64, mut rest: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
        let mut clock = [hour, 0, 0];
        for part in &mut clock[1..] {
            if let [Mark(b':'), Number(value, _), tail @ ..] = rest {
                (*part, rest) = (*value, tail);
            }
        }
        if let [Mark(b'.'), Number(fraction, digits), tail @ ..] = rest {
            (self.nanoseconds, rest) = (nanoseconds(*fraction, *digits), tail);
        }
        rest = match rest {
            [Word(half @ ("am" | "pm")), tail @ ..] if (1..=12).contains(&hour) => {
                clock[0] = hour % 12 + if *half == "pm" { 12 } else { 0 };
                tail
            }
            _ => self.offset(rest),
        };
        self.clock.replace(clock).is_none().then_some(rest)
    }

    fn word<'a>(&mut self, word: &str, rest: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
        let ordinal = if word == "first" {
            Some(1)
        } else {
            ORDINALS.split(' ').position(|known| known == word).map(|index| index as i64 - 1)
        };
        match (word, ordinal, rest) {
            ("now" | "today", ..) | ("t", _, [Number(..), ..]) => {}
            ("tomorrow", ..) => self.shift[2] += 1,
            ("yesterday", ..) => self.shift[2] -= 1,
            (_, Some(count), [Word(next), tail @ ..]) => {
                self.weekday = position(WEEKDAYS, next).map(|day| (count, day)).or(self.weekday);
                return if unit(next).is_some() {
                    self.shift(count, next, tail)
                } else {
                    position(WEEKDAYS, next).map(|_| tail)
                };
            }
            _ if unit(word).is_some() => return self.shift(1, word, rest),
            _ if let Some(day) = position(WEEKDAYS, word) => self.weekday = Some((0, day)),
            _ => {
                self.offset = Some(ZONES.iter().find(|(name, _)| *name == word)?.1);
                return Some(if matches!(rest, [_, _, Word(next), ..] if unit(next).is_some()) {
                    rest
                } else {
                    self.offset(rest)
                });
            }
        }
        Some(rest)
    }

    /// Reads one item, and returns what follows it.
    fn item<'a>(&mut self, tokens: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
        let (done, rest) = match *tokens {
            [Number(year, digits), Mark(b'-'), Number(month, _), Mark(b'-'), Number(day, _), ref rest @ ..]
            | [Number(year, digits @ 4..), Mark(b'/'), Number(month, _), Mark(b'/'), Number(day, _), ref rest @ ..]
            | [Number(month, _), Mark(b'/'), Number(day, _), Mark(b'/'), Number(year, digits), ref rest @ ..] => {
                (self.date(Some(full_year(year, digits)), month, day), rest)
            }
            [Number(month, _), Mark(b'/'), Number(day, _), ref rest @ ..] => (self.date(None, month, day), rest),
            [Number(day, _), Mark(b'-'), Word(name), Mark(b'-'), Number(year, digits), ref rest @ ..] => {
                (self.date(Some(full_year(year, digits)), month_number(name)?, day), rest)
            }
            [Number(hour, _), Mark(b':') | Word("am" | "pm"), ..] => return self.clock(hour, &tokens[1..]),
            [Number(count, _), Word(word), ref rest @ ..] if unit(word).is_some() => {
                return self.shift(count, word, rest);
            }
            [Mark(sign @ (b'+' | b'-')), Number(count, _), Word(word), ref rest @ ..] => {
                return self.shift(if sign == b'-' { -count } else { count }, word, rest);
            }
            [Number(day, ..=2), Word(name), ref rest @ ..] | [Word(name), Number(day, ..=2), ref rest @ ..]
                if month_number(name).is_some() =>
            {
                (self.date(None, month_number(name)?, day), rest)
            }
            [Number(year, digits), ref rest @ ..] if self.month_and_day.is_some() && self.year.is_none() => {
                self.year = Some(full_year(year, digits));
                (Some(()), rest)
            }
            [Number(all, digits @ 5..), ref rest @ ..] => {
                (self.date(Some(full_year(all / 10000, digits - 4)), all / 100 % 100, all % 100), rest)
            }
            [Number(time, digits), ref rest @ ..] => (
                self.clock
                    .replace(if digits > 2 { [time / 100, time % 100, 0] } else { [time, 0, 0] })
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
        let keeps_clock = self.clock.is_none() && self.month_and_day.is_none() && self.weekday.is_none();
        let [hour, minute, second] = self.clock.unwrap_or(if keeps_clock { [hour, minute, second] } else { [0; 3] });
        let (year, [month, mut day]) = (self.year.unwrap_or(year), self.month_and_day.unwrap_or([month, day]));
        let length = days_from_civil(year, month + 1, 1) - days_from_civil(year, month, 1);
        if !(1..=12).contains(&month)
            || !(1..=length).contains(&day)
            || hour > 23
            || minute > 59
            || second > 59
            || year > 9999
        {
            return None;
        }
        if let Some((which, wanted)) = self.weekday.filter(|_| self.month_and_day.is_none()) {
            let ahead = (wanted - days_from_civil(year, month, day) - 4).rem_euclid(7);
            day += ahead + 7 * (which - i64::from(which > 0 && ahead > 0));
        }
        let [years, months, days, hours, minutes, seconds] = self.shift.map(|part| part.clamp(-1 << 36, 1 << 36));
        let local = [year + years, month + months, day + days, hour, minute - self.offset.unwrap_or(0), second];
        let seconds = seconds_from_civil(local, &if self.offset.is_some() { TimeZone::UTC } else { zone.clone() })?
            + hours * 3600
            + minutes * 60
            + seconds;
        civil_from_seconds(seconds, zone)
            .map(|_| Time { seconds, nanoseconds: if keeps_clock { now.nanoseconds } else { self.nanoseconds } })
    }
}

/// Reads such as `2024-03-01 12:00 UTC`, `Mar 1`, `3 days ago`, `next friday` or `@1700000000`.
pub fn parse_date(text: &[u8], now: Time, zone: &TimeZone) -> Option<Time> {
    let text = text.to_ascii_lowercase();
    let tokens = tokens(&text)?;
    let (seconds, nanoseconds) = match tokens[..] {
        [Mark(b'@'), Number(seconds, _)] => (seconds, 0),
        [Mark(b'@'), Mark(b'-'), Number(seconds, _)] => (-seconds, 0),
        [Mark(b'@'), Number(seconds, _), Mark(b'.'), Number(fraction, digits)] => {
            (seconds, nanoseconds(fraction, digits))
        }
        _ => {
            let (mut rest, mut fields) =
                (&tokens[..], Fields { clock: tokens.is_empty().then_some([0; 3]), ..Fields::default() });
            while !rest.is_empty() {
                rest = fields.item(rest)?;
            }
            return fields.resolve(now, zone);
        }
    };
    civil_from_seconds(seconds, zone).map(|_| Time { seconds, nanoseconds })
}

/// Reads `[[CC]YY]MMDDhhmm[.ss]`.
pub fn parse_stamp(text: &[u8], now: Time, zone: &TimeZone) -> Option<Time> {
    let (all, digits, second) = match tokens(text)?[..] {
        [Number(all, digits @ (8 | 10 | 12))] => (all, digits, 0),
        [Number(all, digits @ (8 | 10 | 12)), Mark(b'.'), Number(second, 2)] => (all, digits, second),
        _ => return None,
    };
    let [month, day, hour, minute] = [6, 4, 2, 0].map(|place| all / 10i64.pow(place) % 100);
    let year = (digits > 8).then(|| full_year(all / 100_000_000, digits - 8));
    Fields { year, month_and_day: Some([month, day]), clock: Some([hour, minute, second]), ..Fields::default() }
        .resolve(now, zone)
}
