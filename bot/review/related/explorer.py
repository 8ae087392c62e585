"""Finds the callees, callers and other users of a bundle's changed symbols, and scores how useful each is."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice
from posixpath import basename
from typing import NamedTuple

from bot.code.declarations import declared_on
from bot.code.definitions import lines_naming, may_define
from bot.code.languages import family_of, is_code, is_comment, is_test
from bot.code.ordering import nearest_first
from bot.code.outline import Definition
from bot.code.source import Source
from bot.review.related.changed_symbols import CALLED, LITERAL, NEWLY_CALLED, ChangedSymbols, is_distinctive, snake_case
from bot.review.related.edits import Symbol
from bot.review.related.relations import can_reach
from bot.review.related.symbol_index import SymbolIndex

_MAX_NAMES = {"uses": 50, "alters": 20, "sets": 20, "shares": 30}
_FILES_FOR_A_NAME = 6
_LINES_IN_A_FILE = 4
_FEW_FILES = 3
"""A name in no more files than this is taken to mean one thing."""
_FILES_TRIED = 30
_SHORT_LINES = 12
_LONGEST_LINES = 40
_LONGEST_SETTINGS_LINES = 500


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
        follow = {"uses": self._definitions, "alters": self._users, "sets": self._readers, "shares": self._mentions}
        scores: dict[Excerpt, float] = defaultdict(float)
        for kind, path, name, weight in _strongest(chunks):
            for rank, (excerpt, worth) in enumerate(follow[kind](path, name)):
                near = 1.5 if excerpt.source.path == path else 1
                tests = 0.3 if is_test(excerpt.source.path) or is_test(path) else 1
                is_brief = kind == "uses" and weight < NEWLY_CALLED
                end = min(excerpt.end, excerpt.start + _SHORT_LINES) if is_brief else excerpt.end
                scores[excerpt._replace(end=end)] += weight * worth * near * tests / math.sqrt(1 + rank)
        return scores

    def _rarity(self, name: str) -> float:
        """Returns less for a name in many files: a helper that everything calls says little about a change."""
        return 1 / (1 + math.log(max(len(self._index.outside_tests(name)), 2) / 2, 5))

    def _definitions(self, path: str, name: str) -> Iterator[_Scored]:
        for source, definition in self._index.definitions(name, path):
            if (user := self._index.open(path)) and self._may_mean(_symbol(source, source.path, name), user):
                yield _whole(source, definition), self._rarity(name) * (1.5 if definition.is_function else 0.8)

    def _may_mean(self, symbol: Symbol, user: Source) -> bool:
        """Says whether a name in a file may be this symbol, and not a namesake."""
        if family_of(user.path) != family_of(symbol.path):
            return False
        if can_reach(symbol, user.path, user.text):
            return True
        is_rare = is_distinctive(symbol.name) or len(self._index.outside_tests(symbol.name)) <= _FEW_FILES
        return is_rare and not may_define(user, symbol.name)

    def _files_using(self, path: str, name: str) -> Iterator[Source]:
        symbol = _symbol(self._index.open(path), path, name)
        sources = self._opened(self._index.files_naming(name), path, most=_FILES_TRIED)
        return islice((source for source in sources if self._may_mean(symbol, source)), _FILES_FOR_A_NAME)

    def _readers(self, path: str, name: str) -> Iterator[_Scored]:
        """Yields the code that reads a field or a key. For a common word, only the file that sets it is searched."""
        is_rare = is_distinctive(name) or len(self._index.outside_tests(name)) <= _FILES_FOR_A_NAME
        read = re.compile(rf"""(?:\.|->|[\[(]["']){name}\b(?!["']?\]? *=[^=]|\()""")
        for source in self._files_using(path, name) if is_rare else self._opened([path], path):
            lines = [line for line in self._uses_in(source, name, most=50) if read.search(source.lines[line - 1])]
            worth = 1 if source.path == path and is_rare else self._rarity(name)
            yield from ((_around(source, line), worth) for line in lines[:_LINES_IN_A_FILE])

    def _users(self, path: str, name: str) -> Iterator[_Scored]:
        yield from self._named_after(path, name)
        for source in self._files_using(path, name):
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
        is_specific = is_distinctive(name) or (name.isupper() and not is_literal)
        if not is_specific and is_code(path):
            return
        for source in self._opened(files if is_specific and len(files) <= _FILES_FOR_A_NAME else [path], path):
            if source.path != path and not self._may_share(name, path, source):
                continue
            lines = self._uses_in(source, name, most=50)
            worth = self._rarity(name) / (1 + math.log(max(len(lines), 1), 4))
            # In a settings file, the other entries are the only context.
            worth *= 3 if source.path == path and not is_code(path) else 1
            yield from ((_around(source, line), worth * (1 + is_literal)) for line in lines[:_LINES_IN_A_FILE])

    def _may_share(self, name: str, path: str, other: Source) -> bool:
        """Says whether another file may mean the same thing by a word. A variable's name alone does not show that."""
        if not is_code(other.path):
            return _may_be_settings_for(other, path)
        is_gone = path not in self._index.files_naming(name)
        is_a_key = not is_code(path) or name.isupper() or bool(LITERAL.fullmatch(name))
        return is_gone or is_a_key or can_reach(Symbol(path, name, "word"), other.path, other.text)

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


def _symbol(source: Source | None, path: str, name: str) -> Symbol:
    """Returns a name that a file defines, with the type that it is a member of."""
    definitions = source.by_name.get(name, []) if source else []
    outer = source.definitions_at(definitions[0].start) if source and definitions else []
    owner = next((each.name for each in reversed(outer) if not each.is_function and each.name != name), "")
    return Symbol(path, name, "member" if owner else "word", owner)


def _may_be_settings_for(data: Source, path: str) -> bool:
    """Says whether a data file may bear on a changed file. Lock files and other projects' manifests do not."""
    is_a_peer = not is_code(path) and (family_of(path) == "json" or basename(path) == basename(data.path))
    return len(data.lines) <= _LONGEST_SETTINGS_LINES and not is_a_peer


def _whole(source: Source, definition: Definition) -> Excerpt:
    longest = _LONGEST_LINES if definition.is_function else _SHORT_LINES
    return Excerpt(source, definition.start, min(definition.end, definition.start + longest))


def _around(source: Source, line: int) -> Excerpt:
    function = next(reversed(source.functions_at(line)), None)
    if not function:
        return Excerpt(source, max(line - 2, 1), min(line + 2, len(source.lines)))
    if function.end - function.start < _SHORT_LINES:
        return Excerpt(source, function.start, function.end)
    return Excerpt(source, max(line - 2, function.start), min(line + 5, function.end))
