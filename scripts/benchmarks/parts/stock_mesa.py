"""What a sync gives stock Mesa: the corpus's captures, replayed with it and with an empty cache.

Times are wall time in the create calls, or in lavapipe's first draw or dispatch, with each
pipeline's best round. Mesa's size is that of the single-file cache that a cold run wrote.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import mesa
from benchmarks.figures import Amount, Goal, Row, attempt, faster, share
from benchmarks.setup import Setup
from support import TEST_DATA, Command, Daemon, Environment, output_of, required


@dataclass(frozen=True)
class Driver:
    figure: str
    # The part of kiln-replay's report that is timed.
    time: str
    goal: int


ANV = Driver("creating", "creation_ms", 20)
DRIVERS = {"anv-tgl": ANV, "anv-skl": ANV, "lavapipe": Driver("first use of", "first_use_ms", 5)}


class Device:
    def __init__(self, setup: Setup, name: str, work: Path) -> None:
        self.setup, self.driver, self.work = setup, DRIVERS[name], work
        self.peer = [*mesa.runner(name), "--prog"]
        self.captures = sorted(required(TEST_DATA / "corpus").rglob("*.foz"))[:: setup.every]
        self.target: Command = ["--target", work / "profile.json"]
        self.own_cache = work / "device/mesa/mesa_shader_cache"
        self.environment = os.environ | {"KILN_DEVICE_DIR": str(work / "device")}

    def sync(self) -> int:
        """Returns the bytes that were downloaded."""
        profile = output_of([*self.peer, self.setup.program("kiln"), "device", "describe"])
        (self.work / "profile.json").write_text(profile)
        with Daemon(self.setup.programs, ["--mesa-drivers", TEST_DATA / "peers"]) as daemon:

            def kiln(*arguments: str | Path) -> str:
                return output_of([*daemon.kiln, *arguments], environment=self.environment)

            kiln("publish", "1", *self.captures, *self.target, "--channel", "stable")
            kiln("trust", kiln("keys").strip())
            return json.loads(kiln("sync", *self.target, "--json"))["transferred_bytes"]

    def replay(self, wrapper: Command, settings: Environment) -> list[float]:
        """The milliseconds of each pipeline that the driver supports."""
        replayer = self.setup.program("kiln-replay")
        command = [*wrapper, *self.peer, replayer, "--json", *self.captures]
        reports = map(json.loads, output_of(command, "", self.environment | settings).splitlines())
        return [report[self.driver.time] for report in reports if report["verdict"] == "created"]

    def cold(self, folder: Path) -> list[float]:
        settings = {"MESA_SHADER_CACHE_DISABLE": "false", "MESA_DISK_CACHE_SINGLE_FILE": "true"}
        return self.replay([], settings | {"MESA_SHADER_CACHE_DIR": str(folder)})

    def warm(self) -> list[float]:
        # What Mesa has added since the sync must not help the next round.
        shutil.rmtree(self.own_cache, ignore_errors=True)
        return self.replay([self.setup.program("kiln"), "exec", *self.target, "--"], {})


def best_total(rounds: list[list[float]]) -> float:
    return sum(map(min, zip(*rounds, strict=True)))


def measure_driver(setup: Setup, name: str) -> Iterator[Row]:
    rounds = range(setup.choose(2, 3))
    with tempfile.TemporaryDirectory() as folder:
        device = Device(setup, name, Path(folder))
        downloaded = device.sync()
        colds = [device.cold(device.work / f"cold{number}") for number in rounds]
        warm = Amount(best_total([device.warm() for _ in rounds]), "ms")
        misses = len(list(device.own_cache.glob("??/*")))
        # Its entries and their index, without its sparse table of sizes.
        own = sum(file.stat().st_size for file in (device.work / "cold0").rglob("*.foz"))

    figure = f"Stock Mesa, {name}: {device.driver.figure} {len(colds[0])} pipelines"
    yield faster(figure, warm, Amount(best_total(colds), "ms", "empty cache"), device.driver.goal)
    yield Row("… entries that Mesa added after the sync", Amount(misses))
    sizes = Amount(downloaded / 1000, "kB"), Amount(own / 1000, "kB", "Mesa's files")
    yield share("… the download", *sizes, Goal(most=50))


def measure(setup: Setup) -> Iterator[Row]:
    for name in DRIVERS:
        yield from attempt(f"Stock Mesa, {name}", measure_driver(setup, name))
