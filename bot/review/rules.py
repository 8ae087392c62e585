"""Reads the team's review rules from the default branch, and decides which files each rule applies to."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from bot.code.packages import vendor_folders
from bot.git.tree import Tree, Unreadable
from bot.spec.document import read_document
from bot.spec.faults import Invalid

FOLDER = ".dagflow/rules/"
GUIDES = ("REVIEW.md", "AGENTS.md", "CLAUDE.md")
MAX_FILE_CHARS = 12_000
MAX_CHARS = 30_000
"""The limit for the rules of the whole repository, and again for the rules of one reviewer's files."""
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---(?:\n|\Z)", re.DOTALL)


def is_rule_file(path: str) -> bool:
    return (path.startswith(FOLDER) and path.endswith(".md")) or posixpath.basename(path) in GUIDES


@dataclass(frozen=True)
class _Rule:
    path: str
    text: str
    scope: GitIgnoreSpec | None
    """The paths that the rule applies to, or None for the whole repository."""


class Rulebook:
    def __init__(self, tip: Tree, changed: Sequence[str], configured: Sequence[str]) -> None:
        self.notes: list[str] = []
        folders = {path[: at + 1] for path in changed for at, character in enumerate(path) if character == "/"}
        vendored = vendor_folders(tip.entries)
        paths = [path for path in tip.entries if is_rule_file(path) and not path.startswith(vendored)]
        paths = [p for p in paths if p.startswith(FOLDER) or "/" not in p or f"{posixpath.dirname(p)}/" in folders]
        # Files that were written for reviews come first, so that they are the last to be cut.
        paths.sort(key=lambda path: (-1 if path.startswith(FOLDER) else GUIDES.index(posixpath.basename(path)), path))
        paths += sorted(set(GitIgnoreSpec.from_lines(configured).match_files(tip.entries)) - set(paths))
        self._rules = [rule for path in paths if (rule := self._read(tip, path))]
        self.used = [rule.path for rule in self._rules if not rule.scope or any(map(rule.scope.match_file, changed))]
        general = self._joined(rule for rule in self._rules if rule.scope is None)
        self.general = general or "(The team has written none.)"

    def scoped_to(self, paths: Sequence[str]) -> str:
        """Returns the rules that apply only to these files, under a heading, or "" if there are none."""
        text = self._joined(rule for rule in self._rules if rule.scope and any(map(rule.scope.match_file, paths)))
        return text and f"# The team's rules for these files\n\n{text}"

    def _read(self, tip: Tree, path: str) -> _Rule | None:
        try:
            text = tip.source(path).text
        except Unreadable as error:
            if tip.entries[path].is_file:  # A link usually points to another guide, so it needs no note.
                self._note(f"The rules in {path} were not used: {error}.")
            return None
        front = _FRONT_MATTER.match(text)
        scope = None
        if path.startswith(FOLDER):
            scope = self._scope(path, front[1]) if front else None
        elif folder := posixpath.dirname(path):
            scope = GitIgnoreSpec.from_lines([re.sub(r"[][*?!]", r"\\\g<0>", f"/{folder}/")])
        text = text[front.end() if front else 0 :].strip()
        if len(text) > MAX_FILE_CHARS:
            self._note(f"Only the first {MAX_FILE_CHARS:,} characters of {path} were used as rules.")
        return _Rule(path, text[:MAX_FILE_CHARS], scope) if text else None

    def _scope(self, path: str, front_matter: str) -> GitIgnoreSpec | None:
        try:
            match read_document(path, front_matter.encode()).data:
                case {"paths": str(pattern)}:
                    return GitIgnoreSpec.from_lines(map(str.strip, pattern.split(",")))
                case {"paths": list(patterns)}:
                    return GitIgnoreSpec.from_lines(map(str, patterns))
        except (Invalid, ValueError):
            pass
        self._note(f"The front matter of {path} has no readable 'paths', so its rules were applied to every file.")
        return None

    def _joined(self, rules: Iterable[_Rule]) -> str:
        texts: dict[str, str] = {}
        for rule in rules:
            if sum(map(len, texts)) + len(rule.text) > MAX_CHARS:
                self._note(f"The rules in {rule.path} were left out: the others already take {MAX_CHARS:,} characters.")
            else:
                texts.setdefault(rule.text, f"From {rule.path}:\n{rule.text}")
        return "\n\n".join(texts.values())

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
