"""A person can always decide: the gates `override` and `accept` on a review that is incomplete."""

import os
import signal

import pytest

from bot.cli.main import execute
from tests.support.github import NAME, NUMBER, TOKEN
from tests.support.model import Refusal, Reply
from tests.support.repos import claim, findings, module, review_the_guard

UNSURE = {"status": "uncertain", "reason": "It depends on the deployment."}


def approve(runner, github, gate, by="maintainer"):
    return runner.told(f"/dagflow approve {github.gates[gate]} It is urgent.", by=by)


@pytest.mark.parametrize(
    "trouble", [Refusal(400), Refusal(401), Reply(stop="refusal")], ids=["outage", "key", "refusal"]
)
def test_an_override_passes_that_commit_and_says_who_decided(github, runner, model, trouble):
    setattr(model, "reviewer" if isinstance(trouble, Reply) else "before_reply", lambda call: trouble)
    runner.pushed(action="opened")
    assert github.conclusion == "failure"
    assert "Waiver" in github.summary

    approve(runner, github, "override", by="author")

    assert github.conclusion == "success"
    assert "overridden by author" in github.statuses[-1]["description"]
    assert "overridden by `author`" in github.summary
    assert github.gates == {}
    runner.pushed(action="reopened")
    assert github.conclusion == "success"

    runner.pushed({"more.py": module("more")})
    assert github.conclusion == "failure"


def test_an_override_does_not_cover_a_blocker_that_is_found_later(github, runner, model):
    model.verifier = Reply("No verdict.")
    runner.pushed(action="opened")
    assert list(github.gates) == ["override"]
    approve(runner, github, "override")
    assert github.conclusion == "success"
    review_the_guard(model)

    assert runner.told("/dagflow review").outcome == "blocked"
    assert "overridden" not in github.statuses[-1]["description"]


def test_an_override_does_not_cover_a_doubt_that_is_raised_later(github, runner, model):
    model.reviewer = Reply(stop="refusal")
    runner.pushed(action="opened")
    approve(runner, github, "override")
    model.reviewer, model.verifier = findings(claim()), UNSURE

    assert runner.told("/dagflow review").outcome == "incomplete"


def test_an_override_does_not_cover_another_base_branch(github, runner, model, buggy):
    model.reviewer = Reply(stop="refusal")
    runner.pushed(action="opened")
    approve(runner, github, "override")
    buggy.git("push", "--quiet", github.bare.root, "main:refs/heads/release")
    github.pull["base"]["ref"] = "release"

    assert runner.pushed(action="edited").outcome == "incomplete"


def test_blockers_and_unread_files_each_need_their_own_decision(github, runner):
    runner.pushed({"tool.py": b"import os\0\n"})
    assert list(github.gates) == ["accept"]

    assert approve(runner, github, "accept").outcome == "incomplete"
    assert approve(runner, github, "override").outcome == "passed"


def test_a_rejected_override_leaves_it_red(github, runner, model):
    model.reviewer = Reply(stop="refusal")
    runner.pushed(action="opened")

    runner.told(f"/dagflow reject {github.gates['override']}")

    assert github.conclusion == "failure"


def test_an_unsettled_finding_can_be_accepted_for_one_commit(github, runner, model):
    model.verifier = UNSURE
    assert runner.pushed(action="opened").outcome == "incomplete"
    assert "would block if true" in github.summary

    assert approve(runner, github, "accept").outcome == "passed"
    assert runner.pushed({"more.py": module("more")}).outcome == "incomplete"


def test_a_review_that_cannot_start_can_be_overridden(github, runner, configure):
    configure("workflow: missing\n")
    assert runner.pushed(action="opened").outcome == "error"

    approve(runner, github, "override")

    assert github.conclusion == "success"
    assert "no workflow 'missing'" in github.summary


def test_a_bug_in_dagflow_can_be_overridden(github, runner, monkeypatch):
    for name, value in {"GITHUB_TOKEN": TOKEN, "GITHUB_SERVER_URL": github.url}.items():
        monkeypatch.setenv(name, value)
    with monkeypatch.context() as broken:
        broken.setattr("bot.pull_request.effects.run_round.record_result", lambda *_: 1 / 0)
        assert execute(["review", "--pr", f"{github.url}/{NAME}/pull/{NUMBER}", "--post"]) == 3
    assert github.conclusion == "failure"
    assert "a bug in dagflow (ZeroDivisionError)" in github.summary

    approve(runner, github, "override")

    assert github.conclusion == "success"


def test_a_commit_whose_jobs_are_always_killed_can_be_overridden(github, runner, model):
    def kill(call):
        os.kill(runner.process.pid, signal.SIGKILL)
        return findings()

    model.reviewer = kill
    for _ in range(4):
        runner.pushed()
    assert github.conclusion == "failure"

    approve(runner, github, "override")

    assert github.conclusion == "success"


def test_a_rejected_override_is_asked_again_although_no_round_can_start(github, runner, configure):
    configure("workflow: missing\n")
    runner.pushed(action="opened")
    runner.told(f"/dagflow reject {github.gates['override']}")

    runner.told("/dagflow review")
    approve(runner, github, "override")

    assert github.conclusion == "success"
