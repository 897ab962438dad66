//! Every import, behind a safe function.
#![allow(unsafe_code, reason = "this is the guest's ABI")]

use std::io;
use std::time::Duration;
use tellin_machine::{Clock, Console, Stream};
use tellin_session::WorkId;
use wasip1::{
    Ciovec, Errno, Event, Iovec, Subscription, SubscriptionClock, SubscriptionFdReadwrite,
    SubscriptionU, SubscriptionUU,
};

pub const STDIN: u32 = 0;
const STDOUT: u32 = 1;
pub const STDERR: u32 = 2;

pub struct Descriptor(pub u32);

impl io::Read for Descriptor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the vector describes `buffer`, which is borrowed for the whole call.
        retry(self.0, false, || unsafe {
            wasip1::fd_read(
                self.0,
                &[Iovec {
                    buf: buffer.as_mut_ptr(),
                    buf_len: buffer.len(),
                }],
            )
        })
    }
}

impl io::Write for Descriptor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the vector describes `bytes`, which are borrowed for the whole call.
        retry(self.0, true, || unsafe {
            wasip1::fd_write(
                self.0,
                &[Ciovec {
                    buf: bytes.as_ptr(),
                    buf_len: bytes.len(),
                }],
            )
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A runtime's standard streams may be in non-blocking mode.
fn retry(
    fd: u32,
    writing: bool,
    mut call: impl FnMut() -> Result<usize, Errno>,
) -> io::Result<usize> {
    loop {
        match call() {
            Err(wasip1::ERRNO_AGAIN) => drop(wait(Some((fd, writing)), None)),
            Err(wasip1::ERRNO_INTR) => {}
            result => {
                return result
                    .map_err(|errno| io::Error::other(format!("WASI error {}", errno.raw())));
            }
        }
    }
}

/// Returns whether it could.
pub fn write_all(fd: u32, bytes: &[u8]) -> bool {
    io::Write::write_all(&mut Descriptor(fd), bytes).is_ok()
}

/// Waits until the descriptor can be read or written, or the time has passed. Returns whether it can.
pub fn wait(descriptor: Option<(u32, bool)>, longest: Option<Duration>) -> bool {
    const DESCRIPTOR: u64 = 1;
    let on_descriptor = descriptor.map(|(file_descriptor, writing)| {
        let tag = if writing {
            wasip1::EVENTTYPE_FD_WRITE
        } else {
            wasip1::EVENTTYPE_FD_READ
        }
        .raw();
        let u = SubscriptionUU {
            fd_read: SubscriptionFdReadwrite { file_descriptor },
        };
        Subscription {
            userdata: DESCRIPTOR,
            u: SubscriptionU { tag, u },
        }
    });
    let on_clock = longest.map(|longest| {
        let timeout = longest.min(Duration::from_secs(3600)).as_nanos() as u64;
        let clock = SubscriptionClock {
            id: wasip1::CLOCKID_MONOTONIC,
            timeout,
            precision: 0,
            flags: 0,
        };
        Subscription {
            userdata: 0,
            u: SubscriptionU {
                tag: wasip1::EVENTTYPE_CLOCK.raw(),
                u: SubscriptionUU { clock },
            },
        }
    });
    let subscriptions: Vec<_> = on_descriptor.into_iter().chain(on_clock).collect();
    // SAFETY: an event holds only integers, so zeros are a valid one.
    let mut events: [Event; 2] = unsafe { std::mem::zeroed() };
    // SAFETY: there is room for one event for each subscription.
    let count = unsafe {
        wasip1::poll_oneoff(
            subscriptions.as_ptr(),
            events.as_mut_ptr(),
            subscriptions.len(),
        )
    };
    // What cannot be polled, such as a file, can be used at once.
    count.map_or(descriptor.is_some(), |count| {
        events
            .iter()
            .take(count)
            .any(|event| event.userdata == DESCRIPTOR)
    })
}

pub fn yield_to_runner() {
    // SAFETY: it takes no arguments.
    let _ = unsafe { wasip1::sched_yield() };
}

pub fn exit(status: i32) {
    // SAFETY: it touches no memory.
    unsafe { wasip1::proc_exit(status.cast_unsigned()) }
}

type Sizes = unsafe fn() -> Result<(usize, usize), Errno>;
type Fill = unsafe fn(*mut *mut u8, *mut u8) -> Result<(), Errno>;

fn strings(sizes: Sizes, fill: Fill) -> Vec<Vec<u8>> {
    // SAFETY: it takes no arguments.
    let (count, size) = unsafe { sizes() }.unwrap_or_default();
    let (mut pointers, mut text) = (vec![std::ptr::null_mut(); count + 1], vec![0; size]);
    // SAFETY: both buffers have the sizes that the runtime asked for.
    let _ = unsafe { fill(pointers.as_mut_ptr(), text.as_mut_ptr()) };
    text.split(|&byte| byte == 0)
        .take(count)
        .map(<[u8]>::to_vec)
        .collect()
}

pub fn arguments() -> Vec<Vec<u8>> {
    strings(wasip1::args_sizes_get, wasip1::args_get)
}

pub fn environment() -> Vec<Vec<u8>> {
    strings(wasip1::environ_sizes_get, wasip1::environ_get)
}

/// The runtime's clock and standard streams.
pub struct Runtime;

fn time(clock: wasip1::Clockid) -> Duration {
    // SAFETY: it takes only integers.
    Duration::from_nanos(unsafe { wasip1::clock_time_get(clock, 0) }.unwrap_or_default())
}

impl Clock for Runtime {
    fn now(&self) -> Duration {
        time(wasip1::CLOCKID_REALTIME)
    }

    fn monotonic(&self) -> Duration {
        time(wasip1::CLOCKID_MONOTONIC)
    }

    fn sleep(&self, duration: Duration) {
        wait(None, Some(duration));
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        // SAFETY: the pointer and length describe `buffer`.
        let filled = unsafe { wasip1::random_get(buffer.as_mut_ptr(), buffer.len()) };
        assert!(filled.is_ok(), "the runtime has no source of random bytes");
    }
}

impl Console for Runtime {
    fn write(&self, _: WorkId, stream: Stream, bytes: &[u8]) -> bool {
        let fd = match stream {
            Stream::Stdout => STDOUT,
            Stream::Stderr => STDERR,
        };
        write_all(fd, bytes)
    }
}
