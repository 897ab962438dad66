//! What a process needs beyond [`Os`](tellin_os::Os) in order to stand for a WebAssembly program.

use super::ProcessOs;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;
use tellin_os::{Errno, Fd, OpenOptions, Pid, Result, TerminalMode};

impl ProcessOs {
    pub fn has_ended(&self) -> bool {
        self.image.ended.get()
    }

    pub fn has_caught_signal(&self) -> bool {
        self.image.caught.get() != 0
    }

    /// Whether the child has ended, and has yet to be waited for.
    pub fn has_ended_child(&self, child: Pid) -> bool {
        self.with_process(|process| process.news.iter().any(|&(pid, _)| pid == child))
            .unwrap_or_default()
    }

    /// Whether it reads, writes and appends.
    pub fn opened_for(&self, fd: Fd) -> Result<OpenOptions> {
        let description = self.enter()?.description(self.pid, fd)?;
        Ok(OpenOptions {
            read: description.readable,
            write: description.writable,
            append: description.appends,
            ..OpenOptions::READ
        })
    }

    /// Does not wait for the other end of a FIFO: a reader does without it, and a writer fails.
    pub fn open_at_once(&self, path: &[u8], options: OpenOptions) -> Result<Fd> {
        let mut kernel = self.enter()?;
        if let Poll::Ready(opened) = kernel.open(self.pid, path, options) {
            return opened;
        }
        let opening = kernel.process_mut(self.pid)?.opening.take();
        let description = opening.ok_or(Errno::WouldBlock)?.0;
        if description.readable {
            kernel.install(self.pid, description, 0)
        } else {
            kernel.release(description);
            Err(Errno::NoDevice)
        }
    }

    pub fn set_closes_on_exec(&self, fd: Fd, closes: bool) -> Result<()> {
        self.with_process(|process| {
            let slot = process.descriptors.get_mut(usize::try_from(fd).ok()?)?;
            slot.as_mut().map(|open| open.closes_on_exec = closes)
        })?
        .ok_or(Errno::BadDescriptor)
    }

    pub fn terminal_mode(&self, fd: Fd) -> Result<TerminalMode> {
        Ok(self.terminal(fd)?.mode.get())
    }

    /// Whatever else it waits for, it is woken at `time` on the monotonic clock.
    pub fn wake_by(&self, time: Duration) {
        let timer = self.with_process(|process| process.timer);
        if let (Ok(timer), Ok(mut kernel)) = (timer, self.enter()) {
            kernel.set_timer(self.pid, Some(timer.map_or(time, |set| set.min(time))));
        }
    }

    /// A copy of this process that runs nothing until it is made to exec.
    pub fn fork_idle(&self) -> Result<Rc<Self>> {
        let pid = self.enter()?.fork(self.pid)?;
        Self::new(&self.kernel, pid)
    }

    /// Removes such a copy, and tells its parent nothing.
    pub fn take_back(&self) {
        if let Ok(mut kernel) = self.enter() {
            kernel.abort_start(self.pid);
        }
    }
}
