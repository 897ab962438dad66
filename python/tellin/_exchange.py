"""One message of the session protocol, from its sending to its `Result`. It can be awaited, or waited for."""

from __future__ import annotations

import asyncio
import base64
import codecs
import contextlib
import json
import math
import os
import signal
import time
from dataclasses import dataclass, field
from typing import Any, Protocol

from ._native import Error, Mailbox
from .command import SERVED_SANDBOX
from .options import FollowOptions, RunOptions, Stream, WaitOptions, refuse_unknown
from .result import Result

_STREAMS: tuple[Stream, Stream] = ("stdout", "stderr")
_RUN_OPTIONS = frozenset(RunOptions.__annotations__)
_FOLLOW_OPTIONS = frozenset(FollowOptions.__annotations__)
# TERM, and two seconds later KILL, have ended a script by then.
_LONGEST_STOP = 4.0
_encode = json.JSONEncoder(allow_nan=False).encode


class Backend(Protocol):
    def send(self, line: str, is_aside: bool, mailbox: Mailbox, /) -> None: ...
    def cancel(self, mailbox: Mailbox, /) -> None: ...


@dataclass(slots=True)
class _Output:
    """What a stream has brought since the caller's last result."""

    pieces: list[bytes] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    half_character: bytes = b""

    def add(self, data: bytes, is_last: bool = False) -> str:
        undecoded = self.half_character + data
        text, used = codecs.utf_8_decode(undecoded, "replace", is_last)
        self.half_character = undecoded[used:]
        self.pieces.append(data)
        self.texts.append(text)
        return text

    def take(self) -> tuple[str, bytes]:
        taken = "".join(self.texts), b"".join(self.pieces)
        self.texts, self.pieces = [], []
        return taken


@dataclass(slots=True)
class _Heard:
    output: dict[Stream, _Output] = field(default_factory=lambda: {"stdout": _Output(), "stderr": _Output()})
    reply: dict[str, Any] | None = None


class Jobs(dict[str, _Heard]):
    """What has come of each job and has not been given out, as when a wait for it was interrupted."""


def _common_fields(options: WaitOptions) -> dict[str, Any]:
    fields: dict[str, Any] = {name: options.get(name) for name in ("close_stdin", "wait", "until") if name in options}
    if given := options.get("input"):
        data = given.encode(errors="surrogateescape") if isinstance(given, str) else given
        fields["stdin_base64"] = base64.b64encode(data).decode()
    if options.get("on_output"):
        fields["stream"] = True
    return fields


class Exchange:
    def __init__(self, backend: Backend, jobs: Jobs, message: dict[str, Any], options: WaitOptions) -> None:
        self._backend = backend
        self._jobs = jobs
        self._message = message
        self._options = options
        self._mailbox = Mailbox()
        self._on_output = options.get("on_output")
        self._failure: Error | None = None
        self._has_streamed = False
        self._line = _encode(message)
        self._heard = jobs.pop(message.get("job", ""), _Heard())

    @classmethod
    def run(cls, backend: Backend, jobs: Jobs, script: str, options: RunOptions) -> Exchange:
        refuse_unknown(options, _RUN_OPTIONS)
        if not isinstance(script, str):
            raise TypeError("the script must be a string; shlex.join makes one of a list")
        form = "plain" if options.get("for_model") else "raw"
        message = {"command": script, "guarded": True, form: True, **_common_fields(options)}
        message.update({name: options.get(name) for name in ("timeout", "tty") if name in options})
        if (cwd := options.get("cwd")) is not None:
            message["cwd"] = os.fspath(cwd)
        return cls(backend, jobs, message, options)

    @classmethod
    def follow(cls, backend: Backend, jobs: Jobs, job: str | Result, options: FollowOptions) -> Exchange:
        refuse_unknown(options, _FOLLOW_OPTIONS)
        name = job.job if isinstance(job, Result) else job
        if name is None:
            raise ValueError("there is no job to follow: the script has ended")
        message = {"job": name, **_common_fields(options)}
        if (number := options.get("signal")) is not None:
            # The sandbox's numbers are those of Linux, whatever this system's are.
            message["signal"] = number if isinstance(number, str) else signal.Signals(number).name
        return cls(backend, jobs, message, options)

    def finish(self) -> Result:
        """At KeyboardInterrupt, or any other exception, a script is stopped and a job is left alone."""
        try:
            self._send()
            self._wait()
        except BaseException:
            self._cancel()
            self._wait(time.monotonic() + _LONGEST_STOP)
            self._put_away()
            raise
        return self._result()

    async def finish_async(self) -> Result:
        """The same, when the task is cancelled."""
        try:
            self._send()
            await self._wait_async()
        except BaseException:
            self._cancel()
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._wait_async(), _LONGEST_STOP)
            self._put_away()
            raise
        return self._result()

    def _send(self) -> None:
        if self._heard.reply is None:
            self._backend.send(self._line, SERVED_SANDBOX.get() is self._backend, self._mailbox)

    def _cancel(self) -> None:
        self._on_output = None
        self._backend.cancel(self._mailbox)

    def _wait(self, deadline: float = math.inf) -> None:
        while not self._read_letters() and time.monotonic() < deadline:
            self._mailbox.wait()

    async def _wait_async(self) -> None:
        loop, rung, bell = asyncio.get_running_loop(), asyncio.Event(), self._mailbox.fileno()
        loop.add_reader(bell, rung.set)
        try:
            while not self._read_letters():
                rung.clear()
                await rung.wait()
        finally:
            loop.remove_reader(bell)

    def _read_letters(self) -> bool:
        """Returns whether the last has come."""
        while self._heard.reply is None and self._failure is None:
            letter = self._mailbox.poll()
            if letter is None:
                return False
            kind, data = letter
            if kind == "failure":
                self._failure = Error(data.decode())
            elif kind == "reply":
                self._take_reply(json.loads(data))
            else:
                self._has_streamed = True
                self._take_output(kind, data)
        return True

    def _take_output(self, stream: Stream, data: bytes, is_last: bool = False) -> None:
        text = self._heard.output[stream].add(data, is_last)
        if text and self._on_output:
            self._on_output(text, stream)

    def _take_reply(self, reply: dict[str, Any]) -> None:
        self._heard.reply = reply
        for stream in _STREAMS:
            data = b"" if self._has_streamed else reply[stream].encode()
            if data or self._heard.output[stream].half_character:
                self._take_output(stream, data, is_last=reply["status"] is not None)

    def _put_away(self) -> None:
        """For a reply that the caller will not get."""
        reply = self._heard.reply
        if reply is None:
            return
        if "job" in self._message:
            self._heard.reply = reply if reply["status"] is not None else None
            self._jobs[self._message["job"]] = self._heard
        elif "job" in reply:
            # It became a job just then, and nobody will learn its name.
            self._backend.send(_encode({"job": reply["job"], "signal": "KILL"}), False, Mailbox())

    def _result(self) -> Result:
        reply, heard = self._heard.reply, self._heard
        if reply is None:
            if "job" in self._message and any(output.pieces for output in heard.output.values()):
                self._jobs[self._message["job"]] = heard
            raise self._failure or Error("no reply came")
        (stdout, stdout_bytes), (stderr, stderr_bytes) = heard.output["stdout"].take(), heard.output["stderr"].take()
        if "job" in reply:
            self._jobs[reply["job"]] = _Heard(heard.output)
        result = Result(
            args=self._message["job" if "job" in self._message else "command"],
            returncode=reply["status"],
            stdout=stdout,
            stderr=stderr,
            stdout_bytes=stdout_bytes,
            stderr_bytes=stderr_bytes,
            cwd=reply["cwd"],
            timed_out=reply["timed_out"],
            truncated=reply["truncated"],
            job=reply.get("job"),
            waiting_for_input=reply.get("waiting_for_input", False),
        )
        if self._options.get("check"):
            result.check_returncode()
        return result
