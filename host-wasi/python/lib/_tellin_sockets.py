"""The sandbox has no sockets. These let the socket module, and those that import it, load and then say so."""

import _socket
import errno
import os

# The first ones wasi-libc does not know. They have Linux's values.
__all__ = [
    *"AF_UNIX AI_ADDRCONFIG AI_CANONNAME AI_NUMERICHOST AI_NUMERICSERV AI_PASSIVE EAI_AGAIN EAI_NONAME".split(),
    *"NI_NUMERICHOST NI_NUMERICSERV SO_ERROR SO_KEEPALIVE SO_RCVBUF SO_REUSEADDR SO_SNDBUF TCP_NODELAY".split(),
    *"gethostbyaddr gethostbyname gethostbyname_ex getnameinfo".split(),
]
AF_UNIX = getattr(_socket, "AF_UNIX", 3)
AI_PASSIVE, AI_CANONNAME, AI_NUMERICHOST, AI_ADDRCONFIG, AI_NUMERICSERV = 1, 2, 4, 32, 1024
EAI_NONAME, EAI_AGAIN = -2, -3
NI_NUMERICHOST, NI_NUMERICSERV = 1, 2
SO_REUSEADDR, SO_ERROR, SO_SNDBUF, SO_RCVBUF, SO_KEEPALIVE = 2, 4, 7, 8, 9
TCP_NODELAY = 1

LIMIT = "Python has no sockets in the sandbox"


def refuse(*args: object, **options: object) -> None:
    raise OSError(errno.ENOTSUP, LIMIT)


def look_up(*args: object, **options: object) -> None:
    raise _socket.gaierror(EAI_NONAME, LIMIT)


gethostbyaddr = gethostbyname = gethostbyname_ex = getnameinfo = look_up


class MissingMethods:
    """For code that names them on the class, to wrap or replace them."""

    __slots__ = ()
    bind = connect = connect_ex = listen = getpeername = getsockname = refuse
    recvfrom = recvfrom_into = sendto = setsockopt = shutdown = refuse


class PipeEnd:
    """As much of a socket as asyncio needs to wake its own loop."""

    def __init__(self, fd: int) -> None:
        self._file = open(fd, "rb", buffering=0)
        self.fileno, self.close = self._file.fileno, self._file.close

    def setblocking(self, blocks: bool) -> None:
        os.set_blocking(self.fileno(), blocks)

    def recv(self, size: int) -> bytes:
        return os.read(self.fileno(), size)

    def send(self, data: bytes) -> int:
        return os.write(self.fileno(), data)


def pipe_ends() -> tuple[PipeEnd, PipeEnd]:
    reader, writer = os.pipe()
    return PipeEnd(reader), PipeEnd(writer)
