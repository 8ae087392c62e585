"""An approval covers one patch, a patch holds no mask, and money is counted before it is spent."""

import json
import os
import re
import signal

from tests.support.model import Refusal, Reply
from tests.support.nodes import EDITS, agent, document, gate, step, writer
from tests.support.projects import editing, write

FILE = ".dagflow/workflows/job.json"


def test_an_approval_does_not_push_another_patch_than_the_one_that_was_shown(configure, runner, github, model, buggy):
    def job(prompt):
        nodes = [writer("edit", prompt=prompt), gate("ok", "edit"), step("apply", "ok")]
        return json.dumps(document(*nodes, permissions=EDITS))

    github.scopes["contents"] = "write"
    configure(job("Add a file."), FILE)
    model.other = editing(write("shown.py"))
    runner.told("/dagflow run job")
    head, shown = github.head, github.gates["ok"]
    # The workflow changes while the gate is open, so its writer is asked again.
    buggy.git("switch", "--quiet", "main")
    buggy.commit({FILE: job("Add one file.")})
    buggy.git("switch", "--quiet", "feature")
    github.push()
    model.other = editing(write("unseen.py"))

    runner.told(f"/dagflow approve {shown}")

    assert github.bare.git("rev-parse", github.branch) == head, "a patch that nobody saw was pushed"
    assert "unseen.py" in github.summary
    assert github.gates["ok"] != shown


def test_a_job_that_is_killed_during_a_call_has_counted_all_that_it_spent(configure, runner, github, model):
    steps = [agent(f"a{number}", *([f"a{number - 1}"] if number else [])) for number in range(6)]
    configure(json.dumps(document(*steps, limits={"maxUsd": 1})), FILE)

    def answer(call):
        if call.own.startswith("Do a5"):
            os.kill(runner.process.pid, signal.SIGKILL)
        return Reply({"answer": "Done."}, output_tokens=10_000)

    model.other = answer

    runner.pushed()
    assert runner.told("/dagflow run job").code == -signal.SIGKILL

    spent = sum(call.usd() for call in model.calls if call.usage)
    assert spent > 0.4, "the calls must cost more than a run is charged when it starts"
    model.before_reply = lambda call: Refusal(400)
    runner.pushed({"other.py": "x = 1\n"})
    assert max(map(float, re.findall(r"\$(\d+\.\d+)", github.summary))) >= spent


def test_a_pushed_patch_holds_no_mask_and_loses_no_value(configure, runner, github, model, buggy):
    github.scopes["contents"] = "write"
    buggy.on_main({"db.py": 'DB_PASSWORD = "Zx81dummyQq77"\n'})
    configure(json.dumps(document(writer("edit"), gate("ok", "edit"), step("apply", "ok"), permissions=EDITS)), FILE)
    move = [write("moved.py", 'DB_PASSWORD = "[masked]"\n'), ("delete", {"path": "db.py"})]
    model.other, head = editing(*move, write("new.py")), github.head

    runner.told("/dagflow run job")
    runner.told(f"/dagflow approve {github.gates['ok']}")

    assert github.bare.git("diff", "--name-only", head, github.branch) == "new.py"
