"""Pushes are rounds: findings keep their identity, fixes are noticed, and unchanged work is free."""

import os
import signal
import threading

import pytest

from tests.support.command import until
from tests.support.github import NAME
from tests.support.model import Refusal, Reply, confirm, joining
from tests.support.repos import CALC, UNGUARDED, claim, findings, module, quote

FIXED = UNGUARDED.replace("len(values)\n", "(len(values) or 1)\n")


def test_the_first_round_posts_one_summary_one_review_and_its_status(github, runner):
    job = runner.pushed(action="opened")

    assert (job.code, job.outcome, github.conclusion) == (0, "blocked", "failure")
    assert f"{github.url}/{NAME}/blob/{github.head}/calc.py#L5" in github.summary
    assert [(c["path"], c["line"]) for c in github.inline] == [("calc.py", 5)]
    assert (len(github.comments), len(github.reviews), github.checks) == (1, 1, [])
    assert [status["state"] for status in github.statuses] == ["pending", "failure"]
    assert len(github.requests) <= 15
    assert job.outputs["verified"] == "1"
    assert job.outputs["blocking"] == "1"
    assert float(job.outputs["cost-usd"]) > 0
    assert "mean divides by zero" in job.summary


def test_a_clean_change_passes_with_no_review(github, runner, model):
    model.reviewer = findings()
    github.pull |= {"title": "A telling title", "body": "And its reasons."}

    assert (runner.pushed().outcome, github.conclusion, github.reviews) == ("passed", "success", [])
    assert "> Title: A telling title\n> And its reasons." in model.calls[0].prompt


def test_the_summary_shows_progress_while_the_model_works(github, runner, model):
    seen = []
    model.reviewer = lambda call: seen.append(github.summary) or findings()

    runner.pushed()

    assert "Reviewing" in seen[0]
    assert "Reviewing" not in github.summary


def test_a_repeated_event_calls_no_model_and_writes_nothing(github, runner, model, blocked):
    github.requests.clear()

    assert (runner.pushed().outcome, model.calls, github.writes) == ("blocked", [], [])


def test_a_push_reads_only_what_changed_checks_the_blocker_again_and_posts_nothing_twice(
    github, runner, model, blocked
):
    github.requests.clear()

    job = runner.pushed({"other.py": module("other")})

    assert [call.files for call in model.calls_by("reviewer")] == [["other.py"]]
    assert "made at an earlier commit" in model.calls_by("verifier")[0].own
    assert (job.report["round"], len(model.calls), len(github.inline), github.conclusion) == (2, 2, 1, "failure")
    assert len(github.requests) <= 15


@pytest.mark.parametrize("update", ["rebase", "merge"])
def test_taking_in_main_is_free_and_links_follow_the_code(github, buggy, runner, model, blocked, update):
    buggy.git("switch", "main")
    buggy.commit({"theirs.py": module("theirs"), "calc.py": f"# One.\n# Two.\n{CALC}"})
    buggy.git("switch", "feature")
    buggy.git(update, "main")
    github.push()

    assert (runner.pushed().outcome, model.calls) == ("blocked", [])
    assert f"{github.head}/calc.py#L7" in github.summary


@pytest.mark.parametrize("said", [[], [claim(title="Crash when nothing is given", explanation="Quite other words.")]])
def test_a_finding_stays_one_and_open_whether_the_reviewer_forgets_or_rewords_it(github, runner, model, blocked, said):
    model.reviewer, model.joiner = findings(*said), joining()

    job = runner.pushed({"calc.py": f"{UNGUARDED}\n# A comment.\n"})

    assert ([finding["id"] for finding in job.report["verified"]], len(github.inline)) == ([blocked], 1)


def test_a_finding_follows_a_rename(github, runner, model, blocked):
    model.reviewer = findings()

    job = runner.pushed({"calc.py": None, "stats.py": UNGUARDED})

    assert [(finding["id"], finding["path"]) for finding in job.report["verified"]] == [(blocked, "stats.py")]


def test_editing_the_line_without_fixing_it_keeps_the_finding_open(github, buggy, runner, model, blocked):
    model.reviewer = findings()
    model.verifier = lambda call: confirm(call) | {"evidence": [quote("return total / len(values)", 6)]}
    edited = UNGUARDED.replace("    return sum(values) /", "    total = sum(values)\n    return total /")

    (finding,) = runner.pushed({"calc.py": edited}).report["verified"]
    assert (finding["id"], finding["startLine"]) == (blocked, 6)

    model.calls.clear()
    buggy.on_main({"theirs.py": "x = 1\n"})
    github.push()
    assert (runner.pushed().outcome, model.calls) == ("blocked", [])


@pytest.mark.parametrize(
    "verdict", ["garbage", {"status": "uncertain", "reason": "Unsure.", "severity": None, "evidence": []}]
)
def test_a_blocker_that_could_not_be_checked_again_stays_open(github, runner, model, blocked, verdict):
    model.verifier = verdict

    assert (runner.pushed({"calc.py": FIXED}).outcome, github.conclusion) == ("blocked", "failure")


@pytest.mark.parametrize("contents", ["read", "write"])
def test_a_fix_is_noticed_and_its_thread_is_marked_and_where_allowed_resolved(github, runner, blocked, contents):
    github.scopes["contents"] = contents

    assert (runner.pushed({"calc.py": FIXED}).outcome, github.conclusion, github.gates) == ("passed", "success", {})
    assert "1 fixed" in github.summary
    assert f"Fixed in `{github.head[:7]}`" in github.inline[0]["body"]
    assert len(github.resolved) == (contents == "write")


def test_a_fix_in_a_caller_is_noticed(github, runner, model, blocked):
    model.verifier = lambda call: confirm(call) | {"status": "refuted"}

    job = runner.pushed({"caller.py": "guarded = True\n"})

    assert job.outcome == "passed"
    assert job.report["refuted"] == []
    assert "1 fixed" in github.summary


def test_a_reverted_finding_is_fixed_once_a_verifier_agrees_and_reopens_in_its_old_thread(
    github, runner, model, blocked
):
    github.scopes["contents"] = "write"
    model.verifier = lambda call: confirm(call) | ({} if "-5|     if not values" in call.own else {"status": "refuted"})
    assert runner.pushed({"calc.py": CALC, "a.lock": "x"}).outcome == "passed"
    assert len(model.calls_by("verifier")) == 1

    assert runner.pushed({"calc.py": UNGUARDED}).outcome == "blocked"
    assert len(github.inline) == 1
    assert github.resolved == set()
    assert "Fixed" not in github.inline[0]["body"]


def test_an_analyzers_finding_is_posted_once_and_fixed_when_it_is_gone(github, runner, model):
    model.reviewer = findings()
    for text, outcome in [
        ("print(missing)\n", "blocked"),
        ("print(missing, 2)\n", "blocked"),
        ("print(2)\n", "passed"),
    ]:
        assert (runner.pushed({"a.py": text}).outcome, len(github.inline)) == (outcome, 1)


def test_a_draft_waits_and_the_live_state_outranks_the_event(github, runner, model):
    github.pull["draft"] = True
    assert (runner.pushed().outcome, github.conclusion, model.calls) == ("waiting", "pending", [])

    stale = runner.events[-1]
    github.pull["draft"] = False

    assert runner.run(*stale).outcome == "blocked"


def test_a_changed_base_is_a_new_round(github, buggy, runner, blocked):
    buggy.git("push", github.bare.root, "HEAD:refs/heads/release/(1.x)")
    github.pull["base"]["ref"] = "release/(1.x)"

    job = runner.pushed(action="edited")

    assert (job.outcome, job.report["round"], job.report["files"]) == ("passed", 2, [])


def test_a_base_far_ahead_is_deepened_to_the_true_merge_base(github, buggy, runner):
    start = buggy.git("rev-parse", "main")
    buggy.git("switch", "main")
    for _ in range(30):
        buggy.commit()
    buggy.git("switch", "feature")
    github.push()

    assert runner.pushed().report["base"] == start


def test_null_fields_are_not_an_empty_change(github, runner):
    github.pull["user"] = github.pull["head"]["repo"] = None
    github.say("/dagflow pause", by=None)

    assert runner.told("/dagflow review").outcome == "blocked"


@pytest.mark.parametrize("seconds", ["30", "0.1"])
def test_when_the_head_moves_the_old_round_posts_nothing_and_its_work_is_reused(github, runner, model, seconds):
    old, ended = github.head, threading.Event()

    def verify_slowly(call):
        github.push({"other.py": module("other")})
        ended.wait(20 if seconds == "0.1" else 0)
        return confirm(call)

    model.verifier = verify_slowly
    job = runner.pushed(DAGFLOW_SAVE_SECONDS=seconds)
    ended.set()
    assert job.code == 0
    assert github.reviews == []
    assert github.conclusion is None
    assert "divides" not in github.summary

    model.verifier = confirm
    assert {file["path"]: file["status"] for file in runner.pushed().report["files"]}["calc.py"] == "reused"
    assert [review["commit_id"] for review in github.reviews] == [github.head] != [old]


@pytest.mark.parametrize(("how", "seconds"), [(signal.SIGTERM, "30"), (signal.SIGINT, "30"), (signal.SIGKILL, "0.05")])
def test_a_job_that_is_stopped_mid_round_has_saved_its_work(github, runner, model, how, seconds):
    def stop(call):
        if how == signal.SIGKILL:
            until(lambda: "verify 0 of 1" in github.summary)
        os.kill(runner.process.pid, how)
        until(lambda: runner.process.exitcode is not None)

    model.verifier = stop
    assert runner.pushed(DAGFLOW_SAVE_SECONDS=seconds).code != 0
    model.verifier = confirm
    model.calls.clear()

    job = runner.pushed()

    assert (job.outcome, job.report["round"], [call.role for call in model.calls]) == ("blocked", 1, ["verifier"])


def test_a_question_whose_job_is_killed_is_charged_and_answered_once(github, runner, model):
    runner.pushed()
    model.other = lambda call: os.kill(runner.process.pid, signal.SIGKILL)
    runner.told("/dagflow ask Why?")
    model.other = {"answer": "So.", "evidence": []}

    runner.pushed({"other.py": "x = 1\n"})

    assert ["So." in reply for reply in github.replies] == [True]
    assert "($0.3" in github.summary


def test_failures_fail_the_job_and_three_in_a_row_pause_the_loop(github, runner, model):
    model.before_reply = lambda call: Refusal(400)
    assert [runner.pushed().code for _ in range(3)] == [3, 3, 3]
    assert github.conclusion == "failure"
    assert "3 attempts in a row" in github.summary

    model.before_reply = lambda call: None
    assert runner.pushed({"a.py": "x = 1\n"}).outcome == "waiting"
    assert runner.told("/dagflow resume").outcome == "blocked"


@pytest.mark.parametrize("limit", ["maxRounds: 1", "maxPullRequestUsd: 0.4"])
def test_a_limit_pauses_the_loop_and_says_so_until_it_is_resumed(github, runner, model, configure, limit):
    configure(limit)
    model.reviewer = Reply(findings(), output_tokens=16_000)
    jobs = [runner.pushed({"a.py": f"x = {number}\n"}) for number in range(3)]

    assert (jobs[0].outcome, jobs[-1].outcome, github.conclusion) == ("passed", "waiting", "pending")
    assert limit.partition(":")[0] in github.summary
    assert runner.told("/dagflow resume").outcome == "passed"


def test_merging_writes_the_closeout_and_starts_nothing(github, runner, model, blocked):
    github.pull |= {"state": "closed", "merged": True}

    runner.pushed(action="closed")
    runner.told("/dagflow review")

    assert "**Closeout.** Merged" in github.summary
    assert "0 fixed, 0 dismissed, 1 open" in github.summary
    assert (model.calls, github.gates, len(github.statuses)) == ([], {}, 2)


def test_closing_a_pull_request_that_was_never_reviewed_posts_nothing(github, runner):
    github.pull["state"] = "closed"

    assert (runner.pushed(action="closed").code, github.writes) == (0, [])


def test_a_merge_queue_gets_the_pull_requests_outcome(github, runner, model, blocked):
    group = {"head_sha": "a" * 40, "head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{'b' * 40}"}
    conclusions = []
    for command in ("status", "approve"):
        runner.told(f"/dagflow {command}")
        runner.run("merge_group", {"action": "checks_requested", "merge_group": group})
        conclusions.append(github.commits.required_check("a" * 40))

    assert (conclusions, model.calls) == (["failure", "success"], [])


def test_an_old_check_does_not_stand_while_the_same_commit_is_reviewed_again(github, runner, model):
    seen = []
    model.reviewer = lambda call: seen.append(github.conclusion) or findings()
    runner.pushed()

    runner.told("/dagflow review full")

    assert (seen, github.conclusion) == (["pending", "pending"], "success")


def test_deleting_the_summary_closes_no_blocker(github, runner, model, blocked):
    github.comments.remove(github.summaries[0])
    model.reviewer = findings()

    assert [finding["id"] for finding in runner.pushed().report["verified"]] == [blocked]


def test_a_linked_issue_gives_the_intent(github, runner, model):
    github.pull["body"] = "Fixes #12, and is like #13."

    runner.pushed()

    assert "> It closes this issue: Issue 12\n> What was wanted." in model.calls[0].prompt
    assert "Issue 13" not in model.calls[0].prompt
    assert "It changes things." in github.summary
