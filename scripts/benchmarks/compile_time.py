"""Sets Kiln's cold compile time beside Mesa's, on the modules that both finish."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks import mesa
from benchmarks.compiling import cold_batch, core_times
from benchmarks.corpus import Paths
from benchmarks.figures import Amount, Goal, Row, faster, share
from benchmarks.setup import Setup


@dataclass(frozen=True)
class Goals:
    """How many times as fast as Mesa Kiln should be."""

    # End to end: in total, and without Mesa's ten slowest.
    total: int | None = None
    without_slowest: int | None = None
    # In the core alone: both of those totals, and the median.
    core: int | None = None
    median: int | None = None


INTEL_GOALS = Goals(total=6, without_slowest=6, core=10)
GOALS = {
    "llvmpipe": Goals(total=3, without_slowest=3),
    "intel-tgl": INTEL_GOALS,
    "intel-skl": INTEL_GOALS,
    "intel-hsw": INTEL_GOALS,
    "mali-g610": Goals(total=10, median=4),
    "mali-g52": Goals(total=4, median=4),
}


def finished_by_kiln(setup: Setup, target: str, paths: Paths) -> Paths:
    failures = cold_batch(setup, target, paths).failures()
    return tuple(path for path in paths if path not in failures)


def without(paths: Paths, left_out: set[str]) -> Paths:
    return tuple(path for path in paths if path not in left_out)


def compare_time(setup: Setup, figure: str, target: str, theirs: mesa.Results) -> Iterator[Row]:
    goals, peer = GOALS[target], mesa.name_of(target)
    both, slowest = finished_by_kiln(setup, target, tuple(theirs)), mesa.ten_slowest(theirs)
    rest = without(both, slowest)
    core = core_times(setup, target, both)

    def beside_mesa(what: str, seconds: float, paths: Paths, goal: int | None) -> Row:
        total = sum(theirs[path].milliseconds for path in paths) / 1000
        return faster(what, Amount(seconds, "s"), Amount(total, "s", peer), goal)

    def core_seconds(paths: Paths) -> float:
        return sum(core[path].total for path in paths) / 1000

    whole = cold_batch(setup, target, both)
    yield beside_mesa(f"{figure}, {len(both):,} modules", whole.cpu_seconds, both, goals.total)
    if rest:
        seconds = cold_batch(setup, target, rest).cpu_seconds
        yield beside_mesa("… without Mesa's ten slowest", seconds, rest, goals.without_slowest)
    if refused := slowest - set(both):
        yield Row("… those ten that Kiln refuses", Amount(len(refused)), goal=Goal(most=0))
    service, total = Amount(whole.service_seconds, "s"), Amount(whole.cpu_seconds, "s", "in all")
    yield share("… the command's and the daemon's share", service, total)

    yield beside_mesa("… the core alone", core_seconds(both), both, goals.core)
    if rest:
        yield beside_mesa(
            "… the core alone, without those ten", core_seconds(rest), rest, goals.core
        )
    median = Amount(statistics.median(theirs[path].milliseconds for path in both), "ms", peer)
    ours = Amount(statistics.median(time.total for time in core.values()), "ms")
    yield faster("… the core alone, median", ours, median, goals.median)
    if goals.median:
        ours = Amount(statistics.median(time.compiling for time in core.values()), "ms")
        yield faster("… the same without validation, which Mesa skips", ours, median)
    if target != "llvmpipe":
        most = Amount(max(time.total for time in core.values()) / 1000, "s")
        yield Row("… the core alone, slowest", most, goal=Goal(most=2))
