"""The cost that is shown for a run is the cost that its budget counts."""

from tests.support.model import Reply
from tests.support.nodes import agent


def test_the_worst_case_of_a_call_that_was_cut_off_is_shown_in_every_form(run, dagflow, model):
    model.other = lambda call: Reply({"answer": "Yes."}, stop="auto" if len(model.calls) > 1 else None)
    name = run(agent("ask")).json["runId"]

    status, (listed,) = (
        dagflow("run", "status", name, "--format", "json"),
        dagflow("run", "list", "--format", "json").json,
    )

    assert status.json["worstCaseUsd"] == listed["worstCaseUsd"] > 0.01
    total = f"${status.json['usage']['usd'] + status.json['worstCaseUsd']:.2f}"
    assert f"{total}, including" in dagflow("run", "status", name).out
    assert total in dagflow("run", "list").out
