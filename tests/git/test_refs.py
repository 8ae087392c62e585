"""Which two commits are compared, and that the user's repository is left alone."""

import pytest

from tests.support.repos import UNGUARDED, Repo, module


def test_by_default_commits_edits_and_untracked_files_are_reviewed_and_nothing_is_written(buggy, dagflow, model):
    buggy.write({"staged.py": "a = 1\n"})
    buggy.git("add", "staged.py")
    buggy.write({"sub/untracked.py": "b = 2\n", "ignored.py": "c = 3\n", ".git/info/exclude": "ignored.py\n"})
    Repo.create(buggy.root / "nested")
    before = buggy.contents()

    ran = dagflow.review(cwd=buggy.root / "sub")

    assert sorted(ran.files) == ["calc.py", "nested", "staged.py", "sub/untracked.py"]
    assert buggy.contents() == before


def test_a_file_that_became_a_folder_and_the_reverse(repo, dagflow, model):
    repo.on_main({"thing": "a file\n", "folder/inner.py": "x = 1\n"})
    repo.write({"thing": None, "thing/part.py": "y = 2\n", "folder/inner.py": None})
    (repo.root / "folder").rmdir()
    repo.write({"folder": "now a file\n"})

    assert sorted(dagflow.review().files) == ["folder", "folder/inner.py", "thing", "thing/part.py"]


def test_staged_reviews_the_index_alone(buggy, dagflow, model):
    buggy.write({"staged.py": "staged = 1\n"})
    buggy.git("add", "staged.py")
    buggy.write({"staged.py": "edited_since = 2\n", "untracked.py": "x = 1\n"})

    assert list(dagflow.review("--staged").files) == ["staged.py"]
    assert "edited_since" not in model.everything_sent
    assert list(dagflow.review("--staged", "--base", "main").files) == ["calc.py", "staged.py"]


@pytest.mark.parametrize("branch", ["fix/(scope)]", "功能/新", "a$b;c"])
def test_any_branch_name_works(buggy, dagflow, model, branch):
    buggy.git("branch", branch)
    buggy.git("branch", f"{branch}-base", "main")

    assert dagflow.review("--base", f"{branch}-base", "--head", branch).files == {"calc.py": "reviewed"}


def test_a_base_that_moved_on_is_not_part_of_the_change(buggy, dagflow, model):
    start = buggy.git("rev-parse", "main")
    buggy.git("switch", "main")
    buggy.commit({"theirs.py": "x = 1\n"})
    buggy.git("switch", "feature")

    ran = dagflow.review()

    assert (ran.json["base"], list(ran.files)) == (start, ["calc.py"])


def test_in_the_middle_of_a_merge_other_peoples_work_is_not_reviewed(buggy, dagflow, model):
    buggy.git("switch", "main")
    buggy.commit(
        {"theirs.py": "x = 1\n", "calc.py": UNGUARDED.replace("def mean(values):\n", "def mean(values):\n    pass\n")}
    )
    buggy.git("switch", "feature")
    buggy.git("merge", "main", check=False)

    ran = dagflow.review()

    assert list(ran.files) == ["calc.py"]
    assert [f["title"] for f in ran.json["verified"]] == ["Unresolved merge conflict marker"]
    assert "unresolved conflicts" in dagflow.review("--staged").err


@pytest.fixture
def shallow(buggy, tmp_path):
    for number in range(3):
        buggy.commit({f"ours{number}.py": module(f"ours{number}")})
    buggy.git("switch", "main")
    for number in range(3):
        buggy.commit({f"theirs{number}.py": module(f"theirs{number}")})
    buggy.git("clone", "--depth=1", "--no-single-branch", "--branch=feature", buggy.root.as_uri(), tmp_path / "shallow")
    return Repo(tmp_path / "shallow")


def test_a_shallow_clone_gets_its_true_merge_base_and_stays_as_it_was(buggy, shallow, dagflow, model):
    before = shallow.contents()

    for _ in range(2):
        ran = dagflow.review(cwd=shallow.root)
        assert ran.json["base"] == buggy.git("merge-base", "main", "feature")
        assert sorted(ran.files) == ["calc.py", "ours0.py", "ours1.py", "ours2.py"]
    assert shallow.contents() == before


def test_a_shallow_clone_that_cannot_be_deepened_is_refused_with_the_remedy(shallow, dagflow, model, tmp_path):
    shallow.git("remote", "set-url", "origin", tmp_path / "gone")

    ran = dagflow.review(cwd=shallow.root)

    assert (ran.code, model.calls) == (2, [])
    assert "git fetch --unshallow" in ran.err


def test_a_partial_clone_is_reviewed_and_stays_as_it_was(buggy, dagflow, model, tmp_path):
    buggy.git("config", "uploadpack.allowFilter", "true")
    buggy.git("clone", "--filter=blob:none", buggy.root.as_uri(), tmp_path / "partial")
    clone = Repo(tmp_path / "partial")
    before = clone.contents()

    assert dagflow.review("--base", "origin/main", cwd=clone.root).files == {"calc.py": "reviewed"}
    assert clone.contents() == before


def test_the_default_branch_is_the_one_that_origin_names(buggy, dagflow, model, tmp_path):
    buggy.git("branch", "--move", "main", "production")
    buggy.git("switch", "production")
    buggy.git("clone", "--branch=feature", buggy.root, tmp_path / "clone")

    assert list(dagflow.review(cwd=tmp_path / "clone").files) == ["calc.py"]


def test_a_linked_worktree_is_reviewed(buggy, dagflow, model, tmp_path):
    buggy.git("worktree", "add", "-b", "other", tmp_path / "linked: tree", "main")
    Repo(tmp_path / "linked: tree").write({"only_here.py": "x = 1\n"})

    assert list(dagflow.review(cwd=tmp_path / "linked: tree").files) == ["only_here.py"]


def test_a_tag_does_not_stand_in_for_the_default_branch(buggy, dagflow, model):
    buggy.git("tag", "main")

    assert list(dagflow.review().files) == ["calc.py"]
