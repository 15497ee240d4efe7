"""`kiln compile`: on one small shader, on the corpus a second time, and on ten times the corpus.

The small shader's peer is a process that has ANV compile it, from its start to its end.
"""

import itertools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import mesa
from benchmarks.compiling import MeteredDaemon, cold_batch
from benchmarks.corpus import Paths, core_shaders, make_compute_shader, modules
from benchmarks.figures import Amount, Goal, Row, attempt, faster, multiple, share
from benchmarks.setup import LLVMPIPE, Setup
from benchmarks.timing import median_milliseconds
from support import TEST_DATA, Daemon, Failure, output_of

TARGET = "intel-tgl"
ROUNDS = 21


def measure_second_run(setup: Setup) -> Iterator[Row]:
    paths, everything = core_shaders(setup), modules(setup)
    with MeteredDaemon(setup.programs) as daemon:
        first, second = daemon.compile(LLVMPIPE, paths), daemon.compile(LLVMPIPE, paths)
        stopped = daemon.compile(LLVMPIPE, everything).paths_with("limit")
    if second.paths_with("compiled") or second.failures() != first.failures():
        raise Failure("the second run did not repeat the first from the store")
    for figure, warm, cold in (
        (
            f"A second compile of {len(paths):,} modules, CPU time",
            second.cpu_seconds,
            first.cpu_seconds,
        ),
        ("… wall time", second.wall_seconds, first.wall_seconds),
    ):
        yield share(figure, Amount(warm, "s"), Amount(cold, "s", "the first"), Goal(most=2))
    figure = f"The largest process, over {len(everything):,} modules"
    yield Row(figure, Amount(daemon.peak_bytes / 1e6, "MB"), goal=Goal(most=1000))
    yield Row("… modules stopped by a limit", Amount(len(stopped)), goal=Goal(most=0))


def measure_one_shader(setup: Setup) -> Iterator[Row]:
    shader = make_compute_shader(setup.work / "small.spv")
    loader, environment = mesa.without_wrapper(mesa.driver_of(TARGET))
    peer = [*loader, TEST_DATA / "peers/amd64/kiln-bin/vkcompile", shader]
    theirs = Amount(median_milliseconds(ROUNDS, output_of, peer, "", environment), "ms", "ANV")
    # What only another title has is compiled again.
    titles = map(str, itertools.count())

    def compile_on(daemon: Daemon, title: str) -> None:
        output_of([*daemon.kiln, "compile", shader, "--target", TARGET, "--title", title])

    start = time.monotonic()
    with Daemon(setup.programs) as daemon:
        compile_on(daemon, "first")
        first = 1000 * (time.monotonic() - start)
        new = median_milliseconds(ROUNDS, lambda: compile_on(daemon, next(titles)))
        stored = median_milliseconds(ROUNDS, compile_on, daemon, "first")
    yield faster("`kiln compile` of one small shader", Amount(new, "ms"), theirs)
    yield faster("… that is stored", Amount(stored, "ms"), theirs)
    yield faster("… with the start of a daemon and a store", Amount(first, "ms"), theirs)


def renamed_copies(paths: Paths, copies: int, folder: Path) -> Paths:
    """Each copy's entry point has its own name, so that it is another module."""
    contents = [Path(path).read_bytes() for path in paths]
    for copy, (number, content) in itertools.product(range(copies), enumerate(contents)):
        (folder / f"{copy}-{number}.spv").write_bytes(content.replace(b"main\0", b"m%03d\0" % copy))
    return tuple(sorted(map(str, folder.iterdir())))


def measure_many(setup: Setup) -> Iterator[Row]:
    paths = tuple(path for path in core_shaders(setup) if b"main\0" in Path(path).read_bytes())
    with tempfile.TemporaryDirectory() as folder, MeteredDaemon(setup.programs) as daemon:
        many = renamed_copies(paths, 10, Path(folder))
        large = Amount(daemon.compile(TARGET, many).cpu_seconds, "s", f"{len(many):,}")
    usual = Amount(cold_batch(setup, TARGET, paths).cpu_seconds, "s", f"{len(paths):,}")
    yield multiple(f"`kiln compile` of ten times the modules, {TARGET}", large, usual)


def measure(setup: Setup) -> Iterator[Row]:
    yield from attempt("A second compile", measure_second_run(setup))
    yield from attempt("One small shader", measure_one_shader(setup))
    yield from measure_many(setup)
