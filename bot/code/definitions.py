"""Where a name stands in one file, found without parsing it."""

import re
import string
from collections.abc import Iterator
from itertools import islice

from bot.code.declarations import declared_on
from bot.code.source import Source

_IN_A_WORD = frozenset(string.ascii_letters + string.digits + "_")
_NOT_A_HEADING = re.compile(r"\s*(return|if|else|while|await|new|throw|raise|assert|[/*#])")


def lines_naming(source: Source, name: str, most: int = 50) -> list[int]:
    return list(islice(_lines_naming(source, name), most))


def _lines_naming(source: Source, name: str) -> Iterator[int]:
    # Not a regex: compiling one for each name would cost more than all the searching.
    text, line, counted, last = source.text, 1, 0, 0
    at = text.find(name)
    while at >= 0:
        end = at + len(name)
        if text[at - 1 : at] not in _IN_A_WORD and text[end : end + 1] not in _IN_A_WORD:
            line, counted = line + text.count("\n", counted, at), at
            if line != last:
                yield (last := line)
        at = text.find(name, end)


def may_define(source: Source, name: str) -> bool:
    """A cheap look that saves parsing most files that only use a name."""
    lines = (source.lines[line - 1] for line in lines_naming(source, name, 200))
    return any(declared_on(line) == name or _is_heading(line, name) for line in lines)


def _is_heading(line: str, name: str) -> bool:
    """Such as `static int *name(` or `async name(a) {`, which no keyword marks."""
    before, found, after = line.partition(f"{name}(")
    return (
        bool(found)
        and not re.search(r"[=.(,]", before)
        and not after.rstrip().endswith(";")
        and not _NOT_A_HEADING.match(line)
    )
