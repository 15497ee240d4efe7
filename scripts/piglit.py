#!/usr/bin/env python3
"""Runs piglit's OpenCL program tests on Kiln and on PoCL, and lists where Kiln falls short.

The first run downloads Debian's piglit package, and keeps its OpenCL part and PoCL's results in the
test-data folder. The drivers get this script's environment. The exit status is 1 if Kiln passes
under 99% of the cases that PoCL passes, and 77 if something that the tests need is missing. For a
simulated GPU it must pass 95%, and cases that piglit skips for what the device lacks do not count.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.figures import Amount, Goal, Row, exit_status, share
from support import (
    ROOT,
    TEST_DATA,
    Command,
    Daemon,
    Environment,
    Missing,
    pocl_environment,
    positive,
)

PIGLIT = TEST_DATA / "piglit"
# Of the package's 2 GB, only these are unpacked.
WANTED = ["bin/cl-program-tester", "lib/libpiglitutil.so*", "lib/libpiglitutil_cl.so*"]
SUITES = {
    "execute and generated": ["tests/cl/program/execute", "generated_tests/cl"],
    "build": ["tests/cl/program/build"],
}
TIMEOUT_SECONDS = 600
SKIPPED = 77
CPU_TARGET = "opencl"
SIMULATED_TARGETS = ["opencl-mali-g610", "opencl-intel-tgl"]

# The result of each subtest of a file, by name. A file that has none is one case, with no name.
Cases = dict[str, str]


@dataclass(frozen=True)
class Outcome:
    cases: Cases
    output: str
    # Empty if the tester reported its result and left. If not, no case counts as passed.
    accident: str = ""

    def result(self, case: str) -> str:
        return self.accident or self.cases.get(case) or self.cases.get("") or "not run"


def needed_output(command: Command, folder: str | None = None) -> str:
    try:
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stdout
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        reason = getattr(error, "stderr", None) or str(error)
        raise Missing(f"{command[0]} failed: {reason.strip()}") from error


def fetch_piglit() -> None:
    print(f"Downloading piglit into {PIGLIT}", flush=True)
    TEST_DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TEST_DATA) as work:
        needed_output(["apt-get", "download", "piglit"], work)
        (package,) = Path(work).glob("*.deb")
        folders = [folder for suite in SUITES.values() for folder in suite]
        members = [f"./usr/lib/*/piglit/{name}" for name in WANTED + folders]
        reader: Command = ["dpkg-deb", "--fsys-tarfile", package]
        with subprocess.Popen(reader, stdout=subprocess.PIPE) as archive:
            unpack = ["tar", "--extract", "--no-same-owner", "--wildcards", *members]
            subprocess.run(unpack, stdin=archive.stdout, cwd=work, check=True)
        (unpacked,) = Path(work).glob("usr/lib/*/piglit")
        (unpacked / "version").write_text(
            needed_output(["dpkg-deb", "--field", package, "Version"])
        )
        unpacked.rename(PIGLIT)


def find_tests(folders: list[str], wanted: re.Pattern[str]) -> list[str]:
    files = (path for folder in folders for path in (PIGLIT / folder).rglob("*"))
    tests = (path for path in files if path.suffix in (".cl", ".program_test"))
    names = (str(path.relative_to(PIGLIT)) for path in tests)
    return sorted(filter(wanted.search, names))


def read_cases(output: str) -> Cases:
    """Piglit does not escape names, so its lines are not quite JSON."""
    cases: Cases = {}
    for name, result in re.findall(r'PIGLIT: {"subtest": {"(.*)" : "(\w+)"}}', output):
        while name in cases:
            name += " (again)"
        cases[name] = result
    return cases or {"": result for result in re.findall(r'PIGLIT: {"result": "(\w+)"', output)}


def run_test(test: str, environment: Environment) -> Outcome:
    libraries = filter(None, [str(PIGLIT / "lib"), environment.get("LD_LIBRARY_PATH")])
    try:
        done = subprocess.run(
            [PIGLIT / "bin/cl-program-tester", test],
            cwd=PIGLIT,
            env=environment | {"LD_LIBRARY_PATH": ":".join(libraries)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return Outcome({}, "", "timeout")
    output = done.stdout.decode(errors="replace")
    if "error while loading shared libraries" in output:
        raise Missing(output.strip())
    has_finished = done.returncode >= 0 and 'PIGLIT: {"result"' in output
    return Outcome(read_cases(output), output, "" if has_finished else "crash")


def run_tests(
    tests: list[str], environment: Environment, jobs: int
) -> Iterator[tuple[str, Outcome]]:
    with ThreadPoolExecutor(jobs) as pool:
        yield from zip(tests, pool.map(lambda test: run_test(test, environment), tests))


def passed_by_pocl(tests: list[str], jobs: int) -> dict[str, list[str]]:
    """The cases of each test. They take minutes to find, so they are kept."""
    environment = pocl_environment()
    pocl = needed_output(["dpkg-query", "--show", "--showformat=${Version}", "pocl-opencl-icd"])
    record = PIGLIT / f"piglit-{(PIGLIT / 'version').read_text().strip()}-on-pocl-{pocl}.json"
    passed = json.loads(record.read_text()) if record.exists() else {}
    if unknown := [test for test in tests if test not in passed]:
        print(f"Running {len(unknown)} files on PoCL", flush=True)
        for test, outcome in run_tests(unknown, environment, jobs):
            if outcome.accident == "timeout":
                sys.exit(f"{test} did not finish on PoCL")
            passed[test] = [case for case in outcome.cases if outcome.result(case) == "pass"]
        with tempfile.NamedTemporaryFile("w", dir=PIGLIT, delete=False) as draft:
            json.dump(passed, draft, indent=1)
        os.replace(draft.name, record)
    return {test: passed[test] for test in tests}


def compare(
    suite: str, expected: dict[str, list[str]], daemon: Daemon, flags: argparse.Namespace
) -> Iterator[Row]:
    """Prints each case that only PoCL passes, and then gives the totals."""
    failures, lacked, beyond, wrong_beyond = 0, 0, 0, 0
    is_simulated = flags.target != CPU_TARGET
    allowed = ("pass", "skip") if is_simulated else ("pass",)
    environment = daemon.opencl_environment() | {"KILN_OPENCL_TARGET": flags.target}
    for test, outcome in run_tests(list(expected), environment, flags.jobs):
        failed = [case for case in expected[test] if outcome.result(case) not in allowed]
        lacked += sum(outcome.result(case) in allowed[1:] for case in expected[test])
        others = (
            [case for case in outcome.cases if case not in expected[test]] if not failed else []
        )
        wrong = [case for case in others if outcome.result(case) not in ("pass", "skip")]
        failures += len(failed)
        beyond += sum(outcome.result(case) == "pass" for case in others)
        wrong_beyond += len(wrong)
        for case in failed:
            print(f"{outcome.result(case)}\t{test}\t{case}", flush=True)
        if flags.verbose and (failed or wrong):
            print(f"--- {test}\n{outcome.output}", flush=True)

    total = sum(map(len, expected.values())) - lacked
    least = 95 if is_simulated else 99
    if total:
        counts = Amount(total - failures), Amount(total, label="PoCL")
        yield share(f"{suite} cases that pass", *counts, Goal(least=least))
    if lacked:
        yield Row("… that need what the device lacks", Amount(lacked))
    yield Row("… that PoCL skips or fails, and that pass", Amount(beyond))
    yield Row("… that PoCL skips or fails, and that fail", Amount(wrong_beyond))


def parse_command_line() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", type=re.compile, default="", help="only files whose paths match")
    add("--programs", type=Path, default=ROOT / "build/bin", help="the folder of kiln and kilnd")
    add("--target", choices=[CPU_TARGET, *SIMULATED_TARGETS], default=CPU_TARGET, help="the device")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="files at a time")
    add("--verbose", action="store_true", help="show the output of each file that has a failure")
    return parser.parse_args()


def run_suites(flags: argparse.Namespace) -> int:
    pocl_environment()  # Without PoCL, there is no point in the download.
    if not PIGLIT.exists():
        fetch_piglit()
    suites = {name: find_tests(folders, flags.filter) for name, folders in SUITES.items()}
    expected = {name: passed_by_pocl(tests, flags.jobs) for name, tests in suites.items() if tests}
    if not any(cases for tests in expected.values() for cases in tests.values()):
        sys.exit(f"PoCL passes no test that matches '{flags.filter.pattern}'")
    with Daemon(flags.programs.resolve()) as daemon:
        rows = [row for name in expected for row in compare(name, expected[name], daemon, flags)]
    print(*rows, sep="\n")
    return exit_status(rows)


def main() -> int:
    try:
        return run_suites(parse_command_line())
    except Missing as missing:
        print(f"piglit: skipped, as {missing}")
        return SKIPPED


if __name__ == "__main__":
    sys.exit(main())
