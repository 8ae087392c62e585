"""Edits as commits in our own store. A draft is never a folder, so a kill cannot leave one half written."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from bot.git.change import ChangedFile, changed_files
from bot.git.repository import Git, GitError
from bot.git.snapshot import commit_of

FILE = "100644"
_PLAIN_DIFF = ("--patch", "--text", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--unified=3")


def with_files(git: Git, parent: str, files: Mapping[str, tuple[str, bytes] | None], start: str | None = None) -> str:
    """A commit on `parent` that has the files of `start`, with these modes and contents. None deletes a file."""
    entries = []
    for path, file in files.items():
        blob = git.text("hash-object", "-w", "--stdin", feed=file[1]) if file else "0" * len(parent)
        entries.append(f"{file[0] if file else 0} {blob}\t".encode() + os.fsencode(path) + b"\0")
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        git.run("read-tree", "--no-sparse-checkout", start or parent, env=env)
        git.run("update-index", "-z", "--index-info", feed=b"".join(entries), env=env)
        return commit_of(git, git.text("write-tree", env=env), [parent], "Draft")


def changes(git: Git, before: str, after: str) -> list[ChangedFile]:
    """A rename is a deletion and an addition, so that both of its paths are seen."""
    return list(changed_files(git.run("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", before, after)))


def diff(git: Git, before: str, after: str) -> str:
    return git.run("diff-tree", *_PLAIN_DIFF, "--src-prefix=a/", "--dst-prefix=b/", before, after).decode(
        errors="replace"
    )


def merged(git: Git, ours: str, theirs: str) -> str | None:
    """None if they conflict."""
    try:
        tree = git.text("merge-tree", "--write-tree", "--no-messages", ours, theirs)
    except GitError as error:
        if error.status == 1:
            return None
        raise
    return commit_of(git, tree, [ours, theirs], "Draft")


def finished(git: Git, draft: str, parent: str, message: str, when: datetime) -> str:
    """One commit to publish. The same arguments always give the same commit, so a push can be repeated."""
    return commit_of(git, f"{draft}^{{tree}}", [parent], message, when.timestamp())


def parent_of(git: Git, commit: str) -> str | None:
    """None if the commit is gone."""
    return git.maybe("rev-parse", "--verify", "--quiet", f"{commit}^")


def without(git: Git, commit: str, paths: Sequence[str]) -> str:
    """A commit that lacks these files, so that a diff from it shows them whole."""
    return with_files(git, commit, dict.fromkeys(paths))
