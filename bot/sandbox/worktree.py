"""Checks out a commit into a temporary folder, which is removed after one command."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from bot.credentials import is_private_file
from bot.git.repository import Git, path_name
from bot.git.tree import MAX_FILE_BYTES, Tree, TreeEntry, Unreadable

WORKTREES = "worktrees"
"""The name of the worktrees' folder in `DAGFLOW_HOME`."""
_UNCONFIGURED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}
_INSIDE = Path("/run/git")


@dataclass
class HeldFolder:
    """A temporary folder. If its process is killed, the next one that makes such a folder removes it."""

    folder: Path
    lock: FileLock

    @staticmethod
    def create(inside: Path) -> "HeldFolder":
        inside.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(inside.with_suffix(".lock")):
            _sweep(inside)
            folder = Path(tempfile.mkdtemp(dir=inside))
            held = HeldFolder(folder, FileLock(folder / "lock", thread_local=False))
            held.lock.acquire()
        return held

    def remove(self) -> None:
        _remove(self.folder)
        self.lock.release()


@dataclass
class Worktree(HeldFolder):
    git: Git
    paths: frozenset[str] = frozenset()
    """The commit's files."""

    @property
    def root(self) -> Path:
        return self.folder / "files"

    @property
    def scratch(self) -> Path:
        return self.folder / "tmp"

    @property
    def git_folders(self) -> list[tuple[Path, Path]]:
        """Returns the folders that git needs to read history, but not its config, with their paths in the sandbox."""
        folders = {"own": self.folder / "git", "ours": self.git.store, "theirs": self.git.common_dir / "objects"}
        return [(folder, _INSIDE / name) for name, folder in folders.items()]

    @property
    def git_environment(self) -> dict[str, str]:
        borrowed = f"{_INSIDE / 'ours'}{os.pathsep}{_INSIDE / 'theirs'}"
        return {"GIT_DIR": str(_INSIDE / "own"), "GIT_ALTERNATE_OBJECT_DIRECTORIES": borrowed}

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(path.rpartition("/")[2] for path in self.paths)

    def named(self, name: str) -> list[Path]:
        return [Path(path) for path in sorted(self.paths) if path.rpartition("/")[2] == name]

    def read(self, path: Path) -> bytes:
        """Returns a file's content, or nothing if a command has removed it or put a link in its place."""
        file = self.root / path
        is_real = self.has_real_folder(path.parent) and not file.is_symlink() and file.is_file()
        return file.read_bytes() if is_real and file.stat().st_size <= MAX_FILE_BYTES else b""

    def has_real_folder(self, path: Path) -> bool:
        """Says whether a folder is there, with no link on the way to it."""
        return _is_real(self.root, path) and (self.root / path).is_dir()

    def lacks(self, path: Path, project: Path) -> bool:
        """Says whether the project's folder has something at this path, and the commit has nothing of its own there."""
        if not ((project / path).exists() and _is_real(project, path) and _is_real(self.root, path)):
            return False
        # An earlier command in this worktree leaves an empty folder or file where it was mounted.
        own = self.root / path
        is_free = not own.exists() or (not any(own.iterdir()) if own.is_dir() else not own.stat().st_size)
        return is_free and str(path) not in self.paths

    def add_version_files(self, project: Path) -> None:
        """Copies the `_version.py` files that an install wrote, as setuptools-scm does. Git ignores them."""
        for path in (package.with_name("_version.py") for package in self.named("__init__.py")):
            with suppress(OSError):
                if self.lacks(path, project) and not (self.root / path).exists():
                    shutil.copyfile(project / path, self.root / path)


def _is_real(root: Path, path: Path) -> bool:
    return os.path.realpath(root / path) == os.path.normpath(root.resolve() / path)


def check_out(tree: Tree, inside: Path, withheld: frozenset[str] = frozenset()) -> Worktree:
    """Checks out a tree without its credentials files. It uses a new git folder, so that no filter or hook runs."""
    held = HeldFolder.create(inside)
    worktree = Worktree(held.folder, held.lock, tree.git)
    try:
        worktree.paths = _fill(worktree, tree, withheld)
    except BaseException:
        worktree.remove()
        raise
    return worktree


def _fill(worktree: Worktree, tree: Tree, withheld: frozenset[str]) -> frozenset[str]:
    git, commit, git_dir = worktree.git, tree.commit, worktree.folder / "git"
    for folder in (worktree.root, worktree.scratch, git_dir / "objects", git_dir / "refs"):
        folder.mkdir(parents=True)
    (git_dir / "HEAD").write_text(f"{commit}\n")
    if len(commit) > 40:
        (git_dir / "config").write_text("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n")
    if (git.common_dir / "shallow").exists():
        shutil.copy(git.common_dir / "shallow", git_dir)
    refs = git.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes")
    (git_dir / "packed-refs").write_bytes(refs)
    env = {
        **_UNCONFIGURED,
        "GIT_DIR": str(git_dir),
        "GIT_WORK_TREE": str(worktree.root),
        "GIT_INDEX_FILE": str(git_dir / "index"),
    }
    git.run("read-tree", commit, env=env)
    paths = git.records("ls-files", "-z", env=env)
    wanted = [path for path in paths if not (is_private_file(name := path_name(path)) or name in withheld)]
    git.records("checkout-index", "--index", "-z", "--stdin", feed=wanted, env=env)
    for path in wanted if tree.uncopied_files else ():
        if tree.uncopied(entry := tree.entries[path_name(path)]):
            _replace_placeholder(worktree.root / os.fsdecode(path), tree, entry)
    return frozenset(map(os.fsdecode, paths))


def _replace_placeholder(file: Path, tree: Tree, entry: TreeEntry) -> None:
    """Writes the real content, or removes the file if the user has changed it since the snapshot."""
    try:
        file.write_bytes(tree.content(entry))
    except Unreadable:
        file.unlink()


def remove_abandoned(inside: Path) -> None:
    if inside.is_dir():
        with FileLock(inside.with_suffix(".lock")):
            _sweep(inside)


def _sweep(inside: Path) -> None:
    """Removes the worktrees of processes that were killed."""
    for folder in inside.iterdir():
        try:
            with FileLock(folder / "lock", blocking=False):
                _remove(folder)
        except (Timeout, OSError):
            continue


def _remove(folder: Path) -> None:
    """Removes a folder, even if the command left parts that are unreadable, or nested too deeply for `shutil`."""
    subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
    subprocess.run(["rm", "-rf", folder], capture_output=True)
