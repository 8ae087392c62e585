"""Saves uncommitted work as a commit, so that everything after can read git objects alone."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bot.errors import UsageError
from bot.repo.credentials import is_credentials_file
from bot.repo.git import Git, GitError, path_name


def commit_of(git: Git, tree: str, parents: Sequence[str], message: str, when: float = 946_684_800) -> str:
    """Its author and date are fixed, so that the same files always give the same commit."""
    identity = {"NAME": "dagflow", "EMAIL": "dagflow@localhost", "DATE": f"{when:.0f} +0000"}
    env = {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in identity.items()}
    return git.text(
        "commit-tree", "--no-gpg-sign", *(f"-p{parent}" for parent in parents), "-m", message, tree, env=env
    )


def snapshot(git: Git, parent: str, *, staged: bool) -> str:
    """`parent` itself if nothing differs from it."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        # In a commit hook, git names the index that is about to be committed.
        index = git.root / os.environ.get("GIT_INDEX_FILE", git.git_dir / "index")
        if index.exists():
            shutil.copy2(index, env["GIT_INDEX_FILE"])
        if not staged:
            _add_working_tree(git, env)
        try:
            tree = git.text("write-tree", env=env)
        except GitError as error:
            if "unmerged" not in error.said:
                raise
            raise UsageError("The index has unresolved conflicts. Resolve them, or leave out --staged.") from error
    if tree == git.text("rev-parse", f"{parent}^{{tree}}"):
        return parent
    return commit_of(git, tree, [parent], "Uncommitted work")


def _add_working_tree(git: Git, env: dict[str, str]) -> None:
    try:
        listed = git.run("ls-files", "-z", "--modified", "--others", "--exclude-standard", env=env)
    except GitError as error:
        raise UsageError("This repository has no working tree. Name the commit to review with --head.") from error
    # An untracked repository is listed as a folder. It is accounted for as the submodule that git would make of it.
    nested = [path.removesuffix(b"/") for path in listed.split(b"\0") if path.endswith(b"/")]
    paths = [path for path in dict.fromkeys(listed.split(b"\0")) if path and not path.endswith(b"/")]
    secret = {
        path for path in paths if is_credentials_file(path_name(path)) and (git.root / os.fsdecode(path)).exists()
    }
    if ordinary := [path for path in reversed(paths) if path not in secret]:
        git.run(
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
            feed=b"\0".join(ordinary) + b"\0",
            env=env,
        )
    if secret or nested:
        # The review must account for these, but no copy of them may be kept.
        withheld = git.run("hash-object", "-w", "--stdin", feed=b"withheld\n").strip()
        entries = b"".join(b"100644 %s\t%s\0" % (withheld, path) for path in secret)
        entries += b"".join(b"160000 %s\t%s\0" % (b"1" * len(withheld), path) for path in nested)
        git.run("update-index", "-z", "--index-info", feed=entries, env=env)
