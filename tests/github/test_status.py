"""The commit status gates a merge: it shows how the commit stands, whatever else happens to the commit."""

import os
import signal

import pytest
from github import Auth

from bot.engine.events import Outcome
from bot.github.api import Address, PullRequestApi
from bot.github.comment_state import CommentStateStore
from bot.github.markers import sealed_in
from bot.github.reporting import CommitStatus
from bot.github.results import CommitResult
from bot.github.transport import Transport
from tests.support.command import until
from tests.support.github import BOT, NAME, NUMBER, TOKEN, GitHub, Refused
from tests.support.model import KEY
from tests.support.repos import UNGUARDED, claim, findings, quote
from tests.support.runner import Runner


def refusing(is_refused, status=422):
    def refuse(request):
        if is_refused(request):
            raise Refused(status)

    return refuse


def test_a_second_run_on_the_commit_leaves_the_required_check_in_place(github, runner, model):
    model.reviewer = findings()
    runner.pushed(action="opened")

    runner.pushed(action="reopened")

    assert [(each["state"], each["description"]) for each in github.statuses] == [
        ("pending", "Reviewing this commit."),
        ("success", "No verified findings."),
    ]
    assert (github.conclusion, github.statuses[-1]["target_url"]) == ("success", github.summaries[0]["html_url"])


def test_a_description_is_cut_to_what_github_takes(github):
    api = PullRequestApi(Transport(Auth.Token(TOKEN), f"{github.url}/api/v3"), Address(github.url, NAME, NUMBER))

    CommitStatus(api, "dagflow").report(github.head, CommitResult(NUMBER, Outcome.PASSED, "Done 🎉\n" + "é" * 200, ""))

    assert github.statuses[0]["description"] == f"Done {'é' * 134}…"


def test_a_round_takes_at_most_15_calls(github, runner):
    github.scopes["contents"], github.pull["body"] = "write", "Fixes #12."
    rounds = {
        "the first, on a command": lambda: runner.told("/dagflow review"),
        "a push": lambda: runner.pushed({"other.py": "x = 1\n"}),
        "a fix": lambda: runner.pushed({"calc.py": UNGUARDED.replace("/ len(values)", "/ (len(values) or 1)")}),
    }
    for name, play in rounds.items():
        github.requests.clear()
        play()
        assert len(github.requests) <= 15, f"{name}: {list(map(str, github.requests))}"
    assert github.conclusion == "success"


class TestErrors:
    @pytest.mark.parametrize("failing", ["GET /repos/acme/shop/pulls/7", "PATCH", "POST /graphql"])
    def test_an_error_during_a_round_ends_in_failure_and_the_next_job_recovers(self, github, runner, model, failing):
        model.reviewer = findings()
        github.before = refusing(lambda request: github.statuses and str(request).startswith(failing))
        assert (runner.pushed().code, github.conclusion) == (2, "failure")

        github.before = lambda request: None
        assert (runner.pushed().code, github.conclusion) == (0, "success")

    def test_a_cancelled_job_ends_in_failure(self, github, runner, model):
        def cancel(call):
            os.kill(runner.process.pid, signal.SIGTERM)
            until(lambda: runner.process.exitcode is not None)

        model.verifier = cancel

        assert (runner.pushed().code, github.conclusion) == (130, "failure")

    def test_an_early_error_takes_a_success_away_unless_the_event_is_a_comment(self, github, runner, model):
        model.reviewer = findings()
        runner.pushed()
        github.before = refusing(lambda request: request.path.endswith("/comments"))

        assert (runner.told("/dagflow status").code, github.conclusion) == (2, "success")
        assert (runner.pushed(action="edited").code, github.conclusion) == (2, "failure")


class TestUpgrade:
    @pytest.fixture
    def earlier(self, github, runner, blocked):
        """Leaves a blocked pull request as a dagflow that made check runs left it."""
        (summary,), vault = github.summaries, CommentStateStore(KEY)
        place, sealed = f"1 {NUMBER} pr-review {summary['id']} {BOT}", sealed_in(summary["body"])
        loop = vault._open(sealed, place).model_copy(update={"check": f"{github.head} 1a2b3c4d", "reported_on": []})
        summary["body"] = summary["body"].replace(sealed, vault._seal(loop, place, 60_000))
        github.statuses.clear()
        run = {"name": "dagflow", "head_sha": github.head, "conclusion": "failure"}
        github.commits.add_check_run(run, by_actions=True)
        github.scopes["checks"] = "write"

    def test_it_gets_its_status_and_the_old_check_run_does_not_keep_it_red(self, github, runner, earlier, model):
        runner.told("/dagflow status")
        assert [status["state"] for status in github.statuses] == ["failure"]

        del github.scopes["checks"]
        job = runner.told("/dagflow approve")
        assert (job.code, github.conclusion) == (0, "failure")
        assert "give this job 'checks: write'" in job.log

        github.scopes["checks"] = "write"
        for _ in range(2):
            runner.told("/dagflow status")
        assert (github.conclusion, len(github.checks), model.calls) == ("success", 1, [])

    def test_a_workflow_without_the_permission_fails_and_the_old_check_run_stands(self, github, runner, earlier):
        del github.scopes["statuses"]

        job = runner.told("/dagflow approve")

        assert (job.code, github.conclusion, github.checks) == (2, "failure", [])
        assert "'statuses: write'" in job.log


class TestSharedCommit:
    @pytest.fixture
    def twin(self, github, runner, buggy):
        """Runs the jobs of a second pull request of the same commit, whose base already has the bug."""
        other = GitHub(buggy, github.server, number=8)
        buggy.git("push", github.bare.root, "HEAD:refs/heads/release")
        other.pull["base"]["ref"], other.pull["head"]["ref"] = "release", "copy"
        return Runner(other, runner.folder)

    @pytest.mark.parametrize("way_out", ["dismissal", "push", "closing"])
    def test_it_shows_the_worse_outcome_until_that_one_is_gone(self, github, runner, twin, way_out):
        assert (twin.pushed().outcome, twin.github.conclusion) == ("passed", "pending"), "7 is not reviewed yet"
        assert (runner.pushed().outcome, twin.github.conclusion) == ("blocked", "failure")
        assert (twin.told("/dagflow review").outcome, twin.github.conclusion) == ("passed", "failure")
        assert github.statuses[-1]["description"].startswith("Pull request 7: 1 verified finding")

        if way_out == "dismissal":
            runner.told("/dagflow dismiss", under=github.inline[0])
        elif way_out == "push":
            runner.pushed({"other.py": "x = 1\n"})
        else:
            github.pull["state"] = "closed"
            runner.pushed(action="closed")

        assert twin.github.conclusion == "success"

    def test_closing_one_that_was_never_reviewed_ends_the_wait(self, github, runner, twin):
        twin.pushed()
        github.pull["state"] = "closed"

        runner.pushed(action="closed")

        assert (twin.github.conclusion, github.comments) == ("success", [])

    def test_a_job_that_is_overtaken_by_the_others_puts_its_status_right(self, github, runner, twin):
        def overtake(request):
            if request.path.endswith(f"/statuses/{github.head}") and "Pull request 7" in request.body["description"]:
                github.before = lambda request: None
                runner.pushed()

        github.before = overtake

        twin.pushed()

        assert [status["state"] for status in github.statuses][-3:] == ["failure", "pending", "failure"]

    def test_one_that_is_far_down_the_list_of_open_pull_requests_counts(self, github, runner, twin, blocked):
        copies = [GitHub.__new__(GitHub) for _ in range(100)]
        for number, copy in enumerate(copies, 100):
            vars(copy).update(vars(github), number=number, comments=[], review_comments=[])
            copy.pull = github.pull | {"head": {"ref": "other", "sha": "a" * 40, "repo": None}}
        github.server.pulls[:0] = copies

        assert (twin.pushed().outcome, github.conclusion) == ("passed", "failure")

    def test_a_merge_queues_commit_needs_every_pull_request_that_it_holds(self, github, runner, twin):
        github.pull["base"]["ref"] = "release"
        twin.pushed()

        def queued(*order):
            for position, pull in enumerate(order, 1):
                pull.queue_position = position
            group = {"head_sha": "a" * 40, "head_ref": f"refs/heads/gh-readonly-queue/release/pr-8-{'b' * 40}"}
            runner.run("merge_group", {"action": "checks_requested", "merge_group": group})
            return github.commits.required_check("a" * 40)

        assert queued(twin.github, github) == "success"
        assert queued(github, twin.github) == "failure", "7 is ahead of it, and was not reviewed"
        runner.pushed()
        assert queued(github, twin.github) == "success"


class TestEditedComments:
    def test_a_command_whose_time_moved_without_an_edit_is_obeyed_once_github_says_so(self, github, runner, blocked):
        comment = github.say(f"/dagflow dismiss {blocked}")
        comment["updated_at"] = github.now()
        github.before = refusing(lambda request: "lastEditedAt" in str(request.body))
        assert (runner.prompted_by(comment).code, github.conclusion, github.replies) == (2, "failure", [])

        github.before = lambda request: None
        assert (runner.pushed().code, github.conclusion) == (0, "success")


@pytest.mark.parametrize(("refused", "most_calls"), [({11}, 8), ({1, 2, 16}, 14), (set(range(1, 17)), 31)])
def test_comments_that_github_refuses_take_no_others_with_them(github, runner, model, refused, most_calls):
    lines = range(1, 17)
    claims = [
        claim(path="m.py", startLine=n, endLine=n, title=f"Fault {n}", recommendation=f"Mend number {n} now")
        | {"evidence": [quote(f"m_{n} =", n, "m.py")]}
        for n in lines
    ]
    model.reviewer = lambda call: findings(*claims) if "m.py" in call.files else findings()
    github.before = refusing(
        lambda request: request.path.endswith("/reviews") and refused & {c["line"] for c in request.body["comments"]}
    )

    runner.pushed({"m.py": "".join(f"m_{n} = {n}\n" for n in lines)})
    job = runner.pushed()

    assert (job.code, sorted(comment["line"] for comment in github.inline)) == (0, sorted(set(lines) - refused))
    assert {n for n in lines if f"Mend number {n} now" in github.summary} == refused
    assert sum(write.endswith("/reviews") for write in github.writes) <= most_calls
