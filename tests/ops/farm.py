"""A live kilnd with an HTTP port, some shaders and some devices, for the tests beside it."""

import hashlib
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

PROGRAMS = Path(os.environ["KILN_PROGRAM_DIR"])
ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77
TARGETS = "mali-g610,intel-tgl"

# The name of a title, a release, a channel and a shader. It is also a valid file name.
MARKUP = "<img src=x onerror=\"document.title='run'\">&amp;\\"

SHADER = """#version 450
layout(local_size_x = 4) in;
layout(constant_id = 0) const int kScale = 2;
layout(binding = 0) buffer Data { float data[]; };
void main() {
  float x = data[gl_GlobalInvocationID.x] * kScale;
  %s
  data[gl_GlobalInvocationID.x] = x;
}
"""

Value = TypeVar("Value")


def eventually(find: Callable[[], Value], what: str) -> Value:
    deadline = time.monotonic() + 90
    while not (found := find()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(0.02)
    return found


def main(*programs: str) -> None:
    """Runs the file's tests, or skips them all if one of the programs is not on PATH."""
    for program in programs:
        if not shutil.which(program):
            print(f"skipped, as {program} is not on PATH")
            sys.exit(SKIPPED)
    unittest.main()


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    text: str


def fetch(url: str, method: str = "GET", headers: dict | None = None, authority=None) -> Answer:
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPSHandler(
            context=authority and ssl.create_default_context(cafile=authority)
        ),
    )
    try:
        response = opener.open(urllib.request.Request(url, None, headers or {}, method=method))
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return Answer(response.status, dict(response.headers), response.read().decode())


class Farm:
    def __init__(self, clean_up: Callable, *flags: str | Path) -> None:
        """`clean_up` is a test's addCleanup or addClassCleanup."""
        self.work = Path(tempfile.mkdtemp())
        clean_up(shutil.rmtree, self.work)
        self.address = f"unix:{self.work}/socket"
        self.flags = list(flags)
        self.environment: dict[str, str] = {}
        self.process: subprocess.Popen | None = None
        clean_up(self.stop)

    def start(self) -> "Farm":
        log = self.work / "log"
        with log.open("w") as errors:
            self.process = subprocess.Popen(self.command(), stderr=errors)
        eventually(lambda: "listening on" in self.log() or self.process.poll() is not None, "kilnd")
        assert self.process.poll() is None, self.log()
        self.url = re.search(r"serving HTTP on (https?://[\d.:]+)", self.log())[1]
        return self

    def command(self, http: str = "127.0.0.1:0") -> list:
        return [
            PROGRAMS / "kilnd",
            "--data-dir",
            self.work / "data",
            "--listen",
            self.address,
            "--workers",
            "2",
            "--http",
            http,
            *self.flags,
        ]

    def stop(self) -> None:
        if self.process and self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait() == 0, self.log()

    def log(self) -> str:
        return (self.work / "log").read_text()

    def kiln(self, *arguments: str | Path, device: str = "none", fails: bool = False) -> str:
        environment = os.environ | self.environment
        environment |= {"KILN_SERVER": self.address, "KILN_DEVICE_DIR": str(self.work / device)}
        done = subprocess.run(
            [PROGRAMS / "kiln", *arguments],
            env=environment,
            cwd=self.work,
            capture_output=True,
            text=True,
        )
        assert (done.returncode != 0) == fails, f"kiln {arguments}: {done.stdout}{done.stderr}"
        return done.stdout

    def get(self, path: str, **parameters: str) -> Answer:
        return fetch(f"{self.url}{path}?{urllib.parse.urlencode(parameters)}")

    def api(self, view: str, /, **parameters: str) -> dict:
        answer = self.get(f"/api/{view}", **parameters)
        assert answer.status == 200, answer
        return json.loads(answer.text)

    def shader(self, path: str, cost: int, *flags: str) -> str:
        """Writes a compute shader whose length grows with `cost`. Returns its digest."""
        file = self.work / path
        file.parent.mkdir(exist_ok=True)
        subprocess.run(
            ["glslangValidator", "-V", "--quiet", "--stdin", "-S", "comp", "-o", file, *flags],
            input=SHADER % ("x = sqrt(x * x + 1.5);" * cost),
            text=True,
            check=True,
        )
        return hashlib.sha256(file.read_bytes()).hexdigest()

    def trust(self, device: str) -> None:
        (self.work / "keys").write_text(self.kiln("keys"))
        self.kiln("trust", "keys", device=device)

    def sync(self, device: str, title: str, *flags: str) -> None:
        if not (self.work / device).exists():
            self.trust(device)
        self.kiln("sync", "--title", title, "--target", "mali-g610", *flags, device=device)

    def look_up(self, device: str, title: str, path: str, *constants: str, hits: bool) -> None:
        """As a game's driver does, with no server. The next sync reports it."""
        done = subprocess.run(
            [os.environ["KILN_EXAMPLE_DRIVER"], title, "mali-g610", path, *constants],
            env=os.environ | {"KILN_DEVICE_DIR": str(self.work / device), "KILN_SERVER": ""},
            cwd=self.work,
            capture_output=True,
            text=True,
        )
        assert done.stdout.startswith("hit" if hits else "miss"), done

    def populate(self) -> "Farm":
        """Gives the title `racer` two releases and three devices, of which one has the newer.

        That one reports two hits and three misses, each for another reason.
        """
        self.light = self.shader("game/light.spv", 1)
        self.heavy = self.shader("game/heavy.spv", 12)
        self.marked = self.shader(f"game/{MARKUP}.spv", 5)
        self.unknown = self.shader("other/unknown.spv", 2)
        self.shader("other/loose.spv", 3)
        light = (self.work / "game/light.spv").read_bytes()
        (self.work / "game/cut.spv").write_bytes(light[:-40])

        publish = ["game", "--target", TARGETS, "--allow-failures", "--channel", "stable"]
        self.kiln("publish", "1.0", *publish, "--title", "racer")
        self.kiln("compile", "other/loose.spv", "--target", "mali-g610", "--title", "racer")
        for device in ["first", "second", "third"]:
            self.sync(device, "racer")
        self.kiln("publish", "1.1", *publish, "--title", "racer")
        self.sync("first", "racer")
        self.look_up("first", "racer", "game/light.spv", hits=True)
        self.look_up("first", "racer", "game/heavy.spv", hits=True)
        self.look_up("first", "racer", "game/light.spv", "0=7", hits=False)
        self.look_up("first", "racer", "other/loose.spv", hits=False)
        self.look_up("first", "racer", "other/unknown.spv", hits=False)
        self.sync("first", "racer")
        eventually(lambda: len(self.api("title", title="racer")["misses"]) == 3, "the reasons")
        return self
