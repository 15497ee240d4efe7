"""What a run is asked to do, and the targets that have a peer."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from support import Missing, required


@dataclass(frozen=True)
class Gpu:
    # Mesa's, for the same hardware.
    driver: str
    # Those that the hardware has, if not all.
    stages: frozenset[str] | None = None
    # Capabilities that the hardware lacks. A module that is refused for one does not count.
    lacks: tuple[str, ...] = ()
    # The percentage that should compile, and whether that is only of those that Mesa compiles.
    coverage: int = 99
    covers_only_mesas: bool = False
    # Instructions say too little of the size when they are packed with NOPs and constants.
    compares_bytes: bool = False
    # The SIMD width of all the code that is compared, if there is no choice.
    only_width: int | None = None
    # The peer compiles a fragment shader behind a vertex shader with no outputs, and so drops the
    # work that depends on its inputs.
    compares_only_vertex_code: bool = False


LLVMPIPE = "llvmpipe"
VALHALL = Gpu(
    "panvk-g610", frozenset({"Vertex", "Fragment", "GLCompute"}), ("Float64",), only_width=16
)
GPUS = {
    "intel-tgl": Gpu("anv-tgl"),
    "intel-skl": Gpu("anv-skl"),
    "intel-hsw": Gpu(
        "hasvk-hsw",
        VALHALL.stages,
        ("Float64", "Int64"),
        coverage=98,
        only_width=2,
        compares_only_vertex_code=True,
    ),
    "mali-g610": VALHALL,
    "mali-g52": replace(
        VALHALL,
        driver="panvk-g52",
        coverage=98,
        covers_only_mesas=True,
        compares_bytes=True,
        only_width=8,
    ),
}


@dataclass(frozen=True)
class Setup:
    programs: Path
    # For what parts share. It lasts as long as the run.
    work: Path
    is_full: bool
    every: int
    targets: tuple[str, ...]
    worst: int

    def program(self, name: str) -> Path:
        return required(self.programs / name)

    def choose(self, default: int, full: int) -> int:
        return full if self.is_full else default

    def scaled(self, count: int) -> int:
        return max(count // self.every, 1)


def installed(name: str) -> str:
    if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return path
    raise Missing(f"{name} is not installed")
