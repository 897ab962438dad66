import asyncio
import copy
import multiprocessing
import pickle
import queue
import random
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import tellin

PACKAGE = Path(__file__).parents[1]


def shout(command):
    """Raises its voice."""
    for line in command.stdin:
        command.stdout.write(line.upper())


def test_commands_stream_through_a_pipeline(sandbox):
    sandbox.register("shout", shout)
    result = sandbox.run("yes | shout | shout | head -n 2; help shout")
    assert result.stdout.startswith("Y\nY\n") and "Raises its voice." in result.stdout and result.stderr == ""


def test_a_command_gets_its_surroundings_and_gives_a_status(sandbox):
    def report(command):
        print(command.args, command.cwd, command.env["GIVEN"], file=command.stdout, end="")
        return 7

    sandbox.register("report", report)
    sandbox.register("fail", lambda command: int("x"))
    sandbox.register("quit", lambda command: sys.exit(4))
    result = sandbox.run("cd /tmp; GIVEN=a=b report 1 'two words'; echo \" $?\"; fail; echo $?; quit")
    assert (result.stdout, result.returncode) == ("['1', 'two words'] /tmp a=b 7\n1\n", 4)
    assert result.stderr.startswith("fail: invalid literal")


def test_a_command_can_use_its_shell(sandbox):
    sandbox.register("nested", lambda command: print(sandbox.run("echo $x; x=2").stdout, end="", file=command.stdout))
    sandbox.run("x=1")
    assert sandbox.run("nested; echo $x").stdout == "1\n1\n"


def test_a_command_learns_that_it_was_killed(sandbox):
    heard = queue.SimpleQueue()
    sandbox.register("hang", lambda command: heard.put(command.killed.wait()))
    assert sandbox.run("timeout 0.2 hang").returncode == 124
    assert heard.get() is True


def test_a_coroutine_runs_on_the_callers_loop():
    async def main():
        loop = asyncio.get_running_loop()

        async def ask(command):
            command.stdout.write((await shell.run("echo inner")).stdout)
            return int(asyncio.get_running_loop() is not loop)

        async with tellin.AsyncShell(commands={"ask": ask}) as shell:
            result = await shell.run("ask")
            assert (result.stdout, result.returncode) == ("inner\n", 0)

    asyncio.run(main())


def test_a_copy_has_the_state_the_limits_and_the_mounts_and_goes_its_own_way(project):
    (project / "real").write_text("real\n")
    with tellin.Shell(mounts=["."], env={"GIVEN": "old"}, commands={"shout": shout}, timeout=5, draft="first") as first:
        first.run("GIVEN=new; echo edited >> real; echo own > /tmp/own")
        with pickle.loads(pickle.dumps(first)) as second:
            assert second.run("echo $GIVEN | cat - real /tmp/own | shout").stdout == "NEW\nREAL\nEDITED\nOWN\n"
            second.run("rm /tmp/own")
            assert first.exists("/tmp/own") and second.draft != first.draft


def test_real_hosts_say_what_they_lack():
    with tellin.Shell(host="native") as shell:
        with pytest.raises(NotImplementedError, match="snapshots"):
            copy.copy(shell)
        with pytest.raises(NotImplementedError, match="commands in Python"):
            shell.register("shout", shout)


def test_a_damaged_snapshot_is_refused(sandbox):
    with pytest.raises(tellin.Error, match="snapshot"):
        tellin.Shell(snapshot=sandbox.snapshot()[:-5])


def stop_a_computation_that_never_yields(shell):
    return shell.run(r"printf '%0900000d' 0 | sed -E 's/(0)(0*1\1)?/x/g'", timeout=0.2).returncode


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_open_shells_and_stop_their_scripts(sandbox):
    sandbox.run("true")
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert pool.submit(stop_a_computation_that_never_yields, sandbox).result() == 124
    assert sandbox.run("echo alive").stdout == "alive\n"


def test_the_examples_of_the_readme_hold(project):
    (project / "greet.py").write_text('print("helo")\n')
    first, *others = re.findall(r"```python\n(.*?)```", (PACKAGE / "README.md").read_text(), re.DOTALL)
    printed = []
    exec(first, {"print": lambda *values: printed.append(values)})
    assert printed[0] == (0, "hello\n") and (project / "greet.py").read_text() == 'print("hello")\n'
    for example in others:
        with tellin.Shell() as shell:
            exec(example, {"tellin": tellin, "shell": shell})


def test_a_session_forks_into_rollouts_on_ray(monkeypatch):
    # Ray's sockets need a short path.
    monkeypatch.setenv("TMPDIR", "/tmp")
    done = subprocess.run([sys.executable, PACKAGE / "examples/rollouts.py", "60"], capture_output=True, text=True)
    right = sum(random.Random(seed).choice("-*/%&|") == "*" for seed in range(60))
    assert done.stdout == f"{right} of 60 rollouts passed\n", done.stderr
