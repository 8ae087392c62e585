"""Chooses cases from history: commits that a later fix is blamed on, and commits that none is.

A wrong case spoils a score and a missing one does not, so a doubtful commit is neither kind.
"""

import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, zip_longest
from typing import NamedTuple

from bot.credentials import Masker
from bot.data import clip
from bot.evaluation.cases import Case
from bot.evaluation.history import Commit, History, Origin
from bot.evaluation.tokens import Edit, moved_lines
from bot.git.repository import Git

MAX_FIX_FILES = 3
MAX_FIX_LINES = 40
"""In a larger fix, most changed lines are unrelated to the bug."""
MAX_CASE_FILES = 60
MIN_LATER_COMMITS = 50
MIN_AGE_SECONDS = 90 * 24 * 3600
"""A commit counts as clean only after both of these, so that there was time to fix a bug in it."""
_MIN_CLEAN_TOKENS = 5
_NEXT_COMMITS = 8
_FIX = re.compile(r"\b((hot|bug)?fix(e[sd]|ing)?|bug|regress\w*|crash(es)?|broke|broken|revert\w*)\b", re.IGNORECASE)
_MAY_FIX = re.compile(
    rf"{_FIX.pattern}|\b(correct\w*|incorrect\w*|wrong\w*|avoid|prevent|restore|leak|race|closes|resolves?)\b",
    re.IGNORECASE,
)
_UPKEEP = re.compile(
    r"""\b(typos?|docs?|documentation|spelling|grammar|wording|docstrings?|comments?|changelog
    |typing|typed|types:|type[ -](hints?|annotations?|check\w*|ignore\w*|signatures?)|annotations?|mypy|pyright
    |\w*lint\w*|ruff|flake8|pep8|black(?!\ colou?r)|prettier|g?o?fmt|pyupgrade|pre-commit|code\ ?(style|quality|climate)
    |reformat\w*|formatting|(mis)?alignment|(fix|apply)\ (format|style|layout|indentation|whitespace|types?$|imports?)
    |warnings?|[EFW]\d{3}
    |ci|tests?|testcases?|coverage|deps|bump\w*|release\ v(ersion\ )?\d)(?!\w)|^(style|chore|build)\b|\(types\)""",
    re.IGNORECASE | re.VERBOSE,
)
"""The subject of a commit that is not about what the product does."""
_TIDYING = re.compile(
    r"\b(refactor\w*|renam\w+|mov(e[sd]?|ing)|reorgani[sz]\w+|restructur\w+|clean\w* ?ups?|review|conflicts?)\b",
    re.IGNORECASE,
)


class _Blamed(NamedTuple):
    origin: Origin | None
    """None for a line that is older than the history."""
    is_changed: bool
    """Whether the fix changed the line. Otherwise it added code beside it."""
    tokens: set[str]
    """The line's tokens that the fix removed, or between which it added some."""


def mine(git: Git, mask: Masker, start: str, commits: int, most: int) -> list[Case]:
    """Returns up to `most` cases with a bug and up to `most` clean ones, from the newest `commits` commits."""
    history = History(git, start, commits)
    fixes = [commit for commit in history.commits if _may_be_a_fix(commit)]
    with ThreadPoolExecutor(4) as pool:
        blames = dict(zip(fixes, pool.map(lambda fix: list(_blame(history, fix)), fixes), strict=True))
    buggy: dict[str, Case] = {}  # By subject, since a commit may have been copied to another branch.
    for fix, blamed in blames.items():
        if len(buggy) < most and _is_a_small_bug_fix(history, fix) and (origins := _cause(history, blamed)):
            buggy.setdefault(origins[0].commit.subject, _case_with_a_bug(fix, origins, mask))
    suspects = {each.origin.commit for blamed in blames.values() for each in blamed if each.origin}
    suspects.update(_named_later(history))
    clean = _spread(history, [commit for commit in _old_enough(history.commits) if commit not in suspects], most)
    return [*buggy.values(), *(_case(commit, mask) for commit in clean)]


def _case(commit: Commit, mask: Masker) -> Case:
    return Case(id=commit.sha[:10], subject=clip(mask(commit.subject), 200), base=commit.parent, head=commit.sha)


def _case_with_a_bug(fix: Commit, origins: list[Origin], mask: Masker) -> Case:
    path = Counter(origin.path for origin in origins).most_common(1)[0][0]
    lines = [origin.line for origin in origins if origin.path == path]
    known = {"fix": fix.sha, "fix_subject": clip(mask(fix.subject), 200), "defect": clip(mask(fix.message), 1_500)}
    place = {"path": path, "start_line": min(lines), "end_line": max(lines)}
    return _case(origins[0].commit, mask).model_copy(update=known | place)


def _may_be_a_fix(commit: Commit) -> bool:
    return bool(_MAY_FIX.search(commit.message))


def _is_a_small_bug_fix(history: History, fix: Commit) -> bool:
    is_called_a_fix = _FIX.search(fix.subject) or re.search(r"(?i)\bregress", fix.message)
    files = history.source_files(fix)
    if not is_called_a_fix or _is_upkeep(fix) or len(files) > MAX_FIX_FILES:
        return False
    diffs = [history.diff(file) for file in files]
    return sum(len(diff.removed) + len(diff.added) for diff in diffs) <= MAX_FIX_LINES


def _is_upkeep(commit: Commit) -> bool:
    return bool(_UPKEEP.search(commit.subject) or _TIDYING.search(commit.subject))


def _blame(history: History, fix: Commit) -> Iterator[_Blamed]:
    """Yields the origin of each line of code that a fix changes, or adds code beside."""
    for file in history.source_files(fix):
        if file.old and file.new:
            touched: dict[int, set[str]] = {}
            diff = history.diff(file)
            for token in (token for edit in diff.edits_of_logic for token in edit.removed or edit.beside):
                touched.setdefault(token.line, set()).add(token.text)
            # A line that the fix moves was in the wrong place, which need not be its writer's doing.
            changed = {line for edit in diff.edits_of_logic for line in _changed_lines(edit)} - moved_lines(diff, diff)
            origins = history.origins(fix, file.old.path, touched)
            yield from (_Blamed(origins.get(line), line in changed, tokens) for line, tokens in touched.items())


def _changed_lines(edit: Edit) -> set[int]:
    beside = [token.line for token in edit.beside]
    is_within_a_line = (
        len(beside) == 2 and beside[0] == beside[1] and edit.added[:1] and edit.added[0].line == edit.added[-1].line
    )
    return {token.line for token in edit.removed} or set(beside if is_within_a_line else [])


def _cause(history: History, blamed: list[_Blamed]) -> list[Origin]:
    """Returns the lines of the commit that clearly wrote what a fix changed, or none.

    It must have written two thirds of the changed lines, and half of all the lines that the fix touches.
    """
    changed = [each for each in blamed if each.is_changed]
    written = [each.origin for each in changed if each.origin and _wrote(history, each.origin, each.tokens)]
    for commit, lines in Counter(origin.commit for origin in written).most_common(1):
        touched = sum(each.origin.commit == commit for each in blamed if each.origin)
        if 3 * lines >= 2 * len(changed) and 2 * touched >= len(blamed) and _is_a_case(history, commit):
            return [origin for origin in written if origin.commit == commit]
    return []


def _wrote(history: History, origin: Origin, fixed: set[str]) -> bool:
    """Says whether a commit wrote the tokens of a line that were fixed, and did not just edit another part of it."""
    changed = history.diff_of(origin.commit, origin.path)
    added = changed[1].added.get(origin.line, []) if changed else []
    return 2 * len(fixed & {token.text for token in added}) > len(fixed)


def _is_a_case(history: History, commit: Commit) -> bool:
    return not _is_upkeep(commit) and commit.sha not in history.ignored and len(history.files(commit)) <= MAX_CASE_FILES


def _named_later(history: History) -> Iterator[Commit]:
    """Yields the commits whose id or pull request a later message names, as a fix or a revert often does."""
    named: set[str] = set()
    for commit in history.commits:
        if named & {commit.sha[:7], *re.findall(r"#\d+", commit.subject)}:
            yield commit
        named.update(re.findall(r"#\d+|\b[0-9a-f]{7}", commit.message))


def _old_enough(commits: list[Commit]) -> list[Commit]:
    """Leaves out the newest commits. In a short history that is a quarter of them, or of its time."""
    times = [commit.time for commit in commits] or [0]
    latest = max(times) - min(MIN_AGE_SECONDS, (max(times) - min(times)) // 4)
    return [commit for commit in commits[min(MIN_LATER_COMMITS, len(commits) // 4) :] if commit.time <= latest]


def _spread(history: History, commits: list[Commit], most: int) -> list[Commit]:
    """Cuts the commits into `most` stretches, and takes a real change of code from each in turn."""
    parts = min(most, len(commits))
    stretches = [commits[len(commits) * n // parts : len(commits) * (n + 1) // parts] for n in range(parts)]
    turns = zip_longest(*(filter(lambda commit: _is_clean(history, commit), each) for each in stretches))
    chosen = set(islice((commit for turn in turns for commit in turn if commit), most))
    return [commit for commit in commits if commit in chosen]


def _is_clean(history: History, commit: Commit) -> bool:
    if _FIX.search(commit.subject) or not _is_a_case(history, commit):
        return False
    diffs = [history.diff(file) for file in history.source_files(commit)]
    written = sum(len(edit.added) for diff in diffs for edit in diff.edits_of_logic)
    # Blame looks through a move, so it could not show that the move was a mistake.
    moved = sum(len(set().union(*(moved_lines(source, target) for target in diffs))) for source in diffs)
    is_a_move = 4 * moved > sum(len(diff.added) for diff in diffs)
    return written >= _MIN_CLEAN_TOKENS and not is_a_move and not _is_reworked(history, commit)


def _is_reworked(history: History, commit: Commit) -> bool:
    """Says whether one of the next few commits changes a commit's lines. Such a fix seldom calls itself one."""
    at = history.commits.index(commit)
    paths = {file.path for file in history.source_files(commit)}
    return any(
        each.is_changed and each.origin and each.origin.commit == commit
        for later in history.commits[max(at - _NEXT_COMMITS, 0) : at]
        if paths.intersection(file.path for file in history.source_files(later))
        for each in _blame(history, later)
    )
