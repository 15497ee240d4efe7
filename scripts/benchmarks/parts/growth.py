"""The compiler's time for four kinds of generated shader, and for each at ten times the size."""

from collections.abc import Iterator

from benchmarks.compiling import core_times
from benchmarks.corpus import make_compute_shader
from benchmarks.figures import Amount, Row, multiple
from benchmarks.setup import LLVMPIPE, Setup

USUAL_PIECES = 200
# Each piece depends on the one before, so that none can be dropped or merged.
PIECES = {
    "straight line": "a = a * b + {i}.5; b = max(b - a, a * 0.{i}); a = a * a - b;",
    "branches": "if (a > {i}.5) {{ data[id + {i}] = b; a -= b; }} else {{ b = b * a + {i}.0; }}",
    "loops": "for (float k = a; k < {i}.5; k += 1.0) b = b * k + a; a += b;",
    "memory accesses": "a += data[uint(b) + {i}]; data[id * 3 + {i}] = a; b += data[id + {i}];",
}


def generate(setup: Setup, piece: str, count: int) -> str:
    body = "\n".join(piece.format(i=i) for i in range(1, count + 1))
    return make_compute_shader(setup.work / f"pieces-{count}.spv", body)


def measure(setup: Setup) -> Iterator[Row]:
    usual = max(setup.scaled(USUAL_PIECES), 2)
    for kind, piece in PIECES.items():
        # The first module of a process also pays for LLVM's start.
        paths = {count: generate(setup, piece, count) for count in (1, usual, 10 * usual)}
        rounds = [core_times(setup, LLVMPIPE, paths.values()) for _ in range(setup.choose(2, 3))]
        large, small = (
            Amount(min(times[paths[count]].total for times in rounds), "ms", f"{count:,} pieces")
            for count in (10 * usual, usual)
        )
        yield multiple(f"Ten times the shader, {LLVMPIPE}: {kind}", large, small, 15)
