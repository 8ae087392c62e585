"""Saves uncommitted work as a commit, so that all later code reads only git objects."""

import os
import shutil
import stat
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.credentials import is_private_file
from bot.errors import UsageError
from bot.git.repository import Git, GitError, path_name
from bot.git.tree import MAX_FILE_BYTES
from bot.git.uncopied import PLACEHOLDER, Uncopied, sha_of

MAX_COPIED_BINARY_BYTES = 100_000
EMAIL = "dagflow@localhost"
"""The address on the commits that dagflow makes for itself."""


class Snapshot(NamedTuple):
    commit: str
    uncopied: dict[str, Uncopied]
    nested: list[str]
    """The repositories inside this one that have work which the commit does not include."""


def commit_of(git: Git, tree: str, parents: Sequence[str], message: str, when: float = 946_684_800) -> str:
    """Creates a commit with a fixed author and date, so that the same files always give the same commit."""
    identity = {"NAME": "dagflow", "EMAIL": EMAIL, "DATE": f"{when:.0f} +0000"}
    env = {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in identity.items()}
    options = [f"-p{parent}" for parent in parents]
    return git.text("commit-tree", "--no-gpg-sign", *options, "-m", message, tree, env=env)


def snapshot(git: Git, parent: str, *, staged: bool) -> str:
    """Takes a snapshot, and returns only its commit."""
    return take_snapshot(git, parent, staged=staged).commit


def take_snapshot(git: Git, parent: str, *, staged: bool) -> Snapshot:
    """Saves the working tree, or the index. The commit is `parent` itself if nothing differs from it."""
    with tempfile.TemporaryDirectory() as folder:
        index = _Index(git, Path(folder), len(parent))
        if not staged:
            index.add_working_tree()
        tree = index.write_tree()
    same = tree == git.text("rev-parse", f"{parent}^{{tree}}")
    commit = parent if same else commit_of(git, tree, [parent], "Uncommitted work")
    return Snapshot(commit, index.uncopied, index.nested)


class _Tracked(NamedTuple):
    tag: bytes
    mode: bytes
    sha: str


class _Index:
    """A temporary copy of the user's index, which is safe to change."""

    def __init__(self, git: Git, folder: Path, digits: int) -> None:
        self._git, self._folder, self._digits = git, folder, digits
        self._env = {"GIT_INDEX_FILE": str(folder / "index")}
        self.uncopied: dict[str, Uncopied] = {}
        self.nested: list[str] = []
        # In a commit hook, git names the index that is about to be committed.
        original = git.root / os.environ.get("GIT_INDEX_FILE", git.git_dir / "index")
        if original.exists():
            shutil.copy2(original, folder / "index")

    def write_tree(self) -> str:
        try:
            return self._git.text("write-tree", env=self._env)
        except GitError as error:
            if "unmerged" not in error.stderr:
                raise
            raise UsageError("The index has unresolved conflicts. Resolve them, or leave out --staged.") from error

    def add_working_tree(self) -> None:
        tracked = self._tracked()
        self._stop_assuming(tracked)
        try:
            listed = dict.fromkeys(self._records("ls-files", "-z", "--modified", "--others", "--exclude-standard"))
        except GitError as error:
            raise UsageError("This repository has no working tree. Name the commit to review with --head.") from error
        paths = [path for path in listed if not path.endswith(b"/")]
        uncopied = self._not_to_copy(paths)
        self._update([path for path in reversed(paths) if path not in uncopied], "--add", "--remove", "--replace")
        # git lists an untracked repository as a folder. Add it as a submodule, as `git add` would.
        untracked = [path.removesuffix(b"/") for path in listed if path.endswith(b"/")]
        entries = [b"160000 %s\t%s" % (b"1" * self._digits, path) for path in untracked]
        self._enter(entries + self._placeholders(uncopied, tracked))
        submodules = [path for path, entry in tracked.items() if entry.mode == b"160000"]
        self.nested = list(map(path_name, untracked + self._dirty(submodules)))

    def _tracked(self) -> dict[bytes, _Tracked]:
        tracked = {}
        for record in self._records("ls-files", "-z", "--stage", "-v"):
            details, _, path = record.partition(b"\t")
            tag, mode, sha, _ = details.split()
            tracked[path] = _Tracked(tag, mode, sha.decode())
        return tracked

    def _stop_assuming(self, tracked: Mapping[bytes, _Tracked]) -> None:
        """Clears the flags that hide edits from git. A file that a sparse checkout leaves out is not deleted."""
        self._update([path for path, entry in tracked.items() if entry.tag in b"hs"], "--no-assume-unchanged")
        hidden = [path for path, entry in tracked.items() if entry.tag in b"Ss" and os.path.lexists(self._file(path))]
        self._update(hidden, "--no-skip-worktree")

    def _not_to_copy(self, paths: Sequence[bytes]) -> dict[bytes, os.stat_result]:
        """Picks the files that may hold credentials, and the large ones unless Git LFS will turn them into pointers."""
        secret, large = {}, {}
        for path in paths:
            # git itself deals with a file that is gone, or that cannot be opened.
            with suppress(OSError):
                file, name = self._file(path), path_name(path)
                if not stat.S_ISREG((status := file.lstat()).st_mode):
                    continue
                if is_private_file(name) and file.resolve() == file:
                    secret[path] = status
                elif _is_large(file, status.st_size) and file.resolve() == file:
                    large[path] = status
        filters = self._records("check-attr", "-z", "--stdin", "filter", feed=list(large))[2::3] if large else []
        return secret | {path: large[path] for path, name in zip(large, filters, strict=True) if name != b"lfs"}

    def _placeholders(self, files: Mapping[bytes, os.stat_result], tracked: Mapping[bytes, _Tracked]) -> list[bytes]:
        """Returns index entries for these files, with a placeholder for any content that git does not have yet."""
        if not files:
            return []
        in_git = {entry.sha for entry in tracked.values()}
        shas = {path: self._sha(path, status.st_size) for path, status in files.items()}
        new = [path for path in files if shas[path] not in in_git]
        for path in new:
            (self._folder / shas[path]).write_text(f"{PLACEHOLDER}{shas[path]}\n")
        names = b"".join(os.fsencode(self._folder / shas[path]) + b"\n" for path in new)
        written = self._git.text("hash-object", "-w", "--no-filters", "--stdin-paths", feed=names).split()
        for path, placeholder in zip(new, written, strict=True):
            size = files[path].st_size
            self.uncopied[path_name(path)] = Uncopied(
                file=path.hex(), placeholder=placeholder, sha=shas[path], size=size
            )
            shas[path] = placeholder
        trusts_modes = self._git.maybe("config", "--bool", "core.fileMode") != "false"
        entries = []
        for path, status in files.items():
            was_executable = path in tracked and tracked[path].mode == b"100755"
            is_executable = status.st_mode & stat.S_IXUSR if trusts_modes else was_executable
            entries.append(b"%s %s\t%s" % (b"100755" if is_executable else b"100644", shas[path].encode(), path))
        return entries

    def _sha(self, path: bytes, size: int) -> str:
        try:
            return sha_of(self._file(path), size, self._digits)
        except OSError as error:
            remedy = "Make it readable, or list it in .gitignore."
            raise UsageError(f"Cannot read {path_name(path)}: {error.strerror}. {remedy}") from error

    def _dirty(self, submodules: Sequence[bytes]) -> list[bytes]:
        """Picks the submodules that have uncommitted work of their own."""
        if not submodules:
            return []
        listing = ("diff-files", "-z", "--name-only", "--ignore-submodules=none", "--")
        return self._records(*listing, *(f":(top,literal){os.fsdecode(path)}" for path in submodules))

    def _file(self, path: bytes) -> Path:
        return self._git.root / os.fsdecode(path)

    def _update(self, paths: Sequence[bytes], *options: str) -> None:
        if paths:
            self._records("update-index", *options, "-z", "--stdin", feed=paths)

    def _enter(self, entries: Sequence[bytes]) -> None:
        if entries:
            self._records("update-index", "-z", "--index-info", feed=entries)

    def _records(self, *arguments: str, feed: Sequence[bytes] = ()) -> list[bytes]:
        return self._git.records(*arguments, feed=feed, env=self._env)


def _is_large(file: Path, size: int) -> bool:
    if size <= MAX_COPIED_BINARY_BYTES:
        return False
    with file.open("rb") as stream:
        is_binary = b"\0" in stream.read(8_000)
    return is_binary or (size > MAX_FILE_BYTES and file.suffix != ".ipynb")
