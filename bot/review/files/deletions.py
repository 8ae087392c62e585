"""Decides which deleted files are shown only by what they declared."""

from collections.abc import Iterable, Sequence

from bot.code.source import Source, parsed_together
from bot.git.change import Change, ChangedFile
from bot.git.patch import DiffLine

MAX_DELETED_BYTES = 16_000
"""If a change's deleted files are no larger than this together, all are shown whole."""
_SMALL_BYTES = 400


def only_outlined(change: Change, files: Iterable[ChangedFile]) -> set[str]:
    """Returns the deleted files whose text is left out. One whose code seems to have moved is not among them."""
    files = list(files)
    sizes = {file.path: change.base.size(file.old) for file in files if file.old and not file.new}
    if sum(sizes.values()) <= MAX_DELETED_BYTES:
        return set()
    deleted = {path: change.base.source(path) for path, size in sizes.items() if size > _SMALL_BYTES}
    kept = {file: change.head.source(file.path) for file in files if file.new}
    list(parsed_together([*deleted.values(), *kept.values()]))
    declared = {path: _declared(source) for path, source in deleted.items()}
    wanted, new = set().union(*declared.values()), set[str]()
    for file, source in kept.items():
        if names := _declared(source) & wanted:  # Only then is the old version worth parsing.
            new |= names - (_declared(change.base.source(file.old.path)) if file.old else set())
    return {path for path, names in declared.items() if 4 * len(names & new) <= len(names)}


def declarations(patch: Sequence[DiffLine], source: Source) -> list[DiffLine]:
    """Returns the lines of a deleted file that declare its functions, types and constants."""
    found = source.outline.definitions
    outer = (each for each in found if each.name and all(f == each for f in source.functions_at(each.start)))
    named = {
        next((line for line in range(each.start, each.end + 1) if each.name in source.lines[line - 1]), each.start)
        for each in outer
    }
    return [line for line in patch if line.number in named]


def _declared(source: Source) -> set[str]:
    """Returns the names that a file of code defines."""
    return {name for name in source.by_name if name and not name.startswith("__")}
