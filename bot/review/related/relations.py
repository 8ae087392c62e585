"""Finds the code that relates to an edit in either direction: callers, callees and other users of a key.

An earlier review or verdict is reused only while the digest of these relations stays the same. Adding, editing or
undoing a relation changes the digest, so nothing about earlier rounds has to be stored.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice

from bot.code.declarations import declared_on
from bot.code.languages import family_of, is_test
from bot.data import digest
from bot.git.index import MAX_FILE_BYTES
from bot.git.patch import DiffLine, patch_of
from bot.git.surroundings import WIDE
from bot.review.claims.grounding import source_of
from bot.review.context import ReviewContext
from bot.review.findings import Claim
from bot.review.related.edits import Edit, Symbol, Use, edits_in
from bot.review.related.symbol_index import SymbolIndex

COMMON_KEY_FILES = 8
"""A key in more files of the change than this, such as `"name"`, does not relate them to each other."""
COMMON_NAME_FILES = 20
"""A name in more files than this counts only in files that can reach its definition."""
COMMON_WORD_FILES = 5
"""The same limit, for methods and keys of one word."""
MAX_USER_FILES = 200
_LINES_BEFORE, _LINES_AFTER = 3, 2
_IMPORTS_ITS_NEIGHBOURS = ("python", "web")


class Relations:
    def __init__(self, context: ReviewContext, symbol_index: SymbolIndex) -> None:
        self._context, self._index = context, symbol_index
        self._edits = {path: _edits_of_file(context, path) for path in context.discovery.reviewable}
        self._defining: dict[tuple[str, Use], list[tuple[Symbol, Edit]]] = defaultdict(list)
        self._using: dict[tuple[str, Use], list[Edit]] = defaultdict(list)
        self._writing: dict[str, list[Edit]] = defaultdict(list)
        self._reading: dict[str, list[Edit]] = defaultdict(list)
        for edit in (edit for group in self._edits.values() for edit in group):
            for symbol in edit.defines:
                self._defining[symbol.name, symbol.use].append((symbol, edit))
            for use in edit.uses:
                self._using[use].append(edit)
            for index, keys in ((self._writing, edit.writes), (self._reading, edit.reads)):
                for key in keys:
                    index[key].append(edit)
        self._common_keys = {
            key for key, edits in self._reading.items() if len({edit.path for edit in edits}) > COMMON_KEY_FILES
        }
        self._reachable: dict[tuple[Symbol, str], bool] = {}

    def edits_of(self, path: str, lines: Sequence[DiffLine]) -> list[Edit]:
        """Returns the edits that overlap these lines of a file's patch."""
        first, last = (lines[0].at, lines[-1].at) if lines else (0, -1)
        return [edit for edit in self._edits.get(path, []) if edit.lines.start <= last and first < edit.lines.stop]

    def files_related_to(self, edits: Sequence[Edit]) -> set[str]:
        return {other.path for other in (*self._callees(edits), *self._callers(edits), *self._sharing_a_key(edits))}

    def digest_of(self, edits: Sequence[Edit]) -> str:
        """Returns a digest of the edits that these rely on, and of all places at head that use what they define."""
        relied_on = {other.digest for other in (*self._callees(edits), *self._sharing_a_key(edits))}
        # For a caller, only the lines around the call count. `_users` covers them.
        callers = {(other.path, *sorted(symbol.name for symbol in other.defines)) for other in self._callers(edits)}
        users = {self._users.get(symbol, "") for edit in edits for symbol in _provided_by(edit)} - {""}
        return digest(sorted(relied_on), sorted(callers), sorted(users))[:16]

    def digest_around(self, claim: Claim) -> str:
        """Returns the same digest as `digest_of`, for the code that a claim quotes."""
        quoted = []
        for quote in claim.evidence:
            source = source_of(self._context.change, quote.path, "head") if quote.side == "head" else None
            lines = [DiffLine("+", quote.line, line, quote.line) for line in quote.quote.split("\n")]
            quoted += edits_in(quote.path, lines, source)
        return self.digest_of(quoted)

    def share_a_callee(self, edits: Sequence[Edit], users: Mapping[tuple[str, Use], Sequence[str]]) -> bool:
        """Says whether these edits use a changed definition that another file uses too.

        `users` gives the other files that use each name.
        """
        return any(
            family_of(user) == family_of(symbol.path) and self._may_mean(symbol, user)
            for symbol, _ in self._definitions_used_by(edits)
            for user in users.get((symbol.name, symbol.use), ())
        )

    def _callees(self, edits: Sequence[Edit]) -> Iterator[Edit]:
        return (other for _, other in self._definitions_used_by(edits))

    def _definitions_used_by(self, edits: Sequence[Edit]) -> Iterator[tuple[Symbol, Edit]]:
        for path, use in {(edit.path, use) for edit in edits for use in edit.uses | edit.uses_nearby}:
            for symbol, other in self._defining.get(use, ()):
                if self._may_mean(symbol, path):
                    yield symbol, other

    def _callers(self, edits: Sequence[Edit]) -> set[Edit]:
        return {
            other
            for symbol in {symbol for edit in edits for symbol in edit.defines}
            for other in self._using.get((symbol.name, symbol.use), ())
            if self._may_mean(symbol, other.path)
        }

    def _sharing_a_key(self, edits: Sequence[Edit]) -> Iterator[Edit]:
        for key in {key for edit in edits for key in edit.writes} - self._common_keys:
            # A test that is edited cannot break the code that it tests.
            yield from (other for other in self._reading.get(key, ()) if not is_test(other.path))
        for key in {key for edit in edits for key in edit.reads} - self._common_keys:
            yield from self._writing.get(key, ())

    def _may_mean(self, symbol: Symbol, user: str) -> bool:
        """Says whether the symbol's name in a changed file may mean that symbol."""
        if (symbol, user) not in self._reachable:
            source = source_of(self._context.change, user)
            text = source.text if source else ""
            self._reachable[symbol, user] = not self._is_common(symbol) or can_reach(symbol, user, text)
        return self._reachable[symbol, user]

    def _is_common(self, symbol: Symbol) -> bool:
        word = symbol.name.strip("\"'")
        is_one_word = (symbol.use == "member" or word != symbol.name) and word.isalpha() and word[1:].islower()
        return len(self._index.files_naming(symbol.name)) > (COMMON_WORD_FILES if is_one_word else COMMON_NAME_FILES)

    @cached_property
    def _users(self) -> dict[Symbol, str]:
        """Returns a digest of the lines that use each symbol and key of the change. It reads each file once."""
        wanted: dict[str, list[Symbol]] = defaultdict(list)
        for symbol in {symbol for group in self._edits.values() for edit in group for symbol in _provided_by(edit)}:
            files = self._index.files_naming(symbol.name)
            is_a_common_key = symbol.name[0] in "\"'" and self._is_common(symbol)
            for user in [] if is_a_common_key else files[:MAX_USER_FILES]:
                # A test that is edited cannot break the code that it calls, and its own reviewer sees that code.
                wanted[user] += [] if is_test(user) and user in self._edits else [symbol]
        lines: dict[Symbol, list[str]] = defaultdict(list)
        for user, content in self._context.change.head.stream(sorted(filter(wanted.get, wanted)), MAX_FILE_BYTES):
            text = content.decode(errors="replace")
            for symbol in wanted[user]:
                if not self._is_common(symbol) or can_reach(symbol, user, text):
                    places = list(islice(_places_that_use(symbol, text), 50))
                    is_declared = symbol.use == "word" and symbol.name in map(declared_on, places)
                    is_a_namesake = is_declared and not can_reach(symbol, user, text)
                    lines[symbol] += [] if is_a_namesake else places
        return {symbol: digest(found) for symbol, found in lines.items() if found}


def _edits_of_file(context: ReviewContext, path: str) -> list[Edit]:
    """Returns a file's edits, with more of the code around them than a reviewer is shown."""
    change, file = context.change, context.discovery.reviewable[path]
    lines = patch_of(change, file, WIDE) if file.old and file.new else context.patch(path)
    return edits_in(path, lines, change.head.source(path) if file.new else None)


def _provided_by(edit: Edit) -> Iterator[Symbol]:
    yield from edit.defines
    yield from (Symbol(edit.path, f"{quote}{key}{quote}", "word") for key in edit.writes for quote in "\"'")


def can_reach(symbol: Symbol, user: str, text: str) -> bool:
    """Says whether a file is the symbol's own, names its type or its module, or needs no import to reach it."""
    folder, stem = posixpath.split(posixpath.splitext(symbol.path)[0])
    module = posixpath.basename(folder) if stem in ("__init__", "index", "mod") or user.endswith(".go") else stem
    is_in_its_package = posixpath.dirname(user) == folder and family_of(user) not in _IMPORTS_ITS_NEIGHBOURS
    return user == symbol.path or is_in_its_package or (symbol.owner or module) in text


def _places_that_use(symbol: Symbol, text: str) -> Iterator[str]:
    """Yields each line that uses the symbol, with the lines around it in the same indented block."""
    at = text.find(symbol.name)
    while at >= 0:
        stop = at + len(symbol.name)
        if _is_a_use(symbol, text[at - 1 : at], text[stop : stop + 1]):
            start = text.rfind("\n", max(at - 500, 0), at) + 1 or max(at - 500, 0)
            line, *after = text[start : stop + 500].split("\n", _LINES_AFTER + 1)[: _LINES_AFTER + 1]
            before = text[max(start - 500, 0) : start].rsplit("\n", _LINES_BEFORE + 1)[-_LINES_BEFORE - 1 :]
            near = [other for other in (*before, *after) if other[:1].isspace()] if line[:1].isspace() else []
            yield "\n".join([line, *near])
        at = text.find(symbol.name, stop)


def _is_a_use(symbol: Symbol, before: str, after: str) -> bool:
    if any(char.isalnum() or char == "_" for char in (before, after)):
        return False
    is_a_member = symbol.use == "member" and (before in (".", ">", ":") or symbol.name.isupper())
    return symbol.use == "word" or after == "(" or is_a_member
