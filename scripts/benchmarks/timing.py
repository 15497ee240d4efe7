"""Wall time, and the CPU time of other processes."""

import contextlib
import os
import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path


def seconds_of(action: Callable[..., object], *arguments: object) -> float:
    start = time.monotonic()
    action(*arguments)
    return time.monotonic() - start


def median_milliseconds(rounds: int, action: Callable[..., object], *arguments: object) -> float:
    return 1000 * statistics.median(seconds_of(action, *arguments) for _ in range(rounds))


def cpu_seconds(pid: int) -> float:
    """Of a live process, without its children."""
    return time.clock_gettime(~pid << 3 | 2)  # As clock_getcpuclockid, which Python lacks.


def cpu_seconds_below(pid: int) -> float:
    """Of the children of a live process, living or reaped."""
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = sum(map(int, after_name[13:15])) / os.sysconf("SC_CLK_TCK")  # cutime and cstime
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # A thread has ended.
            seconds += sum(cpu_seconds(int(child)) for child in children.read_text().split())
    return seconds


def cpu_seconds_of_reaped() -> float:
    """Of the programs that this script has waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
