"""Which commits become cases."""

import pytest

from tests.support.repos import Repo

BUGGY = """\
def price(items, rate):
    '''Adds up.'''
    label = 'gross amount of the whole order'
    total = sum(item.cost * item.count for item in items) - rate  # With tax.
    return label, round(total, 2)
"""
TIDIED = {
    "indented": BUGGY.replace("    ", "\t"),
    "reflowed": BUGGY.replace("sum(item", "(\n        sum(\n            item").replace("- rate", "\n    - rate\n    )"),
    "comment": BUGGY.replace("With tax", "Tax is included"),
    "annotated": BUGGY.replace("total =", "total: float ="),
}
NOT_CODE = {
    "docstring": {"shop.py": BUGGY.replace("Adds up.", "Returns what all of the items cost together.")},
    "comment": {"shop.py": BUGGY.replace("With tax", "The tax is part of it, as the law says")},
    "annotations": {"shop.py": BUGGY.replace("items, rate)", "items: list[Item], rate: float) -> tuple[str, float]")},
    "signature": {
        "shop.py": BUGGY.replace("items, rate)", "\n    items,\n    # Net.\n    rate: A | B | None,\n) -> None")
    },
    "imports": {"shop.py": "from typing import (\n    Any, Dict, List, Set\n)\n" + BUGGY},
    "version": {"shop.py": '__version__ = "1.2.3"\n' + BUGGY},
    "tests": {"tests/test_shop.py": BUGGY},
    "examples": {"examples/shop.py": BUGGY},
}


def fixed(text):
    return text.replace("- rate", "* rate")


@pytest.fixture
def cause(repo):
    repo.commit({"greet.py": "def greet():\n    return 'hello'\n"}, "Greet")
    return repo.commit({"shop.py": BUGGY}, "Add prices")


@pytest.fixture
def mine(dagflow):
    def heads(*options, buggy):
        cases = dagflow("eval", "mine", "--format", "json", *options).json
        return [case["head"] for case in cases if bool(case["defect"]) is buggy]

    return heads


def let_time_pass(repo: Repo, commits=3):
    for _ in range(commits):
        repo.commit({}, "Nothing")


@pytest.mark.parametrize("tidied", TIDIED.values(), ids=TIDIED)
def test_blame_looks_through_a_commit_that_leaves_the_tokens_the_same(repo, cause, mine, tidied):
    repo.commit({"shop.py": tidied}, "Polish")
    repo.commit({"shop.py": fixed(tidied)}, "Fix the tax")

    assert mine(buggy=True) == [cause]


def test_blame_follows_code_to_another_file(repo, cause, mine):
    repo.commit({"shop.py": "x = 1\n", "greet.py": "def greet():\n    return 'hello'\n\n\n" + BUGGY}, "Polish")
    repo.commit({"greet.py": "def greet():\n    return 'hello'\n\n\n" + fixed(BUGGY)}, "Fix the tax")

    assert mine(buggy=True) == [cause]


def test_blame_skips_the_commits_that_the_repository_lists(repo, cause, mine):
    listed = repo.commit({"shop.py": (renamed := BUGGY.replace("item.cost", "item.net"))}, "Polish")
    repo.commit({".git-blame-ignore-revs": f"# Names\n{listed}\n{'0' * 40}\nnonsense\n"})
    repo.commit({"shop.py": fixed(renamed)}, "Fix the tax")

    assert mine(buggy=True) == [cause]


def test_the_users_own_list_of_commits_to_ignore_is_not_read(repo, cause, mine):
    repo.git("config", "blame.ignoreRevsFile", "missing")
    repo.commit({"shop.py": fixed(BUGGY)}, "Fix the tax")

    assert mine(buggy=True) == [cause]


def test_a_commit_that_edited_another_part_of_the_line_is_not_the_cause(repo, cause, mine):
    repo.commit({"shop.py": (edited := BUGGY.replace("item.cost", "item.net"))}, "Use net prices")
    repo.commit({"shop.py": fixed(edited)}, "Fix the tax")

    assert mine(buggy=True) == []


@pytest.mark.parametrize("subject", ["Fix typing", "fix pyright findings", "Fix lint", "docs: fix it", "Fix tests"])
def test_a_fix_that_calls_itself_upkeep_shows_no_bug(repo, cause, mine, subject):
    repo.commit({"shop.py": fixed(BUGGY)}, subject)

    assert mine(buggy=True) == []


@pytest.mark.parametrize("files", NOT_CODE.values(), ids=NOT_CODE)
def test_a_commit_that_changes_no_code_is_neither_a_fix_nor_clean(repo, cause, mine, files):
    repo.commit(files, "Polish")
    repo.commit({"shop.py": BUGGY}, "Fix it")
    let_time_pass(repo)

    assert mine(buggy=False)[0] == cause


def test_a_commit_is_not_clean_if_a_fix_only_added_code_beside_it(repo, cause, mine):
    guarded = BUGGY.replace("    return", "    if total < 0:\n        raise ValueError\n    return")
    repo.commit({"shop.py": guarded}, "Reject negative totals\n\nCloses #4.")
    let_time_pass(repo)

    assert cause not in mine(buggy=False)


def test_clean_cases_are_spread_over_history_and_leave_out_the_newest(repo, mine):
    commits = [repo.commit({f"part{n}.py": f"def part():\n    return {n} + 1\n"}, "Add a part") for n in range(16)]

    oldest, middle, newest = sorted(map(commits.index, mine("--limit", "3", buggy=False)))

    assert oldest < 4 <= middle < 8 <= newest < 13


def test_a_commit_of_the_last_days_is_not_clean_however_many_follow_it(repo, mine, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
    old = repo.commit({"greet.py": "def greet():\n    return 'hello'\n"}, "Greet")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2091-01-01T00:00:00Z")
    repo.commit({"shop.py": BUGGY}, "Add prices")
    let_time_pass(repo)

    assert mine(buggy=False) == [old]


def test_a_case_shows_both_subjects(repo, cause, dagflow):
    fix = repo.commit({"shop.py": fixed(BUGGY)}, "Fix the tax\n\nIt was subtracted.")

    assert f"bug   {cause[:10]}  Add prices\n  fix {fix[:10]}  Fix the tax\n" in dagflow("eval", "mine").out


def test_a_commit_that_a_later_message_names_is_not_clean(repo, cause, mine):
    repo.commit({}, f"Work around {cause[:8]}")
    let_time_pass(repo)

    assert cause not in mine(buggy=False)


def test_a_move_within_a_file_is_not_clean_and_moving_it_back_blames_nobody(repo, cause, mine):
    head, doc, label, total, end = BUGGY.splitlines(keepends=True)
    move = repo.commit({"shop.py": head + doc + total + label + end}, "Sum first")
    repo.commit({"shop.py": BUGGY}, "Fix the order")
    let_time_pass(repo)

    assert move not in mine(buggy=False)
    assert mine("--output", "again.json", buggy=True) == []


def test_a_commit_that_is_reworked_at_once_is_not_clean(repo, cause, mine):
    repo.commit({"shop.py": fixed(BUGGY)}, "Multiply")
    let_time_pass(repo)

    assert cause not in mine(buggy=False)


def test_lines_older_than_the_history_count_against_a_cause(repo, cause, dagflow):
    repo.commit({"shop.py": (edited := BUGGY.replace("total, 2", "total, 3"))}, "Show more digits")
    repo.commit({"shop.py": fixed(edited).replace("total, 3", "total, 4")}, "Fix the tax")

    assert "No cases" in dagflow("eval", "mine", "--commits", "2").err
