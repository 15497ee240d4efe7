#!/usr/bin/env python3
"""Runs each benchmark beside its peer, and ends with a Markdown table of the ratios.

Build with `scripts/build.sh --tests` first, and use an idle machine. Figures also go to standard
error as they come. What lacks its data or its peer is skipped. The exit status is 1 if a goal is
missed or a measurement fails.
"""

import argparse
import contextlib
import importlib
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Row, attempt, exit_status, markdown
from benchmarks.setup import GPUS, LLVMPIPE, Setup
from support import ROOT, Failure, positive

# The command's is first, as the peak of memory that it measures cannot be under this script's.
PARTS = {
    name: importlib.import_module(f"benchmarks.parts.{name}")
    for name in """command compile size materials run images opencl workers latency fetch library
        growth stock_mesa sync dashboard access cluster""".split()
}
# Without --full, a part that takes this long has hung.
MOST_SECONDS = 400


def parse_command_line() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(
            f"{name:<12}{part.__doc__.splitlines()[0]}" for name, part in PARTS.items()
        ),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="default: all")
    add("--full", action="store_true", help="take no samples, and add the largest inputs")
    add("--every", type=positive, default=1, metavar="N", help="take an Nth of each input")
    add("--target", choices=[LLVMPIPE, *GPUS], action="append", help="compile only for these")
    add("--worst", type=int, default=0, metavar="N", help="list the largest code and the refusals")
    add("--json", type=Path, metavar="FILE", help="write a line for each figure, as it comes")
    add("--programs", type=Path, default=ROOT / "build/bin", help="the folder of kiln and kilnd")
    flags = parser.parse_args()
    if unknown := set(flags.parts) - set(PARTS):
        parser.error(f"there is no part called {', '.join(sorted(unknown))}")
    return flags


def give_up(*_: object) -> None:
    signal.alarm(MOST_SECONDS)
    raise Failure(f"it took over {MOST_SECONDS} s")


def run_part(name: str, setup: Setup) -> Iterator[Row]:
    start = time.monotonic()
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(0 if setup.is_full else MOST_SECONDS)
    yield from attempt(name, PARTS[name].measure(setup))
    signal.alarm(0)
    print(f"== {name} took {time.monotonic() - start:.0f} s", file=sys.stderr)


def main() -> int:
    flags = parse_command_line()
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as work, open(flags.json or os.devnull, "w") as lines:
        targets = tuple(flags.target or [LLVMPIPE, *GPUS])
        programs = flags.programs.resolve()
        setup = Setup(programs, Path(work), flags.full, flags.every, targets, flags.worst)
        with contextlib.suppress(KeyboardInterrupt):
            for name in flags.parts or PARTS:
                for row in run_part(name, setup):
                    rows.append(row)
                    print(row, file=sys.stderr)
                    print(row.json(name), file=lines, flush=True)
            print(markdown(rows))
            return exit_status(rows)
    print(markdown(rows))
    return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
