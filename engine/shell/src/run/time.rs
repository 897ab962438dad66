//! The `time` keyword.

use crate::variables::Symbol;
use crate::{Shell, report};
use std::time::Duration;
use tellin_os::CpuTimes;
use tellin_syntax::tree::Timing;

pub struct Stopwatch {
    timing: Timing,
    real: Duration,
    cpu: CpuTimes,
}

/// As in `1m2.345s`.
pub fn minutes_and_seconds(time: Duration, precision: usize) -> String {
    format!(
        "{}m{}{}s",
        time.as_secs() / 60,
        time.as_secs() % 60,
        fraction(time, precision)
    )
}

fn fraction(time: Duration, precision: usize) -> String {
    format!(".{:03}", time.subsec_millis())[..precision + precision.min(1)].into()
}

impl Shell {
    pub(super) fn start_timing(&self, timing: Timing) -> Stopwatch {
        Stopwatch {
            timing,
            real: self.os.monotonic(),
            cpu: self.os.cpu_times(),
        }
    }

    pub(super) fn report_time(&mut self, start: &Stopwatch) {
        let (real, cpu) = (
            self.os.monotonic().saturating_sub(start.real),
            self.os.cpu_times(),
        );
        let user =
            (cpu.user + cpu.children_user).saturating_sub(start.cpu.user + start.cpu.children_user);
        let system = (cpu.system + cpu.children_system)
            .saturating_sub(start.cpu.system + start.cpu.children_system);
        let format = match start.timing {
            Timing::Posix => "real %2R\nuser %2U\nsys %2S".into(),
            Timing::Default => self
                .text(Symbol::TIMEFORMAT)
                .unwrap_or("\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS".into()),
        };
        let (mut out, mut bytes) = (Vec::new(), format.iter().copied().peekable());
        while let Some(byte) = bytes.next() {
            if byte != b'%' || bytes.peek().is_none() || bytes.next_if_eq(&b'%').is_some() {
                out.push(byte);
                continue;
            }
            let precision = bytes
                .next_if(u8::is_ascii_digit)
                .map_or(3, |digit| usize::from(digit - b'0').min(3));
            let is_long = bytes.next_if_eq(&b'l').is_some();
            let time = match bytes.next() {
                Some(b'R' | b'E') => real,
                Some(b'U') => user,
                Some(b'S') => system,
                Some(b'P') => {
                    out.extend(
                        format!(
                            "{:.2}",
                            100.0 * (user + system).as_secs_f64() / real.as_secs_f64().max(1e-9)
                        )
                        .bytes(),
                    );
                    continue;
                }
                other => {
                    return report!(
                        self,
                        "TIMEFORMAT: `{}': invalid format character",
                        char::from(other.unwrap_or(b'%'))
                    );
                }
            };
            let text = if is_long {
                minutes_and_seconds(time, precision)
            } else {
                format!("{}{}", time.as_secs(), fraction(time, precision))
            };
            out.extend(text.bytes());
        }
        if !format.is_empty() {
            self.print_error(&[&out[..], b"\n"].concat());
        }
    }
}
