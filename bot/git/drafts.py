"""Stores a writer's edits as commits in dagflow's object store, so that a crash cannot leave half a draft."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from bot.git.change import ChangedFile, changed_files
from bot.git.repository import AS_TEXT, Git, GitError
from bot.git.snapshot import commit_of

FILE = "100644"
_PLAIN_DIFF = ("--patch", AS_TEXT, "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--unified=3")


def with_files(git: Git, parent: str, files: Mapping[str, tuple[str, bytes] | None], start: str | None = None) -> str:
    """Commits these modes and contents on `parent`, over the files of `start` if it is given. None deletes a file."""
    entries = []
    for path, file in files.items():
        blob = git.text("hash-object", "-w", "--stdin", feed=file[1]) if file else "0" * len(parent)
        entries.append(f"{file[0] if file else 0} {blob}\t".encode() + os.fsencode(path))
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        git.run("read-tree", "--no-sparse-checkout", start or parent, env=env)
        git.records("update-index", "-z", "--index-info", feed=entries, env=env)
        return commit_of(git, git.text("write-tree", env=env), [parent], "Draft")


def changes(git: Git, before: str, after: str) -> list[ChangedFile]:
    """Lists the changed files. A rename appears as a deletion and an addition, so that both paths are checked."""
    return changed_files(git, before, after, "--no-renames")


def diff(git: Git, before: str, after: str) -> str:
    patch = git.run("diff-tree", *_PLAIN_DIFF, "--src-prefix=a/", "--dst-prefix=b/", before, after)
    return patch.decode(errors="replace")


def merged(git: Git, ours: str, theirs: str) -> str | None:
    """Returns a merge commit of two drafts, or None if they conflict."""
    try:
        tree = git.text("merge-tree", "--write-tree", "--no-messages", ours, theirs)
    except GitError as error:
        if error.status == 1:
            return None
        raise
    return commit_of(git, tree, [ours, theirs], "Draft")


def squash(git: Git, draft: str, parent: str, message: str, when: datetime) -> str:
    """Squashes a draft into one commit. The same arguments give the same commit, so a push can be retried."""
    return commit_of(git, f"{draft}^{{tree}}", [parent], message, when.timestamp())


def parent_of(git: Git, commit: str) -> str | None:
    """Returns a commit's parent, or None if the commit no longer exists."""
    return git.maybe("rev-parse", "--verify", "--quiet", f"{commit}^")


def without(git: Git, commit: str, paths: Sequence[str]) -> str:
    """Returns a commit without these files, so that a diff from it shows them whole."""
    return with_files(git, commit, dict.fromkeys(paths))
