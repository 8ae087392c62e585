"""`/dagflow run`, `fix` and `remember`, through the Action."""

import json
import os
import re
import signal
import time

import pytest

from bot.data import digest
from tests.support.nodes import EDITS, SHELL, agent, document, gate, python, step, sub, writer
from tests.support.projects import FIX, edit, editing, write
from tests.support.repos import CALC


@pytest.fixture
def on_base(configure):
    return lambda name, *nodes, **header: configure(
        json.dumps(document(*nodes, **header)), f".dagflow/workflows/{name}.json"
    )


class TestRun:
    def test_it_is_read_from_the_base_waits_at_its_gate_and_pays_once(self, on_base, runner, github, model):
        model.other = lambda call: {"answer": f"@answer {len(model.calls)}"}
        on_base("notes", agent("a"), gate("ok", "a", reason="Use {{nodes.a.output.answer}}?"), agent("b", "ok"))
        runner.pushed({".dagflow/workflows/notes.json": json.dumps(document(agent("own")))})

        runner.told("/dagflow run notes")
        assert github.gates["ok"] in github.replies[-1]
        runner.told(f"/dagflow approve {github.gates['ok']}")

        assert [call.own[:5] for call in model.calls_by("other")] == ["Do a.", "Do b."]
        assert "`notes`: passed" in github.replies[-1]
        assert "ok" not in github.gates
        assert github.conclusion == "failure"

    def test_its_gate_may_ask_for_data_or_pass_by_the_clock(self, on_base, runner, github):
        schema = {"required": ["ticket"]}
        on_base("two", gate("ask", approvalSchema=schema), gate("wait", "ask", autoAfterSec=0), final={"from": "ask"})
        runner.told("/dagflow run two")

        runner.told(f"/dagflow approve {github.gates['ask']}")
        assert "Nothing was approved" in github.replies[-1]
        runner.told(f'/dagflow approve {github.gates["ask"]} {{"ticket": "T-7"}}')

        assert '"ticket": "T-7"' in github.replies[-1]
        assert "approved automatically" in github.replies[-1]

    def test_its_result_is_posted_when_a_later_event_passes_its_gate(self, on_base, runner, github):
        on_base("slow", gate("wait", autoAfterSec=30))
        runner.told("/dagflow run slow")

        runner.pushed()

        assert "waiting" in github.replies[0]
        assert "approved automatically" in github.replies[1]

    def test_a_name_that_is_not_there_gets_a_hint(self, runner, github):
        runner.told("/dagflow run audti")
        runner.told("/dagflow run ../x.yml")

        assert "Did you mean 'audit'?" in github.replies[0]
        assert "and nothing else" in github.replies[1]

    def test_its_commands_run_in_the_sandbox(self, sandbox, on_base, runner, github):
        on_base(
            "look",
            python("a", "import os; print(sorted(os.listdir()), 'GITHUB_TOKEN' in os.environ)"),
            permissions=SHELL,
        )

        runner.told("/dagflow run look")

        assert "['.dagflow', 'calc.py'] False" in github.replies[-1]

    def test_with_no_sandbox_they_do_not_run_and_it_says_why(self, no_sandbox, on_base, runner, github, tmp_path):
        on_base("look", python("a", f"open('{tmp_path}/ran', 'w')"), permissions=SHELL)

        runner.told("/dagflow run look")

        assert "there is no sandbox" in github.replies[-1]
        assert not (tmp_path / "ran").exists()

    def test_the_config_chooses_the_review_and_its_gates_are_answered(self, on_base, configure, runner, github, model):
        model.other = lambda call: {"answer": str(len(model.calls))}
        on_base("ours", agent("a"), gate("ok", "a", reason="{{nodes.a.output}}"), sub("review", "ok", uses="pr-review"))
        configure("workflow: ours\n")

        assert runner.pushed().outcome == "waiting"
        assert runner.told("/dagflow approve").outcome == "blocked"
        assert len(model.calls_by("other")) == 1


def test_a_workflow_that_edits_cannot_be_the_review(on_base, configure, runner, github):
    on_base("both", step("discover"), writer("edit"), permissions=EDITS)
    configure("workflow: both\n")

    assert runner.pushed().outcome == "error"
    assert "Start it with /dagflow run" in github.summary


class TestFix:
    @pytest.fixture
    def reviewed(self, github, runner, project):
        github.scopes["contents"] = "write"
        github.push()
        runner.pushed(action="opened")
        return github.head

    @pytest.fixture
    def approval(self, reviewed, runner, github):
        runner.told("/dagflow fix")
        return f"/dagflow approve {github.gates['fix']}"

    def test_a_bug_is_reproduced_fixed_approved_pushed_and_confirmed(self, reviewed, approval, runner, github, model):
        assert "Reproduced: this test passes before" in github.inline[0]["body"]
        assert (github.head, github.summary.count("passed on this patch")) == (reviewed, 2)
        shown = re.search(r"```diff\n(.*?)\n```", github.summary, re.DOTALL)[1]
        model.other = editing(write("other.py"))

        job = runner.told(approval)

        assert github.bare.git("diff", reviewed, "feature") == shown.strip()
        assert github.bare.git("rev-parse", "feature^") == reviewed
        assert job.outcome == "passed"
        assert github.conclusion == "success"
        assert "1 fixed" in github.summary
        assert f"Pushed {github.head[:7]}" in github.replies[-1]
        assert list(job.folder.glob("home/worktrees/*")) == []

    @pytest.mark.parametrize("how", ["rejected", "moved", "moved at the last moment", "by a reader"])
    def test_nothing_is_pushed(self, approval, runner, github, how):
        if how == "moved":
            github.push({"other.py": "x = 1\n"})
        elif how == "moved at the last moment":  # The API does not show it yet.
            github.repo.commit({"other.py": "x = 1\n"})
            github.repo.git("push", "--quiet", github.bare.root, "feature")
        before = github.bare.git("rev-parse", "feature")

        runner.told(
            approval.replace("approve", "reject") if how == "rejected" else approval,
            by="reader" if "reader" in how else "maintainer",
        )

        assert github.bare.git("rev-parse", "feature") == before

    def test_a_slow_push_is_not_taken_for_someone_elses(self, reviewed, approval, runner, github):
        github.pushed = lambda: time.sleep(0.6)

        assert runner.told(approval, DAGFLOW_SAVE_SECONDS="0.2").outcome == "passed"

    def test_an_approval_stands_whatever_is_said_next(self, reviewed, approval, runner, github):
        github.say("/dagflow dismiss", under=github.inline[0])
        github.say(approval)

        runner.told("/dagflow fix")

        assert github.bare.git("rev-parse", "feature^") == reviewed

    def test_a_patch_that_cannot_be_kept_opens_no_gate(self, reviewed, runner, github, model):
        bulk = "".join(f"# {digest(number)}\n" for number in range(400))
        model.other = editing(write("big.py", bulk), ("delete", {"path": "big.py"}), FIX)

        runner.told("/dagflow fix")

        assert "too large" in github.replies[-1]
        assert "fix" not in github.gates

    def test_a_kill_during_the_push_loses_nothing_and_pushes_once(self, reviewed, approval, runner, github):
        github.pushed = lambda: os.kill(runner.process.pid, signal.SIGKILL)
        comment = github.say(approval)
        assert runner.prompted_by(comment).code == -signal.SIGKILL

        job = runner.prompted_by(comment)

        assert (github.bare.git("rev-parse", "feature^"), job.outcome) == (reviewed, "passed")
        assert sum("Pushed" in reply for reply in github.replies) == 1

    @pytest.mark.parametrize("obstacle", ["fork", "token"])
    def test_where_it_cannot_push_it_suggests(self, reviewed, runner, github, model, obstacle):
        model.other = editing(FIX, edit("def mean(values):\n", "def mean(values):\n    # None gives 0.\n"))
        github.scopes["contents"] = "read"
        if obstacle == "fork":
            github.pull["head"]["repo"] = {"id": 2}
        runner.told("/dagflow fix")
        if obstacle == "token":
            runner.told(f"/dagflow approve {github.gates['fix']}")

        (suggestion,) = [comment for comment in github.inline if "```suggestion" in comment["body"]]
        assert "    # None gives 0.\n    return sum(values) / (len(values) or 1)\n```" in suggestion["body"]
        assert suggestion["line"] == 5
        assert obstacle in github.replies[-1]
        assert github.head == reviewed
        assert "fix" not in github.gates

    def test_with_no_check_the_gate_says_that_the_patch_is_untested(self, blocked, runner, github, model):
        model.other = editing(FIX)

        runner.told("/dagflow fix", under=github.inline[0])

        assert "this patch is untested" in github.summary

    def test_the_action_sets_the_sandbox_up_only_when_the_config_needs_it(
        self, sandbox, no_sandbox, runner, github, configure, tmp_path
    ):
        (script := tmp_path / "setup.sh").write_text(f"#!/bin/sh\nrm {no_sandbox}\n")
        script.chmod(0o755)

        runner.pushed(DAGFLOW_SANDBOX_SETUP=str(script))
        assert no_sandbox.exists()
        configure("test: pytest {file}\n")
        runner.pushed({"calc.py": CALC + "x = 1\n"}, DAGFLOW_SANDBOX_SETUP=str(script))

        assert not no_sandbox.exists()
        assert "no sandbox" not in github.summary


class TestRemember:
    def test_it_opens_one_pull_request_that_adds_the_rule(self, blocked, runner, github):
        github.scopes["contents"] = "write"

        for _ in range(2):
            runner.told("/dagflow remember Amounts are whole cents; see `../money`.")

        (opened,) = github.opened
        path = github.bare.git("diff", "--name-only", "main", opened["head"])
        assert re.fullmatch(r"\.dagflow/rules/amounts-are-whole-cents-see-\w+\.md", path)
        assert github.bare.git("show", f"{opened['head']}:{path}") == "Amounts are whole cents; see `../money`."
        assert opened["base"] == "main"
        first, second = github.replies
        assert "#100" in first
        assert "#100" in second

    def test_with_a_token_that_cannot_it_says_what_to_do(self, blocked, runner, github):
        runner.told("/dagflow remember Amounts are whole cents.")

        assert "contents: write" in github.replies[-1]
        assert github.opened == []
