"""Finds the keys and names on the lines that the base branch has changed since the last round.

A cache key cannot show these relations. The symbol index has only files in the languages of the change, and does not
know which of a name's users are new.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bot.code.languages import is_code, is_prose, is_test
from bot.code.source import Source
from bot.errors import UsageError
from bot.git.change import Change, ChangedFile, Hunk
from bot.git.patch import DiffLine
from bot.review.findings import Commits
from bot.review.related.edits import Edit, Use, edits_in

MAX_FILES = 2_000
MAX_FILE_BYTES = 300_000


@dataclass(frozen=True)
class _FileKeys:
    path: str
    keys: frozenset[str]
    text: str = ""
    """The text of the whole file, if it is code."""


@dataclass(frozen=True)
class ChangesOnBase:
    settings: list[_FileKeys] = field(default_factory=list)
    """For each data file, the keys whose lines changed."""
    readers: list[_FileKeys] = field(default_factory=list)
    """For each file of code, the keys that its changed lines read."""
    users: dict[tuple[str, Use], list[str]] = field(default_factory=lambda: defaultdict(list))
    """For each name, the files of code whose changed lines use it and do not declare it."""

    def keys_affect(self, edit: Edit, source: Source | None) -> bool:
        """Says whether one of these changed keys affects the edit."""
        if not is_code(edit.path):
            return any(_reads(reader, _FileKeys(edit.path, edit.writes)) for reader in self.readers)
        return any(
            _reads(_FileKeys(edit.path, edit.reads, source.text if source else ""), data) for data in self.settings
        )


def _reads(code: _FileKeys, data: _FileKeys) -> bool:
    """Says whether code reads a data file's key. A plain word such as `name` counts only if it names the file too."""
    shared = code.keys & data.keys
    is_specific = any(not (key.isalpha() and key.islower()) for key in shared)
    return is_specific or (bool(shared) and PurePosixPath(data.path).stem in code.text)


def changes_on_base(change: Change, earlier: Commits | None) -> ChangesOnBase:
    found = ChangesOnBase()
    if not earlier or earlier.base == change.commits.base:
        return found
    on_base = Change(
        change.git, change.commits.model_copy(update={"base": earlier.base, "head": change.commits.base}), change.mask
    )
    try:
        files = [file for file in on_base.files.values() if _is_worth_reading(on_base, file)][:MAX_FILES]
    except UsageError:  # Git no longer has the earlier commit.
        return found
    on_base.compare(files)
    for file in files:
        old, new = (on_base.content(side).decode(errors="replace") if side else "" for side in (file.old, file.new))
        edits = edits_in(file.path, _changed_lines(on_base.hunks(file), old.split("\n"), new.split("\n")), None)
        if is_code(file.path):
            found.readers.append(_FileKeys(file.path, frozenset().union(*(edit.reads for edit in edits)), new or old))
            declared = {symbol.name for edit in edits for symbol in edit.defines}
            for name, use in {each for edit in edits for each in edit.uses}:
                found.users[name, use] += [] if name in declared else [file.path]
        else:
            found.settings.append(_FileKeys(file.path, frozenset().union(*(edit.writes for edit in edits))))
    return found


def _is_worth_reading(on_base: Change, file: ChangedFile) -> bool:
    is_small = all(entry.is_file and on_base.head.size(entry) <= MAX_FILE_BYTES for entry in file.sides)
    return is_small and not is_test(file.path) and not is_prose(file.path)


def _changed_lines(hunks: list[Hunk], old: list[str], new: list[str]) -> list[DiffLine]:
    """Returns the changed lines, unmasked and with no context. No model sees them."""
    texts = [old[line - 1] for hunk in hunks for line in hunk.removed]
    texts += [new[line - 1] for hunk in hunks for line in hunk.added]
    return [DiffLine("+", 0, text, 0) for text in texts]
