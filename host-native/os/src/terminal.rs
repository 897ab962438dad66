//! All the settings of a terminal, to put back after a program that left them changed.

use crate::descriptors;
use nix::sys::termios::{
    LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcgetattr, tcsetattr,
};
use tellin_os::Fd;

pub struct TerminalSettings(Termios);

impl TerminalSettings {
    pub fn of(fd: Fd) -> Option<Self> {
        tcgetattr(&*descriptors::file(fd).ok()?).ok().map(Self)
    }

    pub fn echoes(&self) -> bool {
        self.0.local_flags.contains(LocalFlags::ECHO)
    }

    pub fn edits_lines(&self) -> bool {
        self.0.local_flags.contains(LocalFlags::ICANON)
    }

    /// These, but with each key passed on at once and unseen. The keys that send signals still do.
    pub fn for_editing(&self) -> Self {
        let mut settings = self.0.clone();
        settings
            .local_flags
            .remove(LocalFlags::ECHO | LocalFlags::ICANON | LocalFlags::IEXTEN);
        settings.local_flags.insert(LocalFlags::ISIG);
        settings.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
        settings.control_chars[SpecialCharacterIndices::VTIME as usize] = 0;
        Self(settings)
    }

    /// A terminal that has gone needs no settings, so this cannot fail.
    pub fn apply(&self, fd: Fd) {
        let _ =
            descriptors::file(fd).map(|terminal| tcsetattr(&*terminal, SetArg::TCSADRAIN, &self.0));
    }
}
