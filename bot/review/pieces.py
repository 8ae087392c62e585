"""A piece is a run of rows from one file's patch: the unit that is bundled, read, remembered and accounted for."""

from collections.abc import Iterator, Sequence

from bot.data import Data, clip, digest
from bot.repo.patch import Row
from bot.review.subject import Subject, one_line, unnumbered

BUNDLE_CHARS = 48_000
MAX_IMPORT_LINES = 40
_SMALLEST_HALF_ROWS = 10
_MARGIN_CHARS = 8


class Piece(Data):
    path: str
    start: int
    stop: int

    def rows(self, subject: Subject) -> list[Row]:
        return subject.patch(self.path)[self.start : self.stop]


def size_of(rows: Sequence[Row]) -> int:
    return sum(len(row.text) for row in rows) + _MARGIN_CHARS * len(rows)


def pieces_of(subject: Subject, path: str) -> Iterator[Piece]:
    """The whole patch, or for a huge one, runs that end between hunks where they can."""
    start = size = gap = 0
    rows = subject.patch(path)
    for index, row in enumerate(rows):
        if row.sign == "…" or (not row.text and size_of(rows[gap:index]) > BUNDLE_CHARS / 8):
            gap = index
        size += len(row.text) + _MARGIN_CHARS
        if size > BUNDLE_CHARS and index > start:
            cut = gap if gap > start else index
            yield Piece(path=path, start=start, stop=cut)
            start, gap, size = cut, cut, size_of(rows[cut : index + 1])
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


def content_key(subject: Subject, piece: Piece) -> str:
    """All that a reviewer's findings on it depend on, apart from the prompt. Line numbers are left out."""
    rows = piece.rows(subject)
    return digest(piece.path, _state(subject, piece), unnumbered(rows), subject.definitions_used(piece.path, rows))


def render(subject: Subject, piece: Piece) -> str:
    rows = piece.rows(subject)
    imports = _imports(subject, piece.path, rows)
    body = [*imports, *(["…"] if imports else []), *map(str, rows)]
    return "\n".join([f"=== {one_line(f'{piece.path} ({_state(subject, piece)})')}", *body])


def _state(subject: Subject, piece: Piece) -> str:
    file, total = subject.discovery.reviewable[piece.path], len(subject.patch(piece.path))
    notes = [file.how]
    if file.old and file.new and file.old.mode != file.new.mode:
        notes.append(f"mode {file.old.mode[3:]} became {file.new.mode[3:]}")
    if not total:
        notes.append("only its line endings changed")
    if piece.stop - piece.start < total:
        notes.append("one part of a long diff, whose other parts have their own reviewers")
    return "; ".join(notes)


def _imports(subject: Subject, path: str, rows: Sequence[Row]) -> list[str]:
    if not rows or not subject.discovery.reviewable[path].new:
        return []
    source = subject.change.head.source(path)
    above = [line for line in source.outline.import_lines if line < rows[0].at][:MAX_IMPORT_LINES]
    return [clip(row, 200) for line in above for row in source.numbered(line, line)]
