#!/usr/bin/env python3
"""Measures what TLS and tokens cost, beside the owner's calls in clear on loopback.

Build with `scripts/build.sh --tests` first. Each figure is the CPU time of the client and the
daemon together, at its best of several rounds.
"""

import os
import re
import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmark_fleet import TARGET, corpus_binaries
from compiling import Setup, as_lines, parser_of_parts
from support import Command, Daemon, Environment, Row, output_of, print_figures, required

ROUNDS = 5
# The command of time_fetch, and how many.
WORKLOADS = {"a small call": ("call", 5000), "an artifact, in bulk": ("fetch", 20_000)}


def cpu_seconds(daemon: Daemon) -> float:
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().split()
    clients = resource.getrusage(resource.RUSAGE_CHILDREN)
    ticks = int(fields[13]) + int(fields[14])
    return ticks / os.sysconf("SC_CLK_TCK") + clients.ru_utime + clients.ru_stime


def costs(setup: Setup, binaries: str, access: Path | None) -> dict[str, float]:
    """In microseconds, for each workload."""
    tool = required(setup.programs / "time_fetch")
    daemon = Daemon(setup.programs, ["--access-dir", access / "server"] if access else [])
    daemon.address = "127.0.0.1:0"
    stored = str(max(count for _, count in WORKLOADS.values()))
    output_of([tool, "fill", daemon.work / "store/store", daemon.work / "files", stored], binaries)
    with daemon:
        address = re.findall(r"listening on (\S+)", (daemon.work / "log").read_text())[0]
        environment: Environment = dict(os.environ)
        if access:
            environment["KILN_CREDENTIALS"] = str(access / "admin")
            create: Command = ["token", "create", "timed", "--role=device", "--rate=1000000"]
            kiln: Command = [setup.programs / "kiln", "--server", address]
            environment["KILN_TOKEN"] = output_of([*kiln, *create], environment=environment)

        def cost(action: str, count: int) -> float:
            before = cpu_seconds(daemon)
            output_of([tool, action, address, str(count)], environment=environment)
            return (cpu_seconds(daemon) - before) / count * 1e6

        return {name: min(cost(*work) for _ in range(ROUNDS)) for name, work in WORKLOADS.items()}


def measure(setup: Setup) -> Iterator[Row]:
    """A device's token over TLS."""
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        binaries = as_lines(corpus_binaries(setup, work / "binaries"))
        output_of([setup.programs / "kiln", "secure", work / "access", "--host", "localhost"])
        plain, secured = costs(setup, binaries, None), costs(setup, binaries, work / "access")
    for name in WORKLOADS:
        detail = f"secured {secured[name]:.1f} us, in clear {plain[name]:.1f} us"
        yield Row(name, detail, f"{secured[name] / plain[name]:.2f}x")


def main() -> int:
    flags = parser_of_parts(__doc__, {"cost": measure}).parse_args()
    return print_figures({"cost": measure(Setup(flags.programs.resolve(), TARGET, flags.every))})


if __name__ == "__main__":
    sys.exit(main())
