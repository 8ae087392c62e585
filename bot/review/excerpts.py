"""The code that a verifier is shown: the diff or the file around a claim, and around each of its quotes."""

from itertools import groupby

from bot.data import clip
from bot.repo.change import Side
from bot.repo.patch import Row
from bot.review.findings import Claim
from bot.review.grounding import side_of, source_of
from bot.review.subject import Subject, one_line

NEARBY_ROWS = 80
NEARBY_LINES = 25


def code_around(subject: Subject, claim: Claim) -> str:
    renamed = {file.old.path: path for path, file in subject.discovery.reviewable.items() if file.old}
    places = [
        (claim.path, side_of(subject.change, claim.path), claim.start_line),
        *((renamed.get(q.path, q.path) if q.side == "base" else q.path, q.side, q.line) for q in claim.evidence),
    ]
    shown: dict[str, set[Row]] = {}
    sections = []
    for path, side, line in places:
        if not any(_is_at(row, side, line) for row in shown.setdefault(path, set())):
            state, rows = _from_patch(subject, path, side, line) or _from_file(subject, path, side, line)
            stretches = [list(run) for known, run in groupby(rows, key=shown[path].__contains__) if not known]
            shown[path].update(rows)
            sections += [f"=== {one_line(path)} ({state})"] if stretches else []
            for stretch in stretches:
                sections += [*(clip(str(row), 500) for row in stretch), "…"]
    return "\n".join(sections)


def _is_at(row: Row, side: Side, line: int) -> bool:
    return row.number == line and (row.sign == "-") == (side == "base")


def _from_patch(subject: Subject, path: str, side: Side, line: int) -> tuple[str, list[Row]] | None:
    patch = subject.patch(path)
    at = next((index for index, row in enumerate(patch) if _is_at(row, side, line)), None)
    if at is None:
        return None
    gaps = [index for index, row in enumerate(patch) if row.sign == "…"]
    start = max([at - NEARBY_ROWS, 0, *(gap + 1 for gap in gaps if gap < at)])
    stop = min([at + NEARBY_ROWS, *(gap for gap in gaps if gap > at)])
    more = any(row.changed for row in (*patch[:start], *patch[stop:]))
    return subject.change.files[path].how + ("; its diff has more than this" if more else ""), patch[start:stop]


def _from_file(subject: Subject, path: str, side: Side, line: int) -> tuple[str, list[Row]]:
    """A line of base that is in no hunk was not removed, so head shows it too."""
    source = source_of(subject.change, path) if side == "head" or path not in subject.change.files else None
    first = max(line - NEARBY_LINES, 1)
    lines = source.between(first, line + NEARBY_LINES) if source else []
    state = "changed elsewhere" if path in subject.change.files else "not changed"
    return state, [Row(" ", number, text, number) for number, text in enumerate(lines, first)]
