//! Notes the signals that have arrived. Their traps run later, between commands.

use crate::Shell;
use crate::flow::{Flow, Result};
use crate::state::Fuel;

impl Shell {
    #[inline]
    pub(crate) fn notice_signals(&mut self) {
        while let Some(signal) = self.os.take_signal() {
            self.traps.note(signal);
        }
        if self.traps.pending != 0 {
            self.fuel = Fuel::EMPTY;
        }
    }

    /// Fails if a signal has arrived that ends what the shell is doing. It goes on failing until that has ended.
    pub(crate) fn check_patience(&mut self) -> Result<()> {
        self.notice_signals();
        if self.traps.pending == 0 {
            return Ok(());
        }
        self.traps
            .deadly_arrival(&self.role)
            .map_or(Ok(()), |signal| Err(Flow::Signalled(signal)))
    }

    pub(crate) fn forget_signals(&mut self) {
        self.notice_signals();
        self.traps.pending = 0;
    }
}
