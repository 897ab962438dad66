"""The README's tour: the official client edits a repository, and its person reviews, applies and undoes that."""

import asyncio
import contextlib
import os
import subprocess
import sys
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

TELLIN, *HOST = sys.argv[1:]


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def git(*args):
    return run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *args)


@contextlib.asynccontextmanager
async def connect(*flags):
    """Gives the server's instructions, its tools, and a function that calls one and returns its text."""
    server = StdioServerParameters(command=TELLIN, args=[*HOST, "--mount", ".", "--mcp", *flags], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:

        async def call(tool, **arguments):
            return (await session.call_tool(tool, arguments)).content[0].text

        instructions = (await session.initialize()).instructions
        listed = (await session.list_tools()).model_dump(by_alias=True)["tools"]
        yield instructions, {tool["name"]: tool for tool in listed}, call


async def main():
    git("init", "--quiet", "repository")
    os.chdir("repository")
    Path("greet.py").write_text('print("helo")\n')
    git("add", ".")
    git("commit", "--quiet", "--message", "Start")
    Path(".env").write_text("TOKEN=secret\n")
    clean = git("status", "--short")

    async with connect() as (instructions, tools, call):
        assert "tellin draft apply" in instructions and "apply_changes" not in tools, (instructions, tools)
        assert "secret" not in await call("bash", command="cat .env")
        said = await call("bash", command="sed -i s/helo/hello/ greet.py; echo notes > NOTES; [ -f nope ] || exit 1")
        assert said == "[exit status 1]\n[this call: added /workspace/NOTES, modified /workspace/greet.py]\n", said
        assert await call("bash", command="cat NOTES") == "notes\n"
    assert git("status", "--short") == clean

    diff = run(TELLIN, "draft", "show")
    assert diff.endswith('-print("helo")\n+print("hello")\n'), diff
    run(TELLIN, "draft", "apply")
    assert git("status", "--short") == f" M greet.py\n{clean}?? NOTES\n"
    assert Path("greet.py").read_text() == 'print("hello")\n'
    run(TELLIN, "draft", "undo")
    assert git("status", "--short") == clean

    async with connect("--apply") as (_, tools, call):
        assert tools["apply_changes"]["annotations"]["destructiveHint"], tools
        assert await call("apply_changes") == "there is nothing to apply"
        await call("bash", command="echo x | tee added .git/hooks/pre-commit")
        assert (await call("apply_changes")).startswith("applied 1 change\nheld back")
        assert Path("added").exists() and not Path(".git/hooks/pre-commit").exists()
        assert await call("bash", command="changes | get path") == "/workspace/.git/hooks/pre-commit\n"
    print("passed")


asyncio.run(main())
