"""Prepares one session, and forks it into many rollouts on Ray: `python rollouts.py [COUNT]`.

Each rollout tries one repair of a broken script, and is rewarded if the script's test then passes. In training, a
policy would choose the commands.
"""

import copy
import random
import sys

import ray
import tellin

FILES = {
    "area.sh": "area() { echo $(( $1 + $2 )); }\n",
    "test.sh": '. ./area.sh; [ "$(area 3 4)" = 12 ] && [ "$(area 5 1)" = 5 ]\n',
}
OPERATORS = "-*/%&|"
BATCH = 50


def roll_out(prepared: tellin.Shell, seed: int) -> bool:
    with copy.copy(prepared) as shell:
        shell.run(f"replace area.sh + '{random.Random(seed).choice(OPERATORS)}'", check=True)
        return shell.run("passes").returncode == 0


@ray.remote
def roll_out_batch(prepared: tellin.Shell, seeds: range) -> list[bool]:
    return [roll_out(prepared, seed) for seed in seeds]


def main(count: int) -> None:
    ray.init(include_dashboard=False)
    with tellin.Shell(files=FILES) as shell:
        shell.run("passes() { bash test.sh; }")
        prepared = ray.put(shell)
    seeds = range(count)
    batches = ray.get([roll_out_batch.remote(prepared, seeds[start : start + BATCH]) for start in seeds[::BATCH]])
    rewards = [reward for batch in batches for reward in batch]
    print(f"{sum(rewards)} of {len(rewards)} rollouts passed")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
