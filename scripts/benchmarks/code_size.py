"""Sets the size of Kiln's GPU code beside Mesa's, at the same SIMD width."""

import statistics
from collections import Counter
from collections.abc import Iterator

from benchmarks import mesa
from benchmarks.compiling import Batch, cold_batch
from benchmarks.figures import Amount, Goal, Row, multiple
from benchmarks.mesa import Code
from benchmarks.setup import Setup

# Kiln's and Mesa's, by module.
Pairs = dict[str, tuple[int, int]]


def kiln_code(batch: Batch) -> dict[str, Code]:
    results = batch.results()
    # Mesa compiles one entry point of each module, and does not say which.
    entry_points = Counter(result["path"] for result in results)
    failures = batch.failures()
    return {
        path: Code(
            {stats["simd_width"]: stats["instructions"]}, stats["spills"], stats["code_bytes"]
        )
        for result in results
        if (path := result["path"]) not in failures and entry_points[path] == 1
        if (stats := result["stats"])["instructions"] > 0
    }


def instruction_pairs(
    setup: Setup, target: str, chosen: dict[str, Code], theirs: dict[str, Code]
) -> Pairs:
    """Where Mesa has no code of the width that Kiln chose, Kiln compiles for Mesa's widest."""
    code = {path: ours for path, ours in chosen.items() if ours.widest in theirs[path].instructions}
    for width in {theirs[path].widest for path in chosen.keys() - code.keys()}:
        paths = tuple(path for path in chosen if path not in code and theirs[path].widest == width)
        again = kiln_code(cold_batch(setup, target, paths, "--simd-width", str(width)))
        code |= {path: ours for path, ours in again.items() if ours.widest == width}
    return {
        path: (ours.instructions[ours.widest], theirs[path].instructions[ours.widest])
        for path, ours in code.items()
    }


def mean_row(figure: str, pairs: Pairs) -> Row:
    mean = statistics.geometric_mean(ours / theirs for ours, theirs in pairs.values())
    figure = f"{figure}, geometric mean of {len(pairs):,} modules"
    return Row(figure, ratio=Amount(mean, "x", "as much"), goal=Goal(most=1))


def total_row(figure: str, target: str, pairs: Pairs) -> Row:
    ours, theirs = map(sum, zip(*pairs.values()))
    return multiple(figure, Amount(ours), Amount(theirs, label=mesa.name_of(target)), 1)


def compare_size(setup: Setup, figure: str, target: str, results: mesa.Results) -> Iterator[Row]:
    theirs = {path: result.code for path, result in results.items() if result.code}
    compiled = kiln_code(cold_batch(setup, target, tuple(results)))
    chosen = {path: code for path, code in compiled.items() if path in theirs}
    pairs = instruction_pairs(setup, target, chosen, theirs)
    peer = mesa.name_of(target)

    yield mean_row(figure, pairs)
    for which, left_out in (
        ("in total", set()),
        ("without Mesa's ten slowest", mesa.ten_slowest(results)),
    ):
        if not (kept := {path: pair for path, pair in pairs.items() if path not in left_out}):
            continue
        yield total_row(f"… {which}", target, kept)
        ours, mesas = (
            sum(code[path].spills for path in chosen.keys() - left_out) for code in (chosen, theirs)
        )
        spills = Amount(ours), Amount(mesas, label=peer)
        yield Row(f"… spills, {which}", *spills, goal=Goal(most=mesas))

    narrower = sum(code.widest < theirs[path].widest for path, code in chosen.items())
    wider = sum(code.widest > theirs[path].widest for path, code in chosen.items())
    if narrower or wider:
        yield Row("… modules with the wider SIMD", Amount(wider), Amount(narrower, label=peer))
    for path in sorted(pairs, key=lambda path: pairs[path][1] / pairs[path][0])[: setup.worst]:
        ours, mesas = pairs[path]
        yield multiple(f"… {path[-60:]}", Amount(ours), Amount(mesas, label=peer))


def compare_bytes(setup: Setup, target: str, results: mesa.Results) -> Iterator[Row]:
    """Both pad their code for prefetching."""
    slowest = mesa.ten_slowest(results)
    pairs = {
        path: (ours.bytes, theirs.bytes)
        for path, ours in kiln_code(cold_batch(setup, target, tuple(results))).items()
        if (theirs := results[path].code) and path not in slowest
    }
    yield mean_row("… bytes without those ten", pairs)
    yield total_row("… bytes without those ten, in total", target, pairs)
