"""A process's limits, as `ulimit` has them, and its processor time. The machine counts nothing else."""

import errno
import os
from collections import namedtuple

import _tellin

error = OSError
RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE = range(5)
RLIMIT_RSS, RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS = range(5, 10)
RLIM_INFINITY = -1
RUSAGE_SELF, RUSAGE_CHILDREN = 0, -1

_COUNTS = "maxrss ixrss idrss isrss minflt majflt nswap inblock oublock msgsnd msgrcv nsignals nvcsw nivcsw".split()
struct_rusage = namedtuple("struct_rusage", [f"ru_{name}" for name in ["utime", "stime", *_COUNTS]])


def getrlimit(resource: int, /) -> tuple[int, int]:
    if resource not in range(RLIMIT_AS + 1):
        raise ValueError("invalid resource specified")
    return _tellin.limit(resource)


def setrlimit(resource: int, limits: tuple[int, int], /) -> None:
    getrlimit(resource)
    try:
        _tellin.limit(resource, tuple(limits))
    except OSError as failure:
        reasons = {
            errno.EINVAL: "current limit exceeds maximum limit",
            errno.EPERM: "not allowed to raise maximum limit",
            errno.ENOTSUP: "the sandbox cannot set this limit",
        }
        raise ValueError(reasons.get(failure.errno, failure.strerror)) from None


def getrusage(who: int, /) -> struct_rusage:
    times = os.times()
    used = times.children_user if who == RUSAGE_CHILDREN else times.user
    return struct_rusage(used, 0.0, *[0] * len(_COUNTS))


def getpagesize() -> int:
    return 65536
