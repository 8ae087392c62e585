"""Compares two commits. It uses only git's plumbing, with fixed options, so the user's config has no effect."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

from bot.code.packages import is_named_as_a_lock_file, vendor_folders
from bot.credentials import Masker, is_credentials_file, is_private_file
from bot.git.refs import CommitRange
from bot.git.repository import AS_TEXT, Git, path_name
from bot.git.tree import Tree, TreeEntry

Side: TypeAlias = Literal["head", "base"]
_Version: TypeAlias = str | bytes | None
"""One side of a diff: a blob's SHA, the content itself, or None for no file."""

_HEADER = re.compile(rb"\n(?:diff --git a/(\d+) |@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)")
_FOR_READERS = ("--diff-algorithm=histogram", "--ignore-cr-at-eol")
_EXACT_DIFF = (
    *("--patch", "--unified=0", "--inter-hunk-context=0", AS_TEXT, "--no-renames"),
    *("--indent-heuristic", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)


@dataclass(frozen=True)
class ChangedFile:
    old: TreeEntry | None
    new: TreeEntry | None

    @property
    def sides(self) -> list[TreeEntry]:
        return [entry for entry in (self.old, self.new) if entry]

    @property
    def path(self) -> str:
        return self.sides[-1].path

    @property
    def is_moved(self) -> bool:
        return bool(self.old and self.new and self.old.path != self.new.path)

    @property
    def how(self) -> str:
        if not self.old or not self.new:
            return "added" if self.new else "deleted"
        return "modified" if self.old.path == self.new.path else f"renamed from {self.old.path}"


@dataclass(frozen=True)
class Hunk:
    """The lines of base that were replaced by lines of head. An empty range starts at the line that follows it."""

    removed: range
    added: range


class Change:
    """Two commits and the files that differ between them.

    `head` is built from the list of renames, so it never shows a credentials file under a new name. `withheld` names
    more files that it must not show.
    """

    def __init__(self, git: Git, commits: CommitRange, mask: Masker, withheld: frozenset[str] = frozenset()) -> None:
        self.git, self.commits, self.mask = git, commits, mask
        self._withheld = withheld
        self._hunks: dict[ChangedFile, list[Hunk]] = {}
        self._text_hunks: dict[tuple[str, str], list[Hunk]] = {}

    @cached_property
    def head(self) -> Tree:
        withheld = self._withheld | {file.path for file in self._differences if _rename_would_reveal(file)}
        edited = {
            file.path for file in self._differences if file.new and (file.old or is_named_as_a_lock_file(file.path))
        }
        return Tree(self.git, self.commits.head, self.mask, self.commits.uncopied, withheld, edited)

    @cached_property
    def base(self) -> Tree:
        edited = {file.old.path for file in self._differences if file.old and file.new}
        return Tree(self.git, self.commits.base, self.mask, self.commits.uncopied, edited=edited)

    @cached_property
    def tip(self) -> Tree:
        """Returns the tree that the base branch has now. Settings and rules are read from it."""
        return self.base if self.commits.tip == self.commits.base else Tree(self.git, self.commits.tip, self.mask)

    def names_of(self, path: str) -> list[str]:
        """Returns a file's path, and then the one that it had at base if the change moves it."""
        file = self.files.get(path)
        return [path, file.sides[0].path] if file and file.is_moved else [path]

    def tree(self, side: Side) -> Tree:
        return self.head if side == "head" else self.base

    def at(self, commit: str) -> "Change":
        """Returns this change with another commit as its head, such as one with a writer's edits."""
        if commit == self.commits.head:
            return self
        later = Change(self.git, self.commits.model_copy(update={"head": commit}), self.mask, self.head.withheld)
        later.base, later.tip = self.base, self.tip
        return later

    @cached_property
    def _differences(self) -> list[ChangedFile]:
        return changed_files(self.git, self.commits.base, self.commits.head, "-M", "-l3000", "--ignore-submodules=none")

    @cached_property
    def files(self) -> dict[str, ChangedFile]:
        files = {file.path: file for file in self._differences}
        self.head.measure([entry for file in files.values() for entry in file.sides])
        # A submodule with uncommitted work differs from base, though its commit is the same.
        dirty = [self.head.entries.get(path) for path in self.commits.nested if path not in files]
        return files | {entry.path: ChangedFile(entry, entry) for entry in dirty if entry}

    @cached_property
    def vendor_folders(self) -> tuple[str, ...]:
        """Returns the folders that a package manager had filled before this change."""
        return tuple(folder for tree in {self.base, self.tip} for folder in vendor_folders(tree.entries))

    def content(self, entry: TreeEntry) -> bytes:
        """Returns the unmasked bytes of one side of a changed file. They are for checks, never for a model.

        Raises Unreadable for a file that the snapshot did not copy, if it has changed since.
        """
        return self.head.content(entry)

    def hunks(self, file: ChangedFile) -> list[Hunk]:
        self.compare([file])
        return self._hunks[file]

    def compare(self, files: Sequence[ChangedFile]) -> None:
        """Computes the hunks of many files with one git process, and caches them for `hunks`."""
        if files := [file for file in files if file not in self._hunks]:
            hunks = self.diff(files, *_FOR_READERS)
            self._hunks.update({file: hunks[file.path] for file in files})

    def compare_texts(self, old: str, new: str) -> list[Hunk]:
        if not old:
            return [Hunk(range(1, 1), range(1, new.count("\n") + 1))] if new else []
        if (old, new) not in self._text_hunks:
            self._text_hunks[old, new] = _hunks(self.git, [(old.encode(), new.encode())], _FOR_READERS)[0]
        return self._text_hunks[old, new]

    def diff(self, files: Sequence[ChangedFile], *options: str) -> dict[str, list[Hunk]]:
        """Returns the hunks of many files, from one diff of their unmasked content."""
        pairs = [(self._real(file.old), self._real(file.new)) for file in files]
        return dict(zip((file.path for file in files), _hunks(self.git, pairs, options), strict=True))

    def _real(self, entry: TreeEntry | None) -> _Version:
        if not entry:
            return None
        return self.content(entry) if self.head.uncopied(entry) else entry.sha


def _rename_would_reveal(file: ChangedFile) -> bool:
    """Says whether a file's old name hid its values, and its new name may not."""
    if not file.old:
        return False
    return is_credentials_file(file.old.path) or (is_private_file(file.old.path) and not is_private_file(file.path))


def _hunks(git: Git, pairs: Sequence[tuple[_Version, _Version]], options: Sequence[str]) -> list[list[Hunk]]:
    """Diffs pairs of files, by putting them in two temporary trees in which each file is named by a number.

    So no real name has to be parsed, no git attribute applies, and only these files are diffed. The trees, and any
    content that is not in a store, are written to a temporary folder.
    """
    with tempfile.TemporaryDirectory() as folder:
        env = git.object_environment | {"GIT_OBJECT_DIRECTORY": folder}
        Path(folder, "info").mkdir()
        Path(folder, "info/alternates").write_bytes(os.fsencode(git.store.absolute()))

        def blob(version: str | bytes) -> str:
            if isinstance(version, str):
                return version
            return git.text("hash-object", "-w", "--stdin", feed=version, env=env)

        listings = [
            "".join(f"100644 blob {blob(file)}\t{number}\n" for number, file in enumerate(side) if file is not None)
            for side in ([old for old, _ in pairs], [new for _, new in pairs])
        ]
        trees = git.text("mktree", "--batch", feed="\n".join([*listings, ""]).encode(), env=env).split()
        patch = git.run("diff-tree", *_EXACT_DIFF, *options, *trees, env=env)
    found: list[list[Hunk]] = [[] for _ in pairs]
    hunks: list[Hunk] = []
    for number, *counts in _HEADER.findall(b"\n" + patch):
        if number:
            hunks = found[int(number)]
        else:
            hunks.append(Hunk(_lines(*counts[:2]), _lines(*counts[2:])))
    return found


def _lines(start: bytes, length: bytes) -> range:
    first = int(start) + (length == b"0")
    return range(first, first + int(length or 1))


def changed_files(git: Git, before: str, after: str, *options: str) -> list[ChangedFile]:
    """Lists the files that differ between two commits. `options` are for `git diff-tree`."""
    fields = map(path_name, git.records("diff-tree", "-r", "-z", "--raw", "--no-abbrev", *options, before, after))
    files = []
    for record in fields:
        old_mode, new_mode, old_sha, new_sha, status = record.removeprefix(":").split()
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        old, new = TreeEntry(old_path, old_mode, old_sha), TreeEntry(new_path, new_mode, new_sha)
        files.append(ChangedFile(None if status == "A" else old, None if status == "D" else new))
    return files
