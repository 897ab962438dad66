"""The machine's terminal, of which only ECHO and ICANON can be changed. The values are Linux's."""

import os
from typing import IO, Any

import _tellin

IGNBRK, BRKINT, IGNPAR, PARMRK, INPCK, ISTRIP, INLCR, IGNCR, ICRNL = (1 << bit for bit in range(9))
IXON, IXANY, IXOFF = 0x400, 0x800, 0x1000
OPOST, ONLCR = 1, 4
CSIZE, CS8, CREAD, PARENB = 0x30, 0x30, 0x80, 0x100
ISIG, ICANON, ECHO, ECHOE, ECHOK, ECHONL, NOFLSH, TOSTOP, ECHOCTL = 1, 2, *(1 << bit for bit in range(3, 10))
IEXTEN = 0x8000
VINTR, VQUIT, VERASE, VKILL, VEOF, VTIME, VMIN = range(7)
NCCS = 32
TCSANOW, TCSADRAIN, TCSAFLUSH = range(3)
TCIFLUSH, TCOFLUSH, TCIOFLUSH = range(3)
B38400 = 15
TIOCGWINSZ = 0x5413

_FLAGS = {1: ECHO, 2: ICANON}


class error(Exception):
    pass


def _number(file: int | IO[Any]) -> int:
    return file if isinstance(file, int) else file.fileno()


def _mode(file: int | IO[Any], *setting: int) -> int:
    try:
        return _tellin.terminal_mode(_number(file), *setting)
    except OSError as failure:
        raise error(failure.errno, failure.strerror) from None


def tcgetattr(file: int | IO[Any], /) -> list[Any]:
    mode = _mode(file)
    local = ISIG | sum(flag for bit, flag in _FLAGS.items() if mode & bit)
    keys = [bytes([key]) for key in b"\x03\x1c\x7f\x15\x04\0\1".ljust(NCCS, b"\0")]
    return [ICRNL, OPOST | ONLCR, CS8 | CREAD, local, B38400, B38400, keys]


def tcsetattr(file: int | IO[Any], when: int, attributes: list[Any], /) -> None:
    _mode(file, sum(bit for bit, flag in _FLAGS.items() if attributes[3] & flag))


def tcdrain(file: int | IO[Any], /) -> None:
    """Output is never held back."""
    _mode(file)


def tcgetwinsize(file: int | IO[Any], /) -> tuple[int, int]:
    _mode(file)
    columns, rows = os.get_terminal_size(_number(file))
    return rows, columns
