//! Time zones and `strftime`.

use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::{Timestamp, tz::TimeZone};
use tellin_os::{Os, Time};

/// The zone that a value of `TZ` names, or the host's own when it is unset. As in the C library, an unknown one is UTC.
pub async fn time_zone(os: &dyn Os, tz: Option<&[u8]>) -> TimeZone {
    let name = tz.map_or(&b"/etc/localtime"[..], |tz| tz.strip_prefix(b":").unwrap_or(tz));
    let folder: &[u8] = if name.starts_with(b"/") { b"" } else { b"/usr/share/zoneinfo/" };
    let path = [folder, name].concat();
    let name = String::from_utf8_lossy(name);
    if os.stat(&path).is_ok_and(|file| file.is_file())
        && let Ok(data) = os.read_file(&path).await
        && let Ok(zone) = TimeZone::tzif(&name, &data)
    {
        return zone;
    }
    TimeZone::posix(&name).unwrap_or(TimeZone::UTC)
}

/// Appends `time` in the C locale. Unknown conversions stand for themselves.
pub fn strftime(format: &[u8], time: Time, zone: &TimeZone, out: &mut Vec<u8>) {
    let moment = Timestamp::new(time.seconds, time.nanoseconds as i32).unwrap_or(Timestamp::UNIX_EPOCH);
    let fields = BrokenDownTime::from(&moment.to_zoned_datetime(zone.clone()));
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    for chunk in format.utf8_chunks() {
        out.extend_from_slice(fields.to_string_with_config(&config, chunk.valid()).unwrap_or_default().as_bytes());
        out.extend_from_slice(chunk.invalid());
    }
}
