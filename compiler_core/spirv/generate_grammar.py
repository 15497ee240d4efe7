"""Writes the tables of grammar.cc. Usage: generate_grammar.py spirv.core.grammar.json OUTPUT"""

import json
import sys
from pathlib import Path

# Other operands take their kind from their category.
KINDS = {
    "IdResultType": "kResultType",
    "IdResult": "kResult",
    "LiteralString": "kString",
    "LiteralContextDependentNumber": "kNumber",
    "LiteralSpecConstantOpInteger": "kOpcode",
    "PairIdRefIdRef": "kId",
    "PairIdRefLiteralInteger": "kIdAndLiteral",
    "PairLiteralIntegerIdRef": "kCase",
}
CATEGORIES = {"Id": "kId", "Literal": "kLiteral", "ValueEnum": "kEnumerant", "BitEnum": "kMask"}
COUNTS = {None: "kOne", "?": "kOptional", "*": "kAny"}


def version_of(term):
    version = term.get("version", "1.0")
    # The capability answers for the version of an opcode that has one.
    gated = "opcode" in term and term.get("capabilities")
    if not term.get("extensions") and (version == "None" or gated):
        return "0"
    if version == "None":
        return "UINT32_MAX"
    major, minor = map(int, version.split("."))
    return hex(major << 16 | minor << 8)


def value_of(term):
    return int(str(term.get("opcode", term.get("value"))), 0)


def merge_aliases(terms):
    """One term for each value, under its first name, with the extensions of all its names."""
    merged = {}
    for term in terms:
        first = merged.setdefault(value_of(term), term)
        extensions = first.get("extensions", []) + term.get("extensions", [])
        first["extensions"] = list(dict.fromkeys(extensions))
    return [merged[value] for value in sorted(merged)]


class Tables:
    """Definitions in an order in which each follows those that it refers to."""

    def __init__(self, grammar):
        self.kinds = {kind["kind"]: kind for kind in grammar["operand_kinds"]}
        self.lines = []
        self.arrays = {}
        self.enumerations = set()
        self.extensions = set()
        self.enumeration("Op", grammar["instructions"])
        names = ", ".join(f'"{name}"' for name in sorted(self.extensions))
        self.lines.append(f"constexpr std::string_view kExtensions[] = {{{names}}};")

    def array(self, element_type, elements):
        if not elements:
            return "{}"
        body = ",\n  ".join(elements)
        if body not in self.arrays:
            self.arrays[body] = f"kArray{len(self.arrays)}"
            self.lines.append(f"constexpr {element_type} {self.arrays[body]}[] = {{\n  {body}}};")
        return self.arrays[body]

    def operand(self, operand):
        name = operand["kind"]
        kind = self.kinds[name]
        table = "nullptr"
        if "enumerants" in kind:
            table = "&" + self.enumeration(name, kind["enumerants"])
        role = KINDS.get(name) or CATEGORIES[kind["category"]]
        return f"{{{role}, {COUNTS[operand.get('quantifier')]}, {table}}}"

    def term(self, term):
        name = term.get("opname", term.get("enumerant"))
        listed = term.get("operands", term.get("parameters", []))
        operands = self.array("Operand", [self.operand(operand) for operand in listed])
        self.extensions.update(term["extensions"])
        extensions = self.array("std::string_view", [f'"{each}"' for each in term["extensions"]])
        return f'{{{value_of(term)}u, {version_of(term)}, "{name}", {operands}, {extensions}}}'

    def enumeration(self, name, terms):
        if name not in self.enumerations:
            self.enumerations.add(name)
            array = self.array("Term", [self.term(term) for term in merge_aliases(terms)])
            self.lines.append(f'constexpr Enumeration k{name}{{"{name}", {array}}};')
        return f"k{name}"


if __name__ == "__main__":
    source, output = map(Path, sys.argv[1:])
    tables = Tables(json.loads(source.read_text(encoding="utf-8")))
    output.write_text("\n".join(tables.lines) + "\n", encoding="utf-8")
