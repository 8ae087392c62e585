"""Groups pieces into bundles that one reviewer reads well: related files together, the riskiest first."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from pydantic import Field

from bot.code.languages import is_prose, is_test
from bot.data import Data
from bot.review.context import ReviewContext
from bot.review.files.chunks import BUNDLE_CHARS, DiffChunk, alike_moves, size_of
from bot.review.files.exemptions import is_source
from bot.review.related.change_map import ChangeMap

_HEADING_CHARS = 300
_TEST_AFFIX = re.compile(r"^test_|[._-](test|spec)$|Tests?$")
_SENSITIVE = re.compile(
    r"auth(?!or)|authori[sz]|login|session|token|passw|secur|crypt|permission|payment|billing|migrat|sql|\.github/"
)


class Bundle(Data):
    chunks: list[DiffChunk] = Field(alias="pieces")


def bundle(change_map: ChangeMap) -> list[Bundle]:
    sizes = _sizes(change_map)
    families = {
        head: [chunk for path in paths for chunk in change_map.chunks[path]]
        for head, paths in _families(change_map).items()
    }
    needs = {head: sum(sizes[chunk] for chunk in chunks) for head, chunks in families.items()}
    neighbours = _neighbours(change_map, list(families)) if sum(needs.values()) > BUNDLE_CHARS else {}
    bundles: list[list[DiffChunk]] = []
    room, wanted = 0, list[str]()
    while families:
        # A caller or callee of what the bundle holds, if one fits. Otherwise the riskiest that is left.
        head = next((each for each in wanted if each in families and needs[each] <= room), next(iter(families)))
        if room < needs[head] <= BUNDLE_CHARS:
            room = 0  # It fits in a bundle of its own, so do not part it.
        for chunk in families.pop(head):
            if sizes[chunk] > room:
                bundles.append([])
                room, wanted = BUNDLE_CHARS, []
            bundles[-1].append(chunk)
            room -= sizes[chunk]
        wanted += neighbours.get(head, [])
    return [Bundle(chunks=chunks) for chunks in bundles]


def _sizes(change_map: ChangeMap) -> dict[DiffChunk, int]:
    context = change_map.context
    told = {path for _, *others in alike_moves(context, list(change_map.chunks)).values() for path in others}
    sizes = {}
    for path, chunks in change_map.chunks.items():
        facts = len(context.facts(path)) + len(path)
        for chunk in chunks:
            rows = chunk.rows(context)
            sizes[chunk] = size_of(rows) + max(facts, _HEADING_CHARS) if rows else 1 if path in told else facts
    return sizes


def _families(change_map: ChangeMap) -> dict[str, list[str]]:
    """Each file with its tests. Among equal risks, neighbours in the tree stay neighbours."""
    risks = {path: _risk(change_map.context, path) for path in change_map.chunks}
    tested = {PurePosixPath(path).stem: path for path in risks if not is_test(path) and risks[path] > 1}
    families = defaultdict(list)
    for path in sorted(risks, key=lambda path: (-risks[path], path)):
        stem = _TEST_AFFIX.sub("", PurePosixPath(path).stem)
        families[tested.get(stem, path) if is_test(path) else path].append(path)
    return families


def _neighbours(change_map: ChangeMap, paths: list[str]) -> dict[str, list[str]]:
    linked = defaultdict(list)
    for path in paths:
        for other in sorted(change_map.files_used_by(path)):
            linked[path].append(other)
            linked[other].append(path)
    return {path: sorted(others, key=is_test) for path, others in linked.items()}


def _risk(context: ReviewContext, path: str) -> int:
    if is_prose(path):
        return 0
    if is_test(path):
        return 1
    return 2 + is_source(context.change.files[path].sides[-1]) + 2 * bool(_SENSITIVE.search(path.lower()))
