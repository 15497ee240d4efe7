#!/usr/bin/env python3
"""Builds the fuzzers with sanitizers, runs each for some minutes of CPU time, and prints the counts.

Each target keeps its corpus, log and faults in build-asan/fuzz/TARGET, so a later run goes on from
there. The exit status is 1 if this run found a fault.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from support import ROOT, TEST_DATA, output_of, positive

TARGETS = ["spirv", "ir-text", "ir-binary", "binary", "foz", "pack", "requests"]
BUILD = ROOT / "build-asan"
PROGRAM = BUILD / "tests/bin/kiln_fuzz"
SHADERS = {".vert", ".tesc", ".tese", ".geom", ".frag", ".comp", ".cl", ".spv", ".spvasm"}
# Of the outside corpus: enough for variety, and few enough that a restart is quick.
OUTSIDE_SAMPLES = 150
OUTSIDE_BYTES = {".spv": 4000, ".foz": 10_000}
LIBFUZZER = ["-max_len=32768", "-mutate_depth=3", "-rss_limit_mb=4096", "-print_final_stats=1"]
# LLVM's allocators are half in its headers, which poison memory, and half in its plain libraries.
SANITIZER = "handle_abort=1:allow_user_poisoning=0:detect_leaks=0:malloc_context_size=2"


@dataclass
class Counts:
    seconds: float = 0
    runs: int = 0
    edges: int = 0
    faults: list[str] = field(default_factory=list)


def samples_for(target: str) -> list[Path]:
    kinds = {".foz"} if target == "foz" else SHADERS | {".ir"}
    folders = [ROOT / "examples", ROOT / "tests"]
    own = [path for folder in folders for path in folder.rglob("*") if path.suffix in kinds]
    outside = sorted(
        path
        for path in (TEST_DATA / "corpus").rglob("*")
        if path.suffix in kinds and path.stat().st_size <= OUTSIDE_BYTES.get(path.suffix, 0)
    )
    return own + outside[:: len(outside) // OUTSIDE_SAMPLES + 1]


def cpu_seconds(pid: int) -> float:
    """Of a process and the children that it has reaped."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def run_once(target: str, folder: Path, seconds: float) -> tuple[float, str]:
    """Until the time is used or an input ends the process. Returns the time taken, and the log."""
    faults = folder / "faults"
    command = [PROGRAM, f"--target={target}", f"--faults={faults}", f"-artifact_prefix={faults}/"]
    # The daemon's store syncs each write, which costs nothing in memory.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch, (folder / "log").open("ab+") as log:
        start = log.tell()
        environment = {"ASAN_OPTIONS": SANITIZER, "UBSAN_OPTIONS": "print_stacktrace=1"}
        process = subprocess.Popen(
            [*command, *LIBFUZZER, "-report_slow_units=600", folder / "corpus"],
            stderr=log,
            env=environment | os.environ | {"TMPDIR": scratch},
        )
        used = 0.0
        while process.poll() is None:
            used = cpu_seconds(process.pid)
            if used >= seconds:
                process.send_signal(signal.SIGUSR1)
            time.sleep(0.5)
        log.seek(start)
        return used, log.read().decode(errors="replace")


def fuzz(target: str, minutes: float) -> Counts:
    folder = BUILD / "fuzz" / target
    (folder / "faults").mkdir(parents=True, exist_ok=True)
    if not (folder / "corpus").exists():
        command = [PROGRAM, f"--target={target}", f"--seeds={folder}/corpus", *samples_for(target)]
        output_of(command, environment={"ASAN_OPTIONS": SANITIZER} | os.environ)
    counts = Counts()
    while counts.seconds < 60 * minutes:
        seconds, log = run_once(target, folder, 60 * minutes - counts.seconds)
        counts.seconds += seconds
        counts.runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", log)))
        counts.edges = max([counts.edges, *map(int, re.findall(r" cov: (\d+)", log))])
        counts.faults += re.findall(r"^FAULT (.*)", log, re.MULTILINE)
        counts.faults += re.findall(r"Test unit written to (.*)", log)
        if "INITED" not in log and counts.seconds < 60 * minutes:
            counts.faults.append(f"{target} stopped before it had read its corpus; see {folder}/log")
            break
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time, for each target")
    parser.add_argument("--jobs", type=positive, default=os.cpu_count(), help="targets at once")
    parser.add_argument("--no-build", action="store_true", help="use the program as it is")
    options = parser.parse_args()
    targets = options.targets or TARGETS
    if unknown := set(targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    if not options.no_build:
        subprocess.run(["cmake", "--preset", "asan"], cwd=ROOT, check=True)
        subprocess.run(["cmake", "--build", BUILD, "--target", "kiln_fuzz"], check=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda target: fuzz(target, options.minutes), targets))
    print(f"{'Target':<12}{'CPU minutes':>12}{'Runs':>12}{'Edges':>9}{'Faults':>8}")
    for target, counts in zip(targets, results):
        figures = f"{counts.seconds / 60:>12.1f}{counts.runs:>12,}{counts.edges:>9,}"
        print(f"{target:<12}{figures}{len(counts.faults):>8}")
    faults = [fault for counts in results for fault in counts.faults]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
