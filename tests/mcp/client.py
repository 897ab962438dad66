"""Drives `tellin --mcp` with the official client. The arguments are the program, and the flags of a host."""

import asyncio

from tools import Shell, connected, plain


async def check_listing(session):
    tools = {tool["name"]: tool for tool in plain(await session.list_tools())["tools"]}
    assert list(tools) == ["bash", "job", "read_log"], tools
    arguments = tools["bash"]["inputSchema"]["properties"]
    assert arguments["wait"]["default"] == 30 and "default" not in arguments["timeout"]
    assert [tool["annotations"]["readOnlyHint"] for tool in tools.values()] == [False, False, True]


async def check_state(shell):
    await shell.bash("cd /; x=5; f() { echo $PWD $x; }", description="Set things up")
    assert await shell.printed("f") == "/ 5\n"
    assert await shell.printed("pwd", cwd="/tmp") == "/tmp\n"
    assert await shell.printed("cat; f") == "/ 5\n"
    assert await shell.printed("cat", stdin="given\n") == "given\n"

    assert await shell.printed("x=1 f=$(mktemp); echo kept > $f; [ -f nope ] || exit 3; echo on") == "[exit status 3]\n"
    assert await shell.printed("echo $x $(< $f)") == "1 kept\n"
    assert await shell.printed("set -euxo pipefail; false; echo on") == "+ false\n[exit status 1]\n"
    assert await shell.printed("false | true; echo $? $unset; false; exec echo $x") == "0\n1\n"
    assert await shell.printed("echo $x") == "1\n"


async def check_text(shell):
    result = await shell.bash("export SECRET=hunter2; echo a; echo b >&2; /bin/echo c; echo d > /dev/stderr; (exit 3)")
    assert result.is_error and result.reply["status"] == 3 and result.reply["env"] == {"SECRET": "hunter2"}, result
    assert result.text == "a\nb\nc\nd\n[exit status 3]\n" and result.wire["structuredContent"] is None, result
    assert await shell.printed(r"printf '\e[31mred\e[0m\n1%%\r50%%\r100%%\n'") == "red\n100%\n"
    assert (await shell.bash("sleep 100", timeout=0.1)).reply["timed_out"]
    assert (await shell.printed("seq 500", smart=True)).startswith("ok — exit 0\n")

    binary = await shell.bash("head -c 5000 /dev/urandom")
    log = binary.reply["stdout_log"]
    assert binary.text == f"[tellin: 5000 bytes of binary output, saved to {log}]\n", binary
    assert await shell.printed(f"wc -c < {log}") == "5000\n"

    reply = (await shell.bash("printf '%0999d\\n' {1..100}")).reply
    assert reply["truncated"] and len(reply["stdout"]) < 33 << 10, reply
    page = await shell.call("read_log", path=reply["stdout_log"], offset=49, limit=1)
    assert page.text == f"{50:0999}\n[more: offset 50]\n", page
    assert (await shell.call("read_log", path=__file__)).is_error

    for wrong, cause in [({"stream": True}, "unknown argument"), ({"wait": "soon"}, "number of seconds")]:
        result = await shell.bash("echo ran", **wrong)
        assert result.is_error and cause in result.text, result


async def main():
    async with connected() as session:
        await check_listing(session)
        await check_state(Shell(session))
        await check_text(Shell(session))
    print("passed")


asyncio.run(main())
