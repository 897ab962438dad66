//! What has become of child processes. Any wait reaps whichever ends, so that none lingers as a zombie.

use crate::values::Map;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;
use tellin_os::{Errno, Os, Pid, Signal, WaitOptions, WaitStatus};

/// How many children that are not jobs keep their status for `wait`.
const REMEMBERED: usize = 1024;
/// Nothing announces the end of another shell's child, so `wait` looks this often.
const LOOK_AGAIN: Duration = Duration::from_millis(20);

/// Shared by the shells of one process.
#[derive(Clone, Default)]
pub struct Children(Rc<RefCell<Ledger>>);

#[derive(Default)]
struct Ledger {
    statuses: Map<Pid, WaitStatus>,
    retired: VecDeque<Pid>,
    running: usize,
    /// Those that a shell before this one started, and that are still running.
    adopted: Vec<Pid>,
}

impl Children {
    /// The status of a process that has ended unseen.
    pub const UNKNOWN: WaitStatus = WaitStatus::Exited(127);

    /// The children of a shell in another process, which takes over the jobs that have these `members`.
    pub fn adopt(&self, members: impl Iterator<Item = Pid>) -> Self {
        let mut ledger = Ledger::default();
        for pid in members {
            match self.status(pid) {
                Some(status) => _ = ledger.statuses.insert(pid, status),
                None => ledger.adopted.push(pid),
            }
        }
        ledger.running = ledger.adopted.len();
        Self(Rc::new(ledger.into()))
    }

    pub fn started(&self, pid: Pid) {
        let mut ledger = self.0.borrow_mut();
        ledger.running += 1;
        if ledger.statuses.remove(&pid).is_some() {
            ledger.retired.retain(|&old| old != pid);
        }
    }

    /// `None` while it runs.
    pub fn status(&self, pid: Pid) -> Option<WaitStatus> {
        self.0.borrow().statuses.get(&pid).copied()
    }

    pub fn forget(&self, pid: Pid) {
        self.0.borrow_mut().statuses.remove(&pid);
    }

    /// Lets the status be forgotten, in time.
    pub fn retire(&self, pid: Pid) {
        let mut ledger = self.0.borrow_mut();
        ledger.retired.push_back(pid);
        if let Some(oldest) = (ledger.retired.len() > REMEMBERED)
            .then(|| ledger.retired.pop_front())
            .flatten()
        {
            ledger.statuses.remove(&oldest);
        }
    }

    pub fn forget_retired(&self) {
        let ledger = &mut *self.0.borrow_mut();
        ledger
            .retired
            .drain(..)
            .for_each(|pid| _ = ledger.statuses.remove(&pid));
    }

    pub fn is_retired(&self, pid: Pid) -> bool {
        self.0.borrow().retired.contains(&pid)
    }

    /// Notes what has become of children, without waiting. With `stops`, also of those that stop or continue.
    pub fn reap(&self, os: &dyn Os, stops: bool) {
        while self.0.borrow().running > 0 {
            match os.poll_wait(
                None,
                WaitOptions {
                    block: false,
                    stops,
                },
            ) {
                Poll::Ready(Ok(Some((pid, status)))) => self.note(pid, status),
                Poll::Ready(Err(Errno::NoChild)) => self.0.borrow_mut().running = 0,
                _ => break,
            }
        }
        let ledger = &mut *self.0.borrow_mut();
        let is_gone = |pid: &mut Pid| os.kill(*pid, Signal::NONE).is_err();
        for pid in ledger.adopted.extract_if(.., is_gone) {
            ledger.statuses.insert(pid, Self::UNKNOWN);
        }
    }

    /// As [`Children::next_change`], but it also returns when an adopted process may have ended.
    pub async fn next_change_of_any(&self, os: &dyn Os, stops: bool) -> Result<(), Errno> {
        if self.0.borrow().adopted.is_empty() {
            return self.next_change(os, stops).await;
        }
        os.sleep(LOOK_AGAIN).await;
        self.reap(os, stops);
        Ok(())
    }

    /// Waits until some child changes, or a signal arrives.
    pub async fn next_change(&self, os: &dyn Os, stops: bool) -> Result<(), Errno> {
        let change = poll_fn(|_| os.poll_wait(None, WaitOptions { block: true, stops })).await?;
        let (pid, status) = change.ok_or(Errno::NoChild)?;
        self.note(pid, status);
        Ok(())
    }

    fn note(&self, pid: Pid, status: WaitStatus) {
        let mut ledger = self.0.borrow_mut();
        if matches!(status, WaitStatus::Exited(_) | WaitStatus::Killed(_)) {
            ledger.running = ledger.running.saturating_sub(1);
            ledger.adopted.retain(|&adopted| adopted != pid);
        }
        match status {
            WaitStatus::Continued => ledger.statuses.remove(&pid),
            _ => ledger.statuses.insert(pid, status),
        };
    }
}
