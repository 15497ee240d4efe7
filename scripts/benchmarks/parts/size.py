"""How many of the core shaders compile for each GPU, and their code beside Mesa's baseline."""

from collections import Counter
from collections.abc import Iterator

from benchmarks import mesa
from benchmarks.code_size import compare_bytes, compare_size
from benchmarks.compiling import cold_batch
from benchmarks.corpus import core_shaders
from benchmarks.figures import Amount, Goal, Row, attempt, share
from benchmarks.parts.compile import mesa_on_corpus
from benchmarks.setup import GPUS, Setup


def measure_coverage(setup: Setup, target: str) -> Iterator[Row]:
    gpu, paths = GPUS[target], core_shaders(setup, target)
    if gpu.covers_only_mesas:
        paths = tuple(mesa.recorded(target, paths))
    messages = cold_batch(setup, target, paths).failures().values()
    refusals = Counter(text for text in messages if not any(name in text for name in gpu.lacks))
    done = len(paths) - len(messages)
    offered = Amount(done + refusals.total(), label="in all")
    yield share(f"Modules that compile, {target}", Amount(done), offered, Goal(least=gpu.coverage))
    for message, count in refusals.most_common(setup.worst):
        yield Row(f"… refused: {message}", Amount(count))


def measure_target(setup: Setup, target: str) -> Iterator[Row]:
    yield from measure_coverage(setup, target)
    baseline = mesa.recorded(target, core_shaders(setup, target))
    yield from compare_size(setup, f"Instructions, {target}", target, baseline)
    if GPUS[target].compares_bytes:
        # The baseline has no bytes.
        yield from compare_bytes(setup, target, mesa_on_corpus(setup, target))


def measure(setup: Setup) -> Iterator[Row]:
    for target in filter(GPUS.__contains__, setup.targets):
        yield from attempt(f"Code size, {target}", measure_target(setup, target))
