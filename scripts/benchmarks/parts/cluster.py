"""What a job costs each part of a cluster on loopback, beside what it costs kilnd on one machine.

tests/cluster/benchmark.cc does the work, with the servers that scripts/test-servers.sh installs.
"""

import os
import re
from collections.abc import Iterator

from benchmarks.corpus import as_lines, core_shaders
from benchmarks.figures import Amount, Row, multiple
from benchmarks.setup import Setup
from support import output_of, required

TARGET = "intel-tgl"


def measure(setup: Setup) -> Iterator[Row]:
    build = setup.programs.parent
    tools = required(build / "tools/bin/weed").parent
    required(tools / "nats-server")
    listing, paths = setup.work / "cluster.list", core_shaders(setup)[:: setup.choose(2, 1)]
    listing.write_text(as_lines(paths))
    command = [required(build / "tests/bin/kiln_cluster_benchmark"), TARGET, f"@{listing}"]
    printed = output_of(command, "", os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"})
    times = {name: float(time) for name, time in re.findall(r"(.+?) +([\d.]+) ms", printed)}

    lone = Amount(times.pop("The cluster"), "ms"), Amount(
        times.pop("One machine"), "ms", "one machine"
    )
    yield multiple("Cluster: `kiln compile` of one new shader", *lone)
    compiler = Amount(times.pop("The compiler"), "ms", "the compiler")
    for name, time in times.items():
        yield multiple(
            f"… CPU time for each of {len(paths):,} jobs: {name}", Amount(time, "ms"), compiler
        )
