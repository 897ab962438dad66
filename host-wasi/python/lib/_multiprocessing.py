"""Lets multiprocessing load. Process and one-way pipes work; its locks, queues and pools need shared memory."""

import errno

flags: dict[str, int] = {}


def sem_unlink(*args: object) -> None:
    raise OSError(errno.ENOSYS, "the sandbox has no threads or shared memory, which locks, queues and pools need")


class SemLock:
    SEM_VALUE_MAX = 2**31 - 1
    __init__ = sem_unlink
