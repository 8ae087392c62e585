"""What the analyzers share during one review: the files' bytes, and the account of what was not checked."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bot.code.content import is_binary, pointed_to
from bot.code.languages import is_test
from bot.data import clip, count
from bot.git.change import ChangedFile
from bot.git.tree import MAX_FILE_BYTES, Entry, Tree, Unreadable
from bot.review.analyzers.diagnostic import Diagnostic
from bot.review.context import ReviewContext, one_line
from bot.review.findings import Evidence

_TEST_INPUT = re.compile(r"(?i)(^|[/_.-])(fixtures?|test[_-]?(data|cases|suite)|snapshots?|golden)([/_.-]|$)")
_NAMED_IN_A_NOTE = 5


@dataclass(frozen=True)
class Suspicion:
    """A problem that the change brings in. The analyzer is sure of it unless its diagnostic has a doubt."""

    diagnostic: Diagnostic
    evidence: tuple[Evidence, ...] = ()
    """The quotes, if they are not just the line of the diagnostic."""


class Inspection:
    def __init__(self, context: ReviewContext) -> None:
        self.context, self.change = context, context.change
        self.unchecked: set[str] = set()
        self.notes: list[str] = []

    def text(self, tree: Tree, entry: Entry | None, largest: int = MAX_FILE_BYTES) -> bytes | None:
        """Gives a text file's unmasked bytes, or None if it is absent, binary, in Git LFS, too large or unreadable."""
        if not entry or not entry.is_file or tree.size(entry) > largest:
            return None
        try:
            content = tree.content(entry)
        except Unreadable:
            return None
        return None if is_binary(entry.path, content) or pointed_to(content) else content

    def texts(self, tree: Tree, entries: Iterable[Entry | None]) -> Mapping[str, bytes]:
        present = [entry for entry in entries if entry]
        tree.measure(present)
        return {entry.path: text for entry in present if (text := self.text(tree, entry)) is not None}

    def added_lines(self, path: str) -> set[int]:
        file = self.change.files[path]
        comparable = file if file.old and file.old.is_file else ChangedFile(None, file.new)
        return {line for hunk in self.change.hunks(comparable) for line in hunk.added}

    def leave_out(self, paths: Iterable[str], what_happened: str) -> None:
        """Records that these files were not checked in full, and tells the user. The text ends before a count."""
        if names := sorted(set(paths)):
            self.unchecked.update(names)
            self.notes.append(f"{what_happened} {count(len(names), 'file')}: {some_of(names)}.")


def some_of(names: list[str]) -> str:
    """Lists the first few names, and counts the rest."""
    more = len(names) - _NAMED_IN_A_NOTE
    listed = ", ".join(clip(one_line(name), 200) for name in names[:_NAMED_IN_A_NOTE])
    return f"{listed} and {more:,} more" if more > 0 else listed


def doubt_from_history(file: ChangedFile) -> str:
    """Says why base cannot show what kind of file this is. It is empty for a file that stays where it was."""
    if not file.old or not file.old.is_file:
        return "The file is new, so nothing shows that it has to pass this check."
    if file.old.path != file.path:
        return "The file was renamed, so it may now serve another purpose."
    return ""


def doubt_from_place(path: str) -> str:
    """Says whether the path suggests a test's input. A name can cost a verifier's call, but never hides a finding."""
    return "It may be part of a test, and wrong on purpose." if is_test(path) or _TEST_INPUT.search(path) else ""
