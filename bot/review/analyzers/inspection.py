"""Gives analyzers the content of files during one review, and records what they could not check."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

from bot.code.content import is_binary, lfs_object_id
from bot.code.languages import is_test
from bot.data import clip, count
from bot.git.change import ChangedFile
from bot.git.tree import MAX_FILE_BYTES, Tree, TreeEntry, Unreadable
from bot.review.context import ReviewContext, one_line

_TEST_INPUT = re.compile(r"(?i)(^|[/_.-])(fixtures?|test[_-]?(data|cases|suite)|snapshots?|golden)([/_.-]|$)")
_NAMED_IN_A_NOTE = 5


class Inspection:
    def __init__(self, context: ReviewContext) -> None:
        self.context, self.change = context, context.change
        self.head_files = {path: f.new for path, f in self.change.files.items() if f.new and f.new.is_file}
        """The changed files that are regular files at head."""
        self.unchecked: set[str] = set()
        self.notes: list[str] = []

    @cached_property
    def head_texts(self) -> Mapping[str, bytes]:
        """Returns the unmasked content at head of the changed files that parsers may check."""
        entries = [entry for path, entry in self.head_files.items() if self.context.discovery.is_analyzable(path)]
        texts = self.texts(self.change.head, entries)
        self.unchecked.update(entry.path for entry in entries if entry.path not in texts)
        return texts

    def text(self, tree: Tree, entry: TreeEntry | None, largest: int = MAX_FILE_BYTES) -> bytes | None:
        """Returns a file's unmasked bytes, or None if it is missing, binary, in Git LFS, too large or unreadable."""
        if not entry or not entry.is_file or tree.size(entry) > largest:
            return None
        try:
            content = tree.content(entry)
        except Unreadable:
            return None
        return None if is_binary(entry.path, content) or lfs_object_id(content) else content

    def texts(self, tree: Tree, entries: Iterable[TreeEntry | None]) -> Mapping[str, bytes]:
        present = [entry for entry in entries if entry]
        tree.measure(present)
        return {entry.path: text for entry in present if (text := self.text(tree, entry)) is not None}

    def added_lines(self, path: str) -> set[int]:
        file = self.change.files[path]
        comparable = file if file.old and file.old.is_file else ChangedFile(None, file.new)
        return {line for hunk in self.change.hunks(comparable) for line in hunk.added}

    def leave_out(self, paths: Iterable[str], what_happened: str) -> None:
        """Records files that were not checked in full, in a note that has `what_happened` and then their count."""
        if names := sorted(set(paths)):
            self.unchecked.update(names)
            self.notes.append(f"{what_happened} {count(len(names), 'file')}: {some_of(names)}.")


def some_of(names: list[str]) -> str:
    """Lists the first few names, and counts the rest."""
    more = len(names) - _NAMED_IN_A_NOTE
    listed = ", ".join(clip(one_line(name), 200) for name in names[:_NAMED_IN_A_NOTE])
    return f"{listed} and {more:,} more" if more > 0 else listed


def doubt_from_history(file: ChangedFile) -> str:
    """Returns a doubt for a new or renamed file, since base does not show what it is for, or else ""."""
    if not file.old or not file.old.is_file:
        return "The file is new, so nothing shows that it has to pass this check."
    if file.old.path != file.path:
        return "The file was renamed, so it may now serve another purpose."
    return ""


def doubt_from_path(path: str) -> str:
    """Returns a doubt if the path suggests test data. A file's name can cause a verifier call, but hides nothing."""
    return "It may be part of a test, and wrong on purpose." if is_test(path) or _TEST_INPUT.search(path) else ""
