"""Where a name is defined or used in one file: by its outline where there is a grammar, and by its text elsewhere."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from bot.repo.declarations import declared_on, end_of_block
from bot.repo.outline import Definition
from bot.repo.source import Source

_NOT_A_HEADING = re.compile(r"\s*(return|if|else|while|await|new|throw|raise|assert|[/*#])")


def lines_naming(source: Source, name: str, most: int = 50) -> list[int]:
    return list(islice(_lines_naming(source, name), most))


def _lines_naming(source: Source, name: str) -> Iterator[int]:
    text, line, counted, last = source.text, 1, 0, 0
    for found in _word(name).finditer(text):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        if line != last:
            yield (last := line)


def may_define(source: Source, name: str) -> bool:
    """A cheap look that saves parsing most files that only use a name."""
    lines = (source.lines[line - 1] for line in lines_naming(source, name, 200))
    return any(declared_on(line) == name or _is_heading(line, name) for line in lines)


def definitions_of(source: Source, name: str) -> list[Definition]:
    if parsed := source.by_name.get(name):
        return parsed
    declared = (line for line in lines_naming(source, name, 200) if declared_on(source.lines[line - 1]) == name)
    return [
        Definition(name, line, end_of_block(source.lines, line), False)
        for line in declared
        if not source.functions_at(line)
    ]


def _is_heading(line: str, name: str) -> bool:
    """Such as `static int *name(` or `async name(a) {`, which no keyword marks."""
    before, found, after = line.partition(f"{name}(")
    return (
        bool(found)
        and not re.search(r"[=.(,]", before)
        and not after.rstrip().endswith(";")
        and not _NOT_A_HEADING.match(line)
    )


@lru_cache(maxsize=20_000)
def _word(name: str) -> re.Pattern[str]:
    # The look-behind comes after the name, so that the engine can skip ahead to it.
    escaped = re.escape(name)
    return re.compile(rf"{escaped}(?<!\w{escaped})(?!\w)")
