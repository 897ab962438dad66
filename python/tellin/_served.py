"""A host of real programs. Their shell forks, which a Python with threads must not, so it is a `tellin --serve`."""

from __future__ import annotations

import base64
import contextlib
import errno
import itertools
import json
import os
import secrets
import shlex
import socket
import subprocess
import sys
import tempfile
import threading

from ._exchange import Exchange, Jobs
from ._native import Error, FileFailure, Mailbox
from .options import PROGRAMS, Host, RunOptions
from .result import Result

_DESCRIPTIONS = {
    "confine": "Real programs run here, behind a wall: the system is read-only, and the network is closed unless the "
    "user has allowed a host. `changes --diff` shows the edits to the project, which the user reviews and applies.",
    "native": "Commands run on the user's own machine.",
}
# The variables come as input, so that no value is in a command line or in the log of commands.
_EXPORT_INPUT = 'while IFS= read -r -d "" _pair; do export -- "$_pair"; done; unset _pair'
_STAT = "stat -L -f '%Xp %z %m'" if sys.platform == "darwin" else "stat -L -c '%f %s %Y'"


def quoted(path: bytes) -> str:
    """One word of shell that no program takes for an option."""
    if not path or b"\0" in path:
        raise FileFailure(os.strerror(errno.EINVAL if path else errno.ENOENT))
    word = path if path.startswith(b"/") else b"./" + path
    try:
        return shlex.quote(word.decode())
    except UnicodeDecodeError:
        return "$'" + "".join(f"\\x{byte:02x}" for byte in word) + "'"


def _keeps_draft(host: Host, flags: list[str]) -> bool:
    """With no mount, `--confine` mounts the current folder copy-on-write."""
    mounts = [flag for flag in flags if flag.startswith("--mount=")]
    return host == "confine" and (not mounts or any(not mount.endswith((":ro", ":rw")) for mount in mounts))


class Served:
    """It has the methods of `_native.Sandbox` that such a host can offer."""

    def __init__(self, host: Host, flags: list[str], draft: str | None, variables: list[str]) -> None:
        self._host = host
        # Replies name the draft only once it has changes, so the name is chosen here.
        self.draft = draft or (f"python-{secrets.token_hex(4)}" if _keeps_draft(host, flags) else None)
        flags = [*flags, f"--draft={self.draft}"] if self.draft else flags
        self._socket, far_end = socket.socketpair()
        self._errors = tempfile.TemporaryFile()
        with far_end:
            self._server = subprocess.Popen(
                [str(PROGRAMS / "tellin"), *(["--confine"] if host == "confine" else []), *flags, "--serve", "-"],
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                env={"TELLIN_OUTPUT_BYTES": "32768", **os.environ},
                # Ctrl-C at the terminal is for Python, which stops only the request.
                start_new_session=True,
            )
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._sending = threading.Lock()
        self._waiting: dict[int, Mailbox] = {}
        self._last_words: str | None = None
        self._is_closing = False
        self._reader = threading.Thread(target=self._deliver, name="tellin replies", daemon=True)
        self._reader.start()
        exported = self._run(_EXPORT_INPUT, {"input": b"".join(os.fsencode(pair) + b"\0" for pair in variables)})
        if exported.stderr:
            self.close()
            raise Error(exported.stderr.strip())

    def send(self, line: str, is_aside: bool, mailbox: Mailbox, /) -> None:
        with self._lock:
            if self._last_words is not None:
                return mailbox.post("failure", self._last_words.encode())
            number = next(self._numbers)
            self._waiting[number] = mailbox
        self._write(f'{{"id":{number},{line[1:]}')

    def cancel(self, mailbox: Mailbox, /) -> None:
        with self._lock:
            numbers = [number for number, other in self._waiting.items() if other is mailbox]
        for number in numbers:
            self._write(json.dumps({"cancel": True, "id": number}))

    def close(self) -> None:
        self._is_closing = True
        with contextlib.suppress(OSError):
            # A forked copy of this process may hold the socket too.
            self._socket.shutdown(socket.SHUT_RDWR)
        self._reader.join()
        self._socket.close()
        if self._server.returncode != 0:
            raise Error(self._last_words)

    def describe(self) -> str:
        return _DESCRIPTIONS[self._host]

    def _write(self, line: str) -> None:
        # If the server has gone, `_deliver` tells every caller why.
        with self._sending, contextlib.suppress(OSError):
            self._socket.sendall(line.encode() + b"\n")

    def _deliver(self) -> None:
        with contextlib.suppress(OSError), self._socket.makefile("rb") as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._deliver_line(line)
        status = self._server.wait()
        with self._errors, self._lock:
            self._errors.seek(0)
            complaint = self._errors.read().decode(errors="replace").strip().removeprefix("tellin: ")
            is_orderly = self._is_closing and status == 0
            self._last_words = "the shell is closed" if is_orderly else complaint or f"the shell ended with {status}"
            for mailbox in self._waiting.values():
                mailbox.post("failure", self._last_words.encode())

    def _deliver_line(self, line: bytes) -> None:
        message = json.loads(line)
        with self._lock:
            # A line that was too long to be read has no id, and its turn has come before all others.
            number = min(self._waiting) if message["id"] is None else message["id"]
            mailbox = self._waiting[number] if "stream" in message else self._waiting.pop(number)
        if "stream" in message:
            data = base64.b64decode(message["base64"]) if "base64" in message else message["data"].encode()
            mailbox.post(message["stream"], data)
        elif message.get("refused"):
            mailbox.post("failure", message["stderr"].strip().removeprefix("tellin: ").encode())
        else:
            mailbox.post("reply", line)

    def _run(self, script: str, options: RunOptions) -> Result:
        return Exchange.run(self, Jobs(), script, options).finish()

    def _use_files(self, script: str, given: bytes = b"") -> bytes:
        """`script` finds the system's programs, whatever the session has set."""
        result = self._run(f"(PATH=/usr/bin:/bin LC_ALL=C; export LC_ALL; {script})", {"input": given})
        if result.returncode != 0:
            raise FileFailure(result.stderr.strip().rpartition(": ")[2])
        return result.stdout_bytes

    def read(self, path: bytes, /) -> bytes:
        return self._use_files(f"command cat {quoted(path)}")

    def write(self, path: bytes, contents: bytes, /) -> None:
        self._use_files(f"command cat | command write-file -p {quoted(path)}", contents)

    def mkdir(self, path: bytes, /) -> None:
        self._use_files(f"command mkdir -p {quoted(path)}")

    def remove(self, path: bytes, /) -> None:
        word = quoted(path)
        self._use_files(f"if [[ -d {word} && ! -L {word} ]]; then command rmdir {word}; else command unlink {word}; fi")

    def listdir(self, path: bytes, /) -> list[bytes]:
        found = self._use_files(f"command find {quoted(path)}/ -mindepth 1 -maxdepth 1 -print0")
        return sorted(os.path.basename(entry) for entry in found.split(b"\0")[:-1])

    def stat(self, path: bytes, /) -> tuple[int, int, int]:
        mode, size, modified = self._use_files(f"command {_STAT} {quoted(path)}").split()
        return int(mode, 16), int(size), int(modified)
