"""Finds the lines of a file that use or define a name, without parsing the file."""

import re
import string

from bot.code.declarations import declared_on
from bot.code.source import Source

_IN_A_WORD = frozenset(string.ascii_letters + string.digits + "_")
_NOT_A_HEADING = re.compile(r"\s*(return|if|else|while|await|new|throw|raise|assert|[/*#])")


def lines_naming(source: Source, name: str, most: int = 50) -> list[int]:
    """Returns the numbers of the first lines that have `name` as a whole word."""
    # Not a regex: compiling one for each name would cost more than all the searching.
    text, line, counted, found = source.text, 1, 0, list[int]()
    at = text.find(name)
    while at >= 0 and len(found) < most:
        end = at + len(name)
        if text[at - 1 : at] not in _IN_A_WORD and text[end : end + 1] not in _IN_A_WORD:
            line, counted = line + text.count("\n", counted, at), at
            if line not in found[-1:]:
                found.append(line)
        at = text.find(name, end)
    return found


def may_define(source: Source, name: str) -> bool:
    """Says whether a file may define a name. This quick test avoids parsing most files that only use it."""
    lines = (source.lines[line - 1] for line in lines_naming(source, name, 200))
    return any(declared_on(line) == name or _is_heading(line, name) for line in lines)


def _is_heading(line: str, name: str) -> bool:
    """Says whether a line starts a function that has no keyword, such as `static int *name(` or `async name(a) {`."""
    before, found, after = line.partition(f"{name}(")
    is_a_call = re.search(r"[=.(,]", before) or after.rstrip().endswith(";") or _NOT_A_HEADING.match(line)
    return bool(found) and not is_a_call
