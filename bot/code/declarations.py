"""Finds what a line declares and where its block ends, without a parser: for values, and unparsed languages."""

import re
from collections.abc import Sequence

MAX_BLOCK_LINES = 300
_FUNCTIONS = "def|defp|func|fn|fun|function|sub|proc"
_TYPES = "class|struct|enum|interface|trait|type|module|record|object|protocol|extension"
_MODIFIERS = r"(?:(?:export|pub|public|private|protected|static|final|const|let|var|val|local|readonly|#\s*define) +)"
_DECLARATION = re.compile(
    rf"[ \t]*(?:\w+ +){{0,3}}(?:{_FUNCTIONS}) +(?:\([^)]*\) *)?(?:\w+[.:])?(?P<function>\w+)"
    rf"|[ \t]*(?:\w+ +){{0,3}}(?:{_TYPES}) +(?P<type>\w+)"
    rf"|[ \t]{{0,4}}{_MODIFIERS}+(?:[\w<>\[\]]+ +)?(\w+) *[:=( ]"
    r"|[ \t]{0,4}([A-Z_][A-Z0-9_]+) *(?::[^=]+)?=(?!=)"
    r"|(\w+) *(?::[^=]+)?=(?!=)"
)


def declared_on(line: str) -> str | None:
    found = _DECLARATION.match(line[:300])
    return found[found.lastindex or 0] if found else None


def kind_declared_on(line: str) -> str | None:
    """Returns "function" or "type" if the line declares one, or else None."""
    found = _DECLARATION.match(line[:300])
    return found.lastgroup if found else None


def end_of_block(lines: Sequence[str], start: int) -> int:
    """Returns the last line of the block that begins at `start`, judging by indentation. Lines count from 1."""
    indent, end = indent_of(lines[start - 1]), start
    for number, line in enumerate(lines[start : start + MAX_BLOCK_LINES], start + 1):
        if line.strip() and indent_of(line) <= indent:
            closes = indent_of(line) == indent and (line.strip()[0] in ")]}" or line.strip() == "end")
            return number if closes else end
        end = number if line.strip() else end
    return end


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
