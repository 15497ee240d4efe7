"""What the benchmarks and piglit.py share: outside data, a private daemon, and rows of figures."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("KILN_SHARED") or ROOT.parent / "shared")
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TEST_DATA = Path(os.environ.get("KILN_TEST_DATA") or USER_CACHE / "kiln-testdata")

Command = list[str | Path]
Environment = dict[str, str]


@dataclass(frozen=True)
class Row:
    figure: str
    detail: str
    result: str
    target: str = ""
    is_met: bool = True

    def __str__(self) -> str:
        verdict = "" if not self.target else "met" if self.is_met else "MISSED"
        columns = f"{self.figure:<34}{self.detail:<42}{self.result:>9}  {self.target:<10}"
        return (columns + verdict).rstrip()


class Missing(Exception):
    """Something that one part needs is not on this machine."""


def required(path: Path) -> Path:
    if not path.exists():
        raise Missing(f"{path} is missing")
    return path


def output_of(command: Command, given: str = "", environment: Environment | None = None) -> str:
    done = subprocess.run(
        command, input=given, env=environment, capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} exited with {done.returncode}: {done.stderr or done.stdout}")
    return done.stdout


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def times_as_fast(figure: str, detail: str, ratio: float, goal: int | None) -> Row:
    if goal is None:
        return Row(figure, detail, f"{ratio:.2f}x")
    return Row(figure, detail, f"{ratio:.2f}x", f">= {goal}x", ratio >= goal)


def twice_as_fast(figure: str, detail: str, ratio: float) -> Row:
    return times_as_fast(figure, detail, ratio, 2)


def print_figures(parts: dict[str, Iterable[Row]]) -> int:
    """Prints each row as it is measured. Returns the exit status: 1 if a target is missed."""
    print(f"{'Figure':<76}{'Result':>9}  Target")
    all_met = True
    for name, rows in parts.items():
        try:
            for row in rows:
                print(row, flush=True)
                all_met &= row.is_met
        except Missing as missing:
            print(f"{name}: skipped, as {missing}", flush=True)
    return 0 if all_met else 1


def lavapipe() -> Command:
    required(TEST_DATA / "peers/amd64")
    return [required(SHARED / "peers/run"), "lavapipe"]


def pocl_environment() -> Environment:
    """One in which the OpenCL loader finds only PoCL."""
    return os.environ | {"OCL_ICD_VENDORS": str(required(Path("/etc/OpenCL/vendors/pocl.icd")))}


class Daemon:
    """A kilnd with an empty store and a socket of its own."""

    def __init__(self, programs: Path, flags: Iterable[str | Path] = ()) -> None:
        self.programs = programs
        self.flags = flags
        self.folder = tempfile.TemporaryDirectory()
        self.work = Path(self.folder.name)
        self.address = f"unix:{self.work}/socket"
        self.kiln: Command = [required(self.programs / "kiln"), "--server", self.address]
        # Of the daemon or any worker; known once the daemon has stopped.
        self.peak_bytes = 0

    def __enter__(self) -> Self:
        log = self.work / "log"
        flags: Command = ["--data-dir", self.work / "store", "--listen", self.address, *self.flags]
        with log.open("w") as errors:
            self.process = subprocess.Popen([self.programs / "kilnd", *flags], stderr=errors)
        while "listening on" not in log.read_text():
            if self.process.poll() is not None:
                sys.exit(f"kilnd did not start: {log.read_text()}")
            time.sleep(0.01)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        if self.process.returncode is None:
            _, self.process.returncode, usage = os.wait4(self.process.pid, 0)
            self.peak_bytes = usage.ru_maxrss * 1024
        self.folder.cleanup()

    def opencl_environment(self) -> Environment:
        """One in which the OpenCL loader finds only Kiln, with this daemon and no stored kernel."""
        icd = required(self.programs.parent / "etc/OpenCL/vendors/kiln.icd")
        return os.environ | {
            "OCL_ICD_VENDORS": str(icd),
            "KILN_SERVER": self.address,
            "KILN_DEVICE_DIR": str(self.work / "device"),
            "KILN_CACHE_DIR": str(self.work / "cache"),
        }
