"""Builds a file's diff as numbered lines, with the unchanged lines that explain each edit."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from bot.code.notebook import CELL_MARK
from bot.code.outline import Definition, Outline
from bot.code.source import Source
from bot.data import clip
from bot.git.change import Change, ChangedFile, Hunk
from bot.git.surroundings import CONTEXT_LINES, WIDE, Reach, surroundings
from bot.git.tree import Tree, TreeEntry

MAX_CONTEXT_CHARS = 2_000
"""The limit for an unchanged line. A changed line is never cut."""
LEGEND = "'+' marks an added line, '-' a removed one. Removed lines carry their number at base, all others at head."


class DiffLine(NamedTuple):
    sign: Literal["+", "-", " ", "…"]
    number: int
    text: str
    at: int
    """Its position at head: its own number, or for a removed line the number of the next line."""

    def __str__(self) -> str:
        return self.sign if self.sign == "…" else f"{self.sign}{self.number}| {self.text}"

    @property
    def changed(self) -> bool:
        return self.sign in "+-"

    @property
    def counts_for(self) -> int:
        """Returns the head line that it belongs to. For a removed line that is the one before, in the same function."""
        return self.at - (self.sign == "-")


def patch_of(change: Change, file: ChangedFile, reach: Reach | None = None) -> list[DiffLine]:
    old = change.base.source(file.old.path) if file.old else Source("", "")
    new = change.head.source(file.new.path) if file.new else Source("", "")
    if old.cells is not None or new.cells is not None:
        return _patch_of_cells(change, file, old, new)
    return _patch(change.hunks(file) if file.old or file.new else [], old, new, reach, is_new=not file.old)


def _patch_of_cells(change: Change, file: ChangedFile, old: Source, new: Source) -> list[DiffLine]:
    """Compares only a notebook's cells, and then gives each diff line its line number in the real file."""
    hunks = change.compare_texts(_cell_text(change.base, file.old), _cell_text(change.head, file.new))
    before, now = (source.numbers(1, len(source.lines)) for source in (old, new))
    places = [*now, now[-1] + 1 if now else 1]
    return [
        DiffLine(sign, number and (before if sign == "-" else now)[number - 1], text, places[at - 1])
        for sign, number, text, at in _patch(hunks, _cells_alone(old), _cells_alone(new), WIDE, is_new=not file.old)
    ]


def _cell_text(tree: Tree, entry: TreeEntry | None) -> str:
    """Returns the text of a notebook's cells. It is unmasked, so that an edit inside a masked value counts."""
    if not entry:
        return ""
    if (cells := tree.cells(entry.path)) is None:
        return "".join(f"{line}\n" for line in tree.source(entry.path).lines)
    lines = groupby(cells, key=lambda line: line.number)
    return "".join("\0".join(line.text for line in shared) + "\n" for _, shared in lines)


def _cells_alone(notebook: Source) -> Source:
    """Returns a source with only the cells. Each counts as a function, so that a changed cell is shown whole."""
    source = Source(notebook.path, "")
    source.lines = [notebook.lines[number - 1] for number in notebook.numbers(1, len(notebook.lines))]
    starts = [number for number, line in enumerate(source.lines, 1) if line.startswith(CELL_MARK)]
    cells = pairwise([*starts, len(source.lines) + 1])
    source.outline = Outline([Definition("", start, stop - 1, True) for start, stop in cells], [])
    return source


def _patch(hunks: list[Hunk], old: Source, new: Source, reach: Reach | None, *, is_new: bool) -> list[DiffLine]:
    shown = set(range(len(new.lines) + 1)) if is_new else surroundings(hunks, old, new, reach)
    for before, after in pairwise(sorted(shown | {hunk.added.start for hunk in hunks})):
        if after - before <= CONTEXT_LINES + 1:  # A gap this short saves nothing, and breaks the code up.
            shown.update(range(before, after))
    return list(_with_gaps(_diff_lines(hunks, old, new, shown)))


def _diff_lines(hunks: list[Hunk], old: Source, new: Source, shown: set[int]) -> Iterator[DiffLine]:
    removed_before = {hunk.added.start: hunk.removed for hunk in hunks}
    added = {line for hunk in hunks for line in hunk.added}
    for line in sorted(shown | removed_before.keys()):
        for number in removed_before.get(line, ()):
            yield DiffLine("-", number, _line(old, number), line)
        if line in added:
            yield DiffLine("+", line, _line(new, line), line)
        elif line in shown and 1 <= line <= len(new.lines):
            yield DiffLine(" ", line, clip(_line(new, line), MAX_CONTEXT_CHARS), line)


def _line(source: Source, number: int) -> str:
    """Returns a line, or "" if there is none: git counts one line in a file with only a byte-order mark."""
    return "".join(source.between(number, number))


def _with_gaps(lines: Iterable[DiffLine]) -> Iterator[DiffLine]:
    expected = None
    for line in lines:
        if expected is not None and line.at > expected:
            yield DiffLine("…", 0, "", line.at)
        expected = line.at + (line.sign != "-")
        yield line


def plain(lines: Sequence[DiffLine]) -> list[DiffLine]:
    """Returns only the lines that an ordinary diff shows, with its three lines of context."""
    changed = {at for at, line in enumerate(lines) if line.changed}
    edges = (at for at in changed if at - 1 not in changed or at + 1 not in changed)
    near = changed | {at + step for at in edges for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
    return [line for at, line in enumerate(lines) if at in near]
