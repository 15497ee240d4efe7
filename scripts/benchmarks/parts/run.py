"""The speed of Kiln's CPU code beside lavapipe's: the fastest dispatch of each compute workload.

Their results are compared too. Floats may differ by a thousandth, and integers by 8 or by 1 in each
byte. Fewer than one value in 10,000 may differ by more.
"""

import array
import json
import math
import runpy
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import mesa
from benchmarks.figures import Amount, Row, faster, mean_speed_up
from benchmarks.setup import LLVMPIPE, Setup
from support import ROOT, SHARED, Command, Daemon, Failure, output_of, required

GOAL = 3
SETS = {"the shared set": SHARED / "workloads", "Kiln's set": ROOT / "tests/benchmarks/workloads"}
# A value that rounds across a threshold sends its invocation another way.
MOST_DIFFERING = 1e-4


def floats_agree(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-3, abs_tol=1e-3)


def integers_agree(a: int, b: int) -> bool:
    """Rounding moves a packed colour by one in a channel, and a count by a few."""
    channels = zip(a.to_bytes(4, "little"), b.to_bytes(4, "little"))
    return abs(a - b) <= 8 or all(abs(x - y) <= 1 for x, y in channels)


def share_that_differs(kind: str, ours: Path, theirs: Path) -> float:
    code = "f" if kind == "f32" else "I"
    agree: Callable[..., bool] = floats_agree if kind == "f32" else integers_agree
    a, b = array.array(code, ours.read_bytes()), array.array(code, theirs.read_bytes())
    if a == b:
        return 0
    return sum(x != y and not agree(x, y) for x, y in zip(a, b, strict=True)) / len(a)


def run_workload(folder: Path, runners: list[Command], rounds: int) -> Row:
    prepare = runpy.run_path(str(required(SHARED / "cases/check")))["prepare"]
    case = json.loads((folder / "case.json").read_text())
    with tempfile.TemporaryDirectory() as work:
        *arguments, _ = prepare(folder, case, Path(work))  # It ends with a folder for --out.
        outs = [Path(work, "ours"), Path(work, "theirs")]
        best = [math.inf, math.inf]
        # In turns, so that a busy spell falls on both.
        for i in [0, 1] * rounds:
            printed = output_of([*runners[i], *arguments, outs[i], "--repeat", "10"])
            best[i] = min(best[i], float(printed.rpartition("best_ms=")[2]))
        for slot, data in case["buffers"].items():
            differing = share_that_differs(data["type"], *(out / f"{slot}.bin" for out in outs))
            if differing >= MOST_DIFFERING:
                raise Failure(f"{folder.name}: {differing:.4%} of {slot} differs from lavapipe's")
    return faster(
        f"Shader: {folder.name}", Amount(best[0], "ms"), Amount(best[1], "ms", "lavapipe")
    )


def measure(setup: Setup) -> Iterator[Row]:
    peer = [*mesa.runner("lavapipe"), "--prog", "vkrun"]
    with Daemon(setup.programs) as daemon:
        runners = [[*daemon.kiln, "run", "--target", LLVMPIPE], peer]
        for name, folder in SETS.items():
            rows = []
            for case in sorted(required(folder).glob("*/case.json"))[:: setup.every]:
                rows.append(run_workload(case.parent, runners, setup.choose(2, 3)))
                yield rows[-1]
            yield mean_speed_up(f"CPU code, {name}", rows, GOAL)
