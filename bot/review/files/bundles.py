"""Groups diff chunks into bundles, one for each reviewer: related files together, and the riskiest first."""

import re
from collections import defaultdict
from itertools import groupby
from pathlib import PurePosixPath

from pydantic import Field

from bot.code.languages import is_prose, is_test
from bot.code.ordering import nearest_first
from bot.data import Data
from bot.review.context import ReviewContext
from bot.review.files.chunks import BUNDLE_CHARS, DiffChunk, alike_moves, size_of
from bot.review.files.exemptions import is_source
from bot.review.related.change_map import ChangeMap

_HEADING_CHARS = 300
_SMALL_CHARS = BUNDLE_CHARS // 4
_FULLEST_CHARS = BUNDLE_CHARS + _SMALL_CHARS
"""A bundle may grow to this size to save a reviewer."""
_TEST_AFFIX = re.compile(r"^test_|[._-](test|spec)$|Tests?$")
_SENSITIVE = re.compile(
    r"auth(?!or)|authori[sz]|login|session|token|passw|secur|crypt|permission|payment|billing|migrat|sql|\.github/"
)


class Bundle(Data):
    chunks: list[DiffChunk] = Field(alias="pieces")


def bundle(change_map: ChangeMap) -> list[Bundle]:
    sizes = _sizes(change_map)
    groups = {
        main_file: [chunk for path in paths for chunk in change_map.chunks[path]]
        for main_file, paths in _files_with_their_tests(change_map).items()
    }
    needs = {main_file: sum(sizes[chunk] for chunk in chunks) for main_file, chunks in groups.items()}
    neighbours = _neighbours(change_map, list(groups)) if sum(needs.values()) > BUNDLE_CHARS else {}
    bundles: list[list[DiffChunk]] = []
    room, wanted = 0, list[str]()
    while groups:
        # Take a caller or callee of the bundle's files, if one fits. Otherwise take the riskiest file that is left.
        main_file = next((path for path in wanted if path in groups and needs[path] <= room), next(iter(groups)))
        if room < needs[main_file] <= BUNDLE_CHARS:
            room = 0  # The group fits in one bundle, so start a new one instead of splitting it.
        for chunk in groups.pop(main_file):
            if sizes[chunk] > room:
                bundles.append([])
                room, wanted = BUNDLE_CHARS, []
            bundles[-1].append(chunk)
            room -= sizes[chunk]
        wanted += neighbours.get(main_file, [])
    return [Bundle(chunks=chunks) for chunks in _without_remainders(bundles, sizes)]


def _without_remainders(bundles: list[list[DiffChunk]], sizes: dict[DiffChunk, int]) -> list[list[DiffChunk]]:
    """Shares out each bundle that is small or has only prose among the others, if they can take all of it."""
    loads = {number: sum(sizes[chunk] for chunk in chunks) for number, chunks in enumerate(bundles)}
    for number in reversed(range(len(bundles))):
        chunks = bundles[number]
        if len(loads) == 1 or not (loads[number] < _SMALL_CHARS or all(is_prose(chunk.path) for chunk in chunks)):
            continue
        others, moves = {other: load for other, load in loads.items() if other != number}, []
        for path, group in groupby(chunks, key=lambda chunk: chunk.path):
            part = list(group)
            # The end of a long file joins the rest of it.
            own = [other for other in others if bundles[other][-1].path == path]
            target = min(own or others, key=others.__getitem__)
            others[target] += sum(sizes[chunk] for chunk in part)
            moves.append((target, part))
        if all(others[target] <= _FULLEST_CHARS for target, _ in moves):
            loads = others
            for target, part in moves:
                bundles[target] += part
    return [bundles[number] for number in loads]


def _sizes(change_map: ChangeMap) -> dict[DiffChunk, int]:
    context = change_map.context
    only_counted = {path for _, *others in alike_moves(context, list(change_map.chunks)).values() for path in others}
    sizes = {}
    for path, chunks in change_map.chunks.items():
        facts = len(context.facts(path)) + len(path)
        for chunk in chunks:
            lines = chunk.rows(context)
            sizes[chunk] = (
                size_of(lines) + max(facts, _HEADING_CHARS) if lines else 1 if path in only_counted else facts
            )
    return sizes


def _files_with_their_tests(change_map: ChangeMap) -> dict[str, list[str]]:
    """Groups each file with its tests, the riskiest first. Files of equal risk stay in the order of their paths."""
    risks = {path: _risk(change_map.context, path) for path in change_map.chunks}
    tested = defaultdict(list)
    for path in (path for path in risks if risks[path] > 1):
        tested[PurePosixPath(path).stem].append(path)
    groups = defaultdict(list)
    for path in sorted(risks, key=lambda path: (-risks[path], path)):
        code = tested.get(_TEST_AFFIX.sub("", PurePosixPath(path).stem)) if is_test(path) else None
        groups[nearest_first(code, path)[0] if code else path].append(path)
    return groups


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
