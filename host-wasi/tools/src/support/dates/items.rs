//! Reads one item of a date: a day, a time, a zone or a shift.

use super::tokens::Token;
use super::words::{ORDINALS, WEEKDAYS, ZONES, month_number, position, unit};
use super::{Fields, LARGEST, full_year};
use Token::{Fraction, Mark, Number, Word};
use tellin_text::calendar::Clocks;

pub(super) fn signed(sign: u8, value: i64) -> i64 {
    if sign == b'-' { -value } else { value }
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
    pub(super) fn shift<'a>(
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
    pub(super) fn clock<'a>(
        &mut self,
        hour: i64,
        mut rest: &'a [Token<'a>],
    ) -> Option<&'a [Token<'a>]> {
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
    pub(super) fn item<'a>(&mut self, tokens: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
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
}
