"""Indexes where each name in a change is defined and used in the rest of the repository."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from bot.code.definitions import may_define
from bot.code.languages import family_of, is_prose, is_test, module_path
from bot.code.ordering import nearest_first
from bot.code.outline import Definition
from bot.code.source import Source
from bot.git.index import build_index
from bot.git.tree import Tree, Unreadable
from bot.review.related.changed_symbols import ChangedSymbols, snake_case

MAX_OPENED_CHARS = 3_000_000
"""The most text that is read from files outside the change. After that, only files already read are used."""
_FILES_TRIED_FOR_A_DEFINITION = 8
_MOST_DEFINITIONS = 2


class SymbolIndex:
    def __init__(
        self, tree: Tree, symbols: Mapping[str, Sequence[ChangedSymbols]], vendor_folders: tuple[str, ...] = ()
    ) -> None:
        """Searches the tree, but not `vendor_folders`, for the symbols of each changed file's chunks."""
        self._vendor_folders = vendor_folders
        self._tree, self._changed = tree, set(symbols)
        chunks = [chunk for of_a_file in symbols.values() for chunk in of_a_file]
        every = {name for chunk in chunks for name in (*chunk.uses, *chunk.alters, *chunk.shares, *chunk.depends_on)}
        every |= {name for chunk in chunks for name in chunk.sets}
        altered = {name for chunk in chunks for name in chunk.alters}
        parts = {name: snake_case(name) for name in altered if snake_case(name) != name}
        self._index = build_index(tree, self._worth_reading() if every else [], every - set(parts.values()), parts)
        self._opened: dict[str, Source | None] = {}
        self._opened_chars = 0
        self._outside_tests: dict[str, list[str]] = {}
        self._meanings: dict[tuple[str, str], list[tuple[Source, Definition]]] = {}
        self._defined: dict[tuple[str, str], list[Definition]] = {}

    @cached_property
    def notes(self) -> list[str]:
        note = f"The map of related code left out {self._index.left_out:,} distant files, which reviewers could search."
        return [note] if self._index.left_out else []

    def files_naming(self, name: str) -> list[str]:
        return self._index.files.get(name, [])

    def outside_tests(self, name: str) -> list[str]:
        if name not in self._outside_tests:
            self._outside_tests[name] = [path for path in self.files_naming(name) if not is_test(path)]
        return self._outside_tests[name]

    def open(self, path: str) -> Source | None:
        if path not in self._opened and (path in self._changed or self._opened_chars < MAX_OPENED_CHARS):
            self._opened[path] = None
            with suppress(Unreadable):
                source = self._tree.source(path)
                # Minified code tells a reader nothing.
                self._opened[path] = source if len(source.text) < 200 * (len(source.lines) + 1) else None
                self._opened_chars += 0 if path in self._changed else len(source.text)
        return self._opened.get(path)

    def definitions(self, name: str, used_in: str) -> list[tuple[Source, Definition]]:
        """Returns the definitions that `name` may mean in the file `used_in`, or none if there are too many."""
        if (name, used_in) not in self._meanings:
            self._meanings[name, used_in] = self._meaning(name, used_in)
        return self._meanings[name, used_in]

    def _meaning(self, name: str, used_in: str) -> list[tuple[Source, Definition]]:
        if (user := self.open(used_in)) and (found := self._defined_in(user, name)):
            return [(user, match) for match in found[:_MOST_DEFINITIONS]]
        others = [path for path in self.outside_tests(name) if path != used_in]
        others = others or [path for path in self.files_naming(name) if path != used_in and is_test(used_in)]
        if len(others) > _FILES_TRIED_FOR_A_DEFINITION:
            imported = user.imported_words if user else set()
            others = [path for path in others if (stem := _stem(path)) in imported or stem == name]
        sources = filter(None, map(self.open, nearest_first(others, used_in)[:_FILES_TRIED_FOR_A_DEFINITION]))
        everywhere = [(source, match) for source in sources for match in self._defined_in(source, name)]
        return everywhere if len(everywhere) <= _MOST_DEFINITIONS else []

    def _defined_in(self, source: Source, name: str) -> list[Definition]:
        if (key := (source.path, name)) not in self._defined:
            worth_a_look = source.path in self._changed or may_define(source, name)
            self._defined[key] = source.by_name.get(name, []) if worth_a_look else []
        return self._defined[key]

    def _worth_reading(self) -> list[str]:
        """Returns the files in the languages of the change, the nearest first."""
        families = {family_of(path) for path in self._changed}
        folders = {folder for path in self._changed for folder in _folders(path)}
        paths = [
            path
            for path in self._tree.entries
            if family_of(path) in families and not is_prose(path) and not path.startswith(self._vendor_folders)
        ]
        return sorted(paths, key=lambda path: (is_test(path), -sum(folder in folders for folder in _folders(path))))


def _folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


@lru_cache(maxsize=50_000)
def _stem(path: str) -> str:
    return posixpath.basename(module_path(path))
