//! The Gregorian calendar in any time zone, for every year that the C library can hold.

use jiff::Timestamp;
use jiff::tz::TimeZone;

const DAY: i64 = 86_400;
/// After 400 years the calendar repeats, days of the week included.
const CYCLE_DAYS: i64 = 146_097;
/// 1 March of the year 0, counted from 1970.
const FIRST_DAY: i64 = -719_468;
/// The year of a `struct tm` is an `int`.
const MOST_SECONDS: u64 = 67_768_036_191_676_799;

/// A year, month, day, hour, minute and second.
pub type Civil = [i64; 6];

/// How a zone's clocks stand at some moment.
pub struct Clocks {
    /// Seconds east of Greenwich.
    pub offset: i64,
    pub is_summer: bool,
    pub abbreviation: String,
}

/// A moment that jiff can hold, and at which every zone follows the same rule.
fn stand_in(seconds: i64) -> Timestamp {
    let (cycle, settled) = (CYCLE_DAYS * DAY, 10 * CYCLE_DAYS * DAY);
    let near = if seconds > settled {
        settled + seconds % cycle
    } else {
        seconds.max(-settled)
    };
    Timestamp::from_second(near).unwrap_or_default()
}

fn offset_at(seconds: i64, zone: &TimeZone) -> i64 {
    zone.to_offset(stand_in(seconds)).seconds().into()
}

pub fn clocks_at(seconds: i64, zone: &TimeZone) -> Clocks {
    let info = zone.to_offset_info(stand_in(seconds));
    let abbreviation = info.abbreviation().into();
    Clocks {
        offset: info.offset().seconds().into(),
        is_summer: info.dst().is_dst(),
        abbreviation,
    }
}

/// The days from 1970 to a date, whose month and day may be out of range.
pub fn days_from_civil(year: i64, month: i64, day: i64) -> i64 {
    // Years start in March here, so that a leap day comes last.
    let months = year * 12 + month - 3;
    let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    FIRST_DAY + year * 365 + leap_days + (153 * month + 2) / 5 + day - 1
}

/// The year, month and day so many days from 1970.
pub fn civil_from_days(days: i64) -> [i64; 3] {
    let estimate = ((days - FIRST_DAY) * 400).div_euclid(CYCLE_DAYS) + 1;
    let year = (estimate - 2..=estimate)
        .rfind(|&year| days_from_civil(year, 3, 1) <= days)
        .unwrap_or(estimate);
    let months = (5 * (days - days_from_civil(year, 3, 1)) + 2) / 153 + 2;
    let (year, month) = (year + months / 12, months % 12 + 1);
    [year, month, days - days_from_civil(year, month, 0)]
}

/// Counts from Sunday, which is 0.
pub fn weekday(days: i64) -> i64 {
    (days + 4).rem_euclid(7)
}

/// The moment of a time in `zone`. As for `mktime`, each part may overflow, and a time that the clocks skip is moved on.
pub fn seconds_from_civil(civil: Civil, zone: &TimeZone) -> Option<i64> {
    let [year, month, day, hour, minute, second] = civil;
    if civil.iter().any(|part| part.unsigned_abs() > 1 << 36) {
        return None;
    }
    let local = days_from_civil(year, month, day) * DAY + hour * 3600 + minute * 60 + second;
    let first = local - offset_at(local - offset_at(local, zone), zone);
    let other = local - offset_at(first, zone);
    let is_skipped = other != first && local - offset_at(other, zone) != other;
    Some(if is_skipped { first.max(other) } else { other })
        .filter(|seconds| seconds.unsigned_abs() <= MOST_SECONDS)
}

/// The reverse of [`seconds_from_civil`].
pub fn civil_from_seconds(seconds: i64, zone: &TimeZone) -> Option<Civil> {
    let local =
        (seconds.unsigned_abs() <= MOST_SECONDS).then(|| seconds + offset_at(seconds, zone))?;
    let ([year, month, day], clock) = (
        civil_from_days(local.div_euclid(DAY)),
        local.rem_euclid(DAY),
    );
    Some([year, month, day, clock / 3600, clock / 60 % 60, clock % 60])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_day_of_two_cycles_has_its_own_valid_date() {
        for days in (FIRST_DAY - CYCLE_DAYS)..(FIRST_DAY + CYCLE_DAYS) {
            let [year, month, day] = civil_from_days(days);
            assert!(
                (1..=12).contains(&month) && day >= 1 && days < days_from_civil(year, month + 1, 1),
                "{days}"
            );
            assert_eq!(days_from_civil(year, month, day), days);
        }
        assert_eq!(civil_from_days(19_782), [2024, 2, 29]);
    }
}
