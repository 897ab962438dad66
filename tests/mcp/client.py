"""Drives `tellin --mcp` with the official client. The arguments are the program, and the flags of a host."""

import asyncio
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


def plain(result):
    """The result as it was on the wire."""
    return result.model_dump(by_alias=True)


async def check(session):
    async def bash(command, **more):
        return plain(await session.call_tool("bash", {"command": command, **more}))

    async def printed(command, **more):
        return (await bash(command, **more))["content"][0]["text"]

    tools = {tool["name"]: tool for tool in plain(await session.list_tools())["tools"]}
    assert list(tools) == ["bash", "read_log"], tools
    assert tools["bash"]["inputSchema"]["properties"]["timeout"]["default"] == 120

    await bash("cd /; x=5; f() { echo $PWD $x; }")
    assert await printed("f") == "/ 5\n"
    assert await printed("cat; echo none") == "none\n"
    assert await printed("cat", stdin="given\n") == "given\n"

    result = await bash("echo out; echo err >&2; (exit 3)")
    assert result["isError"] and result["structuredContent"]["status"] == 3, result
    assert result["content"][0]["text"] == "out\n[stderr]\nerr\n[exit status 3]\n", result
    assert (await bash("sleep 100", timeout=0.1))["structuredContent"]["timed_out"]
    assert (await printed("seq 500", smart=True)).startswith("ok — exit 0\n")

    reply = (await bash("printf '%0999d\\n' {1..100}"))["structuredContent"]
    assert reply["truncated"] and len(reply["stdout"]) < 33 << 10, reply
    page = plain(await session.call_tool("read_log", {"path": reply["stdout_log"], "offset": 49, "limit": 1}))
    assert page["content"][0]["text"] == f"{50:0999}\n[more: offset 50]\n", page
    assert plain(await session.call_tool("read_log", {"path": __file__}))["isError"]

    assert await printed("x=1 f=$(mktemp); echo kept > $f; [ -f nope ] || exit 3; echo on") == "[exit status 3]\n"
    assert await printed("echo $x $(< $f)") == "1 kept\n"
    assert await printed("set -e; false; echo on") == "[exit status 1]\n"
    assert await printed("set +e; exec echo $x") == "1\n"
    assert await printed("echo $x") == "1\n"


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=[*sys.argv[2:], "--mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        await check(session)
    print("passed")


asyncio.run(main())
