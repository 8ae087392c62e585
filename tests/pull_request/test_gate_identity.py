"""An approval passes the gate that it names, once, and is credited to the person who gave it."""

import json

import pytest

from tests.support.nodes import SHELL, document, gate, python, sub
from tests.support.repos import UNGUARDED, claim, findings

VARYING = python("look", "import os; print(os.urandom(4).hex())")


def test_a_fix_is_offered_with_its_own_gate_and_credited_to_who_approved_it(github, runner, project):
    github.scopes["contents"] = "write"
    github.push()
    runner.told("/dagflow fix")
    gates = github.gates
    assert list(gates) == ["fix", "accept"]
    assert f"/dagflow approve {gates['fix']}" in github.replies[-1]
    assert gates["accept"] not in github.replies[-1]
    assert github.summary.count("Waiver") == 1

    github.say(f"/dagflow approve {gates['fix']}", by="author")
    runner.told(f"/dagflow approve {gates['accept']}", by="maintainer")

    assert "Approved-by: author" in github.bare.git("log", "-1", "--format=%B", "feature")


@pytest.mark.parametrize("nested", [False, True])
def test_one_approval_passes_a_gate_that_quotes_varying_output(github, runner, configure, sandbox, nested):
    output = "{{nodes.look.output.stdout}}"
    asking = document(gate("ok", reason="Go on after {{inputs.seen}}?"), inputs={"seen": ""})
    configure(json.dumps(asking), ".dagflow/workflows/asking.json")
    last = (
        sub("ask", "look", uses="asking", **{"with": {"seen": output}}) if nested else gate("ok", "look", reason=output)
    )
    configure(json.dumps(document(VARYING, last, permissions=SHELL)), ".dagflow/workflows/look.json")
    runner.told("/dagflow run look")

    runner.told(f"/dagflow approve {github.gates['ok']}")

    assert "`look`: passed" in github.replies[-1]
    assert "ok" not in github.gates


def test_a_dismissal_does_not_cover_a_severity_that_was_not_yet_shown(github, runner, model):
    model.reviewer = findings(claim(severity="low"))
    name = runner.pushed(action="opened").report["verified"][0]["id"]
    model.reviewer = lambda call: github.say(f"/dagflow dismiss {name}") and findings(claim(severity="critical"))

    assert runner.pushed({"calc.py": UNGUARDED.replace("values):", "values):  # The average.")}).outcome == "blocked"
    assert "has risen" in github.replies[-1]
    assert runner.told(f"/dagflow dismiss {name}").outcome == "passed"


def test_accepting_a_finding_does_not_cover_a_graver_one_on_its_line(github, runner, model):
    runner.pushed(action="opened")
    runner.told(f"/dagflow approve {github.gates['accept']}")
    model.reviewer = findings(claim(severity="critical", title="Wrong totals", explanation="Customers overpay."))

    assert runner.told("/dagflow review full").outcome == "blocked"
