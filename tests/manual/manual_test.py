"""Holds the manual to the tree and the programs. Usage: manual_test.py FOLDER_OF_PROGRAMS"""

import re
import subprocess
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(sys.argv.pop(1))
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
COMMANDS = (ROOT / "docs/commands.md").read_text()
API = (ROOT / "docs/api.md").read_text()

CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.M | re.S)
FLAG = re.compile(r"(?<![\w-])(?:--[a-z][a-z0-9-]*|-[A-Z]\b)")


def prose_of(page: Path) -> str:
    return CODE_BLOCK.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def section(heading: str) -> str:
    """Of the reference for commands, up to the next heading of its level."""
    level = heading.split()[0]
    return COMMANDS.split(f"\n{heading}\n")[1].split(f"\n{level} ")[0]


def flags_in_table(text: str) -> set[str]:
    return set(FLAG.findall(" ".join(re.findall(r"^\| (.*?) \|", text, re.M))))


def help_of(*command: str | Path) -> str:
    return subprocess.check_output([*command, "--help"], text=True)


def flags_in_help(text: str) -> set[str]:
    return set(FLAG.findall(" ".join(re.findall(r"^ +(-\S+)", text, re.M)))) - {"--help"}


def commands_under(*words: str) -> Iterator[tuple[str, set[str]]]:
    """Each command of `kiln` that starts with these words, and its flags."""
    text = help_of(PROGRAMS / "kiln", *words)
    if "SUBCOMMAND" not in text:
        yield " ".join(words), flags_in_help(text)
        return
    for name in re.findall(r"^  ([a-z]+)  ", text, re.M):
        yield from commands_under(*words, name)


def flags_in_synopses() -> dict[str, set[str]]:
    """A synopsis is in a code block with no language, or starts a row of a table."""
    text = section("## `kiln`")
    blocks = [block for block in CODE_BLOCK.findall(text) if block.startswith("```\n")]
    synopses = re.findall(r"^kiln (.*(?:\n .*)*)", "\n".join(blocks), re.M)
    synopses += re.findall(r"^\| `kiln (.*?)`", text, re.M)
    flags: dict[str, set[str]] = {}
    for synopsis in synopses:
        listed = flags.setdefault(re.match(r"[a-z]+( [a-z]+)?", synopsis)[0], set())
        listed.update(FLAG.findall(synopsis))
        if "SETTINGS" in synopsis:
            listed.update(flags_in_table(section("### Settings")))
    return flags


class Manual(unittest.TestCase):
    maxDiff = None

    def test_links_lead_to_files_and_headings(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_the_readme_links_to_every_page(self):
        readme = prose_of(ROOT / "README.md")
        names = [str(page.relative_to(ROOT)) for page in PAGES]
        self.assertEqual([name for name in names if f"]({name})" not in readme], ["README.md"])

    def test_each_command_has_the_flags_of_its_synopsis(self):
        general = flags_in_table(section("## `kiln`").split("\n### ")[0])
        self.assertEqual(flags_in_help(help_of(PROGRAMS / "kiln")), general | {"--version"})
        commands = {name: flags - general for name, flags in commands_under()}
        listed = flags_in_synopses()
        self.assertEqual(set(commands), set(listed))
        for name, flags in commands.items():
            with self.subTest(name):
                self.assertEqual(flags, listed[name])

    def test_the_other_programs_have_the_flags_of_their_tables(self):
        for path in [PROGRAMS / "kilnd", PROGRAMS / "kiln-replay", ROOT / "scripts/kiln-mesa-tree"]:
            with self.subTest(path.name):
                listed = flags_in_table(section(f"## `{path.name}`"))
                self.assertEqual(flags_in_help(help_of(path)), listed)

    def test_every_call_and_function_is_listed(self):
        protos = "".join(path.read_text() for path in ROOT.glob("proto/kiln/v1/*.proto"))
        header = (ROOT / "client/libkiln/include/kiln.h").read_text()
        calls = set(re.findall(r"^ *rpc (\w+)", protos, re.M))
        functions = set(re.findall(r"^\w.* (kiln_\w+)\(", header, re.M))
        self.assertLessEqual({"Compile", "kiln_find"}, calls | functions)
        self.assertLessEqual(calls | functions, set(re.findall(r"`(\w+)`", API)))


if __name__ == "__main__":
    unittest.main()
