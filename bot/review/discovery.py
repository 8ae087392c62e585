"""Sorts the changed files: to be reviewed, skipped for a reason, or source that cannot be read."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import dataclass, field
from typing import Literal

from bot.data import Data
from bot.repo.change import Change, ChangedFile
from bot.repo.languages import is_code
from bot.repo.tree import LINK, MAX_FILE_BYTES, Entry, Tree, Unreadable
from bot.review.exemptions import GENERATED, LOCK, Exemptions, is_source, may_be_bulk_data

BULK_CHARS = 100_000
BULK = "bulk data"


class FileAccount(Data):
    path: str
    status: Literal["reviewed", "reused", "skipped", "unreviewed"]
    reason: str | None = None


@dataclass
class Discovery:
    reviewable: dict[str, ChangedFile] = field(default_factory=dict)
    left_out: dict[str, FileAccount] = field(default_factory=dict)

    def is_analyzable(self, path: str) -> bool:
        """No reviewer reads a lock file, but a conflict marker in one is still worth knowing about."""
        return path in self.reviewable or self.left_out[path].reason in (LOCK, GENERATED, BULK)


def discover(change: Change, exemptions: Exemptions) -> Discovery:
    found = Discovery()
    sides = (
        (tree, entry)
        for file in change.files.values()
        for tree, entry in ((change.base, file.old), (change.head, file.new))
    )
    change.git.have_at_hand(
        {entry.sha: tree.size(entry) for tree, entry in sides if entry and entry.is_file and is_source(entry)}
    )
    for path, file in change.files.items():
        if file.old and file.new and not file.new.is_file and _is_text(change.base, file.old):
            file = ChangedFile(file.old, None)  # What a link replaces is read as deleted.
        reason = _nothing_to_read(change, file) or exemptions.reason(file)
        if account := _skipped(file, reason) if reason else _unreadable(change, file):
            found.left_out[path] = account
        else:
            # What replaces a link, a binary or a giant is read as a new file.
            readable_before = file.old and _is_text(change.base, file.old)
            found.reviewable[path] = file if readable_before else ChangedFile(None, file.new)
    change.compare(list(found.reviewable.values()))
    for path, file in list(found.reviewable.items()):
        if may_be_bulk_data(file.sides[-1]) and _changed_chars(change, file) > BULK_CHARS:
            found.left_out[path] = _skipped(found.reviewable.pop(path), BULK)
    return found


def _nothing_to_read(change: Change, file: ChangedFile) -> str | None:
    last = file.sides[-1]
    if not last.is_file:
        return "symbolic link" if last.mode == LINK else "submodule"
    if change.head.is_secret(file.path) and not is_code(file.path):
        return "credentials file, never read"
    if file.old and file.new and file.old.sha == file.new.sha:
        return "only its mode changed" if file.old.path == file.new.path else f"{file.how}, with no edits"
    if len(file.sides) == 1 and (change.head if file.new else change.base).size(last) == 0:
        return "empty file"
    return None


def _unreadable(change: Change, file: ChangedFile) -> FileAccount | None:
    tree, entry = change.head if file.new else change.base, file.sides[-1]
    if _is_text(tree, entry):
        return None
    if tree.is_secret(entry.path):
        return FileAccount(path=file.path, status="unreviewed", reason="it was a credentials file, so it is never read")
    too_large = tree.size(entry) > MAX_FILE_BYTES
    if file.new and (is_source(entry) or (not too_large and _is_meant_as_text(change, file))):
        cause = "over 2 MB; split it, or ignore it in the config" if too_large else "has NUL bytes; save it as UTF-8"
        return FileAccount(path=file.path, status="unreviewed", reason=cause)
    if too_large:
        return _skipped(file, BULK if may_be_bulk_data(entry) else "binary or bulk data, over 2 MB")
    return _skipped(file, "binary")


def _is_meant_as_text(change: Change, file: ChangedFile) -> bool:
    """A script must not escape review by holding a NUL byte."""
    content = change.content(file.sides[-1])
    if may_be_bulk_data(file.sides[-1]):
        return False
    was_text = file.old is not None and _is_text(change.base, file.old)
    return was_text or content.startswith((b"#!", BOM_UTF16_LE, BOM_UTF16_BE))


def _is_text(tree: Tree, entry: Entry) -> bool:
    try:
        tree.readable(entry.path)
    except Unreadable:
        return False
    return True


def _changed_chars(change: Change, file: ChangedFile) -> int:
    total = 0
    for hunk in change.hunks(file):
        for tree, entry, lines in ((change.base, file.old, hunk.removed), (change.head, file.new, hunk.added)):
            if entry:
                total += sum(len(line) + 1 for line in tree.source(entry.path).between(lines.start, lines.stop - 1))
    return total


def _skipped(file: ChangedFile, reason: str) -> FileAccount:
    return FileAccount(path=file.path, status="skipped", reason=reason)
