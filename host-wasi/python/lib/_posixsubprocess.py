"""Starts programs for the subprocess module. As after vfork, this process's own code prepares the child."""

import errno
import fcntl
import gc
import os
import signal
from collections.abc import Callable, Sequence

import _tellin

Path = str | bytes | os.PathLike


def _joined(strings: Sequence[Path]) -> bytes:
    encoded = [os.fsencode(string) for string in strings]
    if any(b"\0" in string for string in encoded):
        raise ValueError("embedded null byte")
    return b"".join(string + b"\0" for string in encoded)


def _redirect(standard: list[int], kept: set[int]) -> None:
    # Copies come first, since one stream's source may have another's number.
    sources = [fd if fd == -1 else _copy_out_of_the_way(fd) for fd in standard]
    for target, source in enumerate(sources):
        if source != -1:
            os.dup2(source, target)
    for fd in kept:
        os.set_inheritable(fd, True)


def _close_all_but(kept: tuple[int, ...]) -> None:
    for fd in map(int, os.listdir("/dev/fd")):
        if fd > 2 and fd not in kept:
            try:
                os.close(fd)
            except OSError:
                pass  # It was the listing's own.


def _copy_out_of_the_way(fd: int) -> int:
    return fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 3)


def _exec_first(paths: Sequence[bytes], args: bytes, env: bytes) -> None:
    """Of the errors, the first is raised that says more than that a file is missing."""
    errors = []
    for path in paths:
        try:
            return _tellin.exec_child(path, args, env)
        except OSError as error:
            errors.append(error.errno)
    telling = [number for number in errors if number not in (errno.ENOENT, errno.ENOTDIR)]
    raise OSError(telling[0] if telling else errors[-1] if errors else errno.ENOENT, "")


def fork_exec(
    args: Sequence[Path],
    paths: Sequence[bytes],
    close_fds: bool,
    pass_fds: tuple[int, ...],
    cwd: Path | None,
    env: Sequence[bytes] | None,
    stdin: int,
    parents_stdin: int,
    parents_stdout: int,
    stdout: int,
    parents_stderr: int,
    stderr: int,
    parents_report: int,
    report: int,
    restore_signals: bool,
    start_new_session: bool,
    process_group: int,
    gid: int | None,
    extra_groups: list[int] | None,
    uid: int | None,
    umask: int,
    preexec_fn: Callable[[], object] | None,
    allow_vfork: bool,
    /,
) -> int:
    """Returns the child's ID. Why it did not start is written to `report`, in the form that subprocess reads."""
    all_args, all_env = _joined(args), None if env is None else _joined(env)
    _joined([*paths, cwd or ""])
    if not all(isinstance(fd, int) and 0 <= fd < 2**31 for fd in pass_fds) or list(pass_fds) != sorted(set(pass_fds)):
        raise ValueError("bad value(s) in fds_to_keep")
    # A finaliser that ran now would close the child's descriptor instead of its own.
    collects = gc.isenabled()
    gc.disable()
    stage, failure = "noexec", None
    try:
        child = _tellin.begin_child()
        try:
            for fd in {parents_stdin, parents_stdout, parents_stderr, parents_report} - {-1}:
                os.close(fd)
            _redirect([stdin, stdout, stderr], set(pass_fds) - {report})
            if cwd is not None:
                stage = "noexec:chdir"
                os.chdir(cwd)
                stage = "noexec"
            _set_up(restore_signals, 0 if start_new_session else process_group, umask)
            if uid not in (None, os.getuid()) or gid not in (None, os.getgid()) or extra_groups is not None:
                raise OSError(errno.EPERM, "")
            if preexec_fn is not None and not _succeeds(preexec_fn):
                failure = "SubprocessError:0:Exception occurred in preexec_fn."
            else:
                if close_fds:
                    _close_all_but(pass_fds)
                stage = ""
                _exec_first(paths, all_args, _joined(_tellin.environment()) if all_env is None else all_env)
        except OSError as error:
            failure = f"OSError:{error.errno:x}:{stage}"
        finally:
            if failure:
                os.kill(child, signal.SIGKILL)
            _tellin.abandon_child()
    finally:
        if collects:
            gc.enable()
    if failure:
        os.write(report, failure.encode())
    return child


def _set_up(restore_signals: bool, process_group: int, umask: int) -> None:
    if restore_signals:
        _tellin.reset_signal(signal.SIGPIPE)
        _tellin.reset_signal(signal.SIGXFSZ)
    if process_group >= 0:
        os.setpgid(0, process_group)
    if umask >= 0:
        os.umask(umask)


def _succeeds(function: Callable[[], object]) -> bool:
    try:
        function()
    except Exception:
        return False
    return True
