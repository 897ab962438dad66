//! Errors as WASI numbers them.

use super::memory::OUT_OF_RANGE;
use tellin_os::Errno;

pub const NOT_A_SOCKET: Errno = Errno::Other("Socket operation on non-socket");
const INPUT_OUTPUT: u16 = 29;

const NUMBERS: [(Errno, u16); 37] = [
    (Errno::NotFound, 44),
    (Errno::ArgumentsTooLong, 1),
    (Errno::PermissionDenied, 2),
    (Errno::WouldBlock, 6),
    (Errno::BadDescriptor, 8),
    (Errno::Busy, 10),
    (Errno::NoChild, 12),
    (Errno::ConnectionRefused, 14),
    (Errno::Exists, 20),
    (Errno::FileTooLarge, 22),
    (Errno::Interrupted, 27),
    (Errno::Invalid, 28),
    (Errno::Io, INPUT_OUTPUT),
    (Errno::IsDirectory, 31),
    (Errno::Loop, 32),
    (Errno::TooManyOpenFiles, 33),
    (Errno::TooManyLinks, 34),
    (Errno::NameTooLong, 37),
    (Errno::NetworkUnreachable, 40),
    (Errno::ExecFormat, 45),
    (Errno::NoMemory, 48),
    (Errno::NoSpace, 51),
    (Errno::NotDirectory, 54),
    (Errno::NotEmpty, 55),
    (NOT_A_SOCKET, 57),
    (Errno::Unsupported, 58),
    (Errno::NotTerminal, 59),
    (Errno::NoDevice, 60),
    (Errno::NotPermitted, 63),
    (Errno::BrokenPipe, 64),
    (OUT_OF_RANGE, 68),
    (Errno::ReadOnly, 69),
    (Errno::IllegalSeek, 70),
    (Errno::NoProcess, 71),
    (Errno::TimedOut, 73),
    (Errno::TextBusy, 74),
    (Errno::CrossDevice, 75),
];

/// An error in the machine's own words starts with the usual ones.
pub fn number(error: Errno) -> u16 {
    let found = NUMBERS
        .iter()
        .find(|(known, _)| error.message().starts_with(known.message()));
    found.map_or(INPUT_OUTPUT, |&(_, number)| number)
}
