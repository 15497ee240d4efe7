"""Batch fetch over gRPC, beside nginx serving the same bytes as files; and upkeep of the store.

One `Fetch` call asks for every artifact by key, in a random order, and checks each one's digest.
nginx answers wrk on 64 kept-alive connections. The best of three counts, so caches are warm.
"""

import re
from collections.abc import Iterator

from benchmarks import nginx, stores
from benchmarks.figures import Amount, Goal, Row, multiple, speed_up
from benchmarks.setup import Setup, installed
from benchmarks.timing import seconds_of
from support import Failure, output_of

ROUNDS = 3
# From this size on, the daemon should serve twice as many as nginx.
LEAST_WITH_GOAL = 100_000
# Requests are plain strings, so that wrk spends little on making them.
WRK_SCRIPT = r"""
request = function()
  local number = math.random(0, {count} - 1)
  local path = math.floor(number / 1000) .. "/" .. number % 1000
  return "GET /" .. path .. " HTTP/1.1\r\nHost: k\r\n\r\n"
end
"""


def nginx_rate(store: stores.Store) -> float:
    script = store.folder / "wrk.lua"
    script.write_text(WRK_SCRIPT.format(count=store.count))
    wrk = [installed("wrk"), "-t1", "-c64", f"-d{store.setup.choose(1, 3)}s", "-s", script]
    with nginx.serve(store.files) as url:
        reports = [output_of([*wrk, url]) for _ in range(ROUNDS)]
    if any("Non-2xx" in report for report in reports):
        raise Failure("nginx did not find every file")
    return max(float(re.findall(r"Requests/sec: *(\S+)", report)[0]) for report in reports)


def measure_fetch(store: stores.Store) -> Iterator[Row]:
    theirs = nginx_rate(store)
    with store.daemon() as daemon:
        rates = [float(store.run("fetch", daemon, store.count)) for _ in range(ROUNDS)]
    peer = Amount(theirs, "/s", "nginx")
    goal = 2 if store.count >= LEAST_WITH_GOAL else None
    figure = f"Batch fetch of {store.count:,} artifacts"
    yield speed_up(figure, max(rates) / theirs, goal, Amount(max(rates), "/s"), peer)
    yield speed_up("… a new daemon's first", rates[0] / theirs, None, Amount(rates[0], "/s"), peer)


def upkeep_seconds(store: stores.Store) -> tuple[dict[str, float], int]:
    """With the peak of memory of a daemon that has done all of it, and served everything."""
    with store.daemon() as daemon:
        store.run("fetch", daemon, store.count)
        times = {"publish": seconds_of(store.run, "publish", daemon, "all", 0, store.count)}
        for command in (["gc", "--budget", "1TB"], ["fsck"]):
            times[command[0]] = seconds_of(output_of, [*daemon.kiln, *command])
    return times, daemon.peak_bytes


def measure(setup: Setup) -> Iterator[Row]:
    filled = [stores.shared_store(setup, count) for count in stores.sizes(setup)]
    for store in filled:
        yield from measure_fetch(store)

    small, large = filled[-2:]
    (before, _), (after, peak) = upkeep_seconds(small), upkeep_seconds(large)
    for name in after:
        times = Amount(after[name], "s", f"{large.count:,}"), Amount(
            before[name], "s", f"{small.count:,}"
        )
        yield multiple(f"`kiln {name}` of ten times the artifacts", *times)
    yield Row("… the daemon's peak of memory", Amount(peak / 1e6, "MB"), goal=Goal(most=1000))
