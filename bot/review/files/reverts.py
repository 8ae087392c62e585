"""Finds what an earlier round's change did and this one no longer does. Such a difference shows in no patch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from bot.data import clip, count
from bot.errors import UsageError
from bot.git.change import Change, ChangedFile
from bot.git.patch import DiffLine, patch_of
from bot.git.tree import Unreadable
from bot.review.context import ReviewContext, one_line
from bot.review.findings import Commits

MAX_FILE_CHARS = 4_000
MAX_CHARS = 24_000
"""Past these only names are given. The code is as at base again, so all that can be wrong is what relied on it."""
_HEADING = """\
# Taken back since the last round

An earlier commit of this change made the edits below, and the author has undone them. `-` is what that commit had, \
and cannot be quoted. `+` is the code as it is now, and as it was at base. Check that nothing that is still in the \
change relied on them, or needed them."""


@dataclass(frozen=True)
class Revert:
    path: str
    rows: list[DiffLine]
    """From the earlier head to this one. There are none for a file that cannot be shown."""
    has_left: bool
    """The file is no longer part of the change at all."""

    def __str__(self) -> str:
        state = "no longer part of the change" if self.has_left else "partly taken back"
        return clip("\n".join([f"=== {one_line(self.path)} ({state})", *map(str, self.rows)]), MAX_FILE_CHARS)


def reverts_since(context: ReviewContext, earlier: Commits | None, ignore: Sequence[str]) -> list[Revert]:
    """Gives nothing if git no longer has the earlier commits. The relations of what is left are checked even so."""
    change = context.change
    if not earlier or earlier.head == change.commits.head:
        return []
    before = Change(change.git, change.commits.model_copy(update=dict(earlier)), change.mask)
    since = Change(change.git, change.commits.model_copy(update={"base": earlier.head}), change.mask)
    since.head = change.tree("head")
    try:
        since.base = before.tree("head")
        paths = {side.path for file in before.files.values() for side in file.sides}
        touched = [file for file in since.files.values() if file.sides[0].path in paths]
    except UsageError:
        return []
    then = ReviewContext(before, ignore)
    return [revert for file in touched if (revert := _revert(context, then, since, file))]


def _revert(now: ReviewContext, then: ReviewContext, since: Change, file: ChangedFile) -> Revert | None:
    has_left = file.path not in now.change.files
    if not (has_left or file.path in now.discovery.reviewable):
        return None
    try:
        sections = list(_sections(patch_of(since, file)))
    except Unreadable:
        sections = []
    # A difference beside a line that the change still edits is in that file's patch, which is read again anyway.
    edited = {row.at + step for row in now.patch(file.path) if row.changed for step in (-1, 0, 1)}
    unseen = [rows for rows in sections if any(row.changed and row.at not in edited for row in rows)]
    if not (unseen or has_left) or file.sides[0].path in then.discovery.left_out:
        return None
    earlier = [row for row in then.patch(file.sides[0].path) if row.changed and row.text.strip()]
    added = {row.number for row in earlier if row.sign == "+"}
    removed = {row.text for row in earlier if row.sign == "-"}

    def undoes(row: DiffLine) -> bool:
        """Other people's work, which a rebase brings in, undoes nothing."""
        is_undone = row.number in added if row.sign == "-" else row.sign == "+" and row.text in removed
        return is_undone and row.at not in edited

    rows = [row for section in unseen if any(map(undoes, section)) for row in (*section, DiffLine("…", 0, "", 0))]
    return Revert(file.path, rows, has_left) if rows or (has_left and not (earlier and sections)) else None


def _sections(rows: list[DiffLine]) -> Iterator[list[DiffLine]]:
    return (list(section) for is_a_gap, section in groupby(rows, key=lambda row: row.sign == "…") if not is_a_gap)


def render_reverts(reverts: list[Revert]) -> str:
    """Writes them as a section of a reviewer's prompt."""
    parts, room = [_HEADING], MAX_CHARS
    for number, revert in enumerate(reverts):
        if room < 0:
            rest = reverts[number:]
            parts.append(clip(f"And {count(len(rest), 'file')}: {one_line(', '.join(r.path for r in rest))}", 6_000))
            break
        parts.append(str(revert))
        room -= len(parts[-1])
    return "\n\n".join(parts)
