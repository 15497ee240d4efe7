"""The wall time of a cold compile with two workers, against that with one.

The command and the daemon run on the same two cores as the workers. With one worker they have a
core to themselves, and with two they do not, so the plain ratio is under what a worker adds. The
second ratio gives each worker one core and no more: one worker on one core, against two on two.
"""

import os
from collections.abc import Iterator

from benchmarks.compiling import MeteredDaemon
from benchmarks.corpus import core_shaders
from benchmarks.figures import Amount, Row, faster
from benchmarks.setup import LLVMPIPE, Setup
from support import Missing

GOAL = 1.8
# The best counts. Intel's compiles are the shorter, and so the harder to keep two workers fed with.
ROUNDS = {LLVMPIPE: 1, "intel-tgl": 3}


def wall_seconds(setup: Setup, target: str, workers: int, cores: int) -> float:
    paths, allowed = core_shaders(setup), os.sched_getaffinity(0)
    if len(allowed) < cores:
        raise Missing("there is only one core")
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        with MeteredDaemon(setup.programs, ["--workers", str(workers)]) as daemon:
            return daemon.compile(target, paths).wall_seconds
    finally:
        os.sched_setaffinity(0, allowed)


def measure(setup: Setup) -> Iterator[Row]:
    for target in filter(setup.targets.__contains__, ROUNDS):
        rounds = [
            [wall_seconds(setup, target, *shape) for shape in ((2, 2), (1, 2), (1, 1))]
            for _ in range(setup.choose(ROUNDS[target], 5))
        ]
        two, one, confined = map(min, zip(*rounds))
        ours = Amount(two, "s")
        yield faster(f"Two workers on two cores, {target}", ours, Amount(one, "s", "one"), GOAL)
        yield faster("… against one worker on one core", ours, Amount(confined, "s", "one"), GOAL)
