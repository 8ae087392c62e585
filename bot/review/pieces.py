"""A piece is a run of rows from one file's patch: the unit that is bundled, read, remembered and accounted for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from bot.data import Data, clip
from bot.repo.patch import Row
from bot.review.listing import GROUPED_FILES, folder_move
from bot.review.subject import Subject, one_line

BUNDLE_CHARS = 48_000
PIECE_CHARS = 6_000
"""Past this, a patch is remembered in parts, so that one edited line does not have all of it read again."""
MAX_IMPORT_LINES = 40
_SMALLEST_HALF_ROWS = 10
_MARGIN_CHARS = 8
_IN_ANY_IMPORT = {"import", "from", "as", "use", "type", "include"}
_WORD = re.compile(r"\w+")


class Piece(Data):
    path: str
    start: int
    stop: int
    also: tuple[str, ...] = ()
    """Other files with the very same edit, for which this piece stands."""

    def rows(self, subject: Subject) -> list[Row]:
        return subject.patch(self.path)[self.start : self.stop]


def size_of(rows: Sequence[Row]) -> int:
    return sum(len(row.text) for row in rows) + _MARGIN_CHARS * len(rows)


def pieces_of(subject: Subject, path: str) -> Iterator[Piece]:
    """The whole patch, or for a long one, runs that end between hunks or between top-level definitions."""
    start = size = 0
    rows = subject.patch(path)
    for index, row in enumerate(rows):
        at_top_level = index and not rows[index - 1].text and rows[index - 1].sign != "…" and row.text[:1].strip()
        length = len(row.text) + _MARGIN_CHARS
        if (size > PIECE_CHARS and (row.sign == "…" or at_top_level)) or (size and size + length > BUNDLE_CHARS):
            yield Piece(path=path, start=start, stop=index)
            start, size = index, 0
        size += length
    yield Piece(path=path, start=start, stop=len(rows))


def halves(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Nothing, if they cannot be made smaller."""
    if len(pieces) > 1:
        return [list(pieces[: len(pieces) // 2]), list(pieces[len(pieces) // 2 :])]
    (piece,) = pieces
    middle = (piece.start + piece.stop) // 2
    if middle - piece.start < _SMALLEST_HALF_ROWS:
        return []
    return [[piece.model_copy(update={"stop": middle})], [piece.model_copy(update={"start": middle})]]


def render(subject: Subject, pieces: Sequence[Piece]) -> str:
    moves = alike_moves(subject, [piece.path for piece in pieces])
    told = {path for _, *others in moves.values() for path in others}
    firsts = {paths[0]: (move, len(paths) - 1) for move, paths in moves.items()}
    parts = []
    for path, own in groupby((piece for piece in pieces if piece.path not in told), key=lambda piece: piece.path):
        parts.append(_file(subject, path, list(own)))
        if path in firsts:
            move, others = firsts[path]
            parts[-1] += f"\n{others:,} more files are {move} in the same way, and no line was found to name them."
    return "\n\n".join(parts)


def alike_moves(subject: Subject, paths: Sequence[str]) -> dict[str, list[str]]:
    """Groups the files that only move with their folder, so that one can stand for many."""
    groups = defaultdict(list)
    for path in dict.fromkeys(paths):
        if (move := folder_move(subject.change.files[path])) and not subject.left_behind(path):
            groups[move].append(path)
    return {move: paths for move, paths in groups.items() if len(paths) >= GROUPED_FILES}


def _file(subject: Subject, path: str, pieces: list[Piece]) -> str:
    lines = _imports(subject, path, [row for piece in pieces for row in piece.rows(subject)])
    shown_to = -1 if lines else pieces[0].start
    for piece in pieces:
        rows = [str(row) for row in piece.rows(subject)]
        lines += rows if piece.start == shown_to or rows[:1] == ["…"] else ["…", *rows]
        shown_to = piece.stop
    whole = sum(piece.stop - piece.start for piece in pieces) == len(subject.patch(path))
    part = "" if whole else "; part of a long diff, whose other parts are reviewed apart"
    if unread := subject.discovery.unread.get(path):
        part += f"; its content is not shown: {unread}"
    if pieces[0].start == 0:
        lines += mentions_of(subject, path)
    if also := pieces[0].also:
        others = clip(one_line(", ".join(also)), 6_000)
        lines.append(
            f"The very same lines are changed in {len(also)} more files. Check any where they may not fit: {others}"
        )
    return "\n".join([f"=== {subject.heading(path)[:-1]}{part})", *lines])


def mentions_of(subject: Subject, path: str) -> list[str]:
    """Shows the lines that seem to rely on where a file was."""
    lines = [f"In {one_line(holder)}:\n{row}" for holder, row in subject.left_behind(path)]
    return (
        ["These lines at head may still rely on its old path. A program found them by name.", *lines] if lines else []
    )


def state_of(subject: Subject, path: str) -> str:
    """Gives what a review of the file depends on, apart from its rows."""
    return subject.facts(path)


def _imports(subject: Subject, path: str, rows: Sequence[Row]) -> list[str]:
    """Those that the rows have a use for."""
    if not rows or not subject.discovery.reviewable[path].new:
        return []
    source = subject.change.head.source(path)
    if not (above := [line for line in source.outline.import_lines if line < rows[0].at]):
        return []
    used = set(_WORD.findall(" ".join(row.text for row in rows))) - _IN_ANY_IMPORT | {"__future__"}
    above = [line for line in above if used.intersection(_WORD.findall(source.lines[line - 1]))][:MAX_IMPORT_LINES]
    return [clip(row, 200) for line in above for row in source.numbered(line, line)]
