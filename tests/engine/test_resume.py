"""A run that is cut short goes on where it stopped."""

import asyncio
import os
import re
import signal
import threading
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.engine.events import Kind
from bot.engine.journal import Journal
from bot.engine.runtime import ItemTransform, Result, Runtime
from bot.engine.scheduler import advance
from bot.errors import Failure
from bot.spec.model import Workflow
from bot.storage.database import scratch_database
from tests.support.command import until
from tests.support.nodes import mapped
from tests.support.repos import claim, findings, module


class Killed(BaseException):
    pass


def pipeline(items):
    nodes = [
        mapped("find", items=items, continueOnError=True),
        mapped("more", items=items[:2], continueOnError=True),
        {"id": "pass", "type": "artifact_transform", "transform": "same", "dependsOn": ["find", "more"]},
        mapped("verify", "pass", type="verify_agent", prompt="Check.", itemsFrom="$.nodes.pass.output[*].findings[*]"),
        {"id": "report", "type": "reduce_agent", "dependsOn": ["verify"]},
    ]
    header = {"version": "0.1", "kind": "dynamic-agent-workflow", "final": {"from": "report"}}
    return Workflow.model_validate({**header, "nodes": nodes, "limits": {"maxConcurrency": 3}})


@given(st.lists(st.integers(0, 4), min_size=1, max_size=5), st.integers(2, 80), st.randoms(use_true_random=False))
def test_a_kill_at_any_event_then_a_resume_gives_the_same_result_and_repeats_nothing(sizes, kill_at, random):
    workflow = pipeline([[number, size] for number, size in enumerate(sizes)])

    async def agent(assignment):
        for _ in range(random.randrange(6)):
            await asyncio.sleep(0)
        if assignment.node.id == "verify":
            return Result({"status": "verified" if assignment.item["n"] % 2 else "refuted", "reason": ""})
        number, size = assignment.item
        if size == 4:
            raise Failure("no")
        return Result({"findings": [{"id": f"{assignment.node.id}{number}.{n}", "n": n} for n in range(size)]})

    runtime = Runtime(agent, transforms={"same": ItemTransform(lambda artifact: artifact.value)})

    class Dying(Journal):
        def record(self, state, *arguments, **data):
            if state.last.seq >= kill_at:
                raise Killed
            super().record(state, *arguments, **data)

    with scratch_database() as database:
        journal = Journal(database)
        whole, cut = journal.start(workflow, {}, {}), journal.start(workflow, {}, {})
        asyncio.run(advance(whole, journal, runtime))
        try:
            asyncio.run(advance(cut, Dying(database), runtime))
        except* Killed:
            cut = journal.load(cut.id)
            asyncio.run(advance(cut, journal, runtime))
        events = journal.events(cut.id)

    assert {name: (t.status, t.output) for name, t in cut.tasks.items()} == {
        name: (t.status, t.output) for name, t in whole.tasks.items()
    }
    ended = {event.task: event.seq for event in reversed(events) if event.kind is Kind.TASK_ENDED}
    assert all(event.seq <= ended[event.task] for event in events if event.task)
    expansions = Counter((event.task, event.data["source"]) for event in events if event.kind is Kind.TASK_EXPANDED)
    assert set(expansions.values()) == {1}
    assert [event.seq for event in events] == list(range(1, len(events) + 1))


@pytest.fixture
def stuck(buggy, dagflow, model):
    """A review process that has finished with calc.py and its finding, and hangs on another file."""
    buggy.commit({"a.py": module("a", 900), "z.py": module("z", 900)})
    release = threading.Event()

    def review(call):
        if "z.py" in call.files:
            release.wait(60)
        return findings(claim()) if "calc.py" in call.files else findings()

    model.reviewer = review
    process = dagflow.spawn("review")
    run = re.match(r"run (\S+):", process.stderr.readline())[1]

    def done():
        return [
            name
            for name, status in dagflow("run", "status", run, "--format", "json").statuses.items()
            if status == "completed"
        ]

    until(lambda: {"verify-review.0001-0001", "connect"} <= set(done()))
    yield process, run, release
    release.set()
    process.kill()
    process.communicate()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_stopped_review_resumes_on_the_same_commit_and_pays_only_for_the_rest(stuck, buggy, dagflow, model, how):
    process, run, release = stuck
    assert dagflow("run", "status", run, "--format", "json").json["outcome"] == "running"
    assert "another process" in dagflow("run", "resume", run).err
    os.killpg(process.pid, how)
    _, said = process.communicate(timeout=60)
    if how != signal.SIGKILL:
        assert process.returncode == 130
        assert "Traceback" not in said
        assert f"dagflow run resume {run}" in said
    assert dagflow("run", "status", run, "--format", "json").json["outcome"] == "interrupted"
    release.set()
    model.calls.clear()
    buggy.write({"z.py": "edited_since = True\n"})

    ran = dagflow("run", "resume", run, "--format", "json")

    assert (ran.code, len(ran.json["output"]["verified"])) == (1, 1)
    assert [call.files for call in model.calls] == [["z.py"]]
    assert "edited_since" not in model.everything_sent


def test_after_ctrl_c_a_new_review_reuses_the_finished_work(stuck, dagflow):
    process, _, release = stuck
    os.killpg(process.pid, signal.SIGINT)
    process.wait(60)
    release.set()

    assert dagflow.review().files == {"a.py": "reused", "calc.py": "reused", "z.py": "reviewed"}
