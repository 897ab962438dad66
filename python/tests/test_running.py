import asyncio
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tellin

LONG = 1000


def test_state_lasts_but_exit_and_errexit_do_not(shell):
    result = shell.run("cd /; x=1; f() { echo $x; }; set -e; echo out; echo err >&2; exit 3")
    assert (result.returncode, result.stdout, result.stderr, result.cwd) == (3, "out\n", "err\n", "/")
    assert shell.run("false; f; pwd").stdout == "1\n/\n"
    with pytest.raises(subprocess.CalledProcessError) as failure:
        shell.run("echo why >&2; false", check=True)
    assert (failure.value.returncode, failure.value.stderr) == (1, "why\n")


def test_bytes_are_exact_and_nothing_is_cut(shell):
    data = bytes(range(256)) * 4000
    assert shell.run("cat", input=data).stdout_bytes == data
    assert shell.run(r"printf 'a\377é'").stdout == "a\ufffdé"
    assert shell.run("seq 5000").stdout.split() == [str(n) for n in range(1, 5001)]


def test_a_flood_is_stopped(shell):
    result = shell.run("yes $(printf %01000d 0)")
    assert result.truncated and result.returncode == 137 and "limit on output" in result.stderr
    assert shell.run("echo alive").stdout == "alive\n"


def test_output_for_a_model_is_plain_and_cut_and_has_a_log(shell):
    text = shell.run(r"printf '\e[1mbold\e[0m\n' >&2; seq 1000", for_model=True).stdout
    assert text.startswith("bold\n1\n") and "[tellin: 601 lines omitted]" in text
    log = text.rsplit(" ", 1)[1].removesuffix("]\n")
    assert shell.run(f"wc -l < {log}").stdout.strip() == "1001"


def test_a_timeout_keeps_the_output_so_far(shell):
    result = shell.run("echo begun; sleep 100", timeout=0.5)
    assert (result.returncode, result.timed_out, result.stdout) == (124, True, "begun\n")


def test_variables_and_a_directory_are_set_first(host):
    value = "two\nlines $(x) '"
    with tellin.Shell(host=host, env={"GIVEN": value}, cwd="/tmp") as shell:
        assert shell.run("printenv GIVEN; pwd").stdout == f"{value}\n/tmp\n"
    with pytest.raises(FileNotFoundError):
        tellin.Shell(host=host, cwd="/no/such")


def test_output_comes_while_the_script_runs_and_in_whole_characters(shell):
    heard = []

    def hear(text, stream):
        heard.append((text, stream))
        if text == "first\n":
            raise LookupError

    with pytest.raises(LookupError):
        shell.run("echo first >&2; sleep 1000", on_output=hear)
    result = shell.run(r"printf '\303'; sleep 0.1; printf '\251'", on_output=hear)
    assert heard == [("first\n", "stderr"), ("é", "stdout")] and result.stdout == "é"


def test_a_prompt_is_answered_while_other_scripts_run(shell):
    asked = shell.run("read -p 'Name? ' name; echo Hi $name", tty=True, wait=LONG)
    assert (asked.returncode, asked.stdout) == (None, "Name? ") and asked.waiting_for_input
    assert shell.run("echo free").stdout == "free\n"
    assert shell.follow(asked, input="Ada\n", until="never", wait=LONG).stdout == "Ada\nHi Ada\n"
    with pytest.raises(tellin.Error, match="there is no job"):
        shell.follow(asked)


def test_a_job_goes_on_by_itself_and_takes_a_signal(shell):
    job = shell.run("sleep 0.05; : > made; sleep 1000", wait=0)
    while not shell.exists("made"):
        pass
    assert shell.follow(job.job, signal=signal.SIGTERM).returncode == 143


def test_keyboard_interrupt_stops_a_script_and_leaves_a_job_its_output(shell):
    # A test run in the background starts with it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt(*_):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt):
        shell.run("echo begun; while :; do :; done", on_output=interrupt)
    job = shell.run("mkfifo gate; read; echo heard; read < gate; echo last", wait=LONG)
    with pytest.raises(KeyboardInterrupt):
        shell.follow(job, input="\n", wait=LONG, on_output=interrupt)
    shell.run("echo > gate")
    assert shell.follow(job, wait=LONG).stdout == "heard\nlast\n"


def test_threads_take_turns_at_one_shell(shell):
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda _: int(shell.run("echo $((++count))").stdout), range(200))
    assert sorted(counts) == list(range(1, 201))


def test_cancelling_a_task_stops_its_script(host):
    async def main():
        async with tellin.AsyncShell(host=host) as shell:
            begun = asyncio.Event()
            script = "trap ': > stopped; exit' TERM; echo begun; sleep 1000 & wait"
            task = asyncio.create_task(shell.run(f'bash -c "{script}"', on_output=lambda *_: begun.set()))
            await begun.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert await shell.exists("stopped")
            results = await asyncio.gather(*(shell.run(f"echo {n}") for n in range(50)))
            assert [int(result.stdout) for result in results] == list(range(50))

    asyncio.run(main())


def test_mistakes_are_named(shell):
    with pytest.raises(TypeError, match="'stdin'"):
        shell.run("cat", stdin="x")
    with pytest.raises(tellin.Error, match="regular expression"):
        shell.run("true", until="(")
    with pytest.raises(tellin.Error, match="--mount needs"):
        tellin.Shell(host="native", mounts=["."])
    with pytest.raises(tellin.Error, match="No such file"):
        tellin.Shell(mounts=["missing"])
    shell.close()
    with pytest.raises(tellin.Error, match="closed"):
        shell.run("true")


def test_closing_ends_a_wait_in_another_thread(shell):
    begun = threading.Event()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(shell.run, "echo; sleep 1000", on_output=lambda *_: begun.set())
        begun.wait()
        shell.close()
        with pytest.raises(tellin.Error, match="closed"):
            waiting.result()


def test_a_real_hosts_processes_end_when_python_is_killed(project):
    os.mkfifo("held")
    program = "import tellin; tellin.Shell(host='native').run('sleep 1000 > held')"
    with subprocess.Popen([sys.executable, "-c", program]) as python, open("held") as held:
        python.kill()
        assert held.read() == ""


def test_the_command_is_the_shell():
    done = subprocess.run([sys.executable, "-m", "tellin", "--sandbox", "-c", "yes | head -n 1"], capture_output=True)
    assert (done.stdout, done.stderr) == (b"y\n", b"")
