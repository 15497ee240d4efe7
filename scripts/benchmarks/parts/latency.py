"""A `Fetch` call for one binary while the compile queue is full, against one on an idle daemon.

Calls are a millisecond apart, on one connection. The queue is filled by more commands than it has
room for, each compiling the corpus for a title of its own. All share the machine's cores. The goal
is for a daemon on a port, as devices meet it. Behind a Unix socket, workers keep their priority.
"""

import contextlib
import dataclasses
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import stores
from benchmarks.corpus import as_lines, core_shaders
from benchmarks.figures import Amount, Row, multiple
from benchmarks.setup import LLVMPIPE, Setup
from support import Daemon, Failure, output_of

CALLS = 3000
# The queue has room for eight calls' worth of jobs, which is about 7,000 of the corpus's.
COMMANDS = 10
FULL_QUEUE = 6000


def queued(daemon: Daemon) -> int:
    return json.loads(output_of([*daemon.kiln, "stats", "--json"]))["queued"]


@contextlib.contextmanager
def full_queue(setup: Setup, daemon: Daemon) -> Iterator[None]:
    listing = daemon.work / "list"
    listing.write_text(as_lines(core_shaders(dataclasses.replace(setup, every=1))))
    command = [*daemon.kiln, "compile", f"@{listing}", "--target", LLVMPIPE, "--title"]
    with contextlib.ExitStack() as stack:
        for title in range(COMMANDS):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            client = stack.enter_context(subprocess.Popen([*command, str(title)], **quiet))
            stack.callback(client.kill)
        while queued(daemon) < FULL_QUEUE:
            if client.poll() is not None:
                raise Failure("the queue did not fill")
            time.sleep(0.2)
        yield
        if queued(daemon) < FULL_QUEUE:
            raise Failure("the queue did not stay full")


def measure_daemon(setup: Setup, name: str, address: str | None, goal: int | None) -> Iterator[Row]:
    store = stores.fill(setup, Path(tempfile.mkdtemp(dir=setup.work)), stores.sizes(setup)[1])
    calls = max(setup.scaled(setup.choose(CALLS, 3 * CALLS)), 100)
    with store.daemon(address=address) as daemon:

        def percentiles() -> list[float]:
            times = store.run("wait", daemon, store.count, calls).split()
            return [0, *statistics.quantiles(map(float, times), n=100)]

        # So that both find the store's caches warm.
        store.run("fetch", daemon, store.count)
        idle = percentiles()
        with full_queue(setup, daemon):
            busy = percentiles()

    def row(figure: str, rank: int, most: int | None = None) -> Row:
        return multiple(figure, Amount(busy[rank], "µs"), Amount(idle[rank], "µs", "idle"), most)

    yield row(f"A fetch from {name} with the queue full, 99th percentile", 99, goal)
    yield row("… median", 50)


def measure(setup: Setup) -> Iterator[Row]:
    yield from measure_daemon(setup, "a port", "127.0.0.1:0", 2)
    yield from measure_daemon(setup, "a Unix socket", None, None)
