"""Compiles with Kiln, through the command or in the core alone, and times that."""

import functools
import json
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from benchmarks.corpus import Paths, as_lines
from benchmarks.setup import Setup
from benchmarks.timing import cpu_seconds, cpu_seconds_below, cpu_seconds_of_reaped
from support import Daemon, Failure, output_of


@dataclass(frozen=True)
class Batch:
    """One `kiln compile`."""

    # CPU time: of the command and the daemon, and of the workers.
    service_seconds: float
    worker_seconds: float
    wall_seconds: float
    # Its lines of JSON, which would take several times the room if they were kept parsed.
    report: str

    @property
    def cpu_seconds(self) -> float:
        return self.service_seconds + self.worker_seconds

    def results(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.report.splitlines()]

    def paths_with(self, *statuses: str) -> set[str]:
        return {result["path"] for result in self.results() if result["status"] in statuses}

    def failures(self) -> dict[str, str]:
        """The message of each module that has one."""
        failed = (one for one in self.results() if one["status"] not in ("compiled", "cached"))
        return {result["path"]: result["message"] for result in failed}


class MeteredDaemon(Daemon):
    # What earlier batches have paid. The first pays for the daemon's start.
    charged = (0.0, 0.0)

    def compile(self, target: str, paths: Iterable[str], *flags: str) -> Batch:
        listing, report = self.work / "list", self.work / "report"
        listing.write_text(as_lines(paths))
        command = [*self.kiln, "compile", f"@{listing}", "--target", target, "--json", *flags]
        with report.open("w") as output:
            start, reaped = time.monotonic(), cpu_seconds_of_reaped()
            done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
            wall, client = time.monotonic() - start, cpu_seconds_of_reaped() - reaped
        spent = cpu_seconds(self.process.pid), cpu_seconds_below(self.process.pid)
        daemon, workers = (now - before for now, before in zip(spent, self.charged))
        self.charged = spent

        batch = Batch(client + daemon, workers, wall, report.read_text())
        if done.returncode not in (0, 1) or not batch.report or batch.paths_with("error"):
            raise Failure(f"kiln compile failed: {done.stderr[-200:]}")
        return batch


@functools.cache
def cold_batch(setup: Setup, target: str, paths: Paths, *flags: str) -> Batch:
    """From an empty store."""
    with MeteredDaemon(setup.programs) as daemon:
        return daemon.compile(target, paths, *flags)


@dataclass(frozen=True)
class CoreTime:
    """The compiler's own CPU milliseconds for a module."""

    # Normalising and validating.
    reading: float = 0
    compiling: float = 0

    @property
    def total(self) -> float:
        return self.reading + self.compiling


def core_times(setup: Setup, target: str, paths: Iterable[str]) -> dict[str, CoreTime]:
    """Each module must compile."""
    times: dict[str, CoreTime] = {}
    table = output_of([setup.program("time_core"), target], as_lines(paths))
    for path, _, *phases, instructions in (line.split("\t", 5) for line in table.splitlines()):
        if not instructions.isdigit():
            raise Failure(f"{path}: {instructions}")
        reading, *rest = map(float, phases)
        before = times.get(path, CoreTime())
        times[path] = CoreTime(before.reading + reading, before.compiling + sum(rest))
    return times
