"""The OpenCL driver beside the faster of PoCL and rusticl, with one plain program on all three.

A launch is timed from its enqueue to its finish, and the fastest counts. A first kernel is timed
from the start of its process. Drivers take turns, so that a busy spell falls on all.
"""

import contextlib
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from benchmarks import mesa
from benchmarks.figures import Amount, Row, faster, mean_speed_up
from benchmarks.setup import Setup
from support import TEST_DATA, Command, Daemon, Environment, Missing, output_of, pocl_environment

GOAL = 2
# In the program whose first kernel is timed: a small one, a usual one, and ten times that.
KERNEL_COUNTS = (1, 10, 100)


@dataclass(frozen=True)
class Driver:
    """How to run time_opencl on one driver."""

    command: Command
    environment: Environment

    def milliseconds(self, *arguments: object) -> float:
        return float(output_of([*self.command, *map(str, arguments)], "", self.environment))

    def milliseconds_to_first_kernel(self, kernels: int) -> float:
        start = 1000 * time.monotonic()
        return self.milliseconds("first", kernels) - start


Drivers = dict[str, Driver]
# For each driver, by name.
Times = dict[str, float]


def pocl(timer: Command, cache: str) -> Driver:
    return Driver(timer, pocl_environment() | {"POCL_CACHE_DIR": cache})


def rusticl(timer: Command, cache: str) -> Driver:
    loader, environment = mesa.without_wrapper("lavapipe")
    # It looks for Clang's headers where they would be installed.
    (headers,) = TEST_DATA.glob("peers/amd64/usr/lib/llvm-*/lib/clang/*/include")
    environment |= {
        "OPENCL_BUILD_OPTIONS": f"-isystem {headers}",
        "MESA_SHADER_CACHE_DISABLE": "false",
        "MESA_SHADER_CACHE_DIR": cache,
    }
    return Driver([*loader, *timer], environment)


PEERS = {"PoCL": pocl, "rusticl": rusticl}


@contextlib.contextmanager
def fresh_drivers(setup: Setup, peers: Iterable[str]) -> Iterator[Drivers]:
    """With empty caches. Kiln's daemon is running already."""
    timer: Command = [setup.program("time_opencl")]
    with Daemon(setup.programs) as daemon:
        drivers = {name: PEERS[name](timer, tempfile.mkdtemp(dir=daemon.work)) for name in peers}
        yield {"Kiln": Driver(timer, daemon.opencl_environment()), **drivers}


def in_turns(drivers: Drivers, rounds: int, time_one: Callable[[Driver], float]) -> list[Times]:
    return [{name: time_one(driver) for name, driver in drivers.items()} for _ in range(rounds)]


def beside_faster_peer(
    figure: str,
    rounds: list[Times],
    summary: Callable[[Iterable[float]], float],
    goal: int | None = None,
) -> Row:
    times = {name: summary(one[name] for one in rounds) for name in rounds[0]}
    ours = Amount(times.pop("Kiln"), "ms")
    peer = min(times, key=times.__getitem__)
    return faster(figure, ours, Amount(times[peer], "ms", peer), goal)


def measure_launches(setup: Setup, drivers: Drivers) -> Iterator[Row]:
    def time_kernel(figure: str, name: str, launches: int = setup.choose(8, 10)) -> Row:
        rounds = in_turns(drivers, setup.choose(1, 3), lambda one: one.milliseconds(name, launches))
        return beside_faster_peer(figure, rounds, min)

    rows = []
    for name in output_of([setup.program("time_opencl"), "list"]).split()[:: setup.every]:
        rows.append(time_kernel(f"Kernel: {name}", name))
        yield rows[-1]
    yield mean_speed_up("OpenCL kernels", rows, GOAL)
    yield time_kernel("OpenCL: reduce on ten times the data", "large", 3)
    yield time_kernel("OpenCL: the median launch of one work-item", "latency", 2000)


def measure_start(setup: Setup, peers: list[str], kernels: int) -> Iterator[Row]:
    cold, warm = [], []
    for _ in range(setup.choose(1, 3)):
        with fresh_drivers(setup, peers) as drivers:
            first, *later = in_turns(
                drivers, 6, lambda one: one.milliseconds_to_first_kernel(kernels)
            )
        cold.append(first)
        warm += later
    figure = f"OpenCL: to the first kernel of a program of {kernels}, warm caches"
    yield beside_faster_peer(figure, warm, statistics.median, GOAL)
    yield beside_faster_peer("… empty caches", cold, statistics.median)


def measure(setup: Setup) -> Iterator[Row]:
    peers = []
    for name, find in PEERS.items():
        try:
            find([], "")
            peers.append(name)
        except Missing as missing:
            yield Row(f"OpenCL beside {name}", mishap=f"skipped: {missing}")
    if not peers:
        return
    with fresh_drivers(setup, peers) as drivers:
        yield from measure_launches(setup, drivers)
    for kernels in KERNEL_COUNTS[:: setup.every]:
        yield from measure_start(setup, peers, kernels)
