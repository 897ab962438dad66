//! Waits for children. Any wait reaps whichever child ends, so that none lingers as a zombie, and notes its status.

use crate::Shell;
use crate::flow::{Flow, Result};
use crate::values::Map;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;
use tellin_os::{Errno, Fd, Pid, Signal, WaitOptions, WaitStatus};

/// How many children that are not jobs keep their status for `wait`.
const REMEMBERED: usize = 1024;
/// Nothing announces the end of another shell's child, so `wait` looks this often.
const LOOK_AGAIN: Duration = Duration::from_millis(20);
/// The status of a process that has ended unseen.
const UNKNOWN: WaitStatus = WaitStatus::Exited(127);

/// Shared by the shells of one process.
#[derive(Clone, Default)]
pub struct Children(Rc<RefCell<Record>>);

#[derive(Default)]
struct Record {
    statuses: Map<Pid, WaitStatus>,
    retired: VecDeque<Pid>,
    running: usize,
    /// Those that a shell before this one started, and that are still running.
    adopted: Vec<Pid>,
}

impl Children {
    /// The record for a shell in another process, which takes over the jobs that have these `members`.
    pub fn adopt(&self, members: impl Iterator<Item = Pid>) -> Self {
        let mut record = Record::default();
        for pid in members {
            match self.status(pid) {
                Some(status) => _ = record.statuses.insert(pid, status),
                None => record.adopted.push(pid),
            }
        }
        record.running = record.adopted.len();
        Self(Rc::new(record.into()))
    }

    pub fn started(&self, pid: Pid) {
        let mut record = self.0.borrow_mut();
        record.running += 1;
        if record.statuses.remove(&pid).is_some() {
            record.retired.retain(|&old| old != pid);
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
        let mut record = self.0.borrow_mut();
        record.retired.push_back(pid);
        if let Some(oldest) = (record.retired.len() > REMEMBERED)
            .then(|| record.retired.pop_front())
            .flatten()
        {
            record.statuses.remove(&oldest);
        }
    }

    pub fn forget_retired(&self) {
        let record = &mut *self.0.borrow_mut();
        record
            .retired
            .drain(..)
            .for_each(|pid| _ = record.statuses.remove(&pid));
    }

    pub fn is_retired(&self, pid: Pid) -> bool {
        self.0.borrow().retired.contains(&pid)
    }

    fn note(&self, pid: Pid, status: WaitStatus) {
        let mut record = self.0.borrow_mut();
        if matches!(status, WaitStatus::Exited(_) | WaitStatus::Killed(_)) {
            record.running = record.running.saturating_sub(1);
            record.adopted.retain(|&adopted| adopted != pid);
        }
        match status {
            WaitStatus::Continued => record.statuses.remove(&pid),
            _ => record.statuses.insert(pid, status),
        };
    }
}

impl Shell {
    /// Notes what has become of children, without waiting.
    pub(crate) fn reap(&mut self) {
        let options = WaitOptions {
            block: false,
            stops: self.has_job_control(),
        };
        while self.children.0.borrow().running > 0 {
            match self.os.poll_wait(None, options) {
                Poll::Ready(Ok(Some((pid, status)))) => self.children.note(pid, status),
                Poll::Ready(Err(Errno::NoChild)) => self.children.0.borrow_mut().running = 0,
                _ => break,
            }
        }
        let mut gone = self.children.0.borrow().adopted.clone();
        gone.retain(|&pid| self.os.kill(pid, Signal::NONE).is_err());
        let record = &mut *self.children.0.borrow_mut();
        record.adopted.retain(|pid| !gone.contains(pid));
        for pid in gone {
            record.statuses.insert(pid, UNKNOWN);
        }
    }

    /// As [`Shell::next_change`], but it also returns when an adopted process may have ended.
    pub(crate) async fn next_change_of_any(&mut self) -> std::result::Result<(), Errno> {
        if self.children.0.borrow().adopted.is_empty() {
            return self.next_change().await;
        }
        self.os.sleep(LOOK_AGAIN).await;
        self.reap();
        Ok(())
    }

    /// Waits until some child changes, or a signal arrives.
    pub(crate) async fn next_change(&mut self) -> std::result::Result<(), Errno> {
        let options = WaitOptions {
            block: true,
            stops: self.has_job_control(),
        };
        let (pid, status) = poll_fn(|_| self.os.poll_wait(None, options))
            .await?
            .ok_or(Errno::NoChild)?;
        self.children.note(pid, status);
        Ok(())
    }

    /// Waits for a child in the foreground. Traps wait for it too, and so does an interruption, which the child
    /// receives as well.
    pub(crate) async fn wait_for(&mut self, pid: Pid) -> Result<WaitStatus> {
        loop {
            if let Some(status) = self.children.status(pid) {
                return Ok(status);
            }
            match self.next_change().await {
                Ok(()) => {}
                Err(Errno::Interrupted) => self.check_life()?,
                Err(_) => return Ok(UNKNOWN),
            }
        }
    }

    /// Fails only on a signal that ends the shell at once.
    fn check_life(&mut self) -> Result<()> {
        match self.check_patience() {
            Err(Flow::Signalled(signal))
                if signal == Signal::INT || Some(signal) == self.traps.interrupt =>
            {
                Ok(())
            }
            other => other,
        }
    }

    /// Reads to the end, or until there are `limit` bytes, or until the shell loses patience.
    pub(crate) async fn read_all(
        &mut self,
        fd: Fd,
        text: &mut Vec<u8>,
        limit: usize,
    ) -> std::result::Result<(), Errno> {
        let mut filled = text.len();
        let result = loop {
            if filled == text.len() {
                text.resize(filled + filled.clamp(256, 1 << 16), 0);
            }
            match poll_fn(|_| self.os.poll_read(fd, &mut text[filled..])).await {
                Ok(0) => break Ok(()),
                Ok(count) => filled += count,
                Err(Errno::Interrupted) => {}
                Err(error) => break Err(error),
            }
            if filled >= limit {
                break Ok(());
            } else if self.check_patience().is_err() {
                break Err(Errno::Interrupted);
            } else if filled > 1 << 16 {
                self.os.yield_now().await;
            }
        };
        text.truncate(filled);
        result
    }
}
