"""What the scripts share: outside data, running programs, and a private daemon."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("KILN_SHARED") or ROOT.parent / "shared")
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TEST_DATA = Path(os.environ.get("KILN_TEST_DATA") or USER_CACHE / "kiln-testdata")

Command = list[str | Path]
Environment = dict[str, str]


class Missing(Exception):
    """Something that is needed is not on this machine."""


class Failure(Exception):
    """A program failed, or gave a wrong answer."""


def required(path: Path) -> Path:
    if not path.exists():
        raise Missing(f"{path} is missing")
    return path


def output_of(command: Command, given: str = "", environment: Environment | None = None) -> str:
    done = subprocess.run(
        command, input=given, env=environment, capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        raise Failure(f"{command[0]} exited with {done.returncode}: {done.stderr or done.stdout}")
    return done.stdout


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def pocl_environment() -> Environment:
    """One in which the OpenCL loader finds only PoCL."""
    return os.environ | {"OCL_ICD_VENDORS": str(required(Path("/etc/OpenCL/vendors/pocl.icd")))}


class Daemon:
    """A kilnd of its own. By default it has an empty store, and listens on a Unix socket."""

    def __init__(
        self,
        programs: Path,
        flags: Iterable[str | Path] = (),
        *,
        data: Path | None = None,
        address: str | None = None,
    ) -> None:
        self.programs = programs
        self.folder = tempfile.TemporaryDirectory()
        self.work = Path(self.folder.name)
        self.address = address or f"unix:{self.work}/socket"
        places: Command = ["--data-dir", data or self.work / "data", "--listen", self.address]
        self.command: Command = [required(programs / "kilnd"), *places, *flags]
        # Of the daemon or any worker; known once the daemon has stopped.
        self.peak_bytes = 0

    @property
    def kiln(self) -> Command:
        return [self.programs / "kiln", "--server", self.address]

    def logged_after(self, words: str) -> str | None:
        found = re.search(rf"{words} (\S+)\s", (self.work / "log").read_text())
        return found and found[1]

    def __enter__(self) -> Self:
        # A child's peak of memory starts at its parent's, so that is first reset.
        Path("/proc/self/clear_refs").write_text("5")
        with (self.work / "log").open("w") as log:
            self.process = subprocess.Popen(self.command, stderr=log)
        while not (address := self.logged_after("listening on")):
            if self.process.poll() is not None:
                raise Failure(f"kilnd did not start: {(self.work / 'log').read_text()}")
            time.sleep(0.002)
        self.address = address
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
