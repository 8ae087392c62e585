"""A branch is never compared with itself on a guess."""

import pytest

from tests.support.repos import Repo


def single_branch(origin, path):
    origin.git("clone", "--single-branch", "--branch=feature", origin.root, path)


def origin_head_names_it(origin, path):
    origin.git("clone", origin.root, path)


def with_a_later_commit(origin, path):
    origin_head_names_it(origin, path)
    Repo(path).commit({"later.py": "x = 1\n"})


def detached(origin, path):
    origin.git("clone", "--depth=1", origin.root.as_uri(), path)
    Repo(path).git("switch", "--detach")


def under_another_name(origin, path):
    single_branch(origin, path)
    Repo(path).git("switch", "--create", "work")


def fetched_by_address(origin, path):
    Repo.create(path).git("fetch", origin.root, "feature")
    Repo(path).git("switch", "--create", "feature", "FETCH_HEAD")


def named_like_a_default(origin, path):
    origin.git("branch", "develop")
    Repo.create(path).git("fetch", origin.root, "develop:refs/remotes/origin/develop")
    Repo(path).git("switch", "--create", "develop", "origin/develop")


CHECKOUTS = [single_branch, origin_head_names_it, with_a_later_commit, detached, under_another_name]


@pytest.mark.parametrize("check_out", [*CHECKOUTS, fetched_by_address, named_like_a_default])
def test_a_checkout_of_the_topic_branch_is_refused_with_the_remedy(buggy, dagflow, tmp_path, check_out):
    check_out(buggy, tmp_path / "checkout")

    ran = dagflow.review(cwd=tmp_path / "checkout")

    assert ran.code == 2
    assert "--base origin/main" in " ".join(ran.err.split())


def test_the_remedy_works(buggy, dagflow, model, tmp_path):
    single_branch(buggy, tmp_path / "checkout")
    Repo(tmp_path / "checkout").git("fetch", "origin", "main:refs/remotes/origin/main")

    assert dagflow.review("--base", "origin/main", cwd=tmp_path / "checkout").files == {"calc.py": "reviewed"}


def test_uncommitted_work_on_a_default_branch_of_any_name_is_reviewed(buggy, dagflow, model, tmp_path):
    buggy.git("branch", "--move", "main", "production")
    buggy.git("switch", "production")
    buggy.git("clone", buggy.root, tmp_path / "clone")
    buggy.git("branch", "--delete", "--force", "feature")

    for repo in (buggy, Repo(tmp_path / "clone")):
        repo.write({"new.py": "x = 1\n"})
        assert list(dagflow.review(cwd=repo.root).files) == ["new.py"]


def test_a_branch_that_is_called_like_the_default_one_does_not_stand_in_for_it(buggy, dagflow, model):
    buggy.git("update-ref", "refs/remotes/origin/main", "main")
    buggy.git("branch", "--delete", "main")
    buggy.git("branch", "--move", "origin/main")

    assert dagflow.review().files == {"calc.py": "reviewed"}


@pytest.mark.parametrize("kind", ["branch", "tag"])
@pytest.mark.parametrize("options", [(), ("--base", "origin/main")])
def test_a_local_ref_named_origin_main_does_not_hide_the_change(buggy, dagflow, model, kind, options):
    buggy.git("update-ref", "refs/remotes/origin/main", "main")
    buggy.git(kind, "origin/main", "HEAD")

    assert dagflow.review(*options).files == {"calc.py": "reviewed"}


def test_a_local_branch_with_a_slash_in_its_name_can_be_the_base(buggy, dagflow, model):
    buggy.git("branch", "release/1", "main")

    assert dagflow.review("--base", "release/1").files == {"calc.py": "reviewed"}
