//! All the settings of a terminal, to put back after a program that left them changed.

use crate::descriptors;
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use tellin_os::Fd;

pub struct TerminalSettings(Termios);

impl TerminalSettings {
    pub fn of(fd: Fd) -> Option<Self> {
        tcgetattr(&*descriptors::file(fd).ok()?).ok().map(Self)
    }

    /// A terminal that has gone needs no settings, so this cannot fail.
    pub fn apply(&self, fd: Fd) {
        let _ = descriptors::file(fd).map(|terminal| tcsetattr(&*terminal, SetArg::TCSADRAIN, &self.0));
    }
}
