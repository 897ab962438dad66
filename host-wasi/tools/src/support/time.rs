//! Calendar arithmetic.

use jiff::tz::TimeZone;

/// The days from 1970 to a date, whose month and day may be out of range.
pub fn days_from_civil(year: i64, month: i64, day: i64) -> i64 {
    // Years start in March here, so that a leap day comes last.
    let months = year * 12 + month - 3;
    let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 719_469
}

/// The moment of a year, month, day, hour, minute and second in `zone`. As for `mktime`, each may overflow.
pub fn seconds_from_civil([year, month, day, hour, minute, second]: [i64; 6], zone: &TimeZone) -> Option<i64> {
    let local = days_from_civil(year, month, day) * 86400 + hour * 3600 + minute * 60 + second;
    let offset = |seconds| Some(i64::from(zone.to_offset(jiff::Timestamp::new(seconds, 0).ok()?).seconds()));
    Some(local - offset(local - offset(local)?)?)
}

/// The reverse of [`seconds_from_civil`].
pub fn civil_from_seconds(seconds: i64, zone: &TimeZone) -> Option<[i64; 6]> {
    let local = zone.to_datetime(jiff::Timestamp::new(seconds, 0).ok()?);
    let [month, day, hour, minute, second] =
        [local.month(), local.day(), local.hour(), local.minute(), local.second()].map(i64::from);
    Some([local.year().into(), month, day, hour, minute, second])
}
