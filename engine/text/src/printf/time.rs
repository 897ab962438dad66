//! Time zones and `strftime`.

use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::{Timestamp, tz::TimeZone};
use tellin_os::{Os, Time};

/// Today's rules in much-used zones, for a host that has no files of them.
const COMMON_ZONES: [(&str, &str); 18] = [
    ("EST5EDT,M3.2.0,M11.1.0", "New_York Toronto Eastern EST5EDT"),
    ("CST6CDT,M3.2.0,M11.1.0", "Chicago Central CST6CDT"),
    ("MST7MDT,M3.2.0,M11.1.0", "Denver Mountain MST7MDT"),
    ("PST8PDT,M3.2.0,M11.1.0", "Los_Angeles Vancouver Pacific PST8PDT"),
    ("<-03>3", "Sao_Paulo"),
    ("GMT0BST,M3.5.0/1,M10.5.0", "London"),
    ("CET-1CEST,M3.5.0,M10.5.0/3", "Amsterdam Berlin Madrid Paris Rome Stockholm Vienna Warsaw Zurich CET"),
    ("EET-2EEST,M3.5.0/3,M10.5.0/4", "Athens Helsinki Kyiv"),
    ("MSK-3", "Moscow"),
    ("<+04>-4", "Dubai"),
    ("IST-5:30", "Kolkata Calcutta"),
    ("CST-8", "Shanghai Taipei"),
    ("HKT-8", "Hong_Kong"),
    ("<+08>-8", "Singapore"),
    ("JST-9", "Tokyo"),
    ("KST-9", "Seoul"),
    ("AEST-10AEDT,M10.1.0,M4.1.0/3", "Sydney Melbourne"),
    ("NZST-12NZDT,M9.5.0,M4.1.0/3", "Auckland"),
];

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
    let city = name.split_once('/').map_or(&*name, |(_, city)| city);
    let known = COMMON_ZONES.iter().find(|(_, cities)| cities.split(' ').any(|known| known == city));
    TimeZone::posix(known.map_or(&name, |(rule, _)| rule)).unwrap_or(TimeZone::UTC)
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
