"""An outline of a change that no single reviewer sees whole: what each file declares differently."""

import re
from collections.abc import Iterator, Sequence

from bot.data import clip
from bot.repo.languages import is_code
from bot.review.bundles import Bundle
from bot.review.subject import Subject, one_line

MAX_CHARS = 30_000
_LINES_A_FILE = 12
_TOP_LEVEL_VALUE = re.compile(
    r"(?:export |pub |const |let |var |static |#define )*[A-Z][A-Z0-9_]{2,}\b"
    r"|(?:export |pub )?(?:class|struct|interface|enum|type) "
)


def outline(subject: Subject, bundles: Sequence[Bundle]) -> str:
    """It has no line numbers, so that it stays the same when lines only move."""
    groups: dict[str, int] = {}
    for number, bundle in enumerate(bundles, 1):
        for piece in bundle.pieces:
            groups.setdefault(piece.path, number)
    lines = []
    for path, number in groups.items():
        if is_code(path) and (declared := list(_declarations(subject, path))):
            lines += [f"=== {one_line(path)} (reviewer {number})", *declared]
    return clip("\n".join(lines), MAX_CHARS) or "(No declaration changed. Go by the list of files.)"


def _declarations(subject: Subject, path: str) -> Iterator[str]:
    file = subject.discovery.reviewable[path]
    openings = {
        sign: {function.start for function in tree.source(entry.path).outline.functions if function.name}
        for sign, tree, entry in (("+", subject.change.head, file.new), ("-", subject.change.base, file.old))
        if entry and any(row.sign == sign for row in subject.patch(path))
    }
    changed = [row for row in subject.patch(path) if row.changed]
    declaring = [row for row in changed if row.number in openings[row.sign] or _TOP_LEVEL_VALUE.match(row.text)]
    yield from (clip(f"{row.sign} {row.text.strip()}", 160) for row in declaring[:_LINES_A_FILE])
    if file.old and (names := dict.fromkeys(function.name for function in subject.functions_changed(path))):
        yield clip(f"  edited: {', '.join(names)}", 400)
