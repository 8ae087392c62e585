"""Runs a check of single files at head and at base, to decide which problems are new and how certain they are."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from bot.code.languages import suffix_of
from bot.git.tree import TreeEntry
from bot.review.analyzers.diagnostic import Analyzer, Diagnostic
from bot.review.analyzers.inspection import Inspection, doubt_from_history, doubt_from_path

MAX_SIBLINGS = 20

Doubt = Callable[[Inspection, Diagnostic, list[Diagnostic]], str]
"""Returns a reason to doubt a problem in a file that passed at base, or "". It also gets all that file's problems."""


def new_problems(inspection: Inspection, check: Analyzer, doubt: Doubt | None = None) -> Iterator[Diagnostic]:
    """Yields the problems that `check` finds at head and not at base. With no `doubt`, all of them are certain."""
    now, files = _by_path(check(inspection.head_texts)), inspection.change.files
    base = _Base(inspection, check, list(now))
    inspection.change.compare([file for path in now if (file := files[path]).old and file.old.is_file])
    for path, problems in now.items():
        for problem in _introduced(inspection, problems, base.problems_in(path)):
            if not doubt:
                yield problem
            elif not base.is_usual(problem):
                yield replace(problem, doubt=base.doubt(problem) or doubt(inspection, problem, problems))
            elif problem.breaks_parsing or not problem.is_deliberate:
                inspection.unchecked.add(path)  # Skipping a problem does not show that an earlier finding is fixed.


def _by_path(diagnostics: Iterable[Diagnostic]) -> dict[str, list[Diagnostic]]:
    grouped = defaultdict(list)
    for problem in diagnostics:
        grouped[problem.path].append(problem)
    return dict(grouped)


def _introduced(inspection: Inspection, now: list[Diagnostic], before: list[Diagnostic]) -> Iterator[Diagnostic]:
    """Yields one problem of each kind that a file has more of than before, on an added line if there is one."""
    path, kinds = now[0].path, Counter(problem.kind for problem in now)
    surplus = kinds - Counter(problem.kind for problem in before)
    if not surplus:
        return
    has_an_old_version = before or inspection.change.files[path].old
    added = inspection.added_lines(path) if has_an_old_version else {problem.line for problem in now}
    # If the file did not parse at base, its other problems there are unknown.
    was_broken = any(problem.breaks_parsing for problem in before)
    # A name that was undefined all along is most likely provided from outside, such as by a build tool.
    provided = {problem.kind for problem in before if problem.kind.startswith("F821")}
    for problem in sorted(now, key=lambda problem: problem.line not in added):
        is_visible = problem.line in added or not was_broken or problem.breaks_parsing
        if problem.kind not in provided and is_visible and surplus.pop(problem.kind, 0):
            yield problem


class _Base:
    """The results of one check at base, for the files that fail it at head and for similar files."""

    def __init__(self, inspection: Inspection, check: Analyzer, paths: list[str]) -> None:
        self._inspection, self._check, self._files = inspection, check, inspection.change.files
        self._read: set[str] = set()
        self._found: dict[str, list[Diagnostic]] = {}
        self._paths = paths
        self._examine(self._files[path].old for path in paths)

    def problems_in(self, path: str) -> list[Diagnostic]:
        old = self._files[path].old
        return self._found.get(old.path, []) if old else []

    def is_usual(self, diagnostic: Diagnostic) -> bool:
        """Says whether a new file's problem is clearly intended, so it needs no verifier. Reviewers still read it."""
        path, old = diagnostic.path, self._files[diagnostic.path].old
        if old and suffix_of(old.path) == suffix_of(path):
            return False
        if diagnostic.is_deliberate:
            # One tool reads all files of one name. If those at base use the strict format, this one may have to.
            namesakes = self._namesakes[path]
            return 2 * sum(self._has(other, diagnostic) for other in namesakes) >= len(namesakes)
        alike = sum(self._has(other, diagnostic) for other in self._siblings[path])
        return alike >= 2 and 2 * alike > len(self._siblings[path])

    def doubt(self, diagnostic: Diagnostic) -> str:
        path = diagnostic.path
        if reason := diagnostic.doubt or doubt_from_path(path):
            return reason
        if diagnostic.is_self_evident:
            return ""
        if reason := doubt_from_history(self._files[path]):
            return reason
        if path not in self._read or any(problem.breaks_parsing for problem in self.problems_in(path)):
            return "The file did not pass this check at base either."
        if any(self._has(other, diagnostic) for other in self._siblings[path]):
            return "A file beside it has the same problem at base, so it may be meant."
        return ""

    def _has(self, path: str, diagnostic: Diagnostic) -> bool:
        return any(problem.kind == diagnostic.kind for problem in self._found.get(path, ()))

    @cached_property
    def _siblings(self) -> dict[str, list[str]]:
        return self._relatives(lambda path: (posixpath.dirname(path), suffix_of(path)))

    @cached_property
    def _namesakes(self) -> dict[str, list[str]]:
        return self._relatives(posixpath.basename)

    def _relatives(self, key: Callable[[str], object]) -> dict[str, list[str]]:
        """Returns, for each failing file, some other files at base that have the same key. It also checks them."""
        groups: dict[object, list[TreeEntry]] = {key(path): [] for path in self._paths}
        for path, entry in self._inspection.change.base.entries.items():
            if (group := groups.get(key(path))) is not None and len(group) < MAX_SIBLINGS:
                group.append(entry)
        self._examine(entry for group in groups.values() for entry in group)
        checked = {name: [entry.path for entry in group if entry.path in self._read] for name, group in groups.items()}
        return {path: [other for other in checked[key(path)] if other != path] for path in self._paths}

    def _examine(self, entries: Iterable[TreeEntry | None]) -> None:
        unread = (entry for entry in entries if entry and entry.path not in self._read)
        texts = self._inspection.texts(self._inspection.change.base, unread)
        self._read.update(texts)
        self._found.update(_by_path(self._check(texts)))
