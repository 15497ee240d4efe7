#!/usr/bin/env python3
"""Measures a GPU target beside Mesa's compiler for the same GPU, and prints each figure with its goal.

Build with `scripts/build.sh --tests` first, and use an idle machine. A part whose data or peer is
missing is skipped. The exit status is 1 if a goal is missed.
"""

import re
import statistics
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from compiling import (
    Batch,
    Goals,
    Peer,
    Setup,
    as_lines,
    cold_batch,
    compare_compile_time,
    corpus,
    corpus_path,
    is_core_shader,
    parser_of_parts,
    read_table,
    short_name,
    speed_row,
)
from support import SHARED, TEST_DATA, Command, Row, output_of, positive, print_figures, required


@dataclass(frozen=True)
class Family:
    # Each target, with the name of Mesa's driver for it if there is one.
    drivers: dict[str, str | None]
    goals: Goals
    # Of all its targets in one request.
    together: int | None = None
    # Those that the hardware has, if not all.
    stages: frozenset[str] | None = None
    # Capabilities that the hardware lacks. A module that is refused for one does not count.
    lacks: tuple[str, ...] = ()
    # Of Mesa's build, and how much slower it is for running under emulation.
    peer_architecture: str = "amd64"
    emulation_cost: int = 1
    # The share that should compile, and whether that is only of those that Mesa compiles.
    coverage: float = 0.99
    covers_only_mesas: bool = False
    # How large the code may be, against Mesa's.
    size: float = 1.10
    # Where instructions say too little of the size, as when they are packed with NOPs and constants.
    compares_bytes: bool = False
    # The SIMD width of code for which the baseline names none.
    plain_width: int = 16
    # The baseline has only vertex shaders, so only `--remeasure` times the other stages.
    has_partial_baseline: bool = False


MALI = Family(
    drivers={"mali-g610": "panvk-g610", "mali-g57": None},
    goals=Goals(total=10, median=2, most_seconds=2),
    stages=frozenset({"Vertex", "Fragment", "GLCompute"}),
    lacks=("Float64",),
    peer_architecture="arm64",
    emulation_cost=10,
)
BIFROST = replace(
    MALI,
    drivers={"mali-g52": "panvk-g52"},
    goals=Goals(total=4, most_seconds=2),
    coverage=0.98,
    covers_only_mesas=True,
    size=1.15,
    compares_bytes=True,
    plain_width=8,
)
INTEL = Family(
    drivers={"intel-tgl": "anv-tgl", "intel-skl": "anv-skl"},
    goals=Goals(total=4, most_seconds=2),
    together=6,
)
HASWELL = Family(
    drivers={"intel-hsw": "hasvk-hsw"},
    goals=INTEL.goals,
    stages=MALI.stages,
    lacks=("Float64", "Int64"),
    coverage=0.98,
    size=1.15,
    plain_width=2,
    has_partial_baseline=True,
)
FAMILIES = {name: family for family in (MALI, BIFROST, INTEL, HASWELL) for name in family.drivers}


@dataclass(frozen=True)
class Options(Setup):
    remeasure: bool
    worst: int

    @property
    def family(self) -> Family:
        return FAMILIES[self.target]

    @property
    def driver(self) -> str | None:
        return self.family.drivers[self.target]


@dataclass(frozen=True)
class Code:
    # By SIMD width. Mesa compiles an Intel shader for several.
    instructions: dict[int, int]
    spills: int

    @property
    def widest(self) -> int:
        return max(self.instructions)


def modules(options: Options) -> list[str]:
    """The core shaders of the stages that the hardware has."""
    stages = options.family.stages
    return corpus(
        options,
        lambda row: is_core_shader(row) and (not stages or set(row["stages"].split(",")) <= stages),
    )


def baseline(options: Options) -> dict[str, dict[str, str]]:
    rows = read_table(required(SHARED / f"peers/baselines/{options.driver}.tsv").read_text())
    by_path = {corpus_path(row["path"]): row for row in rows}
    return {path: by_path[path] for path in modules(options) if path in by_path}


def recorded_mesa(options: Options) -> Peer:
    rows, cost = baseline(options).items(), options.family.emulation_cost
    return Peer("Mesa", {path: float(row["cpu_ms"]) / cost for path, row in rows})


def run_mesa(options: Options, paths: Iterable[str]) -> list[dict[str, str]]:
    """A row for each module that it compiles."""
    required(TEST_DATA / "peers" / options.family.peer_architecture)
    # Its slowest shaders take minutes under emulation, which is past its default limit.
    run = required(SHARED / "peers/run")
    command: Command = ["env", "VKCOMPILE_TIMEOUT=1800", run, str(options.driver), "@/dev/stdin"]
    return [row for row in read_table(output_of(command, as_lines(paths))) if row["status"] == "ok"]


def remeasured_mesa(options: Options) -> Peer:
    paths = modules(options) if options.family.has_partial_baseline else baseline(options)
    rows, cost = run_mesa(options, paths), options.family.emulation_cost
    return Peer("Mesa", {row["path"]: float(row["process_ms"]) / cost for row in rows})


def measure_coverage(options: Options) -> Iterator[Row]:
    """The share of the core shaders that compiles, for each target of the family."""
    family = options.family
    paths = list(baseline(options)) if family.covers_only_mesas else modules(options)
    for target in family.drivers:
        batch = cold_batch(replace(options, target=target), paths)
        messages = {result["path"]: result["message"] for result in batch.failed()}
        excused = {path for name in family.lacks for path in messages if name in messages[path]}
        done, total = len(paths) - len(messages), len(paths) - len(excused)
        detail = f"{done} of {total}"
        if excused:
            detail += f"; {len(excused)} more use {' or '.join(family.lacks)}"
        share = done / total
        goal = f">= {family.coverage:.0%}"
        yield Row(f"compiles for {target}", detail, f"{share:.2%}", goal, share >= family.coverage)
        reasons = Counter(message for path, message in messages.items() if path not in excused)
        for message, count in reasons.most_common(options.worst):
            yield Row(f"  {count} refused", message, "")


def mesa_code(row: dict[str, str], family: Family) -> Code:
    widths = {width: row.get(f"simd{width}", "-") for width in (8, 16, 32)}
    counts = {width: int(count) for width, count in widths.items() if count != "-"}
    return Code(counts or {family.plain_width: int(row["instructions"])}, int(row["spills"]))


def kiln_code(batch: Batch) -> dict[str, Code]:
    # The baseline has one entry point of each module, and does not say which.
    entry_points = Counter(result["path"] for result in batch.results)
    failures = batch.failures()
    return {
        path: Code({stats["simd_width"]: stats["instructions"]}, stats["spills"])
        for result in batch.results
        if (path := result["path"]) not in failures and entry_points[path] == 1
        if (stats := result["stats"])["instructions"] > 0
    }


def at_mesas_widths(
    options: Options, chosen: dict[str, Code], mesa: dict[str, Code]
) -> dict[str, Code]:
    """Where Mesa has no code of the width that Kiln chose, Kiln compiles for Mesa's widest."""
    code = {path: ours for path, ours in chosen.items() if ours.widest in mesa[path].instructions}
    for width in {mesa[path].widest for path in chosen.keys() - code.keys()}:
        paths = [path for path in chosen if path not in code and mesa[path].widest == width]
        again = kiln_code(cold_batch(options, paths, "--simd-width", str(width)))
        code |= {path: ours for path, ours in again.items() if ours.widest == width}
    return code


def size_rows(figure: str, pairs: list[tuple[int, int]], most: float) -> Iterator[Row]:
    mean = statistics.geometric_mean(ours / mesa for ours, mesa in pairs)
    detail, goal = f"geometric mean of {len(pairs)} modules", f"<= {most:.2f}x"
    yield Row(figure, detail, f"{mean:.3f}x", goal, mean <= most)
    ours, mesa = map(sum, zip(*pairs))
    detail = f"Kiln {ours}, Mesa {mesa}"
    yield Row("  in total", detail, f"{ours / mesa:.3f}x", goal, ours <= most * mesa)


def byte_rows(options: Options, paths: Iterable[str]) -> Iterator[Row]:
    """The baseline has no bytes, so Mesa compiles again. Both pad their code for prefetching."""
    mesa = {
        row["path"]: sum(map(int, re.findall(r"Code size=(\d+)", row["executables"])))
        for row in run_mesa(options, paths)
    }
    results = cold_batch(options, mesa).results
    pairs = [(result["stats"]["code_bytes"], mesa[result["path"]]) for result in results]
    yield from size_rows("bytes, without those ten", pairs, options.family.size)


def measure_size(options: Options) -> Iterator[Row]:
    """Instructions at the same SIMD width, and spills, against Mesa's baseline."""
    rows = baseline(options).items()
    mesa = {path: mesa_code(row, options.family) for path, row in rows if int(row["instructions"])}
    chosen = kiln_code(cold_batch(options, mesa))
    pairs = {
        path: (ours.instructions[ours.widest], mesa[path].instructions[ours.widest])
        for path, ours in at_mesas_widths(options, chosen, mesa).items()
    }
    slowest = recorded_mesa(options).ten_slowest()
    for figure, left_out in (("instructions", set()), ("without Mesa's ten slowest", slowest)):
        kept = [pairs[path] for path in pairs.keys() - left_out]
        yield from size_rows(figure, kept, options.family.size)
        paths = chosen.keys() - left_out
        ours, theirs = (sum(code[path].spills for path in paths) for code in (chosen, mesa))
        detail = f"Kiln {ours}, Mesa {theirs}"
        yield Row("  spills", detail, f"{ours - theirs:+}", "<= 0", ours <= theirs)
    if options.family.compares_bytes:
        yield from byte_rows(options, sorted(pairs.keys() - slowest))

    widths = Counter((ours.widest, mesa[path].widest) for path, ours in chosen.items())
    if len(widths) > 1:
        for (ours, theirs), count in sorted(widths.items()):
            yield Row(f"Kiln chose SIMD{ours}", f"Mesa's widest is SIMD{theirs}", str(count))

    ratios = {path: ours / theirs for path, (ours, theirs) in pairs.items()}
    for path in sorted(ratios, key=ratios.__getitem__, reverse=True)[: options.worst]:
        ours, theirs = pairs[path]
        yield Row(f"worst: {ours} against {theirs}", short_name(path), f"{ratios[path]:.2f}x")


def measure_compile(options: Options) -> Iterator[Row]:
    """Cold compile time, on the modules that both finish."""
    time_mesa = remeasured_mesa if options.remeasure else recorded_mesa
    yield Row("Mesa's times", "from this run" if options.remeasure else "from the baseline", "")
    mesa = time_mesa(options)
    yield from compare_compile_time(options, mesa, options.family.goals)
    if not options.family.together:
        return

    targets = options.family.drivers
    others = [replace(options, target=target) for target in targets if target != options.target]
    peers = [mesa, *map(time_mesa, others)]
    together = replace(options, target=",".join(targets))
    paths = set.intersection(*(set(peer.milliseconds) for peer in peers))
    paths -= cold_batch(together, sorted(paths)).failures()
    for figure, chosen, goal in (
        (together.target, paths, options.family.together),
        ("  without Mesa's ten slowest", paths - mesa.ten_slowest(), None),
    ):
        ours = cold_batch(together, sorted(chosen)).cpu_seconds
        theirs = sum(peer.milliseconds[path] for peer in peers for path in chosen) / 1000
        yield speed_row(figure, mesa.name, (ours, theirs), "s", goal)


PARTS = {"coverage": measure_coverage, "size": measure_size, "compile": measure_compile}


def main() -> int:
    parser = parser_of_parts(__doc__, PARTS)
    add = parser.add_argument
    targets = [target for target, family in FAMILIES.items() if family.drivers[target]]
    add("--target", choices=targets, required=True, help="the GPU")
    add("--remeasure", action="store_true", help="time Mesa now, which takes minutes for Mali")
    add("--worst", type=positive, default=5, metavar="N", help="rows of the worst and the refused")
    flags = parser.parse_args()
    programs = flags.programs.resolve()
    options = Options(programs, flags.target, flags.every, flags.remeasure, flags.worst)
    parts = PARTS if flags.part == "all" else [flags.part]
    return print_figures({name: PARTS[name](options) for name in parts})


if __name__ == "__main__":
    sys.exit(main())
