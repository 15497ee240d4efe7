#!/usr/bin/env python3
"""Measures what a sync gives stock Mesa, and prints each figure with its target.

The corpus's captures are published, synced to an empty device folder, and replayed by Mesa 26.1 with
and without it. Build with `scripts/build.sh --tests` first, and use an idle machine.
"""

import argparse
import json
import os
import resource
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support import (
    ROOT,
    SHARED,
    TEST_DATA,
    Command,
    Daemon,
    Row,
    output_of,
    positive,
    print_figures,
    required,
    times_as_fast,
)


@dataclass(frozen=True)
class Driver:
    figure: str
    # The parts of kiln-replay's report that are timed.
    times: tuple[str, ...]
    goal: int


DRIVERS = {
    "anv-tgl": Driver("Creating pipelines", ("creation_ms",), 20),
    "anv-skl": Driver("Creating pipelines", ("creation_ms",), 20),
    "lavapipe": Driver("First use", ("first_use_ms",), 5),
}


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cache_bytes(folder: Path) -> int:
    """Of Mesa's entries and their index, without its sparse table of sizes."""
    return sum(file.stat().st_size for file in folder.rglob("*.foz"))


class Bench:
    def __init__(self, name: str, programs: Path, work: Path) -> None:
        self.driver = DRIVERS[name]
        self.programs, self.work = programs, work
        self.peer: Command = [required(SHARED / "peers/run"), name, "--prog"]
        self.captures = sorted(required(TEST_DATA / "corpus").rglob("*.foz"))
        self.profile = work / "profile.json"
        self.own_cache = work / "device/mesa/mesa_shader_cache"
        self.environment = os.environ | {"KILN_DEVICE_DIR": str(work / "device")}

    def sync(self) -> int:
        """Returns the bytes that were downloaded."""
        self.profile.write_text(output_of([*self.peer, self.programs / "kiln", "device", "describe"]))
        trees = required(TEST_DATA / "peers")
        with Daemon(self.programs, ["--mesa-drivers", trees]) as daemon:
            target: Command = ["--target", self.profile]
            output_of([*daemon.kiln, "publish", "1", *self.captures, *target, "--channel", "stable"])
            keys = self.work / "keys"
            keys.write_text(output_of([*daemon.kiln, "keys"]))
            output_of([*daemon.kiln, "trust", keys], environment=self.environment)
            synced = output_of([*daemon.kiln, "sync", *target, "--json"], environment=self.environment)
        return json.loads(synced)["transferred_bytes"]

    def replay(self, wrapper: Command, settings: dict[str, str]) -> list[float]:
        """The milliseconds of each pipeline that the driver supports."""
        command = [*wrapper, *self.peer, self.programs / "kiln-replay", "--json", *self.captures]
        reports = map(json.loads, output_of(command, environment=self.environment | settings).splitlines())
        return [
            sum(report[time] for time in self.driver.times)
            for report in reports
            if report["verdict"] == "created"
        ]

    def cold(self, folder: Path) -> list[float]:
        settings = {"MESA_SHADER_CACHE_DISABLE": "false", "MESA_DISK_CACHE_SINGLE_FILE": "true"}
        return self.replay([], settings | {"MESA_SHADER_CACHE_DIR": str(folder)})

    def warm(self) -> list[float]:
        # What Mesa has added since the sync must not help the next round.
        shutil.rmtree(self.own_cache, ignore_errors=True)
        return self.replay([self.programs / "kiln", "exec", "--target", self.profile, "--"], {})


def best_total(rounds: list[list[float]]) -> float:
    return sum(map(min, zip(*rounds, strict=True)))


def figures(name: str, programs: Path, rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(name, programs, Path(folder))
        start = cpu_seconds_of_children()
        downloaded = bench.sync()
        farm_seconds = cpu_seconds_of_children() - start
        colds = [bench.cold(bench.work / f"cold{number}") for number in range(rounds)]
        cold, warm = best_total(colds), best_total([bench.warm() for _ in range(rounds)])
        misses = len(list(bench.own_cache.glob("??/*")))
        own = cache_bytes(bench.work / "cold0")

    detail = f"{len(colds[0])} pipelines, {cold:.0f} ms to {warm:.1f} ms"
    yield times_as_fast(f"{bench.driver.figure}, {name}", detail, cold / warm, bench.driver.goal)
    yield Row(f"Misses, {name}", "entries that Mesa added after the sync", str(misses))
    share = downloaded / own
    detail = f"{downloaded // 1000} kB of Mesa's {own // 1000} kB"
    yield Row(f"Download, {name}", detail, f"{share:.0%}", "<= 50%", share <= 0.5)
    yield Row(f"Publish and sync, {name}", "CPU time of every process", f"{farm_seconds:.1f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", choices=DRIVERS, action="append", help="default: all")
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--rounds", type=positive, default=3, help="each pipeline's best counts")
    options = parser.parse_args()
    programs = options.programs.resolve()
    return print_figures(
        {name: figures(name, programs, options.rounds) for name in options.driver or DRIVERS}
    )


if __name__ == "__main__":
    sys.exit(main())
