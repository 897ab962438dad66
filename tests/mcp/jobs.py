"""Follows slow and interactive commands. With `TELLIN_SLOW=90`, the slow one takes that long under the default wait."""

import asyncio
import os
import re

from tools import IS_VIRTUAL, Shell, connected


async def follow_a_slow_command(shell):
    seconds = os.environ.get("TELLIN_SLOW")
    more = {} if seconds else {"wait": 0.2}
    result = await shell.bash(f"echo begun; sleep {seconds or 2}; echo done", **more)
    output = result.reply["stdout"]
    assert result.job and await shell.printed("echo quick") == "quick\n"
    while result.job:
        result = await shell.job(result, **more)
        output += result.reply["stdout"]
    assert output == "begun\ndone\n" and result.text.endswith("[exit status 0]\n"), result
    if seconds:
        print(f"the longest call took {shell.longest_call:.2f} s")


async def wait_for_a_job_beside_other_calls(shell):
    job = await shell.bash("until [ -e go ]; do sleep 0.02; done; echo gone", wait=0)
    last, _ = await asyncio.gather(shell.job(job, wait=1000), shell.bash("sleep 0.1; : > go"))
    assert last.text == "gone\n[exit status 0]\n", last
    again = await shell.job(job)
    assert again.is_error and "there is no job" in again.text, again


async def answer_a_prompt(shell):
    asked = await shell.bash('read -p "Go on? " word; echo "got $word"', tty=True)
    assert asked.text.startswith("Go on? \n[waiting for input"), asked
    assert (await shell.answer(asked, "yes\n")).text == "yes\ngot yes\n[exit status 0]\n"


async def drive_a_nested_shell(shell):
    result = await shell.answer(await shell.bash("bash --norc -i", tty=True), "echo $((6 * 7))\n")
    assert "\n42\n" in result.text, result
    assert (await shell.answer(result, "exit 4\n")).reply["status"] == 4


async def use_a_server(shell):
    await shell.bash("echo served > page")
    server = await shell.bash("/usr/bin/python3 -m http.server --bind 127.0.0.1 0", wait=0)
    ready = await shell.job(server, until=r"port \d+ ")
    address = "http://127.0.0.1:" + re.search(r"port (\d+)", ready.text)[1]
    fetch = f"import urllib.request as u; print(u.build_opener(u.ProxyHandler({{}})).open('{address}/page').read())"
    assert await shell.printed(f'/usr/bin/python3 -c "{fetch}"') == "b'served\\n'\n"
    stopped = await shell.job(ready, signal="TERM")
    assert stopped.reply["status"] == 143 and "GET /page" in stopped.text, stopped


async def drive_python(shell):
    result = await shell.answer(await shell.bash("/usr/bin/python3 -i; echo after", tty=True), "6 * 7\n")
    assert result.reply["stdout"].endswith("\n42\n>>> "), result
    result = await shell.answer(result, "\x03")
    assert "KeyboardInterrupt" in result.text, result
    assert (await shell.answer(result, "\x04")).text.endswith("\nafter\n[exit status 0]\n")


async def stage_one_hunk(shell):
    await shell.bash("git init -q repository; cd repository; seq 30 > f; git add f; sed -i '2s/$/a/; 29s/$/b/' f")
    first = await shell.bash("git add -p", tty=True)
    assert "+2a" in first.text and "Stage this hunk" in first.text, first
    second = await shell.answer(first, "n\n")
    assert "+29b" in second.text and "+2a" not in second.text, second
    assert (await shell.answer(second, "y\n")).reply["status"] == 0
    assert await shell.printed("git show :f | grep '[ab]'; cd ..") == "29b\n"


async def edit_with_vim(shell):
    screen = await shell.bash("printf 'one\\ntwo\\n' > notes; vim -u NONE -N notes", tty=True)
    assert screen.text.startswith("one\ntwo\n~\n") and "\x1b" not in screen.text, screen
    screen = await shell.answer(screen, "Gothree\x1b")
    assert screen.text.startswith("one\ntwo\nthree\n~\n"), screen
    assert (await shell.answer(screen, ":wq\r")).reply["status"] == 0
    assert await shell.printed("cat notes") == "one\ntwo\nthree\n"


async def main():
    checks = [follow_a_slow_command, wait_for_a_job_beside_other_calls, answer_a_prompt, drive_a_nested_shell]
    if not IS_VIRTUAL:
        checks += [use_a_server, drive_python, stage_one_hunk, edit_with_vim]
    async with connected() as session:
        for check in checks:
            await check(Shell(session))
    print("passed")


asyncio.run(main())
