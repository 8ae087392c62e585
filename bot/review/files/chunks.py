"""A piece is a run of rows from one file's patch: the unit that is bundled, read, remembered and accounted for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from bot.data import Data, clip
from bot.git.patch import DiffLine
from bot.review.context import ReviewContext, one_line
from bot.review.files.listing import GROUPED_FILES, folder_move

BUNDLE_CHARS = 48_000
PIECE_CHARS = 6_000
"""Past this, a patch is remembered in parts, so that one edited line does not have all of it read again."""
MAX_IMPORT_LINES = 40
_SMALLEST_HALF_ROWS = 10
_MARGIN_CHARS = 8
_IN_ANY_IMPORT = {"import", "from", "as", "use", "type", "include"}
_WORD = re.compile(r"\w+")


class DiffChunk(Data):
    path: str
    start: int
    stop: int
    also: tuple[str, ...] = ()
    """Other files with the very same edit, for which this piece stands."""

    def rows(self, context: ReviewContext) -> list[DiffLine]:
        return context.patch(self.path)[self.start : self.stop]


def size_of(rows: Sequence[DiffLine]) -> int:
    return sum(len(row.text) for row in rows) + _MARGIN_CHARS * len(rows)


def chunks_of(context: ReviewContext, path: str) -> Iterator[DiffChunk]:
    """The whole patch, or for a long one, runs that end between hunks or between top-level definitions."""
    start = size = 0
    rows = context.patch(path)
    for index, row in enumerate(rows):
        at_top_level = index and not rows[index - 1].text and rows[index - 1].sign != "…" and row.text[:1].strip()
        length = len(row.text) + _MARGIN_CHARS
        if (size > PIECE_CHARS and (row.sign == "…" or at_top_level)) or (size and size + length > BUNDLE_CHARS):
            yield DiffChunk(path=path, start=start, stop=index)
            start, size = index, 0
        size += length
    yield DiffChunk(path=path, start=start, stop=len(rows))


def halves(chunks: Sequence[DiffChunk]) -> list[list[DiffChunk]]:
    """Nothing, if they cannot be made smaller."""
    if len(chunks) > 1:
        return [list(chunks[: len(chunks) // 2]), list(chunks[len(chunks) // 2 :])]
    (chunk,) = chunks
    middle = (chunk.start + chunk.stop) // 2
    if middle - chunk.start < _SMALLEST_HALF_ROWS:
        return []
    return [[chunk.model_copy(update={"stop": middle})], [chunk.model_copy(update={"start": middle})]]


def render(context: ReviewContext, chunks: Sequence[DiffChunk]) -> str:
    moves = alike_moves(context, [chunk.path for chunk in chunks])
    told = {path for _, *others in moves.values() for path in others}
    firsts = {paths[0]: (move, len(paths) - 1) for move, paths in moves.items()}
    parts = []
    for path, own in groupby((chunk for chunk in chunks if chunk.path not in told), key=lambda chunk: chunk.path):
        parts.append(_file(context, path, list(own)))
        if path in firsts:
            move, others = firsts[path]
            parts[-1] += f"\n{others:,} more files are {move} in the same way, and no line was found to name them."
    return "\n\n".join(parts)


def alike_moves(context: ReviewContext, paths: Sequence[str]) -> dict[str, list[str]]:
    """Groups the files that only move with their folder, so that one can stand for many."""
    groups = defaultdict(list)
    for path in dict.fromkeys(paths):
        if (move := folder_move(context.change.files[path])) and not context.left_behind(path):
            groups[move].append(path)
    return {move: paths for move, paths in groups.items() if len(paths) >= GROUPED_FILES}


def _file(context: ReviewContext, path: str, chunks: list[DiffChunk]) -> str:
    lines = _imports(context, path, [row for chunk in chunks for row in chunk.rows(context)])
    shown_to = -1 if lines else chunks[0].start
    for chunk in chunks:
        rows = [str(row) for row in chunk.rows(context)]
        lines += rows if chunk.start == shown_to or rows[:1] == ["…"] else ["…", *rows]
        shown_to = chunk.stop
    whole = sum(chunk.stop - chunk.start for chunk in chunks) == len(context.patch(path))
    part = "" if whole else "; part of a long diff, whose other parts are reviewed apart"
    if unread := context.discovery.unread.get(path):
        part += f"; its content is not shown: {unread}"
    if chunks[0].start == 0:
        lines += mentions_of(context, path)
    if also := chunks[0].also:
        others = clip(one_line(", ".join(also)), 6_000)
        lines.append(
            f"The very same lines are changed in {len(also)} more files. Check any where they may not fit: {others}"
        )
    return "\n".join([f"=== {context.heading(path)[:-1]}{part})", *lines])


def mentions_of(context: ReviewContext, path: str) -> list[str]:
    """Shows the lines that seem to rely on where a file was."""
    lines = [f"In {one_line(holder)}:\n{row}" for holder, row in context.left_behind(path)]
    return (
        ["These lines at head may still rely on its old path. A program found them by name.", *lines] if lines else []
    )


def state_of(context: ReviewContext, path: str) -> str:
    """Gives what a review of the file depends on, apart from its rows."""
    return context.facts(path)


def _imports(context: ReviewContext, path: str, rows: Sequence[DiffLine]) -> list[str]:
    """Those that the rows have a use for."""
    if not rows or not context.discovery.reviewable[path].new:
        return []
    source = context.change.head.source(path)
    if not (above := [line for line in source.outline.import_lines if line < rows[0].at]):
        return []
    used = set(_WORD.findall(" ".join(row.text for row in rows))) - _IN_ANY_IMPORT | {"__future__"}
    above = [line for line in above if used.intersection(_WORD.findall(source.lines[line - 1]))][:MAX_IMPORT_LINES]
    return [clip(row, 200) for line in above for row in source.numbered(line, line)]
