"""Stores of many artifacts, for the parts that measure serving.

They hold the corpus's Mali binaries, each made distinct by a number. The same bytes lie beside each
store as files, for a peer to serve.
"""

import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.compiling import cold_batch
from benchmarks.corpus import as_lines, core_shaders
from benchmarks.setup import Setup
from support import Daemon, output_of

TARGET = "mali-g610"
USUAL_SIZE = 10_000


def sizes(setup: Setup) -> list[int]:
    """A small one, the usual one and ten times that; in a full run, also a hundred times."""
    usual = max(setup.scaled(USUAL_SIZE), 1000)
    return [100, *(usual * 10**power for power in range(setup.choose(2, 3)))]


@dataclass(frozen=True)
class Store:
    setup: Setup
    folder: Path
    count: int
    releases: set[str] = field(default_factory=set)

    @property
    def files(self) -> Path:
        return self.folder / "files"

    def daemon(self, flags: Iterable[str | Path] = (), address: str | None = None) -> Daemon:
        return Daemon(self.setup.programs, flags, data=self.folder / "data", address=address)

    def run(self, action: str, daemon: Daemon, *arguments: object) -> str:
        """One of time_fetch's actions."""
        tool = self.setup.program("time_fetch")
        return output_of([tool, action, daemon.address, *map(str, arguments)])

    def publish(self, daemon: Daemon, *releases: str) -> None:
        """Those of "1" and "2" that it lacks. They differ in 1% of their shaders."""
        changed = self.count // 100
        shaders = {"1": (0, self.count - changed), "2": (changed, self.count)}
        for release in sorted(set(releases) - self.releases):
            self.run("publish", daemon, release, *shaders[release])
            self.releases.add(release)


def fill(setup: Setup, folder: Path, count: int) -> Store:
    binaries = setup.work / "binaries"
    cold_batch(setup, TARGET, core_shaders(setup, TARGET), "--out", str(binaries))
    store = Store(setup, folder, count)
    command = [setup.program("time_fetch"), "fill", folder / "data/store", store.files, str(count)]
    output_of(command, as_lines(sorted(map(str, binaries.iterdir()))))
    os.sync()
    return store


@functools.cache
def shared_store(setup: Setup, count: int) -> Store:
    return fill(setup, setup.work / f"store-{count}", count)
