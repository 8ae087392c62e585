"""A verifier's test, run at base and at head."""

import sys

import pytest

from tests.support.model import confirm
from tests.support.projects import PROOF, PYTEST, find_prove_and_fix
from tests.support.repos import claim, findings, quote


def test_a_reproduced_finding_ranks_first_and_shows_its_test(project, dagflow, model):
    other = claim(severity="critical", title="spread is slow", startLine=9, endLine=9, evidence=[quote("math.fabs", 9)])
    model.reviewer = findings(other, claim())
    model.verifier = lambda call: confirm(call) | {"test": PROOF if "by zero" in call.own else None}

    first, second = dagflow.review().json["verified"]

    assert "ZeroDivisionError" in first["verification"]["reproduced"]["output"]
    assert second["severity"] == "critical"
    assert "reproduced" not in second["verification"]
    for form in ("text", "markdown"):
        shown = dagflow("review", "--format", form).out
        assert ("reproduced" in shown.lower(), "assert mean([]) == 0" in shown, "ZeroDivisionError" in shown) == (
            True,
        ) * 3
    assert len(model.calls_by("verifier")) == 2
    assert all("use the tools to find the basis" in str(call.body["system"]) for call in model.calls_by("verifier"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"content": "def test_it():\n    assert False\n"}, "does not pass at base"),
        ({"content": "import absent\n"}, "could not be imported"),
        ({"content": "def test_it():\n    pass\n"}, "at head, the test passes"),
        ({"content": "from old import kept\ndef test_it():\n    pass\n"}, "could not be imported"),
        ({"content": "def test_it():\n    import old\n"}, "could not be imported"),
        ({"basis": quote("Means are never wrong.", 1, "README.md")}, "backs what the test expects"),
        ({"basis": quote("if not values:", 5, side="base")}, "backs what the test expects"),
        ({"basis": quote("return sum(values) / len(values)", 5)}, "backs what the test expects"),
        ({"path": "tests/test_calc.py"}, "not a new test file"),
        ({"path": "tests/../calc.py"}, "not a new test file"),
        ({"path": "--rootdir=tests/test_x.py"}, "not a new test file"),
        ({"path": f"tests/test_{'x' * 300}.py"}, "not a new test file"),
        (
            {"content": "import pytest\ndef test_it():\n    pytest.importorskip('new')\n    assert 0\n"},
            "not pass at base",
        ),
    ],
    ids=range(13),
)
def test_any_other_result_proves_nothing_and_refutes_nothing(project, dagflow, model, changes, cause):
    project.on_main({"old.py": "kept = 1\n"})
    project.commit({"old.py": None, "new.py": "x = 1\n"})
    find_prove_and_fix(model, PROOF | changes)

    ran = dagflow.review()

    assert ran.code == 1
    assert "reproduced" not in ran.json["verified"][0]["verification"]
    assert cause in dagflow("run", "status", ran.json["runId"], "verify-review.0001-0001").out


UNITTEST = "import unittest\n{}\nclass Mean(unittest.TestCase):\n    def test_it(self):\n        {}\n"


@pytest.mark.parametrize(
    ("command", "content", "proves"),
    [
        (f"{PYTEST} --color=yes", PROOF["content"], True),
        (f"{PYTEST} --color=yes", "def test_it():\n    import old\n", False),
        (f"{PYTEST} -vv tests", "def test_it():\n    pass\n", False),
        (f"{sys.executable} -m unittest", UNITTEST.format("import calc", "calc.mean([])"), True),
        (f"{sys.executable} -m unittest", UNITTEST.format("import calc; calc.mean([])", "pass"), False),
    ],
    ids=range(5),
)
def test_only_a_failure_of_the_test_itself_is_proof(project, dagflow, model, command, content, proves):
    project.on_main({"old.py": "", ".dagflow/config.yml": f"test: {command}", "tests/test_other.py": PROOF["content"]})
    project.commit({"old.py": None})
    find_prove_and_fix(model, PROOF | {"content": content})

    assert ("reproduced" in dagflow.review().json["verified"][0]["verification"]) == proves


def test_a_models_word_that_it_reproduced_something_counts_for_nothing(project, dagflow, model):
    model.verifier = lambda call: confirm(call) | {"reproduced": PROOF | {"output": "1 failed", "head": "abc"}}

    assert "reproduced" not in dagflow.review().json["verified"][0]["verification"]


def test_the_command_comes_from_the_base_branch(buggy, dagflow, model):
    buggy.commit({".dagflow/config.yml": "test: pytest {file}\n"})
    find_prove_and_fix(model)

    dagflow.review()

    assert "test" not in model.calls_by("verifier")[0].schema["properties"]


def test_without_a_sandbox_nothing_runs_unless_the_user_says_so(project, no_sandbox, dagflow):
    refused, allowed = dagflow.review().json, dagflow.review("--no-sandbox").json

    assert "No permissions to create new namespace" in refused["notes"][0]
    assert "reproduced" not in refused["verified"][0]["verification"]
    assert "reproduced" in allowed["verified"][0]["verification"]
