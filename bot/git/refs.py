"""Decides which two commits a review compares."""

import shutil
import tempfile
from pathlib import Path

from pydantic import Field

from bot.data import Data
from bot.errors import Unreachable, UsageError
from bot.git.repository import Git, GitError
from bot.git.snapshot import Snapshot, take_snapshot
from bot.git.uncopied import Uncopied

_SURE_BRANCHES = ("main", "master", "trunk")
_USUAL_BRANCHES = (*_SURE_BRANCHES, "develop")
_SUBJECTS = 10
_ORIGIN = "refs/remotes/origin/"
_REMEDY = (
    "Name it with --base, and if this checkout lacks it, fetch it first: "
    "'git fetch origin main:refs/remotes/origin/main', then --base origin/main."
)
_DEEPENINGS = ("--deepen=50", "--deepen=1000", "--unshallow")
_OBJECTS_ONLY = (
    *("--no-tags", "--refmap=", "--no-write-fetch-head", "--no-prune"),
    *("--no-auto-gc", "--no-write-commit-graph", "--no-recurse-submodules"),
)


class CommitRange(Data):
    base: str
    """The merge base, where the diff starts."""
    head: str
    tip: str
    """The commit that the base ref points to now. Settings and rules are read from it."""
    base_name: str
    head_name: str
    description: str
    """What the author says of the whole change. It ends with the subjects of the newest commits."""
    uncopied: dict[str, Uncopied] = Field(default_factory=dict, exclude_if=lambda files: not files)
    """The files for which `head` has only a placeholder, by path."""
    nested: list[str] = Field(default_factory=list, exclude_if=lambda paths: not paths)
    """The repositories inside this one that have work which `head` does not include."""


def resolve_range(git: Git, base: str | None, head: str | None, *, staged: bool = False) -> CommitRange:
    """Resolves the commits to compare. With no `head`, it saves the working tree, or the index, as a commit."""
    last = _commit(git, head) if head else checked_out(git)
    ref = _prefer_remote(git, base) if base else "HEAD" if staged else default_branch(git, head, last)
    tip, base_name = _commit(git, ref), base or _short(ref)
    # During a merge, what is being merged in is already in the working tree, and is not the author's work.
    merging = [] if head or not (git.git_dir / "MERGE_HEAD").exists() else [_commit(git, "MERGE_HEAD")]
    start = _merge_base(git, tip, [last, *merging], base_name)
    log = ("rev-list", "--no-merges", "--reverse", "--encoding=UTF-8", "--no-commit-header")
    description = git.text(*log, f"--max-count={_SUBJECTS}", "--format=Commit: %s", last, f"^{tip}")
    saved = Snapshot(last, {}, []) if head else take_snapshot(git, last, staged=staged)
    return CommitRange(
        base=start,
        head=saved.commit,
        uncopied=saved.uncopied,
        nested=saved.nested,
        tip=tip,
        base_name=base_name,
        head_name=head or ("the index" if staged else "the working tree"),
        description=description,
    )


def _prefer_remote(git: Git, ref: str) -> str:
    """Reads `origin/main` as the remote's branch. git would prefer a local branch or tag with that name."""
    remote = f"refs/remotes/{ref}"
    return remote if "/" in ref and git.maybe("show-ref", "--verify", "--quiet", remote) == "" else ref


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ref.removeprefix("refs/remotes/")


def find_commit(git: Git, ref: str) -> str | None:
    return git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def _commit(git: Git, ref: str) -> str:
    if sha := find_commit(git, ref):
        return sha
    checked_out(git)
    hint = (
        f"Did you mean 'origin/{ref}'?" if find_commit(git, f"origin/{ref}") else "Check the name, or fetch it first."
    )
    raise UsageError(f"This repository has no branch, tag or commit '{ref}'. {hint}")


def checked_out(git: Git) -> str:
    if sha := find_commit(git, "HEAD"):
        return sha
    raise UsageError("This repository has no commits yet. Commit once, so that there is something to compare with.")


def default_branch(git: Git, head: str | None, last: str) -> str:
    """Guesses the default branch, and raises UsageError if the guess may be the branch under review.

    It returns the full ref, so that a tag or a branch named `main` or `origin/main` cannot take its place.
    """
    listed = git.text("for-each-ref", "--format=%(refname)\t%(symref)\t%(HEAD).", "refs/heads", "refs/remotes/origin")
    rows = [line.split("\t") for line in listed.splitlines()]
    local, remote = (
        {name.removeprefix(folder) for name, _, _ in rows if name.startswith(folder)} - {"HEAD"}
        for folder in ("refs/heads/", _ORIGIN)
    )
    current = next((name.removeprefix("refs/heads/") for name, _, mark in rows if mark == "*."), None)
    announced = next((target.removeprefix(_ORIGIN) for name, target, _ in rows if name == f"{_ORIGIN}HEAD"), "")
    known = local | remote
    only = list(local) if len(local) == 1 and not remote else []
    if not (name := next((guess for guess in (announced, *_USUAL_BRANCHES, *only) if guess in known), None)):
        raise UsageError(f"Cannot tell which branch is the default one. {_REMEDY}")
    ours, theirs = f"refs/heads/{name}", f"{_ORIGIN}{name}"
    ref = ours if name in local else theirs
    if name in local and name in remote:
        # A feature branch may start from commits that are on the local default branch only.
        ref = ours if name != current and git.maybe("merge-base", "--is-ancestor", theirs, ours) == "" else theirs
    if name in _SURE_BRANCHES or (name == announced and name in _USUAL_BRANCHES):
        return ref
    # A clone's origin/HEAD names whatever branch was checked out in the repository that it was made from.
    is_alone = remote <= {name} and bool(remote or git.text("remote") or (git.git_dir / "FETCH_HEAD").exists())
    has_a_rival = not (known - {name}).isdisjoint(_USUAL_BRANCHES)
    is_on_it = (current if head in (None, "HEAD") else head) == name
    if (is_alone or has_a_rival) and (is_on_it or git.maybe("merge-base", "--is-ancestor", last, ref) == ""):
        raise UsageError(
            f"The base would be '{_short(ref)}', which may be the very branch to review, and not the default one. "
            f"{_REMEDY} If '{name}' is the default branch, pass --base {_short(ref)}."
        )
    return ref


def _merge_base(git: Git, tip: str, heads: list[str], base_name: str) -> str:
    shallow = git.common_dir / "shallow"
    found = _deepened_merge_base(git, tip, heads, shallow) if shallow.exists() else git.maybe("merge-base", tip, *heads)
    if not found:
        raise UsageError(f"The change and '{base_name}' have no history in common. Name another base with --base.")
    return found


def _deepened_merge_base(git: Git, tip: str, heads: list[str], shallow: Path) -> str | None:
    """Finds the merge base in a shallow clone. It fetches missing history into our store, not the user's."""
    with tempfile.TemporaryDirectory() as folder:
        # A fetch rewrites the list of shallow commits, so it runs in a temporary git folder with the user's remotes.
        env = {"GIT_DIR": folder}
        object_format = git.text("rev-parse", "--show-object-format")
        git.run("init", "--bare", f"--object-format={object_format}", env=env)
        git.run("config", "include.path", str(git.common_dir / "config"), env=env)
        edges_file = Path(shutil.copy(shallow, folder))
        for deepening in _DEEPENINGS:
            found = git.maybe("merge-base", tip, *heads, env=env)
            between = git.text("rev-list", tip, *heads, *([f"^{found}"] if found else []), env=env).split()
            edges = sorted(set(between) & set(edges_file.read_text().split() if edges_file.exists() else []))
            if not edges:
                return found
            _fetch_behind(git, edges, deepening, env)
        return git.maybe("merge-base", tip, *heads, env=env)


def _fetch_behind(git: Git, edges: list[str], deepening: str, env: dict[str, str]) -> None:
    try:
        git.run("fetch", deepening, *_OBJECTS_ONLY, "origin", *edges, env={**env, **git.credentials()}, timeout=600)
    except GitError as error:
        raise Unreachable(
            "This clone is too shallow to find the merge base, and more history could not be fetched from 'origin'. "
            f"Run 'git fetch --unshallow'. git said: {error.stderr}"
        ) from error
