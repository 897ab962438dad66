"""Commands that are written in Python. Each run has a thread, so they can be stages of one pipeline."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import io
import os
import queue
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer


@dataclass(frozen=True)
class Command:
    """One run of a command. Its streams have their bytes in `buffer`, and fail with `BrokenPipeError` after a kill."""

    args: list[str]
    """Without the command's own name."""
    cwd: str
    env: dict[str, str]
    stdin: io.TextIOWrapper
    stdout: io.TextIOWrapper
    stderr: io.TextIOWrapper
    killed: threading.Event
    """A thread cannot be stopped from outside, so a long computation should look at this."""


Handler = Callable[[Command], int | None | Awaitable[int | None]]
"""It returns the status, where None is 0. What it raises is printed, and gives status 1."""

SERVED_SANDBOX: contextvars.ContextVar[_native.Sandbox | None] = contextvars.ContextVar("sandbox", default=None)
"""Set in a handler. Its own requests cannot wait for their turn, which the request that ran it has."""


class _Run:
    def __init__(self, sandbox: _native.Sandbox, number: int) -> None:
        self.sandbox = sandbox
        self.number = number
        self.answers: queue.SimpleQueue[bytes | OSError] = queue.SimpleQueue()
        self.killed = threading.Event()
        self.turn = threading.Lock()

    def ask(self, send: Callable[[], None]) -> bytes:
        with self.turn:
            if self.killed.is_set():
                raise BrokenPipeError("the command was killed")
            send()
            answer = self.answers.get()
        if isinstance(answer, OSError):
            raise answer
        return answer

    def end(self) -> None:
        self.killed.set()
        self.answers.put(BrokenPipeError("the command was killed"))


class _Input(io.RawIOBase):
    def __init__(self, run: _Run) -> None:
        self._run = run
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        run, target = self._run, memoryview(buffer)
        if not self._unread:
            self._unread = memoryview(run.ask(lambda: run.sandbox.command_read(run.number)))
        piece, self._unread = self._unread[: len(target)], self._unread[len(target) :]
        target[: len(piece)] = piece
        return len(piece)


class _Output(io.RawIOBase):
    def __init__(self, run: _Run, is_error: bool) -> None:
        self._run = run
        self._is_error = is_error

    def writable(self) -> bool:
        return True

    def write(self, buffer: ReadableBuffer) -> int:
        run, data = self._run, bytes(buffer)
        run.ask(lambda: run.sandbox.command_write(run.number, self._is_error, data))
        return len(data)


def _as_text(stream: io.BufferedReader | io.BufferedWriter) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, "utf-8", "surrogateescape", newline="\n", line_buffering=True)


class Commands:
    """The registered commands of one sandbox."""

    def __init__(self, sandbox: _native.Sandbox) -> None:
        self._sandbox = sandbox
        self.registered: dict[str, tuple[Handler, str]] = {}
        self._loops: dict[str, asyncio.AbstractEventLoop | None] = {}
        self._listening = threading.Lock()

    def register(self, name: str, handler: Handler, summary: str, loop: asyncio.AbstractEventLoop | None) -> None:
        """A coroutine runs on `loop`, or without one on a loop of its own."""
        self._sandbox.register(name, summary)
        self.registered[name], self._loops[name] = (handler, summary), loop
        if self._listening.acquire(blocking=False):
            threading.Thread(target=self._listen, name="tellin commands", daemon=True).start()

    def _listen(self) -> None:
        runs: dict[int, _Run] = {}
        for number, kind, details in self._sandbox.command_events:
            if kind == "started":
                runs[number] = _Run(self._sandbox, number)
                threading.Thread(target=self._serve, args=(runs[number], *details), daemon=True).start()
            elif number not in runs:
                continue
            elif kind == "ended":
                runs.pop(number).end()
            else:
                runs[number].answers.put(details if kind == "done" else OSError(details))
        for run in runs.values():
            run.end()

    def _serve(self, run: _Run, name: str, args: list[bytes], cwd: bytes, env: list[bytes]) -> None:
        SERVED_SANDBOX.set(self._sandbox)
        command = Command(
            args=[os.fsdecode(arg) for arg in args],
            cwd=os.fsdecode(cwd),
            env=dict(os.fsdecode(pair).partition("=")[::2] for pair in env),
            stdin=_as_text(io.BufferedReader(_Input(run))),
            stdout=_as_text(io.BufferedWriter(_Output(run, is_error=False))),
            stderr=_as_text(io.BufferedWriter(_Output(run, is_error=True))),
            killed=run.killed,
        )
        # Nothing is left to hear of a failure once the command or the shell has gone.
        unheard = contextlib.suppress(OSError, _native.Error)
        status = 1
        try:
            status = self._call(name, command)
        except Exception as error:
            with unheard:
                command.stderr.write(f"{name}: {str(error) or type(error).__name__}\n")
        finally:
            for stream in (command.stdout, command.stderr):
                with unheard:
                    stream.close()
            with unheard:
                self._sandbox.command_exit(run.number, status & 255)

    def _call(self, name: str, command: Command) -> int:
        async def finish(awaitable: Awaitable[int | None]) -> int | None:
            return await awaitable

        try:
            status = self.registered[name][0](command)
            if inspect.isawaitable(status):
                loop, task = self._loops[name], finish(status)
                status = asyncio.run_coroutine_threadsafe(task, loop).result() if loop else asyncio.run(task)
        except SystemExit as request:
            if isinstance(request.code, str):
                raise RuntimeError(request.code) from None
            status = request.code
        return status if isinstance(status, int) else 0
