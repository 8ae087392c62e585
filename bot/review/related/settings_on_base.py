"""Finds the keys in data files and code that the base branch has changed since the last round.

The symbol index has only files in the languages of the change, so it cannot show these relations.
"""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bot.code.languages import is_code, is_prose, is_test
from bot.code.source import Source
from bot.errors import UsageError
from bot.git.change import Change, ChangedFile, Hunk
from bot.git.patch import DiffLine
from bot.review.findings import Commits
from bot.review.related.edits import Edit, edits_in

MAX_FILES = 2_000
MAX_FILE_BYTES = 300_000


@dataclass(frozen=True)
class _Use:
    path: str
    keys: frozenset[str]
    text: str = ""
    """The text of the whole file, if it is code."""


@dataclass(frozen=True)
class KeysOnBase:
    settings: list[_Use] = field(default_factory=list)
    """For each data file, the keys whose lines changed."""
    readers: list[_Use] = field(default_factory=list)
    """For each file of code, the keys that its changed lines read."""

    def affect(self, edit: Edit, source: Source | None) -> bool:
        """Says whether one of these changed keys affects the edit."""
        if not is_code(edit.path):
            return any(_reads(reader, _Use(edit.path, edit.writes)) for reader in self.readers)
        return any(_reads(_Use(edit.path, edit.reads, source.text if source else ""), data) for data in self.settings)


def _reads(code: _Use, data: _Use) -> bool:
    """Says whether code reads a data file's key. A plain word such as `name` counts only if it names the file too."""
    shared = code.keys & data.keys
    is_specific = any(not (key.isalpha() and key.islower()) for key in shared)
    return is_specific or (bool(shared) and PurePosixPath(data.path).stem in code.text)


def keys_changed_on_base(change: Change, earlier: Commits | None) -> KeysOnBase:
    keys = KeysOnBase()
    if not earlier or earlier.base == change.commits.base:
        return keys
    on_base = Change(
        change.git, change.commits.model_copy(update={"base": earlier.base, "head": change.commits.base}), change.mask
    )
    try:
        files = [file for file in on_base.files.values() if _may_hold_keys(on_base, file)][:MAX_FILES]
    except UsageError:  # Git no longer has the earlier commit.
        return keys
    on_base.compare(files)
    for file in files:
        old, new = (on_base.content(side).decode(errors="replace") if side else "" for side in (file.old, file.new))
        edits = edits_in(file.path, _changed_lines(on_base.hunks(file), old.split("\n"), new.split("\n")), None)
        if is_code(file.path):
            keys.readers.append(_Use(file.path, frozenset().union(*(edit.reads for edit in edits)), new or old))
        else:
            keys.settings.append(_Use(file.path, frozenset().union(*(edit.writes for edit in edits))))
    return keys


def _may_hold_keys(on_base: Change, file: ChangedFile) -> bool:
    is_small = all(entry.is_file and on_base.head.size(entry) <= MAX_FILE_BYTES for entry in file.sides)
    return is_small and not is_test(file.path) and not is_prose(file.path)


def _changed_lines(hunks: list[Hunk], old: list[str], new: list[str]) -> list[DiffLine]:
    """Returns the changed lines, unmasked and with no context. No model sees them."""
    texts = [old[line - 1] for hunk in hunks for line in hunk.removed]
    texts += [new[line - 1] for hunk in hunks for line in hunk.added]
    return [DiffLine("+", 0, text, 0) for text in texts]
