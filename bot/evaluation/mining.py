"""Makes cases from git history. `git blame` on the lines that a fix removes finds the commit that added the bug."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bot.code.languages import is_code, is_comment, is_test
from bot.credentials import Masker
from bot.data import clip
from bot.evaluation.cases import Case
from bot.git.change import Change, ChangedFile
from bot.git.refs import CommitRange
from bot.git.repository import Git, path_name
from bot.git.tree import Unreadable

MAX_FIX_FILES = 3
MAX_FIX_LINES = 40
MAX_CASE_FILES = 60
MIN_LATER_COMMITS = 50
"""A commit counts as clean only after this many later commits, so that there was time to fix a bug in it."""
_FIX = re.compile(r"\b(fix(e[sd])?|bug|regression|crash(es)?|broke|broken|revert)\b", re.IGNORECASE)
_NOT_A_BUG = re.compile(
    r"\b(typos?|docs?|documentation|ruff|layout|spelling|docstrings?|comments?|lint\w*|style|format\w*|typing|mypy|flake8|ci|tests?|warnings?|deps)\b",
    re.IGNORECASE,
)
_BLAME_RECORD = re.compile(rb"^([0-9a-f]{40,64}) (\d+) \d+(?: \d+)?\n(?:[^\t].*\n)*?filename (.*)\n\t", re.MULTILINE)


@dataclass(frozen=True)
class _Commit:
    sha: str
    parent: str
    message: str

    @property
    def is_fix(self) -> bool:
        return bool(_FIX.search(self.message.partition("\n")[0]) or re.search(r"(?i)\bregress", self.message))


def mine(git: Git, mask: Masker, start: str, commits: int, most: int) -> list[Case]:
    """Returns up to `most` cases with a bug and up to `most` clean ones, from the newest `commits` commits."""
    history = _history(git, start, commits)
    by_sha = {commit.sha: commit for commit in history}
    buggy: dict[str, Case] = {}
    suspects: set[str] = set()
    for fix in (commit for commit in history if commit.is_fix):
        change = _change_of(git, mask, fix)
        blamed = _blame_removed_lines(change)
        suspects.update(sha for sha, _ in blamed)
        if blamed and _is_small_fix(change) and not _NOT_A_BUG.search(fix.message.partition("\n")[0]):
            (sha, path), lines = max(blamed.items(), key=lambda each: len(each[1]))
            cause = by_sha.get(sha)
            if cause and len(buggy) < most and len(_change_of(git, mask, cause).files) <= MAX_CASE_FILES:
                case = Case(
                    id=sha[:10],
                    base=cause.parent,
                    head=sha,
                    fix=fix.sha,
                    defect=mask(clip(fix.message, 1_500)),
                    path=path,
                    start_line=min(lines),
                    end_line=max(lines),
                )
                buggy.setdefault(sha, case)
    old_enough = history[min(MIN_LATER_COMMITS, len(history) // 4) :]
    never_blamed = (commit for commit in old_enough if not commit.is_fix and commit.sha not in suspects)
    usable = (commit for commit in never_blamed if _is_usable(_change_of(git, mask, commit)))
    clean = [Case(id=commit.sha[:10], base=commit.parent, head=commit.sha) for commit in islice(usable, most)]
    return [*buggy.values(), *clean]


def _is_usable(change: Change) -> bool:
    return bool(_source_files(change)) and len(change.files) <= MAX_CASE_FILES


def _history(git: Git, start: str, commits: int) -> list[_Commit]:
    options = ("--no-merges", "--min-parents=1", f"--max-count={commits}", "--encoding=UTF-8", "--no-commit-header")
    records = git.text("rev-list", *options, "--format=%H %P %B%x00", start).split("\0")
    return [_Commit(*[*record.strip().split(" ", 2), ""][:3]) for record in records if record.strip()]


def _change_of(git: Git, mask: Masker, commit: _Commit) -> Change:
    return Change(git, range_of(commit.parent, commit.sha), mask)


def range_of(base: str, head: str) -> CommitRange:
    return CommitRange(base=base, head=head, tip=base, base_name=base[:7], head_name=head[:7], description="")


def _source_files(change: Change) -> list[ChangedFile]:
    return [
        file
        for path, file in change.files.items()
        if is_code(path) and not is_test(path) and all(side.is_file for side in file.sides)
    ]


def _is_small_fix(change: Change) -> bool:
    """Says whether a fix is small enough to trace. In a large fix, most removed lines are unrelated to the bug."""
    files = _source_files(change)
    lines = sum(len(hunk.removed) + len(hunk.added) for file in files for hunk in change.hunks(file))
    return len(files) <= MAX_FIX_FILES and lines <= MAX_FIX_LINES


def _blame_removed_lines(change: Change) -> dict[tuple[str, str], list[int]]:
    """Returns the numbers of the lines that a fix removes, grouped by the commit that wrote them and their path."""
    blamed = defaultdict(list)
    for file in _source_files(change)[:20]:
        if file.old and (ranges := [f"-L{line},{line}" for line in _removed_code(change, file)][:200]):
            options = ("--line-porcelain", "-w", "--no-textconv", "--ignore-revs-file=")
            output = change.git.run(
                "-c", "core.quotePath=false", "blame", *options, *ranges, change.commits.base, "--", file.old.path
            )
            for sha, line, path in _BLAME_RECORD.findall(output):
                blamed[sha.decode(), path_name(path)].append(int(line))
    return blamed


def _removed_code(change: Change, file: ChangedFile) -> Iterator[int]:
    try:
        lines = change.base.source(file.sides[0].path).lines
    except Unreadable:
        return
    for line in (line for hunk in change.hunks(file) for line in hunk.removed if line <= len(lines)):
        if len(lines[line - 1].strip()) > 3 and not is_comment(lines[line - 1]) and "import " not in lines[line - 1]:
            yield line
