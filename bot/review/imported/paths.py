"""Finds the files of the repository that another tool's paths may mean, wherever that tool ran."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

from bot.review.imported.reader import ABSOLUTE

_SCHEME = re.compile(r"^(?:[A-Za-z][\w+.-]+:(?=/))?/*")
_DRIVE = re.compile(r"[A-Za-z]:/")

Parts = tuple[str, ...]


class Match(NamedTuple):
    """A file whose path has the same ending as the tool's path. The two beginnings show where the tool ran."""

    path: str
    their_start: Parts
    our_start: Parts
    is_settled: bool = False
    """Whether the paths alone leave no real doubt."""

    @property
    def origin(self) -> tuple[Parts, Parts]:
        return self.their_start, self.our_start


class Files:
    def __init__(self, paths: Iterable[str], root: str) -> None:
        self._root = _parts(root)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[posixpath.basename(path).casefold()].append(path)

    def matches(self, uris: Iterable[str]) -> Mapping[str, list[Match]]:
        """Matches all URIs of one run of a tool together, because they all start from the same folder."""
        found = {uri: self._by_ending(uri) for uri in set(uris)}
        votes = Counter(match.origin for matches in found.values() for match in matches)
        # Guess where the repository was on the tool's machine: the folder that explains the most URIs.
        candidates = [
            match
            for uri, matches in found.items()
            for match in matches
            if ABSOLUTE.match(uri) and not match.our_start and (votes[match.origin] > 1 or "/" in match.path)
        ]
        top = min(candidates, key=lambda match: (-votes[match.origin], len(match.their_start)), default=None)
        for uri, matches in found.items():
            if top and top.their_start and _parts(uri)[: len(top.their_start)] == top.their_start:
                # Then `node_modules/x/index.js` under that folder cannot mean the top-level `index.js`.
                kept = [match for match in matches if match.origin == top.origin]
                found[uri] = [match._replace(is_settled=votes[top.origin] > 1 or len(matches) == 1) for match in kept]
        total = sum(map(bool, found.values()))
        return {uri: _likeliest(matches, votes, total) for uri, matches in found.items()}

    def _by_ending(self, uri: str) -> list[Match]:
        theirs, is_absolute = _parts(uri), bool(ABSOLUTE.match(uri))
        is_here = is_absolute and theirs[: len(self._root)] == self._root
        theirs = theirs[len(self._root) :] if is_here else theirs
        normalize = str.casefold if _DRIVE.match(_SCHEME.sub("", uri)) else str
        matches = []
        for path in self._by_name.get(theirs[-1].casefold(), ()) if theirs else ():
            ours = tuple(path.split("/"))
            pairs = zip(reversed(theirs), reversed(ours), strict=False)
            if shared := len(list(takewhile(lambda pair: normalize(pair[0]) == normalize(pair[1]), pairs))):
                matches.append(Match(path, theirs[:-shared], ours[:-shared]))
        if is_absolute and not is_here:
            return matches
        # The tool ran in the repository or in a folder of it. Failing that, it may have run one folder above.
        inside = [match for match in matches if not match.their_start]
        exact = [match._replace(is_settled=True) for match in inside if not match.our_start]
        if exact and (is_here or len(inside) == 1):
            return exact
        if inside or is_here:
            return inside
        return [match for match in matches if len(match.their_start) == 1 and not match.our_start]


def _likeliest(matches: list[Match], votes: Counter[tuple[Parts, Parts]], total: int) -> list[Match]:
    """Keeps the matches whose origin explains every URI of the run, and of those the ones with the longest ending."""
    agreed = [match for match in matches if total > 1 and votes[match.origin] >= total]
    if len(agreed) == 1:
        return [agreed[0]._replace(is_settled=True)]
    least = min((len(match.their_start) for match in agreed or matches), default=0)
    return [match for match in agreed or matches if len(match.their_start) == least]


def _parts(uri: str) -> Parts:
    path = _SCHEME.sub("", uri)
    return tuple(part for part in posixpath.normpath(path).split("/") if part not in ("", ".", ".."))
