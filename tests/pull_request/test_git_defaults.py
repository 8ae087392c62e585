"""Git 3's defaults, SHA-256 and no implicit bare repositories, change nothing. An older git ignores some settings."""

import pytest

from tests.support.command import Dagflow
from tests.support.repos import CALC, UNGUARDED, Repo, review_the_guard

_CONFIG = "[safe]\nbareRepository = explicit\n[init]\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n"


@pytest.fixture
def git_3(tmp_path):
    (tmp_path / "git-3").write_text(_CONFIG)
    return {"GIT_DEFAULT_HASH": "sha256", "GIT_CONFIG_GLOBAL": str(tmp_path / "git-3")}


def test_a_pull_request_far_behind_its_base_is_reviewed_fixed_and_pushed(github, runner, project, git_3):
    project.git("switch", "main")
    for _ in range(25):
        project.commit()
    project.git("switch", "feature")
    github.scopes["contents"] = "write"
    github.push()

    assert runner.told("/dagflow fix", **git_3).outcome == "blocked"
    assert "Reproduced" in github.inline[0]["body"]
    assert runner.told(f"/dagflow approve {github.gates['fix']}", **git_3).outcome == "passed"


def test_a_mirror_that_was_made_with_the_wrong_hash_is_made_again(github, runner, repo, home):
    runner.pushed(DAGFLOW_HOME=str(home))
    (config,) = home.glob("mirrors/*/config")
    config.write_text(
        config.read_text().replace("version = 0", "version = 1") + "[extensions]\nobjectformat = sha256\n"
    )

    assert runner.pushed({"other.py": "x = 1\n"}, DAGFLOW_HOME=str(home)).outcome == "blocked"


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_shallow_clone_is_reviewed(tmp_path, model, git_3, monkeypatch, object_format):
    review_the_guard(model)
    monkeypatch.setenv("GIT_DEFAULT_HASH", object_format)
    origin = Repo.create(tmp_path / "origin")
    start = origin.commit({"calc.py": CALC, ".dagflow/config.yml": "blockOn: high\n"})
    origin.commit()
    origin.git("switch", "--create", "feature", start)
    origin.commit({"calc.py": UNGUARDED})
    for name, value in git_3.items():
        monkeypatch.setenv(name, value)
    origin.git("clone", "--depth=1", "--no-single-branch", origin.root.as_uri(), tmp_path / "clone")
    (tmp_path / "clone/new.py").write_text("x = 1\n")

    ran = Dagflow(tmp_path / "clone").review("--base", "origin/main")

    assert (ran.code, ran.json["base"], ran.files) == (1, start, {"calc.py": "reviewed", "new.py": "reviewed"})
