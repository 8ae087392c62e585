"""`/dagflow` comments, and the gates that they answer."""

from pathlib import Path

import pytest
import yaml

from tests.support.github import Refused, user
from tests.support.model import Reply, confirm, joining
from tests.support.repos import UNGUARDED, claim, findings, module, quote

PROFILE = Path(__file__).parents[2] / "profiles/pr-review"


class TestDismiss:
    def test_it_sticks_across_rounds_and_rewording(self, github, runner, model, blocked):
        assert runner.told(f"/DagFlow  Dismiss `{blocked.upper()}` callers never pass []\r\n").outcome == "passed"
        assert github.conclusion == "success"
        assert "callers never pass" in github.summary
        assert len(github.reactions) == 1

        model.reviewer = findings(claim(title="Crash when nothing is given", explanation="Quite other words."))
        model.joiner = joining()
        assert runner.pushed({"calc.py": f"{UNGUARDED}# More.\n"}).outcome == "passed"
        assert (len(github.inline), model.calls_by("verifier")) == (1, [])

    def test_in_a_thread_the_id_is_implied_even_inside_a_submitted_review(self, github, runner, blocked):
        comment = github.say("/dagflow dismiss by design", under=github.inline[0])
        comment["updated_at"] = github.now()

        assert runner.prompted_by(comment).outcome == "passed"
        assert "Dismissed" in github.inline[0]["body"]

    def test_it_lapses_if_the_severity_rises(self, runner, model, blocked):
        runner.told(f"/dagflow dismiss {blocked}")
        model.reviewer = findings(
            claim(severity="critical", explanation="mean([]) raises ZeroDivisionError at start-up.")
        )

        assert runner.pushed({"calc.py": f"{UNGUARDED}# More.\n"}).outcome == "blocked"

    def test_it_does_not_cover_a_new_fault_on_the_edited_line(self, runner, model, blocked):
        runner.told(f"/dagflow dismiss {blocked}")
        model.reviewer = findings(
            claim(title="The result is truncated", explanation="Floors.", evidence=[quote("//", 5)])
        )

        assert runner.pushed({"calc.py": UNGUARDED.replace(" / ", " // ")}).outcome == "blocked"

    def test_nor_another_of_an_analyzers_findings(self, github, runner, model):
        model.reviewer = findings()
        runner.pushed({"a.py": "def f(:\n"})
        runner.told("/dagflow dismiss", under=github.inline[0])

        assert runner.pushed({"a.py": "def f(): pass\nx = = 1\n"}).outcome == "blocked"

    def test_the_check_does_not_turn_green_unless_the_state_was_saved(self, github, runner, blocked):
        def refuse(request):
            if request.verb == "PATCH":
                raise Refused(403)

        github.before = refuse

        assert (runner.told(f"/dagflow dismiss {blocked}").code, github.conclusion) == (2, "failure")

    def test_a_wrong_id_is_answered_with_the_open_ones(self, github, runner, blocked):
        assert runner.told("/dagflow dismiss deadbeef").outcome == "blocked"
        assert blocked in github.replies[0]

    def test_one_whose_event_was_lost_is_obeyed_by_the_next_job_among_many_comments(self, github, runner, blocked):
        for number in range(230):
            github.say(f"Comment {number}", by="reader")
        github.say(f"/dagflow dismiss {blocked}")

        assert runner.pushed().outcome == "passed"


class TestWhoMayCommand:
    @pytest.mark.parametrize("by", ["reader", "stranger", "maintainer[bot]", "github-actions[bot]"])
    def test_not_a_reader_or_a_bot(self, github, runner, blocked, by):
        github.permissions["github-actions[bot]"] = "write"
        before = github.summary

        runner.told(f"/dagflow dismiss {blocked}\n/dagflow approve\n/dagflow pause", by=by)

        assert (github.summary, github.replies, github.conclusion) == (before, [], "failure")

    def test_not_an_edited_comment(self, github, runner, blocked):
        comment = github.edit(github.say("Looks fine."), "/dagflow approve")

        assert runner.prompted_by(comment).outcome == "blocked"
        assert "edited comment" in github.replies[0]

    def test_an_error_from_the_permission_api_is_a_no_for_now(self, github, runner, blocked):
        def fail(request):
            if "permission" in request.path:
                raise Refused(403)

        github.before = fail
        assert (runner.told(f"/dagflow dismiss {blocked}").code, github.conclusion) == (2, "failure")

        github.before = lambda request: None
        assert runner.pushed().outcome == "passed"

    def test_approvers_narrow_it(self, github, runner, configure):
        configure("approvers: [Maintainer]")
        runner.pushed()

        assert [runner.told("/dagflow approve", by=by).outcome for by in ("author", "maintainer")] == [
            "blocked",
            "passed",
        ]

    def test_with_a_persons_token_our_own_replies_are_not_commands(self, github, runner, model):
        github.login = "maintainer"
        runner.pushed()
        model.other = {"answer": "Do this:\n\n/dagflow approve", "evidence": []}
        runner.told("/dagflow ask what now?")

        assert runner.prompted_by(github.comments[-1]).outcome == "blocked"


class TestOtherCommands:
    def test_help_status_and_a_typo_are_each_answered_once(self, github, runner, model, blocked):
        comments = [github.say(f"/dagflow {verb}") for verb in ("help", "status", "aprove")]
        for comment in comments:
            runner.prompted_by(comment)

        helped, status, hint = github.replies
        assert "`/dagflow dismiss ID [why]`" in helped
        assert "Blocked" in status
        assert github.gates["accept"] in status
        assert "Did you mean 'approve'?" in hint
        assert model.calls == []

    def test_review_reuses_and_review_full_does_not(self, runner, model, blocked):
        assert (runner.told("/dagflow review").report["round"], model.calls) == (2, [])
        assert (runner.told("/dagflow review full").report["round"], len(model.calls)) == (3, 2)

    def test_focus_reaches_later_rounds(self, runner, model, blocked):
        runner.told("/dagflow focus rounding\nand {{inputs.base}}")
        assert model.calls == []

        runner.told("/dagflow review")

        assert "rounding and {{inputs.base}}" in model.calls_by("reviewer")[0].prompt

    @pytest.mark.parametrize(
        ("stop", "shown"), [("pause", "Paused by `maintainer`"), ("close", "**Closeout.** Closed by")]
    )
    def test_pause_and_close_stop_automatic_rounds_until_resume(self, github, runner, model, blocked, stop, shown):
        runner.told(f"/dagflow {stop}")

        assert (runner.pushed({"a.py": "x = 1\n"}).outcome, github.conclusion, model.calls) == (
            "waiting",
            "pending",
            [],
        )
        assert shown in github.summary
        assert runner.told("/dagflow resume").outcome == "blocked"

    def test_ask_in_a_thread_is_about_its_finding_and_shows_only_real_quotes(self, github, runner, model, blocked):
        answer = {
            "answer": "No caller does. cc @everyone",
            "evidence": [quote("def mean(values):", 99), quote("invented()", 1)],
        }
        model.other = lambda call: Reply(tools=[("search", {"pattern": "mean"})]) if call.turn == 1 else answer

        runner.told("/dagflow ask who passes an empty list?", under=github.inline[0])
        runner.pushed()

        (reply,) = github.replies
        assert "mean divides by zero" in model.calls[0].prompt
        assert "calc.py#L4" in reply
        assert "invented" not in reply
        assert "`@everyone`" in reply
        assert len(model.calls) == 2
        assert github.review_comments[-1]["in_reply_to_id"] == github.inline[0]["id"]


class TestAccept:
    def test_it_passes_that_commit_only_and_records_who_when_and_where(self, github, runner, model, blocked):
        assert (runner.told("/dagflow approve").outcome, github.conclusion, model.calls) == ("passed", "success", [])
        assert f"accepted by `maintainer` on 2027-01-01 00:00 UTC, at [`{github.head[:7]}`]" in github.summary

        assert (runner.pushed({"a.py": "x = 1\n"}).outcome, github.conclusion) == ("blocked", "failure")

    def test_a_push_voids_the_gate_even_if_the_approval_was_written_first(self, github, runner, blocked):
        old = github.gates["accept"]
        comment = github.say(f"/dagflow approve {old}")
        github.push({"a.py": "x = 1\n"})

        assert runner.prompted_by(comment).outcome == "blocked"
        assert old != github.gates["accept"]
        assert f"/dagflow approve {github.gates['accept']}" in github.replies[0]

    def test_after_an_earlier_gate_it_must_be_named(self, github, runner, blocked):
        runner.pushed({"a.py": "x = 1\n"})

        assert runner.told("/dagflow approve").outcome == "blocked"
        assert runner.told(f"/dagflow approve {github.gates['accept']}").outcome == "passed"

    def test_an_approval_written_before_the_gate_was_published_does_not_count(self, github, runner, model):
        model.verifier = lambda call: github.say("/dagflow approve") and confirm(call)
        runner.pushed()

        assert runner.prompted_by(github.comments[1]).outcome == "blocked"
        assert github.gates["accept"] in github.replies[0]

    def test_nor_does_one_that_slips_in_as_it_is_being_published(self, github, runner):
        github.before = lambda r: (
            r.verb == "PATCH"
            and "approve" in r.body["body"]
            and len(github.comments) == 1
            and github.say("/dagflow approve")
        )
        runner.pushed()

        assert runner.prompted_by(github.comments[1]).outcome == "blocked"
        assert "before the gate was shown" in github.replies[0]

    def test_rejecting_closes_the_gate_and_stays_blocked(self, github, runner, blocked):
        assert (runner.told("/dagflow reject fix it first").outcome, github.gates) == ("blocked", {})
        assert "fix it first" in github.summary

    def test_it_does_not_cover_files_that_were_not_read(self, github, runner):
        runner.pushed({"odd.py": "x = 1\n".encode("utf-16")})

        assert (runner.told("/dagflow approve").code, github.conclusion) == (3, "failure")


class TestOutsiders:
    @pytest.fixture(autouse=True)
    def _from_a_fork(self, github):
        github.pull["user"], github.pull["head"]["repo"] = user("stranger"), {"id": 2}

    def test_nothing_is_spent_until_a_maintainer_admits_that_commit(self, github, runner, model):
        assert (runner.pushed().outcome, github.conclusion) == ("waiting", "pending")
        assert (runner.told("/dagflow approve", by="stranger").outcome, model.calls) == ("waiting", [])

        assert runner.told("/dagflow approve").outcome == "blocked"

        model.calls.clear()
        assert (runner.pushed({"a.py": "x = 1\n"}).outcome, list(github.gates), model.calls) == (
            "waiting",
            ["admit"],
            [],
        )

    def test_a_request_whose_own_job_never_ran_does_not_admit_a_later_commit(self, github, runner, model):
        github.say("/dagflow review")
        github.push({"a.py": "x = 1\n"})

        assert (runner.told("ping /dagflow", by="stranger").outcome, list(github.gates), model.calls) == (
            "waiting",
            ["admit"],
            [],
        )

    def test_a_rejected_change_is_not_reviewed(self, github, runner, model):
        runner.pushed()
        runner.told("/dagflow reject")

        assert (runner.pushed().outcome, github.gates, model.calls) == ("waiting", {}, [])

    @pytest.mark.parametrize("author", ["stranger", "dependabot[bot]"])
    def test_a_run_with_no_secrets_does_nothing_and_a_maintainers_comment_starts_the_review(
        self, github, runner, author
    ):
        github.pull["user"], github.pull["head"]["repo"] = user(author), {"id": 2 if author == "stranger" else 1}

        job = runner.pushed(ANTHROPIC_API_KEY="")

        assert job.code == 0
        assert github.requests == []
        assert "`/dagflow review`" in job.summary
        assert runner.told("/dagflow review").outcome == "blocked"

    def test_an_old_request_does_not_admit_a_new_commit_when_the_state_is_deleted(self, github, runner, model):
        runner.told("/dagflow review")
        old = github.comments[0]
        github.comments.remove(github.summaries[0])
        github.push({"a.py": "x = 1\n"})
        model.calls.clear()

        assert (runner.prompted_by(old).outcome, model.calls) == ("waiting", [])


def test_a_change_beyond_the_cap_asks_before_it_spends_the_rest(github, runner, model, configure):
    configure("maxUsd: 0.5")
    model.reviewer = Reply(findings(), output_tokens=12_000)
    first = runner.pushed({f"{name}.py": module(name, 800) for name in ("a", "b", "c", "payments")})
    read = [path for call in model.calls for path in call.files]
    assert (first.code, github.conclusion) == (3, "failure")
    assert "payments.py" in read and "c.py" not in read
    assert float(first.outputs["cost-usd"]) <= 0.5

    model.calls.clear()
    runner.pushed()
    assert model.calls == []

    while gate := github.gates.get("spend"):
        job = runner.told(f"/dagflow approve {gate}")
        assert gate != github.gates.get("spend")
    assert (job.outcome, job.report["round"]) == ("passed", 1)
    assert sorted(read + [path for call in model.calls for path in call.files]) == [
        "a.py",
        "b.py",
        "c.py",
        "calc.py",
        "payments.py",
    ]


class TestTeamsOwnWorkflow:
    @pytest.fixture
    def with_node(self, github, buggy):
        def add(node, before, **header):
            workflow = yaml.safe_load((PROFILE / "workflow.yml").read_text()) | header
            next(each for each in workflow["nodes"] if each["id"] == before)["dependsOn"].append(node["id"])
            workflow["nodes"].append(node)
            files = {f"ci/mine/{path.name}": path.read_text() for path in PROFILE.iterdir()}
            buggy.on_main(files | {"ci/mine/workflow.yml": yaml.safe_dump(workflow)})
            github.push()
            return {"DAGFLOW_PROFILE": "ci/mine/workflow.yml"}

        return add

    def test_its_gate_pauses_in_one_job_and_resumes_in_another(self, github, runner, model, with_node):
        profile = with_node(
            {"id": "check", "type": "human_gate", "dependsOn": ["ground"], "reason": "Verify?"}, before="verify"
        )
        assert (runner.pushed(**profile).outcome, len(model.calls)) == ("waiting", 1)

        assert runner.told("/dagflow approve", **profile).outcome == "blocked"
        assert [call.role for call in model.calls] == ["reviewer", "verifier"]

    def test_its_commands_do_not_run(self, runner, with_node, tmp_path):
        node = {"id": "build", "type": "command", "command": f"touch {tmp_path}/ran"}
        profile = with_node(node, before="bundle", permissions={"shell": {"mode": "allowlist", "commands": ["touch"]}})

        assert runner.pushed(**profile).code == 3
        assert not (tmp_path / "ran").exists()


def test_a_command_written_before_the_first_job_is_obeyed(github, runner):
    github.pull["draft"] = True
    github.say("/dagflow review")

    assert runner.pushed(action="opened").outcome == "blocked"


def test_a_ceiling_that_covers_no_call_says_so_and_asks_for_no_money(github, runner):
    assert (runner.pushed(DAGFLOW_MAX_USD="0.01").code, list(github.gates)) == (3, ["override"])
    assert "`max-usd`" in github.summary
