"""The snapshot of the working tree: what it copies, what it only stands for, and that it misses no edit."""

import os

import pytest

from bot.credentials import Masker
from bot.git.change import Change
from bot.git.refs import CommitRange, resolve_range
from bot.git.repository import Git
from bot.git.tree import Unreadable
from tests.support.repos import CALC, UNGUARDED

BEFORE, AFTER = "first=1\nsecond=2\n", "first=1\ntoken=never-to-be-copied\nsecond=2\n"


def change_of(repo, home, head=None):
    git = Git(repo.root, home)
    return Change(git, resolve_range(git, None, head), Masker())


def test_a_credentials_file_gives_its_real_bytes_and_hunks_and_is_not_copied(repo, home):
    repo.on_main({".npmrc": BEFORE})
    repo.write({".npmrc": AFTER, os.fsdecode(b"caf\xe9/.env.production"): AFTER + "more=3\n"})

    change = change_of(repo, home)

    assert [change.content(file.new).decode() for file in change.files.values()] == [AFTER, AFTER + "more=3\n"]
    assert [hunk.added for hunk in change.hunks(change.files[".npmrc"])] == [range(2, 3)]
    assert b"never-to-be-copied" not in change.git.run("cat-file", "--batch-all-objects", "--batch")


def test_a_file_that_changes_after_the_snapshot_is_not_taken_for_the_old_one(repo, home):
    repo.write({".env": AFTER})
    first = change_of(repo, home)
    repo.write({".env": AFTER.replace("1", "7")})

    resumed = Change(first.git, CommitRange.model_validate_json(first.commits.model_dump_json()), Masker())

    assert change_of(repo, home).commits.head != first.commits.head
    with pytest.raises(Unreadable, match="has changed since"):
        resumed.content(resumed.files[".env"].new)


def test_a_committed_copy_of_a_placeholder_is_ordinary_text(repo, home):
    repo.write({"model.bin": bytes(200_000)})
    first = change_of(repo, home)
    placeholder = first.git.blob(first.files["model.bin"].new.sha)
    repo.commit({"model.bin": placeholder})
    repo.write({"model.bin": bytes(200_000)})

    change = change_of(repo, home, "HEAD")

    assert change.content(change.files["model.bin"].new) == placeholder


def test_large_files_are_accounted_for_and_not_copied(repo, dagflow, model, home):
    repo.write({"video.bin": b"\0" + os.urandom(5_000_000), "photo.bin": b"\0" + os.urandom(900_000)})

    assert dagflow.review().files == {"photo.bin": "skipped", "video.bin": "skipped"}
    assert sum(file.stat().st_size for file in home.rglob("*") if file.is_file()) < 800_000


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_reviewed(repo, dagflow, model, flag):
    repo.git("update-index", flag, "calc.py")
    repo.write({"calc.py": UNGUARDED})

    assert dagflow.review().files == {"calc.py": "reviewed"}


def test_what_a_sparse_checkout_leaves_out_is_not_deleted(repo, dagflow, model):
    repo.on_main({"far/away.py": CALC, "near/by.py": CALC})
    repo.git("sparse-checkout", "set", "--sparse-index", "near")
    repo.write({"near/by.py": UNGUARDED})

    assert dagflow.review().files == {"near/by.py": "reviewed"}
