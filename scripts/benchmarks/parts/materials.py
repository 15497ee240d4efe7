"""Compile time and code size for generated game materials, beside Mesa's.

PanVK takes half a second for one, so each target gets a sample. Kiln alone then compiles thousands
of variants, and materials of ten times the size.
"""

from collections.abc import Iterator

import materials
from benchmarks import mesa
from benchmarks.code_size import compare_size
from benchmarks.compile_time import compare_time
from benchmarks.compiling import cold_batch, core_times
from benchmarks.corpus import Paths
from benchmarks.figures import Amount, Row, attempt, multiple
from benchmarks.setup import GPUS, Setup, installed
from support import Failure

# How many modules each target gets, unless the run is full.
SAMPLES = {
    "llvmpipe": 40,
    "intel-tgl": 120,
    "intel-skl": 60,
    "intel-hsw": 60,
    "mali-g610": 30,
    "mali-g52": 30,
}
FULL_SAMPLE = 400
VARIANTS = 2000
VARIANTS_TARGET = "intel-tgl"


def generated(setup: Setup, count: int, size: int = 1) -> Paths:
    installed("glslangValidator")
    return tuple(map(str, materials.generate(setup.work / "materials", count, size)))


def measure_target(setup: Setup, target: str) -> Iterator[Row]:
    paths = generated(setup, max(setup.scaled(setup.choose(SAMPLES[target], FULL_SAMPLE)), 2))
    theirs = mesa.compile_now(target, paths)
    yield from compare_time(setup, f"Materials: cold compile, {target}", target, theirs)
    if target in GPUS:
        yield from compare_size(setup, f"Materials: instructions, {target}", target, theirs)


def measure_variants(setup: Setup) -> Iterator[Row]:
    def cost(count: int) -> Amount:
        manifest = materials.generate_specialised(setup.work / "materials", count)
        batch = cold_batch(setup, VARIANTS_TARGET, (str(manifest),))
        if failures := batch.failures():
            raise Failure(f"a variant was refused: {failures.popitem()}")
        return Amount(batch.cpu_seconds, "s", f"{count:,}")

    few = setup.scaled(VARIANTS // 10)
    yield multiple(
        f"Materials: ten times the variants, {VARIANTS_TARGET}", cost(10 * few), cost(few)
    )


def measure_sizes(setup: Setup, target: str) -> Iterator[Row]:
    def cost(size: int) -> Amount:
        times = core_times(setup, target, generated(setup, setup.choose(2, 20), size)).values()
        return Amount(sum(time.total for time in times), "ms", f"size {size}")

    yield multiple(f"Materials: ten times the size, {target}", cost(10), cost(1), 15)


def measure(setup: Setup) -> Iterator[Row]:
    for target in setup.targets:
        yield from attempt(f"Materials, {target}", measure_target(setup, target))
    for target in setup.targets:
        yield from attempt(f"Large materials, {target}", measure_sizes(setup, target))
    if VARIANTS_TARGET in setup.targets:
        yield from measure_variants(setup)
