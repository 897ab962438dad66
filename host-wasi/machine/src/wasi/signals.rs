//! Signals. Those that a program does not catch act on it as on any process.

use super::Process;
use super::memory::Address;
use std::time::Duration;
use tellin_os::{Disposition, Errno, Os, Pid, Result, Signal};

const DISPOSITIONS: [Disposition; 3] = [
    Disposition::Default,
    Disposition::Ignore,
    Disposition::Catch,
];
const MOST_FLAGS: usize = 8;

#[derive(Default)]
pub struct Signals {
    /// The bits to set, and where, while a caught signal waits to be taken. That is how a busy program learns of it.
    flags: Vec<(Address, u32)>,
    alarm: Option<Alarm>,
}

struct Alarm {
    time: Duration,
    interval: Duration,
}

impl Signals {
    pub fn alarm_time(&self) -> Option<Duration> {
        self.alarm.as_ref().map(|alarm| alarm.time)
    }
}

fn numbered(number: i32) -> Result<Signal> {
    Signal::from_number(number.into()).ok_or(Errno::Invalid)
}

impl Process {
    pub(super) fn flag_caught_signals(&mut self) {
        if self.own.has_caught_signal() {
            for &(at, bits) in &self.signals.flags {
                self.instance.set_bits(at, bits);
            }
        }
    }

    pub(super) fn ring_alarm(&mut self) {
        let is_due = |alarm: &mut Alarm| alarm.time <= self.own.monotonic();
        let Some(Alarm { interval, .. }) = self.signals.alarm.take_if(is_due) else {
            return;
        };
        self.set_alarm(interval, interval);
        let _ = self.own.kill(self.own.pid(), Signal::ALRM);
    }

    fn set_alarm(&mut self, delay: Duration, interval: Duration) {
        let time = self.own.monotonic().saturating_add(delay);
        self.signals.alarm = (!delay.is_zero()).then_some(Alarm { time, interval });
    }

    pub(super) fn alarm(&mut self, setting: Address, previous: Address) -> Result<()> {
        // One that is set never reads as zero.
        const SOONEST: Duration = Duration::from_micros(1);
        let now = self.own.monotonic();
        let left = |alarm: &Alarm| [alarm.time.saturating_sub(now).max(SOONEST), alarm.interval];
        let left = self.signals.alarm.as_ref().map(left).unwrap_or_default();
        if setting != 0 {
            let duration = |number: i64| number.try_into().map(Duration::from_nanos);
            let [Ok(delay), Ok(interval)] = self.instance.read_numbers(setting)?.map(duration)
            else {
                return Err(Errno::Invalid);
            };
            self.set_alarm(delay, interval);
        }
        self.instance
            .write_numbers(previous, &left.map(|time| time.as_nanos() as i64));
        Ok(())
    }

    pub(super) fn flag_signals(&mut self, at: Address, bits: u32) -> Result<()> {
        if self.signals.flags.len() == MOST_FLAGS {
            return Err(Errno::NoMemory);
        }
        self.signals.flags.push((at, bits));
        Ok(())
    }

    pub(super) fn take_signal(&mut self, result: Address) -> Result<()> {
        let signal = self.os().take_signal().unwrap_or(Signal::NONE);
        self.instance.write_words(result, &[signal.number()]);
        Ok(())
    }

    pub(super) fn disposition(&mut self, signal: i32, setting: i32, result: Address) -> Result<()> {
        let setting = DISPOSITIONS.get(setting as usize).ok_or(Errno::Invalid)?;
        let previous = self.os().set_disposition(numbered(signal)?, *setting)?;
        let number = DISPOSITIONS.iter().position(|known| *known == previous);
        self.instance
            .write_count(result, number.unwrap_or_default());
        Ok(())
    }

    pub(super) fn kill(&mut self, target: Pid, signal: i32) -> Result<()> {
        match self.os().kill(target, numbered(signal)?) {
            // A child that has ended is there until it has been waited for.
            Err(Errno::NoProcess) if self.subject().has_ended_child(target) => Ok(()),
            result => result,
        }
    }

    /// WASI numbers signals as Linux does, but has no STKFLT.
    pub(super) fn proc_raise(&mut self, signal: u32) -> Result<()> {
        const STACK_FAULT: u32 = 16;
        let number = signal.saturating_add((signal >= STACK_FAULT).into());
        self.kill(self.os().pid(), number.cast_signed())
    }
}
