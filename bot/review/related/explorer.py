"""Finds the callees, callers and other users of a bundle's changed symbols, and scores how useful each is."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from bot.code.declarations import declared_on
from bot.code.definitions import lines_naming
from bot.code.languages import is_code, is_comment, is_test
from bot.code.outline import Definition
from bot.code.source import Source
from bot.review.related.changed_symbols import CALLED, LITERAL, ChangedSymbols, snake_case
from bot.review.related.symbol_index import SymbolIndex, nearest_first

_MAX_NAMES = {"uses": 50, "alters": 20, "shares": 30}
_FILES_FOR_A_NAME = 6
_LINES_IN_A_FILE = 4
_SHORT_LINES = 14
_LONGEST_LINES = 130


class Excerpt(NamedTuple):
    source: Source
    start: int
    end: int


_Scored = tuple[Excerpt, float]


class Explorer:
    def __init__(self, symbol_index: SymbolIndex, shown: dict[str, set[int]]) -> None:
        """Takes in `shown` the lines at head that the reviewer already sees in the diff."""
        self._index, self._shown = symbol_index, shown

    def scores(self, chunks: Sequence[tuple[str, ChangedSymbols]]) -> dict[Excerpt, float]:
        follow = {"uses": self._definitions, "alters": self._users, "shares": self._mentions}
        scores: dict[Excerpt, float] = defaultdict(float)
        for kind, path, name, weight in _strongest(chunks):
            for rank, (excerpt, worth) in enumerate(follow[kind](path, name)):
                near = 1.5 if excerpt.source.path == path else 1
                tests = 0.3 if is_test(excerpt.source.path) or is_test(path) else 1
                scores[excerpt] += weight * worth * near * tests / math.sqrt(1 + rank)
        for path, symbols in chunks:
            for function in symbols.inside:
                if source := self._index.open(path):
                    scores[_whole(source, function)] += 1 if is_test(path) else 3
        return scores

    def _rarity(self, name: str) -> float:
        """Returns less for a name in many files: a helper that everything calls says little about a change."""
        return 1 / (1 + math.log(max(len(self._index.outside_tests(name)), 2) / 2, 5))

    def _definitions(self, path: str, name: str) -> Iterator[_Scored]:
        for source, definition in self._index.definitions(name, path):
            yield _whole(source, definition), self._rarity(name) * (1.5 if definition.is_function else 0.6)

    def _users(self, path: str, name: str) -> Iterator[_Scored]:
        yield from self._named_after(path, name)
        for source in self._opened(self._index.files_naming(name), path):
            for line in self._uses_in(source, name):
                yield _around(source, line), self._rarity(name)
                # If it is passed as an argument, the function that receives it decides when and how it is called.
                if f"{name}(" not in (text := source.lines[line - 1]):
                    for receiver in CALLED.findall(text.partition(name)[0])[-1:]:
                        yield from ((_whole(source, found), 1) for found in source.by_name.get(receiver, [])[:1])

    def _named_after(self, path: str, name: str) -> Iterator[_Scored]:
        """Yields definitions named after a type, such as `format_user_id` for `UserId`. They depend on it the most."""
        part = snake_case(name)
        files = self._index.outside_tests(part) if part != name else []
        for source in self._opened(files, path, most=3 * _FILES_FOR_A_NAME):
            if any(part in (declared_on(line) or "") for line in source.lines if part in line):
                named = (definition for definition in source.outline.definitions if part in definition.name)
                yield from ((_whole(source, definition), 1.5) for definition in named)

    def _mentions(self, path: str, name: str) -> Iterator[_Scored]:
        files = self._index.outside_tests(name)
        is_literal = bool(LITERAL.fullmatch(name))
        if is_literal and set(files) <= {path}:
            yield from self._near_misses(path, name)
        for source in self._opened(files if len(files) <= _FILES_FOR_A_NAME else [path], path):
            lines = self._uses_in(source, name, most=50)
            worth = self._rarity(name) / (1 + math.log(max(len(lines), 1), 4))
            # In a settings file, the other entries are the only context.
            worth *= 3 if source.path == path and not is_code(path) else 1
            yield from ((_around(source, line), worth * (1 + is_literal)) for line in lines[:_LINES_IN_A_FILE])

    def _near_misses(self, path: str, literal: str) -> Iterator[_Scored]:
        """Yields similar keys and their neighbours for a key that appears nowhere else, since it may be misspelled."""
        for word in re.findall(r"\w{4,}", literal):
            files = self._index.outside_tests(word)
            for source in self._opened(files if len(files) <= _FILES_FOR_A_NAME else [], path):
                for line in self._uses_in(source, word, most=100):
                    found = LITERAL.search(text := source.lines[line - 1])
                    if found and SequenceMatcher(None, found[0], literal).ratio() > 0.8:
                        opening = text[: found.start() + 1]
                        numbered = enumerate(source.lines, 1) if "=" in opening else ()
                        alike = [number for number, other in numbered if other.startswith(opening)]
                        yield from ((_around(source, number), 2) for number in [line, *alike[:_LINES_IN_A_FILE]])

    def _opened(self, paths: Sequence[str], near: str, most: int = _FILES_FOR_A_NAME) -> Iterator[Source]:
        return filter(None, map(self._index.open, nearest_first(paths, near)[:most]))

    def _uses_in(self, source: Source, name: str, most: int = _LINES_IN_A_FILE) -> list[int]:
        """Returns the lines that use a name, without imports, comments and its own definition, which say little."""
        skipped = {*source.outline.import_lines, *(found.start for found in source.by_name.get(name, []))}
        shown = self._shown.get(source.path, set())
        lines = [line for line in lines_naming(source, name, 100) if line not in skipped and line not in shown]
        lines = [line for line in lines if not is_comment(source.lines[line - 1])]
        if any(found.is_function for found in source.by_name.get(name, [])):
            # Put calls and arguments before fields and keys that only share the name.
            lines.sort(key=lambda line: f"{name}(" not in (text := source.lines[line - 1]) and f", {name}" not in text)
        return lines[:most]


def _strongest(chunks: Sequence[tuple[str, ChangedSymbols]]) -> Iterator[tuple[str, str, str, int]]:
    """Yields a limited number of names of each kind, so that a large bundle is no more work than a small one."""
    for kind, most in _MAX_NAMES.items():
        weights: Counter[tuple[str, str]] = Counter()
        for path, symbols in chunks:
            for name, weight in getattr(symbols, kind).items():
                weights[path, name] = max(weight, weights[path, name])
        ranked = sorted(weights.items(), key=lambda item: (is_test(item[0][0]), -item[1], -len(item[0][1])))
        yield from ((kind, path, name, weight) for (path, name), weight in ranked[:most])


def _whole(source: Source, definition: Definition) -> Excerpt:
    longest = _LONGEST_LINES if definition.is_function else _SHORT_LINES
    return Excerpt(source, definition.start, min(definition.end, definition.start + longest))


def _around(source: Source, line: int) -> Excerpt:
    function = next(reversed(source.functions_at(line)), None)
    if not function:
        return Excerpt(source, max(line - 2, 1), min(line + 2, len(source.lines)))
    if function.end - function.start < _SHORT_LINES:
        return Excerpt(source, function.start, function.end)
    return Excerpt(source, max(line - 3, function.start), min(line + 7, function.end))
