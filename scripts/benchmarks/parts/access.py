"""What TLS and a device's token cost, beside the owner's calls in clear on loopback.

Each figure is the CPU time of the client and the daemon together, at its best of three rounds.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks import stores
from benchmarks.figures import Amount, Row, multiple
from benchmarks.setup import Setup
from benchmarks.timing import cpu_seconds, cpu_seconds_of_reaped
from support import output_of

ROUNDS = 3
# The action of time_fetch, and how many.
WORKLOADS = {"a small call": ("call", 3000), "an artifact, in bulk": ("fetch", 20_000)}


def microseconds(store: stores.Store, access: Path | None) -> dict[str, float]:
    flags = ["--access-dir", access / "server"] if access else []
    with store.daemon(flags, "127.0.0.1:0") as daemon:
        environment = dict(os.environ)
        if access:
            environment["KILN_CREDENTIALS"] = str(access / "admin")
            create = [*daemon.kiln, "token", "create", "timed", "--role=device", "--rate=1000000"]
            environment["KILN_TOKEN"] = output_of(create, environment=environment)

        def cost(action: str, count: int) -> float:
            count = store.setup.scaled(count)
            command = [store.setup.program("time_fetch"), action, daemon.address, str(count)]
            before = cpu_seconds(daemon.process.pid) + cpu_seconds_of_reaped()
            output_of(command, environment=environment)
            return (
                (cpu_seconds(daemon.process.pid) + cpu_seconds_of_reaped() - before) / count * 1e6
            )

        return {name: min(cost(*work) for _ in range(ROUNDS)) for name, work in WORKLOADS.items()}


def measure(setup: Setup) -> Iterator[Row]:
    most = max(count for _, count in WORKLOADS.values())
    store = stores.fill(setup, setup.work / "access", setup.scaled(most))
    access = store.folder / "keys"
    output_of([setup.program("kiln"), "secure", access, "--host", "localhost"])
    plain, secured = microseconds(store, None), microseconds(store, access)
    for name in WORKLOADS:
        costs = Amount(secured[name], "µs"), Amount(plain[name], "µs", "in clear")
        yield multiple(f"TLS and a token: {name}", *costs)
