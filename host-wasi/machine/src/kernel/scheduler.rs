//! Takes turns among the processes that can run.

use super::{Kernel, Pipe, ProcessOs, Started};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use tellin_os::{Errno, ForkBody, Pid, Result, Task, WaitStatus};

const SLICE: Duration = Duration::from_micros(500);
/// In bytes of I/O, of which each call costs [`CALL_COST`] at least.
const FUEL: usize = 128 << 10;
const CALL_COST: usize = 1 << 10;
/// A step ends after this much output, so that its caller never has much to hold.
const MOST_PRINTED: usize = 256 << 10;

/// What a process is to run.
pub enum Body {
    Fork(ForkBody),
    Program(Started),
}

/// Turns a program's name and arguments into its future.
pub type Loader = Box<dyn Fn(Started, Rc<ProcessOs>) -> Task<'static, i32>>;

/// The futures are kept apart from the kernel, since they hold on to it and call it when they are dropped.
pub struct Scheduler {
    pub kernel: Rc<RefCell<Kernel>>,
    /// One that yields no status leaves its process alive, to be given another.
    tasks: BTreeMap<Pid, Task<'static, Option<i32>>>,
    loader: Loader,
}

impl Scheduler {
    pub fn new(kernel: Kernel, loader: Loader) -> Self {
        Self { kernel: Rc::new(RefCell::new(kernel)), tasks: BTreeMap::new(), loader }
    }

    pub fn os(&self, pid: Pid) -> Result<Rc<ProcessOs>> {
        ProcessOs::new(&self.kernel, pid)
    }

    pub fn assign(&mut self, pid: Pid, task: Task<'static, Option<i32>>) {
        self.tasks.insert(pid, task);
        self.kernel.borrow_mut().wake(pid);
    }

    pub fn begin_step(&mut self) {
        self.hand_over();
        let mut kernel = self.kernel.borrow_mut();
        kernel.printed = 0;
        kernel.fs.refresh();
        kernel.fs_now();
    }

    pub fn has_printed_enough(&self) -> bool {
        self.kernel.borrow().printed >= MOST_PRINTED
    }

    /// When the next sleeping process wakes.
    pub fn next_timer(&self) -> Option<Duration> {
        self.kernel.borrow().timers.first().map(|&(time, _)| time)
    }

    /// Gives one process a turn, which ends by `end` if it cooperates. Returns the time after it, or `None` if no
    /// process can run.
    pub fn run_one(&mut self, now: Duration, end: Duration) -> Option<Duration> {
        let pid = self.kernel.borrow_mut().next_to_run(now, end)?;
        let polled = self.tasks.get_mut(&pid).map(|task| task.as_mut().poll(&mut Context::from_waker(Waker::noop())));
        let replaced = self.kernel.borrow().handovers.iter().any(|(which, _)| *which == pid);
        if let Some(Poll::Ready(_)) = polled {
            self.tasks.remove(&pid);
        }
        let mut kernel = self.kernel.borrow_mut();
        let after = kernel.clock.monotonic();
        if let Ok(process) = kernel.process_mut(pid) {
            process.cpu += after.saturating_sub(now);
        }
        if let (Some(Poll::Ready(Some(status))), false) = (polled, replaced) {
            kernel.exit(pid, WaitStatus::Exited(status & 0xff));
        }
        drop(kernel);
        self.hand_over();
        Some(after)
    }

    /// Drops the futures of processes that have ended, and makes those of new ones.
    pub fn hand_over(&mut self) {
        loop {
            let Some((pid, body)) = self.kernel.borrow_mut().handovers.pop_front() else { return };
            self.tasks.remove(&pid);
            let task = match (body, self.os(pid)) {
                (Some(Body::Fork(body)), Ok(os)) => body(os),
                (Some(Body::Program(started)), Ok(os)) => (self.loader)(started, os),
                _ => continue,
            };
            self.assign(pid, Box::pin(async move { Some(task.await) }));
        }
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.tasks.clear();
        // A body that never started may hold the kernel that holds it.
        let unstarted = std::mem::take(&mut self.kernel.borrow_mut().handovers);
        drop(unstarted);
    }
}

impl Kernel {
    fn next_to_run(&mut self, now: Duration, end: Duration) -> Option<Pid> {
        while let Some(&(_, pid)) = self.timers.first().filter(|&&(time, _)| time <= now) {
            self.set_timer(pid, None);
            self.wake(pid);
        }
        (self.slice_end, self.fuel) = (end.min(now + SLICE), FUEL);
        loop {
            let pid = self.runnable.pop_front()?;
            if let Ok(process) = self.process_mut(pid) {
                process.queued = false;
                if !process.stopped {
                    return Some(pid);
                }
            }
        }
    }

    pub fn wake(&mut self, pid: Pid) {
        if let Ok(process) = self.process_mut(pid)
            && !std::mem::replace(&mut process.queued, true)
        {
            self.runnable.push_back(pid);
        }
    }

    pub(super) fn wake_waiting(&mut self, pipe: &mut Pipe) {
        pipe.waiting.drain(..).for_each(|pid| self.wake(pid));
    }

    pub(super) fn set_timer(&mut self, pid: Pid, time: Option<Duration>) {
        let Ok(process) = self.process_mut(pid) else { return };
        if let Some(previous) = std::mem::replace(&mut process.timer, time) {
            self.timers.remove(&(previous, pid));
        }
        self.timers.extend(time.map(|time| (time, pid)));
    }

    /// Suspends the caller, which has arranged to be woken, unless a caught signal has come.
    pub(super) fn block<T>(&self, pid: Pid) -> Poll<Result<T>> {
        if self.process(pid)?.image.interrupted.take() { Poll::Ready(Err(Errno::Interrupted)) } else { Poll::Pending }
    }

    /// Ends the caller's turn if its time is up, or it has been stopped.
    pub(super) fn yield_if_due(&mut self, pid: Pid) -> Poll<()> {
        if self.process(pid).is_ok_and(|process| !process.stopped) && self.clock.monotonic() < self.slice_end {
            return Poll::Ready(());
        }
        self.wake(pid);
        Poll::Pending
    }

    /// Charges for I/O that never blocks, so that it cannot go on for ever within one turn.
    pub(super) fn spend(&mut self, pid: Pid, bytes: usize) -> Poll<()> {
        if self.fuel == 0 {
            self.fuel = FUEL;
            std::task::ready!(self.yield_if_due(pid));
        }
        self.fuel = self.fuel.saturating_sub(bytes.max(CALL_COST));
        Poll::Ready(())
    }

    pub(super) fn spend_output(&mut self, pid: Pid, bytes: usize) -> Poll<()> {
        if self.printed >= MOST_PRINTED {
            self.wake(pid);
            return Poll::Pending;
        }
        self.spend(pid, bytes).map(|()| self.printed += bytes)
    }
}
