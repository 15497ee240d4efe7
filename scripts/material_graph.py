"""Random node graphs, written as a material editor exports them: a GLSL local for each node."""

import re
from random import Random

PARAMETERS = 96
SWITCHES = [f"SWITCH_{i}" for i in range(4)]

# A pin is {kind}. The kinds of node below carry values, and the others are chosen on the spot.
TYPES = {"mask": "float", "colour": "vec3", "normal": "vec3", "uv": "vec2", "texel": "vec4"}

SOURCES = {
    "mask": ["saturate({scalar})", "p.colour.{channel}", "{number}", "saturate(p.normal.y)"],
    "colour": ["saturate({vector}.rgb)", "p.colour.rgb", "vec3({number}, {number}, {number})"],
    "normal": ["unpack_normal(texture({map}, p.uv).xy, {number})"],
    "uv": ["p.uv", "p.uv * {vector}.xy", "p.position.xz * {number}"],
    "texel": ["texture({map}, p.uv)"],
}

# Each with how often artists use it.
NODES = {
    "mask": {
        "{texel}.{channel}": 8,
        "{mask} * {mask}": 5,
        "1.0 - {mask}": 2,
        "saturate({mask} + {mask})": 2,
        "mix({mask}, {mask}, {mask})": 5,
        "max({mask}, {mask})": 1,
        "contrast({mask}, {scalar})": 3,
        "pow(max({mask}, 0.001), 1.0 + abs({scalar}))": 2,
        "smoothstep(0.1, 0.2 + {number}, {mask})": 2,
        "luminance({colour})": 1,
        "{mask} * pow(1.0 - saturate(dot(p.normal, p.view)), 3.0)": 1,
        "0.5 + 0.5 * sin(frame.time * {scalar} + {mask})": 1,
        "{mask} * saturate(distance(p.position, frame.camera_position.xyz) * {scalar})": 1,
        "{mask} > {number} ? {mask} : {mask}": 1,
        "value_noise({uv})": 0.6,
        "fractal_noise({uv}, {octaves})": 0.3,
    },
    "colour": {
        "{texel}.rgb": 6,
        "{colour} * {colour}": 4,
        "{colour} * {mask}": 2,
        "mix({colour}, {colour}, {mask})": 6,
        "saturate({colour} + {colour})": 1,
        "overlay({colour}, {colour})": 1,
        "1.0 - (1.0 - {colour}) * (1.0 - {colour})": 1,
        "mix({colour}, vec3(luminance({colour})), {mask})": 1,
        "saturate(shift_hue({colour}, {mask}))": 0.5,
        "pow(max({colour}, 0.001), vec3(2.2))": 0.5,
    },
    "normal": {
        "unpack_normal({texel}.xy, {mask})": 4,
        "blend_normals({normal}, {normal})": 2,
        "normalize(mix({normal}, {normal}, {mask}))": 1,
    },
    "uv": {
        "{uv} * {vector}.xy + {vector}.zw": 5,
        "{uv} + frame.time * {vector}.xy": 2,
        "rotate_uv({uv}, {scalar})": 1,
        "{uv} + ({texel}.xy - 0.5) * {scalar}": 1,
    },
    "texel": {
        "texture({map}, {uv})": 6,
        "texture(layer_maps, vec3({uv}, {layer}))": 3,
        "triplanar({map}, p.position * {scalar}, p.normal)": 0.7,
    },
}

# How often a pin is wired to a node that is there already, and a node is a static switch.
SHARING = 0.5
SWITCHING = 0.04


class Graph:
    """The body of one function of `Point p`."""

    def __init__(self, random: Random, *, has_derivatives: bool) -> None:
        self.random = random
        self.has_derivatives = has_derivatives
        self.lines: list[str] = []
        self.made: dict[str, list[str]] = {kind: [] for kind in TYPES}

    def output(self, kind: str, nodes: int) -> str:
        """Names a value that takes about so many new nodes."""
        if nodes <= 1:
            if self.made[kind] and self.random.random() < SHARING:
                return self.random.choice(self.made[kind])
            return self.define(kind, self.wire(self.random.choice(SOURCES[kind]), 0))
        if self.random.random() < SWITCHING:
            return self.switch(kind, nodes)
        forms = {form: weight for form, weight in NODES[kind].items() if self.suits(form, nodes)}
        form = self.random.choices(list(forms), list(forms.values()))[0]
        return self.define(kind, self.wire(form, nodes - 1))

    def suits(self, form: str, nodes: int) -> bool:
        # Coordinates are seldom more than a few nodes deep.
        if nodes > 6 and re.search(r"\{(mask|colour|normal)\}", form) is None:
            return "{texel}" not in form and "noise" not in form
        return self.has_derivatives or not re.search("triplanar|layer_maps", form)

    def switch(self, kind: str, nodes: int) -> str:
        on, off = self.output(kind, nodes // 2), self.output(kind, nodes // 2)
        name = self.define(kind, off)
        self.lines += [f"#if {self.random.choice(SWITCHES)}", f"  {name} = {on};", "#endif"]
        return name

    def wire(self, form: str, nodes: int) -> str:
        pins = [pin for pin in re.findall(r"\{(\w+)\}", form) if pin in TYPES]
        cuts = sorted(self.random.randint(0, nodes) for _ in pins[1:])
        shares = (end - start for start, end in zip([0, *cuts], [*cuts, nodes]))

        def fill(pin: re.Match[str]) -> str:
            if pin[1] not in TYPES:
                return self.setting(pin[1])
            share = next(shares)
            return self.output(pin[1], min(share, 4) if pin[1] in ("uv", "texel") else share)

        return re.sub(r"\{(\w+)\}", fill, form)

    def setting(self, kind: str) -> str:
        pick = self.random.randrange
        vector = f"material.parameters[{pick(PARAMETERS)}]"
        return {
            "vector": vector,
            "scalar": f"{vector}.{'xyzw'[pick(4)]}",
            "number": f"{pick(5, 96) / 100}",
            "channel": "rgba"[pick(4)],
            "map": f"maps[{pick(5)}]",
            "layer": f"{pick(16)}",
            "octaves": f"{pick(2, 6)}",
        }[kind]

    def define(self, kind: str, expression: str) -> str:
        name = f"{kind}{len(self.made[kind])}"
        self.made[kind].append(name)
        self.lines.append(f"  {TYPES[kind]} {name} = {expression};")
        return name

    def function(self, heading: str, result: str) -> str:
        return "\n".join([f"{heading}(Point p) {{", *self.lines, f"  return {result};", "}\n"])


def surface_graph(random: Random, layers: int) -> str:
    """Layers over one another. Some are skipped where the mesh is not painted with them."""
    functions, stack = [], ["  Layer layer = layer0(p);"]
    for i in range(layers):
        graph = Graph(random, has_derivatives=True)
        pins = [("colour", 18), ("normal", 8), ("mask", 8), ("mask", 3), ("mask", 3), ("mask", 10)]
        outputs = [graph.output(kind, random.randint(n // 2, 3 * n // 2)) for kind, n in pins]
        functions.append(graph.function(f"Layer layer{i}", f"Layer({', '.join(outputs)})"))
        if i > 0:
            is_painted = random.random() < 0.3
            guard = f"if (p.colour.{graph.setting('channel')} > 0.01) " if is_painted else ""
            stack.append(f"  {guard}layer = cover(layer, layer{i}(p));")
    return "\n".join([*functions, "Layer evaluate(Point p) {", *stack, "  return layer;", "}\n"])


def offset_graph(random: Random, terms: int) -> str:
    """A sum of displacements of a vertex."""
    graph = Graph(random, has_derivatives=False)
    graph.lines.append("  vec3 offset = vec3(0);")
    for _ in range(terms):
        along = random.choice(["p.normal", f"{graph.setting('vector')}.xyz"])
        amount = graph.output("mask", random.randint(6, 18))
        graph.lines.append(f"  offset += {along} * {amount} * {graph.setting('scalar')};")
    return graph.function("vec3 evaluate", "offset")
