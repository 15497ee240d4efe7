"""libkiln: a process's first lookup of a shader, beside Mesa's read-only cache; and opening.

A lookup starts from raw SPIR-V, and makes every check. Each figure is the median over the core
shaders but for ANV's ten slowest, in the best of five processes. Made-up shaders of 1 KiB fill the
larger packs.
"""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks import mesa
from benchmarks.compile_time import without
from benchmarks.corpus import Paths, as_lines, core_shaders, read_table
from benchmarks.figures import Amount, Row, faster, multiple
from benchmarks.setup import Setup
from support import Daemon, output_of

TARGET = "intel-tgl"
SIZES = (100_000, 1_000_000)
ROUNDS = 5

# By the path of a module.
Microseconds = dict[str, float]


class MesaCache:
    """A read-only cache that another process of Mesa's has filled."""

    def __init__(self, folder: Path, paths: Paths) -> None:
        self.command = mesa.runner(mesa.driver_of(TARGET))
        self.paths = as_lines(paths)
        common = os.environ | {
            "MESA_SHADER_CACHE_DISABLE": "false",
            "MESA_SHADER_CACHE_DIR": str(folder),
        }
        filling = common | {"MESA_DISK_CACHE_SINGLE_FILE": "1"}
        output_of([*self.command, "@/dev/stdin"], self.paths, filling)
        for file in list(folder.rglob("foz_cache*")):
            file.rename(file.with_name(file.name.replace("foz_cache", "fleet")))
        self.environment = common | {
            "MESA_DISK_CACHE_COMBINE_RW_WITH_RO_FOZ": "1",
            "MESA_DISK_CACHE_READ_ONLY_FOZ_DBS": "fleet",
        }

    def hits(self) -> Microseconds:
        command = [*self.command, "--no-compile", "@/dev/stdin"]
        rows = read_table(output_of(command, self.paths, self.environment))
        return {
            row["path"]: 1000 * float(row["thread_ms"]) for row in rows if row["status"] == "ok"
        }


class Packs:
    """The corpus as a pack, and copies that made-up shaders have grown to each of SIZES."""

    def __init__(self, setup: Setup, daemon: Daemon, paths: Paths) -> None:
        self.timer = setup.program("time_library")
        self.paths = as_lines(paths)
        self.environment = os.environ | {"KILN_DEVICE_DIR": str(daemon.work), "KILN_TITLE": ""}
        listing, pack = daemon.work / "list", daemon.work / "corpus.pack"
        listing.write_text(self.paths)
        flags = ["--target", TARGET, "--title", "default"]
        output_of([*daemon.kiln, "publish", "1", f"@{listing}", "--allow-failures", *flags])
        output_of([*daemon.kiln, "export", "--release", "1", "--out", pack, *flags])
        self.files = {len(paths): (output_of([*daemon.kiln, "keys"]), pack)}
        for size in map(setup.scaled, SIZES):
            grown = daemon.work / f"{size}.pack"
            self.files[size] = output_of([self.timer, "grow", pack, grown, str(size)]), grown

    def time(self, action: str, size: int) -> str:
        command = [self.timer, action, TARGET, *self.files[size]]
        return output_of(command, self.paths, self.environment)

    def hits(self, size: int) -> Microseconds:
        lines = (line.split("\t") for line in self.time("hit", size).splitlines())
        return {path: float(time) for path, time in lines}


def best_median(rounds: list[Microseconds], paths: set[str]) -> float:
    return min(statistics.median(times[path] for path in paths) for times in rounds)


def measure(setup: Setup) -> Iterator[Row]:
    paths = core_shaders(setup)
    paths = without(paths, mesa.ten_slowest(mesa.recorded(TARGET, paths)))
    with Daemon(setup.programs) as daemon:
        cache, packs = MesaCache(daemon.work / "mesa", paths), Packs(setup, daemon, paths)
        mesas = [cache.hits() for _ in range(ROUNDS)]
        for size in packs.files:
            ours = [packs.hits(size) for _ in range(ROUNDS)]
            both = set.intersection(*map(set, ours + mesas))
            times = Amount(best_median(ours, both), "µs"), Amount(
                best_median(mesas, both), "µs", "ANV"
            )
            yield faster(f"libkiln: a hit among {size:,} artifacts", *times, 3)

        smallest, *_, largest = (
            Amount(min(float(packs.time("open", size)) for _ in range(ROUNDS)), "µs", f"{size:,}")
            for size in packs.files
        )
    yield multiple("libkiln: opening a large pack", largest, smallest, 1.25)
