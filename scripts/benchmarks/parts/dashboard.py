"""The dashboard's files beside nginx, and each of its JSON routes at ten times the shaders.

Each request has a connection of its own, and each figure is a median. No browser draws anything.
"""

import json
import urllib.request
from collections.abc import Iterator

from benchmarks import nginx, stores
from benchmarks.corpus import make_compute_shader
from benchmarks.figures import Amount, Row, attempt, faster, multiple
from benchmarks.setup import Setup
from benchmarks.timing import median_milliseconds
from support import ROOT, Daemon, Failure, output_of

ROUNDS = 7
HTTP = ["--http", "127.0.0.1:0"]
WEB = ROOT / "server/ops/web"
WITHOUT_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url: str) -> bytes:
    with WITHOUT_PROXY.open(url) as response:
        return response.read()


def url_of(daemon: Daemon) -> str:
    return str(daemon.logged_after("serving HTTP on"))


def measure_files(setup: Setup) -> Iterator[Row]:
    names = [file.name for file in WEB.iterdir()]

    def milliseconds(folder: str) -> float:
        return median_milliseconds(ROUNDS, lambda: [get(f"{folder}/{name}") for name in names])

    with Daemon(setup.programs, HTTP) as daemon, nginx.serve(WEB) as url:
        ours = Amount(milliseconds(f"{url_of(daemon)}/assets"), "ms")
        theirs = Amount(milliseconds(url), "ms", "nginx")
    yield faster(f"Dashboard: the page's {len(names)} files", ours, theirs)


def time_routes(store: stores.Store) -> dict[str, float]:
    shader = make_compute_shader(store.folder / "small.spv")
    with store.daemon(HTTP) as daemon:
        store.publish(daemon, "1", "2")
        compile_it = [*daemon.kiln, "compile", shader, "--target", stores.TARGET, "--json"]
        key = json.loads(output_of(compile_it))["key"]
        real = output_of(["sha256sum", shader]).split()[0]
        url = url_of(daemon)
        if not (costliest := json.loads(get(f"{url}/api/shaders?sort=instructions"))["shaders"]):
            raise Failure("the dashboard lists no shader")
        routes = {
            "Titles": "api/titles",
            "a title's Activity": "api/title",
            "Releases": "api/releases",
            "Shaders": "api/shaders?sort=instructions",
            "one shader": f"api/shader?module={costliest[0]['module']}",
            "its disassembly": f"api/code?module={real}&key={key}&view=disassembly",
            "a search": "api/search?q=module+99",
            "Service": "api/service",
            "metrics": "metrics",
        }
        return {
            name: median_milliseconds(ROUNDS, get, f"{url}/{path}") for name, path in routes.items()
        }


def measure_routes(setup: Setup) -> Iterator[Row]:
    small, *_, usual, large = stores.sizes(setup)
    times = {
        count: time_routes(stores.shared_store(setup, count)) for count in (small, usual, large)
    }
    yield Row(
        f"Dashboard: the slowest route, with {small} shaders",
        Amount(max(times[small].values()), "ms"),
    )
    for name in times[large]:
        amounts = (Amount(times[count][name], "ms", f"{count:,}") for count in (large, usual))
        yield multiple(f"… ten times the shaders: {name}", *amounts)


def measure(setup: Setup) -> Iterator[Row]:
    yield from attempt("Dashboard: the page's files", measure_files(setup))
    yield from measure_routes(setup)
