//! `strftime`, in the C locale: the C library's, and the larger one of GNU's utilities.

use crate::calendar::{Civil, Clocks, civil_from_seconds, clocks_at, days_from_civil, weekday};
use jiff::tz::TimeZone;
use tellin_os::Time;

const WEEKDAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WIDEST: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    C,
    Gnu,
}

/// What comes between `%` and the letter.
#[derive(Clone, Copy, Default)]
struct Flags {
    /// One of `_`, `-`, `0` and `+`.
    padding: Option<u8>,
    upper: bool,
    swaps_case: bool,
    width: Option<usize>,
    colons: usize,
}

impl Flags {
    fn take(rest: &mut &[u8], dialect: Dialect) -> Self {
        let mut flags = Self::default();
        let mut next = |wanted: &dyn Fn(&u8) -> bool| {
            rest.first()
                .copied()
                .filter(wanted)
                .inspect(|_| *rest = &rest[1..])
        };
        while let Some(flag) =
            next(&|byte| b"_-0^#".contains(byte) || (*byte == b'+' && dialect == Dialect::Gnu))
        {
            match flag {
                b'^' => flags.upper = true,
                b'#' => flags.swaps_case = true,
                _ => flags.padding = Some(flag),
            }
        }
        while let Some(digit) = next(&u8::is_ascii_digit) {
            flags.width =
                Some((flags.width.unwrap_or(0) * 10 + usize::from(digit - b'0')).min(WIDEST));
        }
        // The C locale has no other eras or digits.
        next(&|byte| b"EO".contains(byte));
        while dialect == Dialect::Gnu && next(&|byte| *byte == b':').is_some() {
            flags.colons += 1;
        }
        flags
    }
}

struct Moment {
    time: Time,
    civil: Civil,
    clocks: Clocks,
    dialect: Dialect,
}

impl Moment {
    fn days(&self) -> i64 {
        days_from_civil(self.civil[0], self.civil[1], self.civil[2])
    }

    /// The year and the week of ISO 8601, which are those of the week's Thursday.
    fn iso_week(&self) -> (i64, i64) {
        let thursday = self.days() - weekday(self.days() - 1) + 3;
        let [year, ..] = crate::calendar::civil_from_days(thursday);
        (year, (thursday - days_from_civil(year, 1, 1)) / 7 + 1)
    }

    /// The value of a conversion that gives a number, and its usual count of digits.
    fn number(&self, letter: u8) -> Option<(i64, usize)> {
        let [year, month, day, hour, minute, second] = self.civil;
        let (day_of_week, day_of_year) = (
            weekday(self.days()),
            self.days() - days_from_civil(year, 1, 1),
        );
        let year_digits = if self.dialect == Dialect::Gnu { 4 } else { 1 };
        Some(match letter {
            b'C' => (year.div_euclid(100), 2),
            b'd' | b'e' => (day, 2),
            b'g' => (self.iso_week().0.rem_euclid(100), 2),
            b'G' => (self.iso_week().0, year_digits),
            b'H' | b'k' => (hour, 2),
            b'I' | b'l' => ((hour + 11) % 12 + 1, 2),
            b'j' => (day_of_year + 1, 3),
            b'm' => (month, 2),
            b'M' => (minute, 2),
            b'q' if self.dialect == Dialect::Gnu => ((month + 2) / 3, 1),
            b's' => (self.time.seconds, 1),
            b'S' => (second, 2),
            b'u' => ((day_of_week + 6) % 7 + 1, 1),
            b'U' => ((day_of_year + 7 - day_of_week) / 7, 2),
            b'V' => (self.iso_week().1, 2),
            b'w' => (day_of_week, 1),
            b'W' => ((day_of_year + 7 - (day_of_week + 6) % 7) / 7, 2),
            b'y' => (year.rem_euclid(100), 2),
            b'Y' => (year, year_digits),
            _ => return None,
        })
    }

    /// `usual` is the width when none is given, with the sign.
    fn pad_number(&self, sign: &str, digits: &str, usual: usize, flags: Flags) -> String {
        let given = flags.width.unwrap_or(usual);
        let width = if self.dialect == Dialect::Gnu {
            given
        } else {
            given.max(usual)
        };
        match flags.padding {
            Some(b'-') => format!("{sign}{digits}"),
            Some(b'_') => format!("{:>width$}", format!("{sign}{digits}")),
            _ => format!("{sign}{digits:0>0$}", width.saturating_sub(sign.len())),
        }
    }

    fn show_number(&self, letter: u8, mut flags: Flags) -> Option<String> {
        let (value, usual) = self.number(letter)?;
        let digits = value.unsigned_abs().to_string();
        if b"ekl".contains(&letter) || (letter == b's' && self.dialect == Dialect::C) {
            flags.padding.get_or_insert(b'_');
        }
        let is_long = digits.len().max(flags.width.unwrap_or(0)) > usual;
        let sign = match flags.padding {
            _ if value < 0 => "-",
            Some(b'+') if is_long && b"CgGyY".contains(&letter) => "+",
            _ => "",
        };
        Some(self.pad_number(sign, &digits, usual, flags))
    }

    fn show_offset(&self, flags: Flags) -> Option<String> {
        let (sign, size) = (
            if self.clocks.offset < 0 { "-" } else { "+" },
            self.clocks.offset.abs(),
        );
        let [hours, minutes, seconds] = [size / 3600, size / 60 % 60, size % 60];
        let (digits, usual) = match (flags.colons, minutes, seconds) {
            (0, ..) => ((hours * 100 + minutes).to_string(), 5),
            (3, 0, 0) => (hours.to_string(), 3),
            (1, ..) | (3, _, 0) => (format!("{hours}:{minutes:02}"), 6),
            (2 | 3, ..) => (format!("{hours}:{minutes:02}:{seconds:02}"), 9),
            _ => return None,
        };
        Some(self.pad_number(sign, &digits, usual, flags))
    }

    fn show_fraction(&self, flags: Flags) -> String {
        let (all, width) = (
            format!("{:09}", self.time.nanoseconds),
            flags.width.unwrap_or(9),
        );
        let digits = &all[..all[..width.min(9)].trim_end_matches('0').len().max(1)];
        match flags.padding {
            Some(b'-') if flags.width.is_some() => digits.into(),
            Some(b'_') => format!("{digits:width$}"),
            _ => format!("{digits:0<width$}"),
        }
    }

    /// The flags of GNU's `%F` are for its year.
    fn show_date(&self, flags: Flags) -> Option<String> {
        let for_year = match (flags.padding, flags.width) {
            (None, None) => Flags {
                padding: Some(b'+'),
                ..flags
            },
            (_, width) => Flags {
                width: Some(width.unwrap_or(0).saturating_sub(6)),
                ..flags
            },
        };
        Some(self.show_number(b'Y', for_year)? + &self.expand("-%m-%d"))
    }

    fn expand(&self, format: &str) -> String {
        let mut out = Vec::new();
        self.push(format.as_bytes(), &mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    fn show(&self, letter: u8, flags: Flags) -> Option<String> {
        let (day, month) = (
            WEEKDAYS[weekday(self.days()) as usize],
            MONTHS[self.civil[1] as usize - 1],
        );
        let half = if self.civil[3] < 12 { "AM" } else { "PM" };
        let text = match letter {
            b'z' => self.show_offset(flags)?,
            _ if flags.colons > 0 => return None,
            b'a' => day[..3].into(),
            b'A' => day.into(),
            b'b' | b'h' => month[..3].into(),
            b'B' => month.into(),
            b'c' => self.expand("%a %b %e %T %-Y"),
            b'D' | b'x' => self.expand("%m/%d/%y"),
            b'F' if self.dialect == Dialect::Gnu => self.show_date(flags)?,
            b'F' => self.expand("%Y-%m-%d"),
            b'n' => "\n".into(),
            b'N' if self.dialect == Dialect::Gnu => self.show_fraction(flags),
            b'p' | b'P' => half.into(),
            b'r' => self.expand("%I:%M:%S %p"),
            b'R' => self.expand("%H:%M"),
            b't' => "\t".into(),
            b'T' | b'X' => self.expand("%H:%M:%S"),
            b'Z' => self.clocks.abbreviation.clone(),
            b'%' => "%".into(),
            _ => self.show_number(letter, flags)?,
        };
        Some(match letter {
            _ if letter == b'P' || (flags.swaps_case && b"pZ".contains(&letter)) => {
                text.to_ascii_lowercase()
            }
            _ if flags.upper || (flags.swaps_case && b"aAbBh".contains(&letter)) => {
                text.to_ascii_uppercase()
            }
            _ => text,
        })
    }

    fn push(&self, mut format: &[u8], out: &mut Vec<u8>) {
        while let Some(percent) = memchr::memchr(b'%', format) {
            out.extend_from_slice(&format[..percent]);
            let mut rest = &format[percent + 1..];
            let flags = Flags::take(&mut rest, self.dialect);
            let shown = rest
                .split_off_first()
                .and_then(|&letter| self.show(letter, flags));
            let text = shown.as_ref().map_or(
                &format[percent..format.len() - rest.len()],
                String::as_bytes,
            );
            let width = flags
                .width
                .filter(|_| self.dialect == Dialect::C || flags.padding != Some(b'-'));
            let filler = if matches!(flags.padding, Some(b'0' | b'+')) {
                b'0'
            } else {
                b' '
            };
            out.extend(std::iter::repeat_n(
                filler,
                width.unwrap_or(0).saturating_sub(text.len()),
            ));
            out.extend(text.iter().map(|byte| {
                if flags.upper && shown.is_none() {
                    byte.to_ascii_uppercase()
                } else {
                    *byte
                }
            }));
            format = rest;
        }
        out.extend_from_slice(format);
    }
}

fn push_time(dialect: Dialect, format: &[u8], time: Time, zone: &TimeZone, out: &mut Vec<u8>) {
    match civil_from_seconds(time.seconds, zone) {
        Some(civil) => Moment {
            time,
            civil,
            clocks: clocks_at(time.seconds, zone),
            dialect,
        }
        .push(format, out),
        None => out.extend_from_slice(time.seconds.to_string().as_bytes()),
    }
}

/// Appends `time` as the C library does. Unknown conversions stand for themselves, and a time beyond the calendar is
/// shown in seconds.
pub fn strftime(format: &[u8], time: Time, zone: &TimeZone, out: &mut Vec<u8>) {
    push_time(Dialect::C, format, time, zone, out);
}

/// Like [`strftime`], as `date` does: with `%N`, `%q` and `%:z`.
pub fn format_date(format: &[u8], time: Time, zone: &TimeZone, out: &mut Vec<u8>) {
    push_time(Dialect::Gnu, format, time, zone, out);
}
