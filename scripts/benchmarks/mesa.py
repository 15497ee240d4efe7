"""Mesa as the peer: running its drivers with no GPU, and reading what they say of their code."""

import functools
from dataclasses import dataclass

from benchmarks.corpus import Paths, TableRow, as_lines, corpus_path, read_table
from benchmarks.setup import GPUS
from support import SHARED, TEST_DATA, Command, Environment, output_of, required

# How many times slower PanVK is for running under qemu.
EMULATION_COST = 10


@dataclass(frozen=True)
class Code:
    # By SIMD width. Mesa compiles an Intel shader for several.
    instructions: dict[int, int]
    spills: int
    bytes: int = 0

    @property
    def widest(self) -> int:
        return max(self.instructions)


@dataclass(frozen=True)
class Compiled:
    # CPU time, as it would be without emulation.
    milliseconds: float
    # Nothing if the driver made none, or does not tell.
    code: Code | None


# For each module that Mesa finishes.
Results = dict[str, Compiled]


def is_emulated(driver: str) -> bool:
    return driver.startswith("panvk")


def driver_of(target: str) -> str:
    return GPUS[target].driver if target in GPUS else "lavapipe"


def name_of(target: str) -> str:
    names = {"anv": "ANV", "hasvk": "HasVK", "panvk": "PanVK", "lavapipe": "lavapipe"}
    return names[driver_of(target).partition("-")[0]]


def runner(driver: str) -> Command:
    required(TEST_DATA / "peers" / ("arm64" if is_emulated(driver) else "amd64"))
    return [required(SHARED / "peers/run"), driver]


def without_wrapper(driver: str) -> tuple[Command, Environment]:
    """How the runner starts a program, for a figure that must not count the script's own time."""

    def seen_by_cat(name: str) -> list[str]:
        command = [*runner(driver), "--prog", "/bin/cat", f"/proc/self/{name}"]
        return output_of(command).split("\0")[:-1]

    *loader, _cat, _path = seen_by_cat("cmdline")
    return loader, dict(entry.split("=", 1) for entry in seen_by_cat("environ"))


def ten_slowest(results: Results) -> set[str]:
    return set(sorted(results, key=lambda path: results[path].milliseconds)[-10:])


def native_time(target: str, milliseconds: float) -> float:
    return milliseconds / EMULATION_COST if is_emulated(driver_of(target)) else milliseconds


def reported_code(target: str, row: TableRow) -> Code | None:
    # HasVK has older names for the same figures.
    text = row["executables"].replace("Instruction Count", "Instructions")
    programs = [
        dict(field.split("=") for field in program.split(";")[1:])
        for program in filter(None, text.replace("Spill Count", "Spills").split("|"))
    ]
    if target not in GPUS or not programs:
        return None
    gpu = GPUS[target]
    if gpu.compares_only_vertex_code and row["stage"] != "vert":
        return None
    if not gpu.only_width:
        by_width = {int(program["simd"]): program for program in programs}
        counts = {width: int(program["Instructions"]) for width, program in by_width.items()}
        return Code(counts, int(by_width[min(by_width)]["Spills"]))
    # A Mali vertex shader has two programs.
    instructions, spills, size = (
        sum(int(program.get(name, 0)) for program in programs)
        for name in ("Instructions", "Spills", "Code size")
    )
    return Code({gpu.only_width: instructions}, spills, size) if instructions else None


@functools.cache
def compile_now(target: str, paths: Paths) -> Results:
    """It times the create calls, and on lavapipe first use too, which is when that makes code."""
    # Its slowest shaders take minutes under emulation, which is past its default limit.
    command: Command = ["env", "VKCOMPILE_TIMEOUT=1800", *runner(driver_of(target)), "@/dev/stdin"]
    return {
        row["path"]: Compiled(
            native_time(target, float(row["process_ms"]) + float(row["first_use_ms"])),
            reported_code(target, row),
        )
        for row in read_table(output_of(command, as_lines(paths)))
        if row["status"] == "ok"
    }


def recorded(target: str, paths: Paths) -> Results:
    """From the baseline that comes with the peer."""

    def compiled(row: TableRow) -> Compiled:
        widths = {width: row.get(f"simd{width}", "-") for width in (8, 16, 32)}
        counts = {width: int(count) for width, count in widths.items() if count != "-"}
        instructions = int(row["instructions"])
        code = Code(counts or {GPUS[target].only_width: instructions}, int(row["spills"]))
        return Compiled(native_time(target, float(row["cpu_ms"])), code if instructions else None)

    table = required(SHARED / f"peers/baselines/{driver_of(target)}.tsv")
    rows = {corpus_path(row["path"]): row for row in read_table(table.read_text())}
    return {path: compiled(rows[path]) for path in paths if path in rows}
