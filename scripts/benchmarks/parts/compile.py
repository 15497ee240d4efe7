"""Cold compile time for the corpus's core shaders, beside Mesa's.

Kiln's is the CPU time of the command, the daemon and the workers, from an empty store. Unless the
run is full, lavapipe gets every third shader, and the three that take PanVK most of five minutes
under emulation have the times that its baseline records.
"""

from collections.abc import Iterator

from benchmarks import mesa
from benchmarks.compile_time import compare_time, finished_by_kiln, without
from benchmarks.compiling import cold_batch
from benchmarks.corpus import core_shaders
from benchmarks.figures import Amount, Row, attempt, faster
from benchmarks.setup import GPUS, LLVMPIPE, Setup

SIBLINGS = ("intel-skl", "intel-tgl")
SIBLINGS_GOAL = 6
# Under emulation, that is ten seconds.
MOST_MILLISECONDS = 1000


def too_slow_to_repeat(setup: Setup, target: str) -> mesa.Results:
    if setup.is_full or not mesa.is_emulated(mesa.driver_of(target)):
        return {}
    recorded = mesa.recorded(target, core_shaders(setup, target)).items()
    return {path: result for path, result in recorded if result.milliseconds > MOST_MILLISECONDS}


def mesa_on_corpus(setup: Setup, target: str) -> mesa.Results:
    paths = core_shaders(setup, target)
    if target == LLVMPIPE:
        paths = paths[:: setup.choose(3, 1)]
    elif not GPUS[target].compares_only_vertex_code:
        # What its baseline lacks, Mesa refuses or never finishes.
        paths = tuple(mesa.recorded(target, paths))
    recorded = too_slow_to_repeat(setup, target)
    results = mesa.compile_now(target, without(paths, set(recorded))) | recorded
    return {path: results[path] for path in paths if path in results}


def measure_target(setup: Setup, target: str) -> Iterator[Row]:
    yield from compare_time(setup, f"Cold compile, {target}", target, mesa_on_corpus(setup, target))
    if recorded := too_slow_to_repeat(setup, target):
        seconds = sum(result.milliseconds for result in recorded.values()) / 1000
        figure = f"… Mesa's slowest {len(recorded)}, whose times are its baseline's"
        yield Row(figure, peer=Amount(seconds, "s", mesa.name_of(target)))


def measure_siblings(setup: Setup) -> Iterator[Row]:
    """Both in one request, which validates and preprocesses once."""
    first, second = (mesa_on_corpus(setup, target) for target in SIBLINGS)
    both = ",".join(SIBLINGS)
    paths = finished_by_kiln(setup, both, tuple(path for path in first if path in second))
    for figure, chosen in (
        (f"Cold compile, {' and '.join(SIBLINGS)} together", paths),
        ("… without Mesa's ten slowest", without(paths, mesa.ten_slowest(second))),
    ):
        ours = Amount(cold_batch(setup, both, chosen).cpu_seconds, "s")
        theirs = sum(first[path].milliseconds + second[path].milliseconds for path in chosen) / 1000
        yield faster(figure, ours, Amount(theirs, "s", "ANV"), SIBLINGS_GOAL)


def measure(setup: Setup) -> Iterator[Row]:
    for target in setup.targets:
        yield from attempt(f"Cold compile, {target}", measure_target(setup, target))
    if set(SIBLINGS) <= set(setup.targets):
        yield from measure_siblings(setup)
