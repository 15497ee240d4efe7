"""Reads Vulkan's registry: its types, values and commands, and what provides each."""

import re
from collections import defaultdict
from xml.etree import ElementTree

# What every driver has.
CORE = "VK_VERSION_1_0"


def is_vulkan(element, attribute="api"):
    """The registry also describes Vulkan SC."""
    return "vulkan" in element.get(attribute, "vulkan").split(",")


def children(element, path):
    return [child for child in element.findall(path) if is_vulkan(child)]


def name_of(element):
    return element.get("name") or element.findtext("name") or element.findtext("proto/name")


class Registry:
    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        named = children(self.root, "types/type") + children(self.root, "commands/command")
        self.aliases = {name_of(e): e.get("alias") for e in named if e.get("alias")}
        self.definitions = {name_of(e): e for e in named if not e.get("alias")}
        self.extensions = {
            name_of(e): e for e in self.root.findall("extensions/extension") if is_vulkan(e, "supported")
        }
        # The versions and extensions that provide a type, command or value; any one will do.
        self.providers = defaultdict(set)
        # For each enumeration, the names of its values.
        self.enumerants = defaultdict(set)
        self.numbers = {}

        for group in self.root.findall("enums"):
            for enum in children(group, "enum"):
                self._add_value(group.get("name"), enum, CORE)
        for version in children(self.root, "feature"):
            self._add_provider("VK_VERSION_" + version.get("number").replace(".", "_"), version)
        for name, extension in self.extensions.items():
            self._add_provider(name, extension)

    def resolve(self, name):
        while name in self.aliases:
            name = self.aliases[name]
        return name

    def is_portable(self, name):
        """Whether vulkan_core.h declares it."""
        return any(
            provider not in self.extensions or not {"platform", "provisional"} & set(self.extensions[provider].keys())
            for provider in self.providers[name]
        )

    def values_of(self, enumeration):
        """The providers of each of its numbers."""
        values = defaultdict(set)
        for name in self.enumerants[self.resolve(enumeration)]:
            if self.resolve(name) in self.numbers:
                values[self.numbers[self.resolve(name)]] |= self.providers[name]
        return dict(sorted(values.items()))

    def dependencies_of(self, extension):
        """Every extension that it may need, with itself."""
        element = self.extensions[extension]
        named = re.findall(r"\w+", element.get("depends") or element.get("requires") or "")
        return {extension}.union(*(self.dependencies_of(n) for n in named if n in self.extensions))

    def _add_provider(self, provider, element):
        for required in children(element, "require"):
            for item in children(required, "type") + children(required, "command"):
                self.providers[self.resolve(item.get("name"))].add(provider)
            for enum in children(required, "enum[@extends]"):
                self._add_value(enum.get("extends"), enum, provider, element.get("number"))

    def _add_value(self, enumeration, enum, provider, extension_number=None):
        name = enum.get("name")
        self.enumerants[self.resolve(enumeration)].add(name)
        self.providers[name].add(provider)
        if enum.get("alias"):
            self.aliases[name] = enum.get("alias")
        elif enum.get("bitpos"):
            self.numbers[name] = 1 << int(enum.get("bitpos"))
        elif enum.get("offset"):
            block = int(enum.get("extnumber", extension_number)) - 1
            self.numbers[name] = 1_000_000_000 + 1000 * block + int(enum.get("offset"))
        elif re.fullmatch(r"0x[0-9A-Fa-f]+|\d+", enum.get("value")):
            self.numbers[name] = int(enum.get("value"), 0)
