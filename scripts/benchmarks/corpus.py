"""The shaders to measure with: real ones from outside the repository, and small made-up ones."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.setup import GPUS, Setup, installed
from support import SHARED, TEST_DATA, output_of, required

# Of modules. A tuple can be the key of a result that parts share.
Paths = tuple[str, ...]
TableRow = dict[str, str]

COMPUTE_SHADER = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data {{ float data[]; }};
void main() {{
  uint id = gl_GlobalInvocationID.x;
  float a = data[id], b = data[id + 64];
  {body}
  data[id] = a + b;
}}
"""


def as_lines(paths: Iterable[str]) -> str:
    return "".join(f"{path}\n" for path in paths)


def read_table(text: str) -> list[TableRow]:
    return list(csv.DictReader(text.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


def corpus_path(name: str) -> str:
    return str(required(TEST_DATA / "corpus") / name)


def modules(setup: Setup, wanted: Callable[[TableRow], bool] = lambda _: True) -> Paths:
    """Those whose rows in the manifest are wanted."""
    rows = read_table(required(SHARED / "corpus/MANIFEST.tsv").read_text())[:: setup.every]
    names = [row["path"] for row in rows if wanted(row)]
    return tuple(corpus_path(name) for name in names if not name.endswith(".foz"))


def core_shaders(setup: Setup, target: str | None = None) -> Paths:
    """For a GPU, only those of the stages that it has."""
    stages = target in GPUS and GPUS[target].stages

    def is_wanted(row: TableRow) -> bool:
        has_stages = not stages or set(row["stages"].split(",")) <= stages
        return row["flavour"] == "Shader" and row["class"] == "core" and has_stages

    return modules(setup, is_wanted)


def make_compute_shader(path: Path, body: str = "") -> str:
    command = [installed("glslangValidator"), "-V", "--stdin", "-S", "comp", "-o", path]
    output_of(command, COMPUTE_SHADER.format(body=body))
    return str(path)
