"""`dagflow run …`, as an operator uses it."""

import json
import threading

import pytest

from tests.support.command import until
from tests.support.model import Refusal
from tests.support.nodes import agent, gate, loop, mapped
from tests.support.repos import claim, findings

FOUND = {"type": "object", "properties": {"findings": {"type": "array"}}}
PIPELINE = [
    agent("aside"),
    mapped("find", items=["a", "b", "c"], outputSchema=FOUND, continueOnError=True),
    mapped("verify", "find", type="verify_agent", prompt="Check.", itemsFrom="$.nodes.find.output[*].findings[*]"),
    {"id": "report", "type": "reduce_agent", "dependsOn": ["verify"]},
]
PIPELINE[2]["outputSchema"] = {"type": "object"}


@pytest.fixture
def broken(run, model):
    """A run in which one child of a map failed. The model has recovered since."""
    verdict = {"status": "refuted", "reason": "It is guarded."}
    model.other = lambda call: {"answer": ""} if call.schema else {**verdict, "findings": [call.own]}
    model.before_reply = lambda call: call.own == "Do b." and Refusal(400, "no b")
    name = run(*PIPELINE).json["runId"]
    model.before_reply = lambda call: None
    model.calls.clear()
    return name


def events(dagflow, *arguments):
    return list(map(json.loads, dagflow("run", "events", *arguments, "--format", "json").out.splitlines()))


def test_an_operator_finds_the_failure_the_expansion_and_the_verifiers_reason(dagflow, broken):
    assert broken in dagflow("run", "list").out
    assert "✗ find-0002 failed" in dagflow("run", "status", broken).out
    expansion = dagflow("run", "status", broken, "find", "--format", "json").json["children"]
    assert [(child["item"], child["status"]) for child in expansion] == [
        ("a", "completed"),
        ("b", "failed"),
        ("c", "completed"),
    ]
    assert "reason: It is guarded." in dagflow("run", "status", broken, "verify-0003-0001").out
    assert "failed: 2 completed, 1 failed" in dagflow("run", "graph", broken).out
    assert "Did you mean 'verify'?" in dagflow("run", "status", broken, "verfy").err


def test_retry_runs_what_failed_and_what_depends_on_it_and_rewrites_nothing(dagflow, broken, model):
    before = events(dagflow, broken)

    ran = dagflow("run", "retry", broken, "find", "--format", "json")

    assert [call.own[:12] for call in model.calls] == ["Do b.", "Your finding"]
    assert (ran.code, len(ran.json["output"]["findings"])) == (0, 3)
    assert events(dagflow, broken)[: len(before)] == before
    assert "Nothing in run" in dagflow("run", "retry", broken).err


def test_retrying_a_finished_verifier_asks_it_afresh(buggy, dagflow, model):
    model.reviewer = findings(claim())
    name = dagflow.review().json["runId"]
    model.calls.clear()
    model.verifier = {"status": "refuted", "reason": "No."}

    ran = dagflow("run", "retry", name, "verify-review.0001-0001", "--format", "json")

    assert (ran.code, [call.role for call in model.calls]) == (0, ["verifier"])


def test_retrying_a_pass_drops_the_passes_after_it(run, dagflow, model):
    model.other = lambda call: {"answer": str(len(model.calls))}
    name = run(loop("l", [agent("a")], stop="$.last.answer == '4'")).json["runId"]

    ran = dagflow("run", "retry", name, "l/2/a", "--format", "json")

    assert (list(ran.statuses), ran.json["usage"]["calls"]) == (["l", "l/1/a", "l/2/a"], 4)


def test_replay_rebuilds_the_run_with_no_model(dagflow, broken, model):
    assert (
        dagflow("run", "replay", broken, "--format", "json").json
        == dagflow("run", "status", broken, "--format", "json").json
    )
    assert model.calls == []


def test_replay_says_what_a_changed_workflow_would_run_again(run, dagflow, workflow, model):
    model.other = {"answer": ""}
    nodes = [agent("a"), agent("b", "a"), agent("c", "b"), agent("d", "a", prompt="{{inputs.x}}"), agent("gone")]
    name = run(*nodes, inputs={"x": 1}).json["runId"]
    changed = workflow(
        nodes[0] | {"description": "New."}, agent("b", "a", prompt="Other."), *nodes[2:4], agent("e"), inputs={"x": 1}
    )

    plan = dagflow("run", "replay", name, "--workflow", changed, "--format", "json").json

    assert plan["rerun"] == {"b": "it has another 'prompt'", "c": "it depends on 'b'", "e": "it was added"}
    assert (plan["reused"], plan["removed"]) == (["a", "d"], ["gone"])
    assert list(dagflow("run", "replay", name, "--args", '{"x": 2}', "--format", "json").json["rerun"]) == ["d"]


def test_a_live_run_can_be_followed_shows_its_stall_and_can_be_aborted_and_retried(dagflow, workflow, model):
    release = threading.Event()
    model.other = lambda call: (call.own.startswith("Do a.") or release.wait(60)) and {"answer": ""}
    process = dagflow.spawn(
        "workflow", "run", workflow(agent("a"), agent("b", "a", stallAfterSec=0.2), gate("ok", "b"))
    )
    name = process.stderr.readline().split()[1].removesuffix(":")
    follower = dagflow.spawn("run", "events", name, "--from", "3", "--format", "json")
    assert json.loads(follower.stdout.readline())["seq"] == 3
    until(lambda: dagflow("run", "status", name, "--format", "json").statuses["b"] == "stalled")
    assert f"dagflow run abort {name}" in dagflow("run", "status", name).out

    aborted = dagflow("run", "abort", name, "--format", "json")

    assert aborted.statuses == {"a": "completed", "b": "aborted", "ok": "aborted"}
    assert "Aborted" in process.communicate(timeout=30)[1]
    followed = [json.loads(line) for line in follower.stdout]
    assert [event["seq"] for event in followed] == list(range(4, 4 + len(followed)))
    assert ("task.held", follower.wait(30)) in [(event["kind"], 0) for event in followed]
    release.set()
    assert dagflow("run", "resume", name).code == 3
    assert dagflow("run", "retry", name, "--format", "json").statuses == {
        "a": "completed",
        "b": "completed",
        "ok": "waiting",
    }
