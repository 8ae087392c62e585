"""Unchanged work is paid for once, and changed work is never taken for unchanged."""

import shutil
from pathlib import Path

import pytest

from tests.support.model import Reply, confirm
from tests.support.repos import CALC, UNGUARDED, claim, findings, module, quote

PROFILE = Path(__file__).parents[3] / "profiles/pr-review"


@pytest.fixture
def reviewed(buggy, dagflow, model):
    """After a first review of two files, with one blocking finding."""
    buggy.commit({"other.py": module("other")})
    model.reviewer = lambda call: findings(claim()) if "calc.py" in call.files else findings()
    report = dagflow.review().json
    model.calls.clear()
    return report


def test_a_second_run_calls_no_model_and_reports_the_same(reviewed, dagflow, model):
    ran = dagflow.review()

    assert (model.calls, ran.json["usage"]["usd"], ran.code) == ([], 0, 1)
    assert ran.json["verified"] == reviewed["verified"]
    assert set(ran.files.values()) == {"reused"}


def test_full_reads_everything_again(reviewed, dagflow, model):
    assert set(dagflow.review("--full").files.values()) == {"reviewed"}
    assert len(model.calls) == 2


def test_after_an_amend_only_the_new_content_is_read_and_the_blocker_is_checked_again(buggy, reviewed, dagflow, model):
    buggy.write({"other.py": module("other") + "amended = True\n"})
    buggy.git("commit", "--all", "--amend", "--no-edit")

    ran = dagflow.review()

    assert ran.files == {"calc.py": "reused", "other.py": "reviewed"}
    assert [(call.role, call.files) for call in model.calls_by("reviewer")] == [("reviewer", ["other.py"])]
    assert len(model.calls_by("verifier")) == 1
    assert ran.json["verified"][0]["id"] == reviewed["verified"][0]["id"]


@pytest.mark.parametrize("update", ["rebase", "merge"])
def test_taking_in_main_costs_nothing_and_findings_follow_their_lines(buggy, reviewed, dagflow, model, update):
    buggy.git("switch", "main")
    buggy.commit({"theirs.py": module("theirs"), "calc.py": f"# One.\n# Two.\n{CALC}"}, "Their work")
    buggy.git("switch", "feature")
    buggy.git(update, "main")

    ran = dagflow.review()

    assert (model.calls, sorted(ran.files)) == ([], ["calc.py", "other.py"])
    (finding,) = ran.json["verified"]
    assert (finding["id"], finding["startLine"], finding["evidence"][0]["line"]) == (
        reviewed["verified"][0]["id"],
        7,
        7,
    )


def test_a_fixed_finding_is_gone(buggy, reviewed, dagflow, model):
    buggy.commit({"calc.py": UNGUARDED.replace("len(values)", "max(len(values), 1)")})
    model.reviewer, model.verifier = findings(), {"status": "refuted", "reason": "It divides by one."}

    assert dagflow.review().code == 0


@pytest.mark.parametrize(
    "files",
    [{".dagflow/rules/new.md": "Never divide."}, {".dagflow/config.yml": "models: {reviewer: claude-opus-5-5}"}],
)
def test_new_rules_or_a_new_model_read_everything_again(buggy, reviewed, dagflow, files):
    buggy.on_main(files)

    assert set(dagflow.review().files.values()) == {"reviewed"}


def test_a_copy_of_the_profile_reuses_until_its_prompt_is_edited(reviewed, dagflow, tmp_path):
    copy = Path(shutil.copytree(PROFILE, tmp_path / "mine"))
    assert set(dagflow.review("--profile", copy / "workflow.yml").files.values()) == {"reused"}

    (copy / "reviewer.md").write_text("Look only for typos.")

    assert set(dagflow.review("--profile", copy / "workflow.yml").files.values()) == {"reviewed"}


def test_a_file_is_read_again_when_a_function_that_it_calls_changes(buggy, dagflow, model):
    buggy.commit({"caller.py": "from calc import mean\n\nprint(mean([1]))\n", "other.py": module("other")})
    dagflow.review()
    buggy.commit({"calc.py": UNGUARDED.replace("def mean(values):", "def mean(values, weights):")})

    assert dagflow.review().files == {"calc.py": "reviewed", "caller.py": "reviewed", "other.py": "reused"}


def test_a_file_is_read_again_when_its_findings_evidence_in_another_file_is_gone(buggy, dagflow, model):
    buggy.commit({"other.py": "NUMBERS = []\n"})
    model.reviewer = findings(claim(evidence=[quote("NUMBERS = []", 1, "other.py")]))
    dagflow.review()
    buggy.commit({"other.py": "NUMBERS = [1]\n"})
    model.reviewer = findings()

    ran = dagflow.review()

    assert (ran.files["calc.py"], ran.json["refuted"]) == ("reviewed", [])


def test_a_lesser_finding_is_checked_again_only_when_what_its_verifier_read_changes(buggy, dagflow, model):
    model.reviewer = lambda call: findings(claim(severity="low")) if "calc.py" in call.files else findings()
    model.verifier = lambda call: Reply(tools=[("search", {"pattern": "mean"})]) if call.turn == 1 else confirm(call)
    dagflow.review()

    buggy.commit({"other.py": module("other")})
    dagflow.review()
    assert len(model.calls_by("verifier")) == 2

    buggy.on_main({"caller.py": "from calc import mean\n"})
    dagflow.review()
    assert len(model.calls_by("verifier")) == 4


def test_a_failure_is_not_remembered(buggy, dagflow, model):
    model.reviewer, model.verifier = findings(claim()), "not json"
    assert dagflow.review().code == 3
    model.verifier = confirm

    ran = dagflow.review()

    assert (ran.code, ran.files) == (1, {"calc.py": "reused"})


def test_an_edit_inside_a_masked_value_is_read_again(repo, dagflow, model):
    for value in ("first-Value-1", "second-Value-2"):
        repo.commit({"run.sh": f"PASSWORD={value}\n"})
        assert dagflow.review().files == {"run.sh": "reviewed"}


def test_one_edit_in_a_long_patch_has_only_its_part_read_again(repo, dagflow, model):
    text = "".join(f"def f{n}():\n    return {'x' * 200!r}\n\n\n" for n in range(150))
    repo.commit({"long.py": text})
    dagflow.review()
    repo.commit({"long.py": text.replace("def f70():", "def f70(a=1):")})

    assert dagflow.review().files == {"long.py": "reviewed"}
    assert "f70(a=1)" in model.calls[1].own
    assert len(model.calls[1].own) < len(model.calls[0].own) / 4
