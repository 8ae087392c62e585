"""A credentials file stays secret under a new name, in whatever order a change is read."""

import pytest

from bot.credentials import Masker
from bot.git import drafts
from bot.git.change import Change
from bot.git.refs import resolve_range
from bot.git.repository import Git
from bot.git.tree import Unreadable

SETTINGS = "COLOUR=made-up-value\n"


@pytest.fixture
def change(repo, tmp_path):
    repo.on_main({".env": SETTINGS})
    repo.commit({".env": None, "notes.txt": SETTINGS})
    git = Git(repo.root, tmp_path / "objects")
    return Change(git, resolve_range(git, "main", "HEAD"), Masker())


def test_a_renamed_credentials_file_is_withheld_from_the_very_first_read(change):
    with pytest.raises(Unreadable, match="credentials file"):
        change.head.source("notes.txt")


def test_it_is_left_out_of_a_bulk_read(change):
    assert [path for path, _ in change.head.stream(["calc.py", "notes.txt"], 1_000)] == ["calc.py"]


def test_it_stays_withheld_in_a_later_commit_in_which_git_sees_no_rename(change):
    rewritten = {"notes.txt": (drafts.FILE, (SETTINGS + "Other text.\n" * 50).encode())}
    later = change.at(drafts.with_files(change.git, change.commits.head, rewritten))

    assert later.files["notes.txt"].how == "added"
    with pytest.raises(Unreadable, match="credentials file"):
        later.head.source("notes.txt")
