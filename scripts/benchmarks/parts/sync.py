"""`kiln sync` to an empty device beside curl, and of a release with 1% changed beside rsync.

The peers copy the same pack as one file, and bring it to the disk. curl gets it from nginx, and its
SHA-256 is then taken, as Kiln checks what it gets. rsync sends differences between two local files.
Both servers have served the pack before.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import nginx, stores
from benchmarks.figures import Amount, Row, faster, multiple
from benchmarks.setup import Setup, installed
from benchmarks.timing import seconds_of
from support import Command, Daemon, output_of

ROUNDS = 2


class Device:
    def __init__(self, daemon: Daemon, folder: Path) -> None:
        self.kiln, self.folder = daemon.kiln, folder
        self.transferred = 0
        keys = output_of([*self.kiln, "keys"]).strip()
        output_of([*self.kiln, "trust", keys, "--device-dir", folder])

    def sync(self, release: str) -> None:
        flags: Command = ["--target", stores.TARGET, "--release", release, "--json"]
        printed = output_of([*self.kiln, "sync", *flags, "--device-dir", self.folder])
        self.transferred = json.loads(printed)["transferred_bytes"]


class Mirror:
    """What a device could do with ordinary tools."""

    def __init__(self, packs: Path, url: str, copy: Path) -> None:
        self.packs, self.url, self.copy = packs, url, copy
        self.transferred = 0

    def download(self, release: str) -> None:
        curl = [installed("curl"), "--silent", "--fail", "--noproxy", "*"]
        output_of([*curl, "--output", self.copy, f"{self.url}/{release}"])
        output_of([installed("openssl"), "sha256", self.copy])
        output_of(["sync", self.copy])

    def update(self, release: str) -> None:
        rsync = [installed("rsync"), "--no-whole-file", "--ignore-times", "--compress", "--fsync"]
        printed = output_of([*rsync, "--stats", "--no-h", self.packs / release, self.copy])
        self.transferred = sum(map(int, re.findall(r"Total bytes \w+: (\d+)", printed)))


def measure_store(store: stores.Store, packs: Path) -> Iterator[Row]:
    rounds = []
    with store.daemon() as daemon, nginx.serve(packs) as url:
        store.publish(daemon, "1", "2")
        for release in "12":
            flags: Command = ["--target", stores.TARGET, "--release", release]
            output_of([*daemon.kiln, "export", *flags, "--out", packs / release])
        for _ in range(ROUNDS):
            device = Device(daemon, daemon.work / "device")
            mirror = Mirror(packs, url, device.folder / "copy")
            steps = (
                (device.sync, "1"),
                (mirror.download, "1"),
                (device.sync, "2"),
                (mirror.update, "2"),
            )
            rounds.append([1000 * seconds_of(*step) for step in steps])
            shutil.rmtree(device.folder)
    first, curl, update, rsync = map(min, zip(*rounds))
    yield faster(
        f"A first sync of {store.count:,} shaders", Amount(first, "ms"), Amount(curl, "ms", "curl")
    )
    yield faster("… with 1% changed", Amount(update, "ms"), Amount(rsync, "ms", "rsync"))
    sent = Amount(device.transferred / 1000, "kB"), Amount(mirror.transferred / 1000, "kB", "rsync")
    yield multiple("… the bytes sent for those changes", *sent)


def measure(setup: Setup) -> Iterator[Row]:
    for count in stores.sizes(setup):
        with tempfile.TemporaryDirectory() as packs:
            yield from measure_store(stores.shared_store(setup, count), Path(packs))
