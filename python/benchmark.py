"""Times the installed package beside bashkit's: `pip install bashkit`, then run this from another folder."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import bashkit
import tellin

ROUNDS = 2000
LOOP = "for ((i = 0; i < 3000000; i++)); do :; done"


def seconds(task: Callable[[], object]) -> float:
    start = time.perf_counter()
    task()
    return time.perf_counter() - start


def compare(what: str, ours: Callable[[], str], theirs: Callable[[], str]) -> None:
    """They take turns in runs of ten, so that a busy machine slows both alike."""
    assert ours() == theirs() == "hi\n"
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(ROUNDS // 10):
        for task, taken in zip((ours, theirs), times, strict=True):
            taken.extend(seconds(task) for _ in range(10))
    first, second = (statistics.median(taken) * 1e6 for taken in times)
    print(f"{what:28}{first:8.0f} µs, {first / second:.2f} of bashkit's {second:.0f} µs")


def in_new_shell(script: str) -> str:
    with tellin.Shell() as shell:
        return shell.run(script).stdout


def main() -> None:
    compare(
        "a new shell, and one echo",
        lambda: in_new_shell("echo hi"),
        lambda: bashkit.Bash().execute_sync("echo hi").stdout,
    )
    shell, bash = tellin.Shell(), bashkit.Bash()
    compare("a request to a live one", lambda: shell.run("echo hi").stdout, lambda: bash.execute_sync("echo hi").stdout)
    with ThreadPoolExecutor(8) as pool:
        in_turn = seconds(lambda: [in_new_shell(LOOP) for _ in range(8)])
        at_once = seconds(lambda: list(pool.map(in_new_shell, [LOOP] * 8)))
    print(f"eight threads do the work {in_turn / at_once:.2f} times as fast as one")


if __name__ == "__main__":
    main()
