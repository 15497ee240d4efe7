"""Writes the one description of the structures that captures hold, for schema.h.

Usage: generate.py vk.xml spirv.core.grammar.json FOLDER
"""

import json
import re
import sys
import zlib
from pathlib import Path
from xml.etree import ElementTree

from registry import CORE, Registry, children, name_of

ROOTS = """VkSamplerCreateInfo VkDescriptorSetLayoutCreateInfo VkPipelineLayoutCreateInfo
    VkRenderPassCreateInfo VkRenderPassCreateInfo2 VkGraphicsPipelineCreateInfo
    VkComputePipelineCreateInfo VkRayTracingPipelineCreateInfoKHR ProgramInfo UseInfo""".split()
# Their chains are not recorded.
UNCHAINED = {"VkApplicationInfo", "VkImageCreateInfo", "VkImageViewCreateInfo"}
# The first stands for SPIR-V that only the driver has. The others are for hardware that Mesa's
# replayed drivers lack, and each has its own rules for when its pointers may be followed.
UNREPLAYABLE = re.compile(
    r"VkPipelineShaderStageModuleIdentifier\w+|VkPipeline(Viewport|Coverage)\w+NV|VkAttachmentSampleCount\w+"
)
# Their values change from draw to draw, and no code depends on them.
UNRECORDED_COMMANDS = re.compile(
    r"vkCmdSet(Viewport|Scissor|(Viewport|Scissor)WithCount|LineWidth|DepthBias|DepthBias2EXT"
    r"|DepthBounds|DepthClampRangeEXT|StencilReference|DeviceMask|LineStipple(EXT|KHR)?|DiscardRectangleEXT"
    r"|DescriptorBufferOffsets.*|RayTracing.*|.*(NV|AMD|INTEL|QCOM|ARM))"
)

# Fossilize names a member as Vulkan does, without the p of a pointer. These are its exceptions.
FOSSILIZE_NAMES = {
    "pDynamicStates": "dynamicState",
    "pVertexAttributeDescriptions": "attributes",
    "pVertexBindingDescriptions": "bindings",
}
FOSSILIZE_OMITS = {"pShaderGroupCaptureReplayHandle"}
FOSSILIZE_OMITS_IF_DYNAMIC = {"pColorWriteEnables"}
FOSSILIZE_CHAINS = {"VkSamplerYcbcrConversionCreateInfo": "VkSamplerCreateInfo"}
FOSSILIZE_FEATURES = re.compile(
    r"VkPhysicalDevice(Robustness2|ImageRobustness|FragmentShadingRate(Enums)?|MeshShader"
    r"|DescriptorBuffer|ShaderObject|PrimitivesGeneratedQuery|Image2DViewOf3D|PipelineRobustness"
    r"|Maintenance8)Features[A-Z]*"
)

SCALARS = {"float": "kFloat", "int32_t": "kSigned", "char": "kString"} | dict.fromkeys(
    "uint8_t uint16_t uint32_t uint64_t size_t VkBool32 VkDeviceSize VkSampleMask".split(), "kUnsigned"
)


class Opaque(Exception):
    """The structure holds something that cannot be written down, such as a callback."""


def need(providers):
    return '""' if CORE in providers else '"' + "|".join(sorted(providers)) + '"'


def declaration(member):
    pieces = [member.text] + [(c.text if c.tag != "comment" else "") + (c.tail or "") for c in member]
    return " ".join("".join(piece or "" for piece in pieces).split())


def array(element_type, name, rows):
    return f"constexpr std::array<{element_type}, {len(rows)}> {name} = {{{{\n" + "".join(
        f"    {row},\n" for row in rows) + "}};\n"


class Schema:
    """The structures that can be reached from the roots, by members and chains."""

    def __init__(self, registry):
        self.registry = registry
        self.own = ElementTree.parse(Path(__file__).with_name("kiln.xml")).findall("types/type")
        self.commands = {}
        self.code = []
        self.described = {}
        self.enumerations = set()
        for structure in self.own:
            self._adopt(structure)
        for name, command in list(registry.definitions.items()):
            if name.startswith("vkCmdSet") and not UNRECORDED_COMMANDS.fullmatch(name):
                self._add_command(name, command)
        for root in ROOTS:
            self.describe(root)
        self._describe_chains()

    def _adopt(self, structure, providers=(CORE,)):
        self.registry.definitions[name_of(structure)] = structure
        self.registry.providers[name_of(structure)] = set(providers)

    def _add_command(self, name, command):
        """A command that sets dynamic state is recorded as a structure of its arguments."""
        arguments = children(command, "param")[1:]
        categories = {self._category(argument.findtext("type")) for argument in arguments}
        if "handle" in categories or not self.registry.is_portable(name):
            return
        if any("[" in declaration(argument) for argument in arguments):
            return
        # Its name, and so its number, stay the same when the command is promoted.
        stem = re.sub("(EXT|KHR)$", "", name[2:])
        structure = ElementTree.Element("type", category="struct", name=stem, structextends="UseInfo")
        structure.extend(self.own[0].findall("member")[:2])
        for argument in arguments:
            argument.tag = "member"
            structure.append(argument)
        self._adopt(structure, self.registry.providers[name])
        self.commands[stem] = name

    def _category(self, name):
        definition = self.registry.definitions.get(self.registry.resolve(name))
        return None if definition is None else definition.get("category")

    def _parents(self, name):
        named = self.registry.definitions[name].get("structextends") or FOSSILIZE_CHAINS.get(name, "")
        return [p for p in map(self.registry.resolve, named.split(",")) if p and p not in UNCHAINED]

    def _describe_chains(self):
        tried = set(filter(UNREPLAYABLE.fullmatch, self.registry.definitions))
        while found := [
            name for name in self.registry.definitions
            if name not in tried and any(parent in self.described for parent in self._parents(name))
        ]:
            for name in found:
                tried.add(name)
                try:
                    self.describe(name)
                except Opaque:
                    pass

    def type_of(self, name):
        first = children(self.registry.definitions[name], "member")[0]
        if name_of(first) != "sType":
            return "kUntyped"
        return first.get("values") or f"{name}::kType"

    def describe(self, name):
        if name in self.described:
            return
        structure = self.registry.definitions[name]
        if not self.registry.is_portable(name) or structure.get("returnedonly"):
            raise Opaque
        members = [
            member for member in children(structure, "member")
            if name_of(member) not in {"sType", "pNext"} | FOSSILIZE_OMITS
        ]
        rows = [self._member(name, member, [name_of(m) for m in members]) for member in members]
        parents = [self.type_of(p) for p in self._parents(name) if self.registry.is_portable(p)]
        self.code += [
            array("Member", f"k{name}Members", rows),
            array("VkStructureType", f"k{name}Parents", parents),
            f'constexpr Structure k{name} = {{"{name}", {self.type_of(name)}, sizeof({name}), '
            f"k{name}Members, k{name}Parents, {need(self.registry.providers[name])}}};\n",
        ]
        self.described[name] = self.type_of(name)

    def _member(self, parent, member, siblings):
        name, text = name_of(member), declaration(member)
        element = self.registry.resolve(member.findtext("type"))
        length = (member.get("altlen") or member.get("len") or "").removesuffix("null-terminated")
        length = length.removesuffix(",")
        pointers = text.count("*") - (element == "char")
        if element == "void" and length:
            element = "uint8_t"
        if ":" in text or pointers not in (0, 1) or ("*" in text and not text.startswith("const")):
            raise Opaque

        shape = ".shape = Shape::kOne"
        if element == "VkClearColorValue" and not pointers:
            element, shape = "uint32_t", ".shape = Shape::kFixed, .count = 4"
        elif "[" in text:
            count = " * ".join(re.findall(r"\[(\w+)\]", text))
            shape = f".shape = Shape::kFixed, .count = {count}"
        elif pointers and not length:
            shape = ".shape = Shape::kPointer"
        elif pointers and length in siblings:
            shape = f".shape = Shape::kArray, .count = {siblings.index(length)}"
        elif bits := re.fullmatch(r"\((\w+) \+ 31\) / 32", length):
            shape = f".shape = Shape::kBitArray, .count = {siblings.index(bits[1])}"
        elif pointers:
            raise Opaque

        spelling = FOSSILIZE_NAMES.get(name) or re.sub(r"^p+([A-Z])", lambda m: m[1].lower(), name)
        is_optional = (member.get("optional", "").startswith("true") or member.get("noautovalidity")
                       or name in FOSSILIZE_OMITS_IF_DYNAMIC)
        size = "sizeof(char*)" if element == "char" else f"sizeof({element})"
        return (f'{{.name = "{spelling}", .offset = offsetof({parent}, {name}), .size = {size}, '
                f".is_optional = {'true' if is_optional else 'false'}, {shape}, {self._kind(element)}}}")

    def _kind(self, element):
        if element in SCALARS:
            return f".kind = Kind::{SCALARS[element]}"
        category = self._category(element)
        definition = self.registry.definitions[element]
        if category == "struct":
            self.describe(element)
            return f".kind = Kind::kStructure, .structure = &k{element}"
        if category == "handle":
            return f".kind = Kind::kHandle, .object = {definition.get('objtypeenum')}"
        if category not in ("enum", "bitmask"):
            raise Opaque
        bits = definition.get("requires") or definition.get("bitvalues")
        self._describe_values(element, bits if category == "bitmask" else element)
        is_flags = category == "bitmask" or "FlagBits" in element
        return f".kind = Kind::{'kFlags' if is_flags else 'kEnum'}, .values = k{element}"

    def _describe_values(self, name, enumeration):
        if name in self.enumerations:
            return
        self.enumerations.add(name)
        values = self.registry.values_of(enumeration)
        if name == "VkDynamicState":
            values |= self._dynamic_states_with_features()
        self.code.append(array("Value", f"k{name}", [f"{{{v}U, {need(p)}}}" for v, p in values.items()]))

    def _dynamic_states_with_features(self):
        """That extension has a feature for each of its states, named after it."""
        features = self.registry.definitions["VkPhysicalDeviceExtendedDynamicState3FeaturesEXT"]
        by_state = {name_of(m).removeprefix("extendedDynamicState3").upper(): name_of(m) for m in features}
        states = {}
        for name in self.registry.enumerants["VkDynamicState"] & self.registry.numbers.keys():
            if feature := by_state.get("".join(name.split("_")[3:-1])):
                states[self.registry.numbers[name]] = {feature}
        return states

    def declarations(self):
        names = [name_of(structure) for structure in self.own]
        commands = [name for name in self.commands if name in self.described]
        text = ""
        for name in names + commands:
            members = children(self.registry.definitions[name], "member")
            text += f"struct {name} {{\n" + "".join(f"  {declaration(m)};\n" for m in members)
            # Far above the numbers that the registry gives out.
            number = 0x7000_0000 | zlib.crc32(name.encode()) & 0x0FFF_FFFF
            if self.type_of(name) != "kUntyped":
                text += f"  static constexpr auto kType = static_cast<VkStructureType>({number});\n"
            if name in commands:
                arguments = ", ".join(["commands"] + [name_of(m) for m in members[2:]])
                text += (f'  static constexpr const char* kName = "vk{name}";\n'
                         f"  using Function = PFN_{self.commands[name]};\n"
                         f"  void issue(Function function, VkCommandBuffer commands) const "
                         f"{{ function({arguments}); }}\n")
            text += "};\n"
        return text + f"using StateCommands = std::tuple<{', '.join(commands)}>;\n"

    def tables(self):
        typed = [f"&k{name}" for name, type_ in self.described.items() if type_ != "kUntyped"]
        return "".join(self.code) + array("const Structure*", "kStructures", typed)


def feature_tables(registry):
    """Those of versions come first, as they stand in for the structures that were promoted."""
    extending = [
        name for name, definition in registry.definitions.items()
        if "VkPhysicalDeviceFeatures2" in definition.get("structextends", "") and registry.is_portable(name)
    ]
    extending.sort(key=lambda name: not re.fullmatch(r"VkPhysicalDeviceVulkan\d+Features", name))
    text, rows = "", []
    for name in ["VkPhysicalDeviceFeatures2"] + extending:
        first, _, *members = children(registry.definitions[name], "member")
        if name == "VkPhysicalDeviceFeatures2":
            members = children(registry.definitions["VkPhysicalDeviceFeatures"], "member")
        text += array("const char*", f"k{name}Names", [f'"{name_of(m)}"' for m in members])
        in_fossilize = "true" if FOSSILIZE_FEATURES.fullmatch(name) else "false"
        rows.append(f"{{{first.get('values')}, k{name}Names, {need(registry.providers[name])}, {in_fossilize}}}")
    options = ["VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO"] + [
        definition.find("member").get("values") for name, definition in registry.definitions.items()
        if definition.get("structextends") == "VkDeviceCreateInfo" and registry.is_portable(name)
    ]
    return (text + array("FeatureGroup", "kFeatureGroups", rows) +
            array("VkStructureType", "kDeviceOptions", options))


def extension_table(registry):
    def is_plain(name):
        extension = registry.extensions[name]
        is_at_hand = name == "VK_KHR_surface" or extension.get("promotedto") == "VK_VERSION_1_1"
        is_special = any(extension.get(key) for key in ("platform", "provisional", "deprecatedby", "obsoletedby"))
        return (extension.get("type") == "device" or is_at_hand) and not is_special and "video" not in name

    return array("const char*", "kPlainExtensions", [
        f'"{name}"' for name in registry.extensions if all(map(is_plain, registry.dependencies_of(name)))
    ])


def spirv_tables(registry, grammar):
    properties = {}

    def need_of(element):
        providers = set()
        for enable in element:
            name = enable.get("feature") or enable.get("extension") or enable.get("version")
            if structure := enable.get("property"):
                member, value = enable.get("member"), enable.get("value")
                name = member if value == "VK_TRUE" else value
                type_ = registry.definitions[registry.resolve(structure)].find("member").get("values")
                properties[name] = (f'{{"{name}", {type_}, sizeof({structure}), '
                                    f"offsetof({structure}, {member}), {value}}}")
            providers.add(name.replace("VK_API_VERSION", "VK_VERSION"))
        return need(providers)

    kind = next(kind for kind in grammar["operand_kinds"] if kind["kind"] == "Capability")
    numbers = {n: e["value"] for e in kind["enumerants"] for n in [e["enumerant"], *e.get("aliases", [])]}
    capabilities = [
        f'{{{numbers[name_of(e)]}, "{name_of(e)}", {need_of(e)}}}'
        for e in registry.root.findall("spirvcapabilities/spirvcapability") if name_of(e) in numbers
    ]
    extensions = [
        f'{{0, "{name_of(e)}", {need_of(e)}}}' for e in registry.root.findall("spirvextensions/spirvextension")
    ]
    return (array("SpirvTerm", "kSpirvCapabilities", capabilities) +
            array("SpirvTerm", "kSpirvExtensions", extensions) +
            array("PropertyBit", "kPropertyBits", list(properties.values())))


def main(registry_path, grammar_path, folder):
    registry = Registry(registry_path)
    schema = Schema(registry)
    grammar = json.loads(Path(grammar_path).read_text())
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "types.inc").write_text(schema.declarations())
    Path(folder, "tables.inc").write_text(
        schema.tables() + feature_tables(registry) + extension_table(registry) + spirv_tables(registry, grammar))


if __name__ == "__main__":
    main(*sys.argv[1:])
