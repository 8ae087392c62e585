"""Groups pieces into bundles that one reviewer reads well: related files together, the riskiest first."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from bot.data import Data
from bot.repo.languages import is_prose, is_test
from bot.review.exemptions import is_source
from bot.review.pieces import BUNDLE_CHARS, Piece, alike_moves, size_of
from bot.review.subject import Subject
from bot.review.survey import Survey

_HEADING_CHARS = 300
_TEST_AFFIX = re.compile(r"^test_|[._-](test|spec)$|Tests?$")
_SENSITIVE = re.compile(
    r"auth(?!or)|authori[sz]|login|session|token|passw|secur|crypt|permission|payment|billing|migrat|sql|\.github/"
)


class Bundle(Data):
    pieces: list[Piece]


def bundle(survey: Survey) -> list[Bundle]:
    sizes = _sizes(survey)
    families = {
        head: [piece for path in paths for piece in survey.pieces[path]] for head, paths in _families(survey).items()
    }
    needs = {head: sum(sizes[piece] for piece in pieces) for head, pieces in families.items()}
    neighbours = _neighbours(survey, list(families)) if sum(needs.values()) > BUNDLE_CHARS else {}
    bundles: list[list[Piece]] = []
    room, wanted = 0, list[str]()
    while families:
        # A caller or callee of what the bundle holds, if one fits. Otherwise the riskiest that is left.
        head = next((each for each in wanted if each in families and needs[each] <= room), next(iter(families)))
        if room < needs[head] <= BUNDLE_CHARS:
            room = 0  # It fits in a bundle of its own, so do not part it.
        for piece in families.pop(head):
            if sizes[piece] > room:
                bundles.append([])
                room, wanted = BUNDLE_CHARS, []
            bundles[-1].append(piece)
            room -= sizes[piece]
        wanted += neighbours.get(head, [])
    return [Bundle(pieces=pieces) for pieces in bundles]


def _sizes(survey: Survey) -> dict[Piece, int]:
    subject = survey.subject
    told = {path for _, *others in alike_moves(subject, list(survey.pieces)).values() for path in others}
    sizes = {}
    for path, pieces in survey.pieces.items():
        facts = len(subject.facts(path)) + len(path)
        for piece in pieces:
            rows = piece.rows(subject)
            sizes[piece] = size_of(rows) + max(facts, _HEADING_CHARS) if rows else 1 if path in told else facts
    return sizes


def _families(survey: Survey) -> dict[str, list[str]]:
    """Each file with its tests. Among equal risks, neighbours in the tree stay neighbours."""
    risks = {path: _risk(survey.subject, path) for path in survey.pieces}
    tested = {PurePosixPath(path).stem: path for path in risks if not is_test(path) and risks[path] > 1}
    families = defaultdict(list)
    for path in sorted(risks, key=lambda path: (-risks[path], path)):
        stem = _TEST_AFFIX.sub("", PurePosixPath(path).stem)
        families[tested.get(stem, path) if is_test(path) else path].append(path)
    return families


def _neighbours(survey: Survey, paths: list[str]) -> dict[str, list[str]]:
    linked = defaultdict(list)
    for path in paths:
        for other in sorted(survey.files_used_by(path)):
            linked[path].append(other)
            linked[other].append(path)
    return {path: sorted(others, key=is_test) for path, others in linked.items()}


def _risk(subject: Subject, path: str) -> int:
    if is_prose(path):
        return 0
    if is_test(path):
        return 1
    return 2 + is_source(subject.change.files[path].sides[-1]) + 2 * bool(_SENSITIVE.search(path.lower()))
