//! `timeout`: runs a program, function or builtin for a limited time.

use std::time::Duration;

/// Reads a number of seconds, or of minutes, hours or days with the suffix `m`, `h` or `d`.
pub fn parse_duration(text: &[u8]) -> Option<Duration> {
    let (number, unit) = match text.split_last()? {
        (b's', number) => (number, 1.0),
        (b'm', number) => (number, 60.0),
        (b'h', number) => (number, 3600.0),
        (b'd', number) => (number, 86400.0),
        _ => (text, 1.0),
    };
    let seconds = str::from_utf8(number).ok()?.trim_start().parse::<f64>().ok().filter(|number| *number >= 0.0)? * unit;
    let duration = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    // Zero means no limit, so a tiny one must not round to it.
    Some(if seconds > 0.0 { duration.max(Duration::from_nanos(1)) } else { Duration::ZERO })
}
