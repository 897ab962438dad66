"""The shell, for asyncio."""

from __future__ import annotations

import asyncio
import copy
import os
from typing import TYPE_CHECKING

from .command import Handler
from .draft import Draft
from .options import FollowOptions, RunOptions, ShellOptions, StrPath
from .result import Result
from .shell import Shell

if TYPE_CHECKING:
    from typing import Self

    from typing_extensions import Unpack


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


class AsyncShell:
    """`Shell`, with coroutines for its methods. Cancelling a task stops its script."""

    def __init__(self, **options: Unpack[ShellOptions]) -> None:
        commands = options.pop("commands", {})
        self.blocking = Shell(**options)
        """The same shell, for code that is not asynchronous."""
        for name, handler in commands.items():
            self.register(name, handler)

    async def run(self, script: str, **options: Unpack[RunOptions]) -> Result:
        """See `Shell.run`."""
        return await self.blocking._run(script, options).finish_async()

    async def follow(self, job: str | Result, **options: Unpack[FollowOptions]) -> Result:
        """See `Shell.follow`."""
        return await self.blocking._follow(job, options).finish_async()

    def register(self, name: str, handler: Handler, summary: str | None = None) -> None:
        """See `Shell.register`. A coroutine runs on the present loop, which waits while it reads or writes a stream."""
        self.blocking._register(name, handler, summary, _running_loop())

    async def read_bytes(self, path: StrPath) -> bytes:
        return await asyncio.to_thread(self.blocking.read_bytes, path)

    async def read_text(self, path: StrPath, encoding: str = "utf-8", errors: str = "strict") -> str:
        return await asyncio.to_thread(self.blocking.read_text, path, encoding, errors)

    async def write_bytes(self, path: StrPath, data: bytes) -> None:
        await asyncio.to_thread(self.blocking.write_bytes, path, data)

    async def write_text(self, path: StrPath, text: str, encoding: str = "utf-8", errors: str = "strict") -> None:
        await asyncio.to_thread(self.blocking.write_text, path, text, encoding, errors)

    async def mkdir(self, path: StrPath) -> None:
        await asyncio.to_thread(self.blocking.mkdir, path)

    async def remove(self, path: StrPath) -> None:
        await asyncio.to_thread(self.blocking.remove, path)

    async def listdir(self, path: StrPath = ".") -> list[str]:
        return await asyncio.to_thread(self.blocking.listdir, path)

    async def stat(self, path: StrPath) -> os.stat_result:
        return await asyncio.to_thread(self.blocking.stat, path)

    async def exists(self, path: StrPath) -> bool:
        return await asyncio.to_thread(self.blocking.exists, path)

    @property
    def draft(self) -> Draft:
        """Its methods block, without the GIL: for a large one, use `asyncio.to_thread`."""
        return self.blocking.draft

    def describe(self) -> str:
        return self.blocking.describe()

    async def snapshot(self) -> bytes:
        return await asyncio.to_thread(self.blocking.snapshot)

    async def close(self) -> None:
        await asyncio.to_thread(self.blocking.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.blocking = copy.copy(self.blocking)
        return twin
