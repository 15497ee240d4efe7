"""CPU code that samples and stores images, beside lavapipe's: CPU time for each invocation."""

from collections.abc import Iterator

from benchmarks import mesa
from benchmarks.figures import Amount, Row, faster, mean_speed_up
from benchmarks.parts.run import GOAL
from benchmarks.setup import Setup
from support import output_of


def measure(setup: Setup) -> Iterator[Row]:
    printed = output_of([*mesa.runner("lavapipe"), "--prog", setup.program("time_images")])
    rows = [
        faster(f"Images: {name}", Amount(float(ours), "ns"), Amount(float(theirs), "ns", "lavapipe"))
        for name, ours, theirs in (line.split("\t") for line in printed.splitlines())
    ]
    yield from rows
    yield mean_speed_up("CPU code with images", rows, GOAL)
