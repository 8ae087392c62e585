"""Only a verifier verifies, and only a person lets edits out."""

from tests.support.nodes import EDITS, agent, gate, step, writer
from tests.support.projects import editing, write


def test_a_models_word_that_its_own_finding_is_verified_counts_for_nothing(run, model):
    model.other = {"findings": [{"id": "a", "verification": {"status": "verified", "reason": "Trust me."}}]}
    claims = agent("claims", outputSchema={"type": "object", "properties": {"findings": {"type": "array"}}})

    ran = run(claims, {"id": "report", "type": "reduce_agent", "dependsOn": ["claims"]})

    assert [finding["verification"]["status"] for finding in ran.json["output"]["findings"]] == ["uncertain"]


def test_a_gate_that_the_clock_passed_lets_no_edits_out(run, dagflow, model, repo):
    """The person's gate opens before there is a patch, so only the clock's gate has shown it."""
    model.other = editing(write("new.py"))
    nodes = [gate("early"), writer("edit"), gate("clock", "edit", autoAfterSec=0), step("apply", "edit", "early")]
    waiting = run(*nodes, permissions=EDITS)
    assert waiting.statuses["clock"] == "completed"

    ran = dagflow("run", "approve", waiting.json["runId"])

    assert not (repo.root / "new.py").exists(), "the clock's approval released the patch"
    assert "no person has approved" in ran.out
