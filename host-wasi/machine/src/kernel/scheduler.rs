//! Takes turns among the processes that can run.

use super::{Kernel, Pipe, ProcessOs, Started};
use std::cell::{Cell, RefCell};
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
/// How long a turn may last in which a process waits in place, and how much of the stack that process may be using.
const LONGEST_TURN: Duration = Duration::from_secs(2);
const MOST_STACK_BELOW: usize = 512 << 10;

/// What a process is to run.
pub enum Body {
    Fork(ForkBody),
    Program(Started),
}

/// Turns a program's name and arguments into its future.
pub type Loader = Box<dyn Fn(Started, Rc<ProcessOs>) -> Task<'static, i32>>;

/// The futures are kept apart from the kernel, since they hold on to it and call it when they are dropped.
pub(super) struct Tasks {
    /// All but those that are being polled. One that yields no status leaves its process alive, to be given another.
    waiting: RefCell<BTreeMap<Pid, Task<'static, Option<i32>>>>,
    loader: Loader,
    /// Where the stack stood, and the time, when the scheduler last gave a turn.
    turn_start: Cell<(usize, Duration)>,
}

pub struct Scheduler {
    pub kernel: Rc<RefCell<Kernel>>,
    tasks: Rc<Tasks>,
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl Scheduler {
    pub fn new(mut kernel: Kernel, loader: Loader) -> Self {
        let tasks = Rc::new(Tasks {
            waiting: RefCell::default(),
            loader,
            turn_start: Cell::default(),
        });
        kernel.tasks = Rc::downgrade(&tasks);
        Self {
            kernel: Rc::new(RefCell::new(kernel)),
            tasks,
        }
    }

    pub fn os(&self, pid: Pid) -> Result<Rc<ProcessOs>> {
        ProcessOs::new(&self.kernel, pid)
    }

    pub fn assign(&mut self, pid: Pid, task: Task<'static, Option<i32>>) {
        self.tasks.assign(&self.kernel, pid, task);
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
        self.tasks.turn_start.set((stack_position(), now));
        let after = self.tasks.give_turn(&self.kernel, pid, now);
        self.hand_over();
        Some(after)
    }

    /// Drops the futures of processes that have ended, and makes those of new ones.
    pub fn hand_over(&mut self) {
        self.tasks.hand_over(&self.kernel, |_| true);
    }
}

impl Tasks {
    fn assign(&self, kernel: &RefCell<Kernel>, pid: Pid, task: Task<'static, Option<i32>>) {
        let _replaced = self.waiting.borrow_mut().insert(pid, task);
        kernel.borrow_mut().wake(pid);
    }

    /// Returns the time after the turn.
    fn give_turn(&self, kernel: &RefCell<Kernel>, pid: Pid, now: Duration) -> Duration {
        let mut task = self.waiting.borrow_mut().remove(&pid);
        let polled = task
            .as_mut()
            .map(|task| task.as_mut().poll(&mut Context::from_waker(Waker::noop())));
        let replaced = kernel
            .borrow()
            .handovers
            .iter()
            .any(|(which, _)| *which == pid);
        if let Some(task) = task.filter(|_| polled == Some(Poll::Pending)) {
            self.waiting.borrow_mut().insert(pid, task);
        }
        let mut kernel = kernel.borrow_mut();
        let after = kernel.clock.monotonic();
        kernel.charge(pid, after.saturating_sub(now));
        if let (Some(Poll::Ready(Some(status))), false) = (polled, replaced) {
            kernel.exit(pid, WaitStatus::Exited(status & 0xff));
        }
        after
    }

    fn hand_over(&self, kernel: &Rc<RefCell<Kernel>>, is_chosen: impl Fn(Pid) -> bool) {
        loop {
            let next = kernel
                .borrow()
                .handovers
                .iter()
                .position(|(pid, _)| is_chosen(*pid));
            let Some((pid, body)) =
                next.and_then(|next| kernel.borrow_mut().handovers.remove(next))
            else {
                return;
            };
            let earlier = self.waiting.borrow_mut().remove(&pid);
            drop(earlier);
            let task = match (body, ProcessOs::new(kernel, pid)) {
                (Some(Body::Fork(body)), Ok(os)) => body(os),
                (Some(Body::Program(started)), Ok(os)) => (self.loader)(started, os),
                _ => continue,
            };
            self.assign(kernel, pid, Box::pin(async move { Some(task.await) }));
        }
    }

    /// Within the caller's turn, gives turns to the processes that it starts from now on, until `is_done`. No older
    /// process runs, as it could be one that is waiting further down the stack.
    pub(super) fn wait_in_place(
        &self,
        kernel: &Rc<RefCell<Kernel>>,
        is_done: &mut dyn FnMut() -> bool,
    ) -> bool {
        let (stack_start, started) = self.turn_start.get();
        let (older, end) = (
            kernel.borrow().pids_where(|_, _| true),
            started + LONGEST_TURN,
        );
        let is_new = |pid: Pid| older.binary_search(&pid).is_err();
        loop {
            // The caller's own work goes on for as long as the turn may, without giving way.
            kernel.borrow_mut().slice_end = end;
            let is_over = is_done();
            let now = kernel.borrow().clock.monotonic();
            kernel.borrow_mut().slice_end = started + SLICE;
            if is_over || now >= end || stack_position().abs_diff(stack_start) > MOST_STACK_BELOW {
                return is_over;
            }
            self.hand_over(kernel, is_new);
            let Some(pid) = kernel.borrow_mut().next_among(is_new, now, end) else {
                return false;
            };
            self.give_turn(kernel, pid, now);
        }
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        drop(self.tasks.waiting.take());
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
        self.next_among(|_| true, now, end)
    }

    fn next_among(
        &mut self,
        is_chosen: impl Fn(Pid) -> bool,
        now: Duration,
        end: Duration,
    ) -> Option<Pid> {
        (self.slice_end, self.fuel) = (end.min(now + SLICE), FUEL);
        loop {
            let pid = self
                .runnable
                .remove(self.runnable.iter().position(|&pid| is_chosen(pid))?)?;
            if let Ok(process) = self.process_mut(pid) {
                (process.queued, process.awaits_input) = (false, false);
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
        let Ok(process) = self.process_mut(pid) else {
            return;
        };
        if let Some(previous) = std::mem::replace(&mut process.timer, time) {
            self.timers.remove(&(previous, pid));
        }
        self.timers.extend(time.map(|time| (time, pid)));
    }

    /// Suspends the caller, which has arranged to be woken, unless a caught signal has come.
    pub(super) fn block<T>(&self, pid: Pid) -> Poll<Result<T>> {
        if self.process(pid)?.image.interrupted.take() {
            Poll::Ready(Err(Errno::Interrupted))
        } else {
            Poll::Pending
        }
    }

    /// Ends the caller's turn if its time is up, or it has been stopped.
    pub(super) fn yield_if_due(&mut self, pid: Pid) -> Poll<()> {
        if self.process(pid).is_ok_and(|process| !process.stopped)
            && self.clock.monotonic() < self.slice_end
        {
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
