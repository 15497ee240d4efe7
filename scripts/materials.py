#!/usr/bin/env python3
"""Generates a game's material shaders from a seed, and prints the paths of what it made.

A material is a random node graph inside the engine's shaders, tests/benchmarks/materials. A variant
is a choice of the engine's features and of the graph's static switches. Variants are modules of
their own, through the preprocessor, or specialisation constants in a manifest.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from random import Random

from material_graph import PARAMETERS, SWITCHES, offset_graph, surface_graph

ENGINE = Path(__file__).resolve().parent.parent / "tests/benchmarks/materials"

# A feature's values, each as often as it is chosen.
Features = dict[str, tuple[int, ...]]
RARE, EVEN, USUAL = (0, 0, 0, 0, 1), (0, 1), (0, 1, 1, 1, 1)
SHARED_FEATURES: Features = {"MOTION_VECTORS": EVEN} | dict.fromkeys(SWITCHES, EVEN)
FEATURES: dict[str, Features] = {
    "vert": SHARED_FEATURES
    | {"BONES": (0, 0, 2, 4, 4, 8), "MORPHS": (0, 0, 0, 2, 4, 8), "WIND": (0, 0, 1, 2)}
    | dict.fromkeys(["INSTANCED", "PACKED_NORMALS", "UNEVEN_SCALE"], EVEN),
    "frag": SHARED_FEATURES
    | {"CASCADES": (0, 2, 3, 4, 4), "SHADOW_RADIUS": (0, 1, 1, 2), "FOG": (0, 1, 1, 2)}
    | dict.fromkeys(["NORMAL_MAP", "CLUSTERED_LIGHTS", "PROBE"], USUAL)
    | dict.fromkeys(["BLEND_CASCADES", "LIGHT_SHADOWS", "BOX_PROJECTION", "LIGHTMAP"], EVEN)
    | dict.fromkeys(["SCREEN_OCCLUSION", "SPECULAR_ANTIALIASING", "EMISSIVE"], EVEN)
    | dict.fromkeys(["PARALLAX", "ALPHA_TEST", "LOD_FADE", "TWO_SIDED", "WETNESS", "SNOW"], RARE)
    | dict.fromkeys(["ANISOTROPY", "SHEEN", "SUBSURFACE", "CLEAR_COAT"], RARE),
}

# Of each stage of one material.
PERMUTATIONS = 4
SPECIALISATIONS = 250
# The layers, or the terms of an offset, that are about as much code as a usual shader.
GRAPH_PARTS = {"frag": 7, "vert": 12}

Variant = dict[str, int]


@dataclass(frozen=True)
class Shader:
    """One stage of one material."""

    seed: int
    size: int
    material: int
    stage: str

    def random(self, purpose: str) -> Random:
        return Random(f"{self.seed} {self.material} {self.stage} {purpose}")

    @cache
    def source(self) -> str:
        random = self.random("graph")
        parts = random.randint(1, 3) + (self.size - 1) * GRAPH_PARTS[self.stage]
        graph = (surface_graph if self.stage == "frag" else offset_graph)(random, parts)
        return re.sub(
            r'#include "(.*)"',
            lambda name: graph if name[1] == "graph.glsl" else engine_file(name[1]),
            engine_file(f"surface.{self.stage}"),
        )

    def variants(self) -> Iterator[Variant]:
        random, seen = self.random("variants"), set()
        while True:
            variant = {name: random.choice(values) for name, values in FEATURES[self.stage].items()}
            if (values := tuple(variant.values())) not in seen:
                seen.add(values)
                yield variant

    def permutation(self, variant: Variant) -> str:
        defines = "".join(f"#define {name} {value}\n" for name, value in variant.items())
        return defines + self.source()

    def specialisable(self) -> str:
        """Each feature is a constant, and each #if is an if."""
        constants = "".join(
            f"layout(constant_id = {i}) const int {name} = 0;\n"
            for i, name in enumerate(FEATURES[self.stage])
        )
        source = re.sub(r"^#if (\w+)$", r"#if \1 != 0", self.source(), flags=re.MULTILINE)
        source = re.sub(r"^#if (.*)$", r"if (\1) {", source, flags=re.MULTILINE)
        return constants + source.replace("#else", "} else {").replace("#endif", "}")


@cache
def engine_file(name: str) -> str:
    return (ENGINE / name).read_text()


def choose_variants(
    count: int, size: int, seed: int, each: int
) -> Iterator[tuple[Shader, Variant]]:
    """Fragment and vertex shaders in turn. A larger count only adds to those of a smaller."""
    for material, first in enumerate(range(0, count, 2 * each)):
        shaders = [Shader(seed, size, material, stage) for stage in ("frag", "vert")]
        variants = [shader.variants() for shader in shaders]
        for i in range(min(2 * each, count - first)):
            yield shaders[i % 2], next(variants[i % 2])


def build(folder: Path, bodies: list[tuple[Shader, str]]) -> list[Path]:
    """Takes a shader of each stage at most: starting glslang is nearly all of its time.

    A module is named by its source, so it is made only once.
    """
    sources = {}
    for shader, body in bodies:
        source = f"#version 450\n#define PARAMETERS {PARAMETERS}\n{body}"
        digest = hashlib.sha256(source.encode()).hexdigest()[:12]
        sources[Path(f"material{shader.material}-x{shader.size}-{digest}.{shader.stage}")] = source
    modules = [folder / f"{name}.spv" for name in sources]
    if all(module.exists() for module in modules):
        return modules
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as work:
        for name, source in sources.items():
            (work / name).write_text(source)
        command = ["glslangValidator", "--target-env", "vulkan1.1", *sources]
        done = subprocess.run(command, cwd=work, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"glslangValidator failed: {done.stdout}{done.stderr}")
        for name, module in zip(sources, modules):
            Path(work, f"{name.suffix[1:]}.spv").rename(module)
    return modules


def build_all(folder: Path, bodies: list[tuple[Shader, str]]) -> list[Path]:
    pairs = [bodies[first : first + 2] for first in range(0, len(bodies), 2)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [module for pair in pool.map(partial(build, folder), pairs) for module in pair]


def generate(folder: Path, count: int, size: int = 1, seed: int = 0) -> list[Path]:
    """So many modules, each a variant."""
    chosen = choose_variants(count, size, seed, PERMUTATIONS)
    return build_all(folder, [(shader, shader.permutation(variant)) for shader, variant in chosen])


def generate_specialised(folder: Path, count: int, size: int = 1, seed: int = 0) -> Path:
    """A manifest of so many variants of a few modules. It names no target."""
    variants: dict[Shader, list[Variant]] = {}
    for shader, variant in choose_variants(count, size, seed, SPECIALISATIONS):
        variants.setdefault(shader, []).append(variant)
    modules = build_all(folder, [(shader, shader.specialisable()) for shader in variants])
    lines = []
    for shader, module in zip(variants, modules):
        lines += ["[[shader]]", f'path = "{module.name}"']
        for number, variant in enumerate(variants[shader]):
            constants = ", ".join(f"{i} = {value}" for i, value in enumerate(variant.values()))
            lines += ["[[shader.variant]]", f'name = "v{number}"', f"constants = {{ {constants} }}"]
    manifest = folder / f"materials-{count}-x{size}-seed{seed}.toml"
    manifest.write_text("\n".join(lines) + "\n")
    return manifest


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, help="where modules are written, and kept for the next run")
    add("--count", type=positive, default=2000, help="how many variants")
    add("--size", type=positive, default=1, help="about so many times the usual amount of code")
    add("--seed", type=int, default=0)
    add("--specialised", action="store_true", help="make a manifest of specialisation constants")
    flags = parser.parse_args()
    arguments = flags.folder, flags.count, flags.size, flags.seed
    paths = [generate_specialised(*arguments)] if flags.specialised else generate(*arguments)
    print(*paths, sep="\n")


if __name__ == "__main__":
    main()
