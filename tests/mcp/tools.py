"""The official client, connected to `tellin --mcp`. The arguments are the program, and the flags of a host."""

import os
import sys
import time
from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

IS_VIRTUAL = "--vfs" in sys.argv or "--sandbox" in sys.argv


def plain(result):
    """The result as it was on the wire."""
    return result.model_dump(by_alias=True)


@asynccontextmanager
async def connected():
    server = StdioServerParameters(command=sys.argv[1], args=[*sys.argv[2:], "--mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield session


class Result:
    def __init__(self, wire):
        self.wire = wire
        self.text = wire["content"][0]["text"]
        self.is_error = wire["isError"]
        self.reply = (wire["_meta"] or {}).get("tellin/reply", {})
        self.job = self.reply.get("job")

    def __repr__(self):
        return repr(self.wire)


class Shell:
    def __init__(self, session):
        self.session = session
        self.longest_call = 0

    async def call(self, tool, **arguments):
        began = time.monotonic()
        result = Result(plain(await self.session.call_tool(tool, arguments)))
        self.longest_call = max(self.longest_call, time.monotonic() - began)
        return result

    async def bash(self, command, **more):
        return await self.call("bash", command=command, **more)

    async def printed(self, command, **more):
        return (await self.bash(command, **more)).text

    async def job(self, earlier, **more):
        assert earlier.job and earlier.job in earlier.text and not earlier.is_error, earlier
        return await self.call("job", id=earlier.job, **more)

    async def answer(self, earlier, keys):
        assert earlier.reply["waiting_for_input"], earlier
        return await self.job(earlier, stdin=keys)
