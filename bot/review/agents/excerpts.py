"""The code that a verifier is shown: the diff or the file around a claim, and around each of its quotes."""

from itertools import groupby

from bot.data import clip
from bot.git.change import Side
from bot.git.patch import DiffLine
from bot.review.claims.grounding import side_of, text_of
from bot.review.context import ReviewContext, one_line
from bot.review.files.chunks import mentions_of
from bot.review.findings import Claim

NEARBY_ROWS = 80
NEARBY_LINES = 25
MAX_LINE_CHARS = 500


def code_around(context: ReviewContext, claim: Claim) -> str:
    files = context.change.files
    renamed = {file.old.path: path for path, file in files.items() if file.old}
    places = [
        (claim.path, side_of(context.change, claim.path), claim.start_line),
        *((renamed.get(q.path, q.path) if q.side == "base" else q.path, q.side, q.line) for q in claim.evidence),
    ]
    shown: dict[str, set[DiffLine]] = {}
    sections = []
    for path, side, line in places:
        is_first = path not in shown
        if not any(_is_at(row, side, line) for row in shown.setdefault(path, set())):
            heading, rows = _from_patch(context, path, side, line) or _from_file(context, path, side, line)
            stretches = [list(run) for known, run in groupby(rows, key=shown[path].__contains__) if not known]
            shown[path].update(rows)
            sections += [f"=== {heading}"] if stretches or (is_first and path in files) else []
            for stretch in stretches:
                sections += [*(_shortened(row, claim) for row in stretch), "…"]
            sections += mentions_of(context, path) if is_first else []
    return "\n".join(sections)


def _shortened(row: DiffLine, claim: Claim) -> str:
    """Cuts a long line down to the part that the claim quotes."""
    if len(row.text) > MAX_LINE_CHARS:
        for quoted in (line.strip() for quote in claim.evidence for line in quote.quote.split("\n")):
            if quoted and (at := row.text.find(quoted)) >= 0:
                start = max(at - MAX_LINE_CHARS // 2, 0)
                text = clip(row.text[start:], min(len(quoted), 20 * MAX_LINE_CHARS) + MAX_LINE_CHARS)
                return str(row._replace(text=f"…{text}" if start else text))
    return str(row._replace(text=clip(row.text, MAX_LINE_CHARS)))


def _is_at(row: DiffLine, side: Side, line: int) -> bool:
    return row.number == line and (row.sign == "-") == (side == "base")


def _from_patch(context: ReviewContext, path: str, side: Side, line: int) -> tuple[str, list[DiffLine]] | None:
    patch = context.patch(path)
    at = next((index for index, row in enumerate(patch) if _is_at(row, side, line)), None)
    if at is None:
        return None
    gaps = [index for index, row in enumerate(patch) if row.sign == "…"]
    start = max([at - NEARBY_ROWS, 0, *(gap + 1 for gap in gaps if gap < at)])
    stop = min([at + NEARBY_ROWS, *(gap for gap in gaps if gap > at)])
    more = any(row.changed for row in (*patch[:start], *patch[stop:]))
    return context.heading(path)[:-1] + ("; its diff has more than this)" if more else ")"), patch[start:stop]


def _from_file(context: ReviewContext, path: str, side: Side, line: int) -> tuple[str, list[DiffLine]]:
    """Returns the lines around one that is in no hunk. Such a line of base was not removed, so head has it too."""
    change = context.change
    source = text_of(change, path) if side == "head" or path not in change.files else None
    numbers = source.numbers(line - NEARBY_LINES, line + NEARBY_LINES) if source else []
    rows = [DiffLine(" ", number, source.lines[number - 1], number) for number in numbers if source]
    if path not in change.files:
        return f"{one_line(path)} (not changed)", rows
    return context.heading(path)[:-1] + ("; changed elsewhere)" if context.patch(path) else ")"), rows
