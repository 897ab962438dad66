//! Calls that wait, and the clocks that they wait on.

use super::memory::{Address, Span, field};
use super::{Process, errors};
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;
use tellin_os::{Errno, Fd, Os, Result, SeekFrom, Time, Watch};

const REAL_TIME: u32 = 0;
const MONOTONIC: u32 = 1;
const PROCESS_TIME: u32 = 2;
const THREAD_TIME: u32 = 3;

const SUBSCRIPTION_SIZE: u32 = 48;
const MOST_SUBSCRIPTIONS: u32 = 16 << 10;
const ON_CLOCK: u8 = 0;
const ON_READING: u8 = 1;
const ON_WRITING: u8 = 2;
const ABSOLUTE: u8 = 1;

/// WASI has no times before 1970.
pub fn nanoseconds(time: Time) -> u64 {
    let whole = u64::try_from(time.seconds).unwrap_or_default();
    whole
        .saturating_mul(1_000_000_000)
        .saturating_add(time.nanoseconds.into())
}

enum Awaited {
    /// On the monotonic clock.
    Time(Duration),
    Descriptor(Watch),
    Failed(Errno),
}

struct Subscription {
    user_data: [u8; 8],
    kind: u8,
    awaited: Awaited,
}

impl Process {
    /// Polls `call` until it is ready. A caught signal ends the wait, and that may be the program's own alarm.
    pub(super) async fn wait_for<T>(
        &mut self,
        mut call: impl FnMut(&dyn Os) -> Poll<Result<T>>,
    ) -> Result<T> {
        poll_fn(|_| {
            self.ring_alarm();
            let polled = call(self.os());
            match (&self.child, self.signals.alarm_time()) {
                _ if polled.is_ready() => {}
                (Some(child), _) if child.os.has_ended() => return Err(Errno::NoProcess).into(),
                // Nothing runs the child, so it is of no use that it will be woken.
                (Some(_), _) => self.own.wake_by(self.own.monotonic() + super::locks::RETRY),
                (None, Some(time)) => self.own.wake_by(time),
                (None, None) => {}
            }
            polled
        })
        .await
    }

    /// Between the pieces of a long transfer.
    pub(super) async fn give_way(&mut self) -> Result<()> {
        self.instance.flush()?;
        <dyn Os>::yield_now(&*self.own).await;
        Ok(())
    }

    /// The machine gives way after every call.
    pub(super) fn sched_yield(&mut self) -> Result<()> {
        Ok(())
    }

    fn time_on(&self, clock: u32) -> Result<Duration> {
        match clock {
            REAL_TIME => Ok(Duration::from_nanos(nanoseconds(self.own.now()))),
            MONOTONIC => Ok(self.own.monotonic()),
            PROCESS_TIME | THREAD_TIME => Ok(self.own.cpu_times().user),
            _ => Err(Errno::Invalid),
        }
    }

    pub(super) fn clock_res_get(&mut self, clock: u32, result: Address) -> Result<()> {
        self.time_on(clock)?;
        self.instance.write_numbers(result, &[1]);
        Ok(())
    }

    pub(super) fn clock_time_get(&mut self, clock: u32, _: u64, result: Address) -> Result<()> {
        let time = self.time_on(clock)?.as_nanos() as i64;
        self.instance.write_numbers(result, &[time]);
        Ok(())
    }

    fn awaited(&self, subscription: &[u8], now: Duration) -> Result<Awaited> {
        let subject = u32::from_le_bytes(field(subscription, 16));
        let fd: Fd = subject.cast_signed();
        let watch = match subscription[8] {
            ON_CLOCK => {
                let mut delay = Duration::from_nanos(u64::from_le_bytes(field(subscription, 24)));
                let shown = self.time_on(subject)?;
                if subscription[40] & ABSOLUTE != 0 {
                    delay = delay.saturating_sub(shown);
                }
                return Ok(Awaited::Time(now.saturating_add(delay)));
            }
            ON_READING => Watch::readable(fd),
            ON_WRITING => Watch::writable(fd),
            _ => return Err(Errno::Invalid),
        };
        self.os().closes_on_exec(fd)?;
        Ok(Awaited::Descriptor(watch))
    }

    /// Of a pipe, it is only known that there is something.
    fn bytes_ready(&self, fd: Fd) -> u64 {
        let offset = self.os().seek(fd, SeekFrom::Current(0));
        let left = offset.and_then(|offset| Ok(self.os().fstat(fd)?.size.saturating_sub(offset)));
        left.unwrap_or(1)
    }

    pub(super) async fn poll_oneoff(
        &mut self,
        at: Address,
        events: Address,
        count: u32,
        result: Address,
    ) -> Result<()> {
        if !(1..=MOST_SUBSCRIPTIONS).contains(&count) {
            return Err(Errno::Invalid);
        }
        let (len, start) = (count * SUBSCRIPTION_SIZE, self.own.monotonic());
        let bytes = self.instance.read(Span { at, len })?;
        let subscriptions =
            Vec::from_iter(
                bytes
                    .chunks(SUBSCRIPTION_SIZE as usize)
                    .map(|bytes| Subscription {
                        user_data: field(bytes, 0),
                        kind: bytes[8],
                        awaited: self.awaited(bytes, start).unwrap_or_else(Awaited::Failed),
                    }),
            );
        let (mut watches, mut times) = (Vec::new(), Vec::new());
        for subscription in &subscriptions {
            match subscription.awaited {
                Awaited::Time(time) => times.push(time),
                Awaited::Descriptor(watch) => watches.push(watch),
                Awaited::Failed(_) => times.push(start),
            }
        }
        let deadline = times.into_iter().min();
        self.wait_for(|os| os.poll_ready(&mut watches, deadline))
            .await?;

        let (now, mut watches) = (self.own.monotonic(), watches.into_iter());
        let mut happened = Vec::new();
        for subscription in subscriptions {
            let (error, size) = match subscription.awaited {
                Awaited::Time(time) if time <= now => (0, 0),
                Awaited::Descriptor(_)
                    if let Some(watch) = watches.next().filter(|it| it.ready) =>
                {
                    (0, self.bytes_ready(watch.fd))
                }
                Awaited::Failed(error) => (errors::number(error), 0),
                _ => continue,
            };
            happened.push([
                i64::from_le_bytes(subscription.user_data),
                i64::from(error) | i64::from(subscription.kind) << 16,
                size.cast_signed(),
                0,
            ]);
        }
        self.instance.write_numbers(events, happened.as_flattened());
        self.instance.write_count(result, happened.len());
        Ok(())
    }
}
