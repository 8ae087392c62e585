"""A finding never takes the place, the dismissal or the acceptance of another."""

import pytest

from tests.support.model import confirm
from tests.support.repos import UNGUARDED, claim, findings, quote, review_the_guard

UNSURE = {"status": "uncertain", "reason": "It depends on the deployment."}
EDITED = UNGUARDED.replace("def mean(values):", "def mean(values):  # The average.")
ROUNDING = claim(severity="low", title="Float rounding accumulates", explanation="Use fsum for precision.")


def sure_of_rounding_alone(call):
    return confirm(call) if "rounding" in call.own else UNSURE


def test_a_dismissal_does_not_swallow_a_new_fault_beside_it(buggy, way, model):
    review_the_guard(model)
    way.review()
    way.dismiss(*way.open_ids)
    said = {"title": "pop destroys the caller's last element", "explanation": "The argument loses data."}
    model.reviewer = findings(claim(startLine=5, endLine=6, evidence=[quote("values.pop()", 5)], **said))

    buggy.commit({"calc.py": UNGUARDED.replace("    return sum", "    values.pop()\n    return sum")})

    assert way.review() == "blocked"


@pytest.mark.parametrize(("verdict", "outcome"), [(confirm, "blocked"), (UNSURE, "incomplete")])
def test_a_minor_finding_does_not_replace_a_grave_one_on_its_line(buggy, dagflow, model, verdict, outcome):
    model.reviewer, model.verifier = findings(claim(severity="critical")), verdict
    dagflow.review()
    model.reviewer, model.verifier = findings(ROUNDING), sure_of_rounding_alone

    buggy.commit({"calc.py": EDITED})

    assert dagflow.review().json["outcome"] == outcome


def test_a_minor_finding_does_not_hide_a_grave_doubt_on_its_line(buggy, dagflow, model):
    model.reviewer = findings(ROUNDING)
    dagflow.review()
    model.reviewer, model.verifier = findings(claim(severity="critical")), sure_of_rounding_alone

    buggy.commit({"calc.py": EDITED})

    assert dagflow.review().json["outcome"] == "incomplete"


def test_undoing_a_fix_within_the_changed_lines_brings_the_blocker_back(buggy, way, model):
    review_the_guard(model)
    way.review()
    found, model.reviewer = way.open_ids, findings()
    buggy.commit({"calc.py": EDITED.replace("/ len(values)", "/ (len(values) or 1)")})
    assert way.review() == "passed"

    buggy.commit({"calc.py": EDITED})

    assert way.review() == "blocked"
    assert way.open_ids == found


def test_a_blocker_comes_back_with_its_base_branch(buggy, way, model):
    review_the_guard(model)
    way.review()
    model.reviewer = findings()
    buggy.git("branch", "parent")

    assert way.review("parent") == "passed"
    assert way.review("main") == "blocked"
