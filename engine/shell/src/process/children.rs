//! Waits for children, and for their output.

use crate::Shell;
use crate::flow::{Flow, Result};
use crate::state::Children;
use std::future::poll_fn;
use tellin_os::{Errno, Fd, Pid, Signal, WaitStatus};

impl Shell {
    pub(crate) fn reap(&self) {
        self.children.reap(&*self.os, self.has_job_control());
    }

    /// Waits for a child in the foreground. Traps wait for it too, and so does an interruption, which the child
    /// receives as well.
    pub(crate) async fn wait_for(&mut self, pid: Pid) -> Result<WaitStatus> {
        loop {
            if let Some(status) = self.children.status(pid) {
                return Ok(status);
            }
            match self
                .children
                .next_change(&*self.os, self.has_job_control())
                .await
            {
                Ok(()) => {}
                Err(Errno::Interrupted) => self.check_life()?,
                Err(_) => return Ok(Children::UNKNOWN),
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
