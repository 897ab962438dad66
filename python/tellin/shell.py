"""The shell, for callers that can block."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._exchange import Exchange, Jobs
from ._served import Served, quoted
from .command import Commands, Handler
from .draft import Draft
from .options import (
    PROGRAMS,
    FollowOptions,
    RunOptions,
    ShellOptions,
    StrPath,
    lasting_flags,
    refuse_unknown,
    variables,
)
from .result import Result

if TYPE_CHECKING:
    from typing import Self

    from typing_extensions import Unpack

_OPTIONS = frozenset(ShellOptions.__annotations__)
_INSTALLED = PROGRAMS / "tellin-programs"
_ERRNOS = {os.strerror(number): number for number in errno.errorcode}


@contextlib.contextmanager
def _about(path: StrPath) -> Iterator[bytes]:
    """Turns a failure into the subclass of `OSError` that the system's own would be."""
    try:
        yield os.fsencode(path)
    except _native.FileFailure as failure:
        number = _ERRNOS.get(str(failure).partition(" (")[0], errno.EIO)
        raise OSError(number, str(failure), os.fspath(path)) from None


def _close(backend: _native.Sandbox | Served, owner: int) -> None:
    if os.getpid() == owner:
        backend.close()


class Shell:
    """A persistent bash-compatible shell. `ShellOptions` lists its arguments.

    Files, variables, functions and the directory carry over from one script to the next, but `exit` and `set -e`
    reach no further than their script. Any thread may use it, and scripts take turns. In the methods for files, a
    relative path starts at the shell's directory.

    A sandboxed shell pickles as its snapshot, so `copy.copy` forks it.
    """

    def __init__(self, **options: Unpack[ShellOptions]) -> None:
        refuse_unknown(options, _OPTIONS)
        host, flags = options.get("host", "sandbox"), list(lasting_flags(options))
        if host == "sandbox":
            named = [f"--draft={options['draft']}"] if "draft" in options else []
            passing = [*named, *(f"--env={pair}" for pair in variables(options))]
            self._open_sandbox(flags, passing, options.get("snapshot"))
        elif host not in ("confine", "native"):
            raise ValueError(f"the host is 'sandbox', 'confine' or 'native', not {host!r}")
        elif "snapshot" in options:
            raise NotImplementedError("only the sandbox has snapshots")
        else:
            self._adopt(Served(host, flags, options.get("draft"), variables(options)))
        try:
            self._furnish(options)
        except BaseException:
            self.close()
            raise

    def _open_sandbox(self, flags: list[str], passing: list[str], snapshot: bytes | None) -> None:
        sandbox = _native.Sandbox([os.fsencode(flag) for flag in (*flags, *passing)], snapshot, _INSTALLED)
        self._adopt(sandbox)
        self._flags = flags
        self._commands = Commands(sandbox)

    def _adopt(self, backend: _native.Sandbox | Served) -> None:
        self._opened = backend
        self._jobs = Jobs()
        self._owner = os.getpid()
        self._finalizer = weakref.finalize(self, _close, backend, self._owner)

    def _furnish(self, options: ShellOptions) -> None:
        if "cwd" in options:
            with _about(options["cwd"]) as path:
                if complaint := self.run(f"cd {quoted(path)}").stderr:
                    raise _native.FileFailure(complaint.strip().rpartition(": ")[2])
        for file, contents in options.get("files", {}).items():
            self.write_bytes(file, contents.encode() if isinstance(contents, str) else contents)
        for name, handler in options.get("commands", {}).items():
            self.register(name, handler)

    @property
    def _backend(self) -> _native.Sandbox | Served:
        if os.getpid() != self._owner:
            raise _native.Error("the shell belongs to the process that this one was forked from; pass it by pickle")
        return self._opened

    def _sandbox_for(self, feature: str) -> _native.Sandbox:
        if isinstance(self._backend, Served):
            raise NotImplementedError(f"only the sandbox has {feature}")
        return self._backend

    def run(self, script: str, **options: Unpack[RunOptions]) -> Result:
        """Runs a script to its end or, with `wait`, `until` or `tty`, until it becomes a job.

        A job goes on as if it had been in parentheses. KeyboardInterrupt stops the script, and leaves the shell usable.
        """
        return self._run(script, options).finish()

    def follow(self, job: str | Result, **options: Unpack[FollowOptions]) -> Result:
        """Gives a job's new output, and its status once it has ended. After that the job is gone.

        The default `wait` is 30 seconds if there is input, a signal or a pattern, and otherwise 0.
        """
        return self._follow(job, options).finish()

    def _run(self, script: str, options: RunOptions) -> Exchange:
        return Exchange.run(self._backend, self._jobs, script, options)

    def _follow(self, job: str | Result, options: FollowOptions) -> Exchange:
        return Exchange.follow(self._backend, self._jobs, job, options)

    def register(self, name: str, handler: Handler, summary: str | None = None) -> None:
        """Adds a program to the sandbox. Its line in `help` is `summary`, or the first of the handler's docstring."""
        self._register(name, handler, summary, None)

    def _register(
        self, name: str, handler: Handler, summary: str | None, loop: asyncio.AbstractEventLoop | None
    ) -> None:
        self._sandbox_for("commands in Python")
        summary = summary or (handler.__doc__ or "A command in Python.").strip().partition("\n")[0]
        self._commands.register(name, handler, summary, loop)

    def read_bytes(self, path: StrPath) -> bytes:
        with _about(path) as encoded:
            return self._backend.read(encoded)

    def read_text(self, path: StrPath, encoding: str = "utf-8", errors: str = "strict") -> str:
        """Line ends are left as they are."""
        return self.read_bytes(path).decode(encoding, errors)

    def write_bytes(self, path: StrPath, data: bytes) -> None:
        """Makes missing parents too."""
        with _about(path) as encoded:
            self._backend.write(encoded, data)

    def write_text(self, path: StrPath, text: str, encoding: str = "utf-8", errors: str = "strict") -> None:
        """Makes missing parents too."""
        self.write_bytes(path, text.encode(encoding, errors))

    def mkdir(self, path: StrPath) -> None:
        """Makes missing parents too, and accepts a directory that is there."""
        with _about(path) as encoded:
            self._backend.mkdir(encoded)

    def remove(self, path: StrPath) -> None:
        """Removes a file, a link or an empty directory."""
        with _about(path) as encoded:
            self._backend.remove(encoded)

    def listdir(self, path: StrPath = ".") -> list[str]:
        """The names in a directory, sorted."""
        with _about(path) as encoded:
            return [os.fsdecode(name) for name in self._backend.listdir(encoded)]

    def stat(self, path: StrPath) -> os.stat_result:
        """Follows links. Only the mode, the size and the time of the last write are known."""
        with _about(path) as encoded:
            mode, size, modified = self._backend.stat(encoded)
        return os.stat_result((mode, 0, 0, 1, 0, 0, size, modified, modified, modified))

    def exists(self, path: StrPath) -> bool:
        try:
            self.stat(Path(path))
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    @property
    def draft(self) -> Draft:
        """The changes to the copy-on-write mounts. It stays after the shell has closed."""
        if self._opened.draft is None:
            raise _native.Error("a shell has a draft only if it has a copy-on-write mount")
        return Draft(self._opened.draft)

    def describe(self) -> str:
        """A few sentences that tell a model what commands can and cannot do here."""
        return self._backend.describe()

    def snapshot(self) -> bytes:
        """The files and the shell's state, for `Shell(snapshot=...)` or `tellin --load`."""
        return self._sandbox_for("snapshots").snapshot()

    def close(self) -> None:
        """Stops every job. It may be called more than once."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {"snapshot": self.snapshot(), "flags": self._flags, "commands": self._commands.registered}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._open_sandbox(state["flags"], [], state["snapshot"])
        for name, (handler, summary) in state["commands"].items():
            self.register(name, handler, summary)
