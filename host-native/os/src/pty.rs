//! Pseudo-terminals.

use crate::error::{Lift, check};
use crate::{NativeOs, descriptors};
use nix::pty::{OpenptyResult, Winsize, openpty};
use nix::sys::termios::{InputFlags, SetArg, tcgetattr, tcsetattr};
use std::os::fd::{AsRawFd, OwnedFd};
use tellin_os::{Disposition, Fd, OpenOptions, Os, Result, Signal, finish_now};

/// Returns the side that the supervisor keeps, and then the terminal itself.
pub fn open() -> Result<(OwnedFd, OwnedFd)> {
    let OpenptyResult { master, slave } = openpty(None, None).lift()?;
    for side in [&master, &slave] {
        descriptors::control(side.as_raw_fd(), libc::F_SETFD, libc::FD_CLOEXEC)?;
    }
    Ok((master, slave))
}

pub fn set_up(terminal: &OwnedFd, columns: u16, rows: u16) -> Result<()> {
    let size = Winsize {
        ws_col: columns,
        ws_row: rows,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    // SAFETY: this request reads one such structure.
    check(unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCSWINSZ as _, &raw const size) })?;
    let mut settings = tcgetattr(terminal).lift()?;
    settings.input_flags.insert(InputFlags::IUTF8);
    tcsetattr(terminal, SetArg::TCSANOW, &settings).lift()
}

/// Makes `terminal` the controlling one of this process, which must lead a session that has none.
pub fn take_control(terminal: Fd) -> Result<()> {
    // SAFETY: this request takes an integer.
    check(unsafe { libc::ioctl(terminal, libc::TIOCSCTTY as _, 0) }).map(drop)
}

/// Gives up the controlling terminal, and spares the background jobs the hang-up that comes with that.
pub fn give_up_control() -> Result<()> {
    let os: &dyn Os = &NativeOs;
    let terminal = crate::supervision::own(descriptors::open(b"/dev/tty", OpenOptions::READ)?);
    // The hang-up goes to the group in the foreground, so that is made one of a process that has ended.
    let decoy = os.fork(Box::new(|os| {
        Box::pin(std::future::ready(os.set_group(0, 0).map_or(1, |()| 0)))
    }))?;
    let _ = os.set_group(decoy, decoy);
    let _ = os.set_foreground(terminal.as_raw_fd(), decoy);
    let before = os.set_disposition(Signal::HUP, Disposition::Ignore)?;
    // SAFETY: this request takes no argument.
    let given_up = check(unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY as _) });
    finish_now(os.wait(decoy));
    os.set_disposition(Signal::HUP, before)
        .and(given_up)
        .map(drop)
}
