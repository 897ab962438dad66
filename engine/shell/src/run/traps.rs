//! Runs traps, and ends the shell.

use super::Reading;
use crate::Shell;
use crate::flow::{Flow, Result};
use crate::state::{Event, Fuel, SIGNAL_RUNNING};
use tellin_os::Disposition;

impl Shell {
    pub(crate) async fn run_signal_traps(&mut self) -> Result<()> {
        let patience = self.check_patience();
        if self.traps.pending == 0
            || self.role.inline_depth > 0
            || self.traps.running & SIGNAL_RUNNING != 0
        {
            self.fuel = Fuel::FULL;
            return patience;
        }
        let arrived = self.traps.take_arrivals();
        self.fuel = Fuel::FULL;
        for signal in arrived {
            if let Some(action) = self.traps.action_for_signal(signal) {
                self.run_action(
                    &action,
                    SIGNAL_RUNNING,
                    Reading {
                        origin: "trap: ",
                        ..Reading::FILE
                    },
                )
                .await?;
            }
        }
        self.notice_signals();
        patience
    }

    /// Gives the status of the trap.
    pub(crate) async fn run_event(&mut self, event: Event) -> Result<i32> {
        match self.traps.action_for_event(event) {
            Some(action) => {
                let first_line = if event == Event::Exit {
                    1
                } else {
                    self.position.line
                };
                self.run_action(
                    &action,
                    event.bit(),
                    Reading {
                        origin: "trap: ",
                        first_line,
                        is_last: false,
                    },
                )
                .await
            }
            None => Ok(0),
        }
    }

    async fn run_action(&mut self, action: &[u8], flag: u8, reading: Reading) -> Result<i32> {
        let before = self.last.clone();
        let outer = (
            self.traps.running,
            self.traps.status_before.replace(self.last.status),
            self.nesting.unchecked,
            self.position.builtin,
            self.nesting.trace,
        );
        self.traps.running |= flag;
        self.nesting.unchecked = false;
        self.nesting.trace = self
            .nesting
            .trace
            .wrapping_sub((flag == Event::Exit.bit()).into());
        let result = Box::pin(self.run_nested(action, reading))
            .await
            .or_else(Flow::into_status);
        (
            self.traps.running,
            self.traps.status_before,
            self.nesting.unchecked,
            self.position.builtin,
            self.nesting.trace,
        ) = outer;
        self.last = before;
        result
    }

    /// Runs the EXIT trap, and gives the status that the process ends with, unless a signal ends it.
    pub(crate) async fn end(&mut self, result: Result<i32>) -> i32 {
        self.last.status = result.unwrap_or_else(Flow::status);
        self.drain().await;
        if self.traps.has(Event::Exit) {
            self.forget_signals();
            self.traps.running = 0;
            if let Err(Flow::Exit(status) | Flow::Fatal(status)) = self.run_event(Event::Exit).await
            {
                self.last.status = status;
            }
            self.traps.take(Event::Exit);
            self.drain().await;
        }
        self.report_jobs(true).await;
        if let Err(Flow::Signalled(signal)) = result
            && self.traps.interrupt != Some(signal)
        {
            if let Some(hooks) = self
                .hooks
                .as_ref()
                .filter(|_| self.role.watched && !self.role.subshell)
            {
                hooks.replacing(self);
            }
            let _ = self.os.set_disposition(signal, Disposition::Default);
            let _ = self.os.signal(self.os.pid(), signal).await;
        }
        self.last.status & 255
    }
}
