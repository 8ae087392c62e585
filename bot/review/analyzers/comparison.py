"""Runs a check of single files at head and at base, and decides what is new and how sure that is."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from bot.code.languages import suffix_of
from bot.git.tree import Entry
from bot.review.analyzers.diagnostic import Analyzer, Diagnostic
from bot.review.analyzers.inspection import Inspection, Suspicion, doubt_from_history, doubt_from_place

MAX_SIBLINGS = 20


@dataclass(frozen=True)
class FileCheck:
    check: Analyzer
    doubt: Callable[[Inspection, Diagnostic, list[Diagnostic]], str] = lambda *_: ""
    """Its own reason to doubt a problem in a file that passed at base. It gets all of that file's diagnostics too."""
    is_always_sure: bool = False


def new_problems(inspection: Inspection, analyzer: FileCheck, head: Mapping[str, bytes]) -> Iterator[Suspicion]:
    now = _by_path(analyzer.check(head))
    base = _Base(inspection, analyzer.check, list(now))
    inspection.change.compare(
        [file for path in now if (file := inspection.change.files[path]).old and file.old.is_file]
    )
    for path, diagnostics in now.items():
        for each in _introduced(inspection, diagnostics, base.own(path)):
            if analyzer.is_always_sure:
                yield Suspicion(each)
            elif not base.is_usual(each):
                yield Suspicion(replace(each, doubt=base.doubt(each) or analyzer.doubt(inspection, each, diagnostics)))
            elif each.breaks_parsing or not each.is_deliberate:
                inspection.unchecked.add(path)  # Passing over a problem does not show that an earlier one is gone.


def _by_path(diagnostics: Iterable[Diagnostic]) -> dict[str, list[Diagnostic]]:
    grouped = defaultdict(list)
    for each in diagnostics:
        grouped[each.path].append(each)
    return dict(grouped)


def _introduced(inspection: Inspection, now: list[Diagnostic], before: list[Diagnostic]) -> Iterator[Diagnostic]:
    """Gives one for each kind of problem that a file has more of than it had, on an added line if there is one."""
    path, kinds = now[0].path, Counter(each.kind for each in now)
    surplus = kinds - Counter(each.kind for each in before)
    if not surplus:
        return
    added = inspection.added_lines(path) if before or inspection.change.files[path].old else {each.line for each in now}
    # What base could not parse, it could not show either.
    blind = any(each.breaks_parsing for each in before)
    # A name that was undefined all along is most likely provided from outside, such as by a build tool.
    provided = {each.kind for each in before if each.kind.startswith("F821")}
    for each in sorted(now, key=lambda each: each.line not in added):
        is_visible = each.line in added or not blind or each.breaks_parsing
        if each.kind not in provided and is_visible and surplus.pop(each.kind, 0):
            yield each


class _Base:
    """What one check says at base about the files that it faults at head, and about the files beside them."""

    def __init__(self, inspection: Inspection, check: Analyzer, paths: list[str]) -> None:
        self._inspection, self._check, self._files = inspection, check, inspection.change.files
        self._read: set[str] = set()
        self._found: dict[str, list[Diagnostic]] = {}
        self._paths = paths
        self._examine(self._files[path].old for path in paths)

    def own(self, path: str) -> list[Diagnostic]:
        old = self._files[path].old
        return self._found.get(old.path, []) if old else []

    def is_usual(self, diagnostic: Diagnostic) -> bool:
        """Whether a new file's problem is so plainly meant that no verifier need be paid. Reviewers still read it."""
        path, old = diagnostic.path, self._files[diagnostic.path].old
        if old and suffix_of(old.path) == suffix_of(path):
            return False
        if diagnostic.is_deliberate:
            # Files of one name are read by one tool. If those at base keep to the strict form, this one may have to.
            namesakes = self._namesakes[path]
            return 2 * sum(self._has(other, diagnostic) for other in namesakes) >= len(namesakes)
        alike = sum(self._has(other, diagnostic) for other in self._siblings[path])
        return alike >= 2 and 2 * alike > len(self._siblings[path])

    def doubt(self, diagnostic: Diagnostic) -> str:
        path = diagnostic.path
        if reason := diagnostic.doubt or doubt_from_place(path):
            return reason
        if diagnostic.is_self_evident:
            return ""
        if reason := doubt_from_history(self._files[path]):
            return reason
        if path not in self._read or any(each.breaks_parsing for each in self.own(path)):
            return "The file did not pass this check at base either."
        if any(self._has(other, diagnostic) for other in self._siblings[path]):
            return "A file beside it has the same problem at base, so it may be meant."
        return ""

    def _has(self, path: str, diagnostic: Diagnostic) -> bool:
        return any(each.kind == diagnostic.kind for each in self._found.get(path, ()))

    @cached_property
    def _siblings(self) -> dict[str, list[str]]:
        return self._relatives(lambda path: (posixpath.dirname(path), suffix_of(path)))

    @cached_property
    def _namesakes(self) -> dict[str, list[str]]:
        return self._relatives(posixpath.basename)

    def _relatives(self, key: Callable[[str], object]) -> dict[str, list[str]]:
        """Finds and checks, for each faulted file, some other files of base that have the same key."""
        groups: dict[object, list[Entry]] = {key(path): [] for path in self._paths}
        for path, entry in self._inspection.change.base.entries.items():
            if (group := groups.get(key(path))) is not None and len(group) < MAX_SIBLINGS:
                group.append(entry)
        self._examine(entry for group in groups.values() for entry in group)
        others = self._read
        return {
            path: [e.path for e in groups[key(path)] if e.path != path and e.path in others] for path in self._paths
        }

    def _examine(self, entries: Iterable[Entry | None]) -> None:
        unread = (entry for entry in entries if entry and entry.path not in self._read)
        texts = self._inspection.texts(self._inspection.change.base, unread)
        self._read.update(texts)
        self._found.update(_by_path(self._check(texts)))
