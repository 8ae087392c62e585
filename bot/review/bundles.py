"""Groups pieces into bundles that one reviewer reads well: related files together, the riskiest first."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from bot.data import Data
from bot.repo.languages import is_prose, is_test
from bot.repo.source import parse_together
from bot.review.exemptions import is_source
from bot.review.pieces import BUNDLE_CHARS, Piece, pieces_of, size_of
from bot.review.subject import Subject

_HEADING_CHARS = 300
_TEST_AFFIX = re.compile(r"^test_|[._-](test|spec)$|Tests?$")
_SENSITIVE = re.compile(
    r"auth(?!or)|authori[sz]|login|session|token|passw|secur|crypt|permission|payment|billing|migrat|sql|\.github/"
)


class Bundle(Data):
    pieces: list[Piece]


def bundle(subject: Subject) -> list[Bundle]:
    parse_together(subject.change.head.source(path) for path, file in subject.discovery.reviewable.items() if file.new)
    bundles: list[list[Piece]] = []
    room = 0
    for family in _families(subject):
        sized = [
            (piece, size_of(piece.rows(subject)) + _HEADING_CHARS)
            for path in family
            for piece in pieces_of(subject, path)
        ]
        if room < sum(size for _, size in sized) <= BUNDLE_CHARS:
            room = 0  # It fits in a bundle of its own, so do not part it.
        for piece, size in sized:
            if size > room:
                bundles.append([])
                room = BUNDLE_CHARS
            bundles[-1].append(piece)
            room -= size
    return [Bundle(pieces=pieces) for pieces in bundles]


def _families(subject: Subject) -> list[list[str]]:
    """Each file with its tests. Among equal risks, neighbours in the tree stay neighbours."""
    risks = {path: _risk(subject, path) for path in subject.discovery.reviewable}
    tested = {PurePosixPath(path).stem: path for path in risks if not is_test(path) and risks[path] > 1}
    families = defaultdict(list)
    for path in sorted(risks, key=lambda path: (-risks[path], path)):
        stem = _TEST_AFFIX.sub("", PurePosixPath(path).stem)
        families[tested.get(stem, path) if is_test(path) else path].append(path)
    return list(families.values())


def _risk(subject: Subject, path: str) -> int:
    if is_prose(path):
        return 0
    if is_test(path):
        return 1
    return 2 + is_source(subject.change.files[path].sides[-1]) + 2 * bool(_SENSITIVE.search(path.lower()))
