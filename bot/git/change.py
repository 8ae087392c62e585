"""What differs between two commits. Only git's plumbing is used, with every option that shapes its output fixed."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

from bot.code.packages import vendor_folders
from bot.credentials import Masker, is_credentials_file, is_private_file
from bot.git.refs import CommitRange
from bot.git.repository import Git, path_name
from bot.git.tree import Entry, Tree

Side: TypeAlias = Literal["head", "base"]
_Version: TypeAlias = str | bytes | None
"""One side of a diff: the name of a blob, the content itself, or no file."""

_HEADER = re.compile(rb"\n(?:diff --git a/(\d+) |@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)")
_FOR_READERS = ("--diff-algorithm=histogram", "--ignore-cr-at-eol")
_EXACT_DIFF = (
    *("--patch", "--unified=0", "--inter-hunk-context=0", "--text", "--no-renames"),
    *("--indent-heuristic", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)


@dataclass(frozen=True)
class ChangedFile:
    old: Entry | None
    new: Entry | None

    @property
    def sides(self) -> list[Entry]:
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
    """Lines of base that gave way to lines of head. An empty range stands before the line that follows it."""

    removed: range
    added: range


class Change:
    def __init__(self, git: Git, commits: CommitRange, mask: Masker) -> None:
        self.git, self.commits, self.mask = git, commits, mask
        self.base, self.head = (Tree(git, commit, mask, commits.uncopied) for commit in (commits.base, commits.head))
        self.tip = self.base if commits.tip == commits.base else Tree(git, commits.tip, mask)
        self.base.sizes = self.head.sizes
        self._hunks: dict[ChangedFile, list[Hunk]] = {}
        self._text_hunks: dict[tuple[str, str], list[Hunk]] = {}

    def at(self, commit: str) -> "Change":
        """The same change, with edits on top of it."""
        if commit == self.commits.head:
            return self
        later = Change(self.git, self.commits.model_copy(update={"head": commit}), self.mask)
        later.base, later.tip, later.head.withheld = self.base, self.tip, set(self.tree("head").withheld)
        return later

    def tree(self, side: Side) -> Tree:
        _ = self.files  # Reading the list is what withholds a renamed credentials file.
        return self.head if side == "head" else self.base

    @cached_property
    def files(self) -> dict[str, ChangedFile]:
        listing = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "-M", "-l3000", "--ignore-submodules=none")
        files = list(changed_files(self.git.run(*listing, self.commits.base, self.commits.head)))
        self.head.measure([entry for file in files for entry in file.sides])
        for file in (file for file in files if file.old and file.new):
            self.base.edited.add(file.sides[0].path)
            self.head.edited.add(file.path)
        # A submodule with uncommitted work differs from base, though its commit is the same.
        dirty = [self.head.entries.get(path) for path in self.commits.nested if path not in {f.path for f in files}]
        files += [ChangedFile(entry, entry) for entry in dirty if entry]
        self.head.withheld |= {file.path for file in files if _sheds_its_protection(file)}
        return {file.path: file for file in files}

    @cached_property
    def vendor_folders(self) -> tuple[str, ...]:
        """The folders that a package manager filled before this change."""
        return tuple(folder for tree in {self.base, self.tip} for folder in vendor_folders(tree.entries))

    def content(self, entry: Entry) -> bytes:
        """Gives the unmasked bytes of one side of a changed file. They are for checks, never for a model.

        Raises Unreadable for a file that the snapshot did not copy, if it has changed since.
        """
        return self.head.content(entry)

    def hunks(self, file: ChangedFile) -> list[Hunk]:
        self.compare([file])
        return self._hunks[file]

    def compare(self, files: Sequence[ChangedFile]) -> None:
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
        """Finds the hunks of many files, by their real bytes, with one diff."""
        pairs = [(self._real(file.old), self._real(file.new)) for file in files]
        return dict(zip((file.path for file in files), _hunks(self.git, pairs, options), strict=True))

    def _real(self, entry: Entry | None) -> _Version:
        if not entry:
            return None
        return self.content(entry) if self.head.uncopied(entry) else entry.sha


def _sheds_its_protection(file: ChangedFile) -> bool:
    """Tells whether a file's old name kept its values from being shown, and its new name would not."""
    if not file.old:
        return False
    return is_credentials_file(file.old.path) or (is_private_file(file.old.path) and not is_private_file(file.path))


def _hunks(git: Git, pairs: Sequence[tuple[_Version, _Version]], options: Sequence[str]) -> list[list[Hunk]]:
    """Compares two made-up trees in which each file is named by a number.

    So no real name has to be parsed, no attribute applies, and nothing is diffed that was not asked for. The trees,
    and content that is in no store, are written to a folder that is thrown away.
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
            "".join(f"100644 blob {blob(each)}\t{number}\n" for number, each in enumerate(side) if each is not None)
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


def changed_files(listing: bytes) -> Iterator[ChangedFile]:
    fields = map(path_name, listing.split(b"\0")[:-1])
    for record in fields:
        old_mode, new_mode, old_sha, new_sha, status = record.removeprefix(":").split()
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        yield ChangedFile(
            None if status == "A" else Entry(old_path, old_mode, old_sha),
            None if status == "D" else Entry(new_path, new_mode, new_sha),
        )
