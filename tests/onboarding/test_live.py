"""`dagflow doctor --live`."""

import json
import sys
import threading
from unittest.mock import patch

import pytest

from bot.onboarding import config_checks
from tests.support.model import KEY, Refusal, Reply, confirm
from tests.support.repos import claim, findings


def obey(model):
    """Makes every role read the file if it has tools, and then answer."""

    def after_reading(answer):
        reads = Reply(tools=[("read", {"path": "test.txt"})])
        return lambda call: reads if call.turn == 1 and "tools" in call.body else answer(call)

    model.reviewer, model.verifier = after_reading(lambda _: findings()), after_reading(confirm)
    model.other = after_reading(lambda call: {"answer": "."} if "tools" in call.body else {"kind": "none"})


def kinds(model):
    parts = ("model", "tools", "output_config")
    return {json.dumps([call.body.get(part) for part in parts]) for call in [*model.calls, *model.summaries]}


def calls_in(ran, status):
    return [check["detail"] for check in ran.json["checks"] if (check["name"], check["status"]) == ("call", status)]


@pytest.fixture
def live(dagflow, model):
    obey(model)
    return lambda: dagflow("doctor", "--live", "--format", "json")


@pytest.mark.parametrize(
    "config",
    ["", "test: pytest -q {file}\nmodels: {reviewer: claude-haiku-5-5}", "paths: [{match: '*', test: pytest}]"],
)
def test_it_makes_every_kind_of_call_that_a_real_review_makes(buggy, dagflow, model, sandbox, config):
    buggy.on_main({".dagflow/config.yml": config})
    model.reviewer = findings(claim(), claim(severity="low", title="The mean is slow", category="performance"))
    model.verifier = lambda call: confirm(call) | {"status": "uncertain"}
    dagflow.review()
    of_the_review = kinds(model)
    model.calls.clear()
    model.summaries.clear()
    obey(model)

    ran = dagflow("doctor", "--live", "--format", "json")

    assert len(of_the_review) >= 5
    assert of_the_review <= kinds(model)
    assert len(calls_in(ran, "ok")) == len(kinds(model))
    assert "def mean" not in model.everything_sent


def test_it_says_the_cost_first_and_then_what_was_spent(live, model):
    ran = live()

    assert ran.code == 0
    assert ran.err.startswith("Trying 8 kinds of call. That costs about $0.")
    assert ran.err.endswith("and at most $0.50.\n")
    spent = sum(call.usd() for call in [*model.calls, *model.summaries])
    assert ran.json["checks"][-1]["detail"] == f"The calls cost ${spent:.4f}."


def test_without_the_option_no_call_is_made(dagflow, model):
    dagflow("doctor")

    assert model.calls + model.summaries == []


def test_it_names_the_calls_that_fail_and_hides_the_key(live, model):
    model.before_reply = lambda call: Refusal(400, f"Not for {KEY}") if "opus" in call.model else None

    ran = live()

    assert ran.code == 2
    assert [detail.split()[0] for detail in calls_in(ran, "failed")] == ["'verify'", "'second-opinion'"]
    assert "Not for" in calls_in(ran, "failed")[0]
    assert KEY not in ran.out


def test_a_model_that_ignores_its_tools_fails(live, model):
    model.reviewer = findings()

    (detail,) = calls_in(live(), "failed")

    assert detail.startswith("'review' (claude-sonnet-5-6 at medium effort, with tools and the schema 'findings')")
    assert "did not call the tool" in detail


def test_the_operators_cap_holds(live, model, monkeypatch):
    monkeypatch.setenv("DAGFLOW_MAX_USD", "0")

    ran = live()

    assert (ran.code, model.calls + model.summaries) == (2, [])
    assert "the budget ran out" in calls_in(ran, "failed")[0]


@pytest.mark.parametrize("config", ["blockOn: severe", "models: {reviewer: unpriced}"])
def test_nothing_is_spent_on_a_setup_that_cannot_work(live, repo, model, config):
    repo.write({".dagflow/config.yml": config})

    ran = live()

    assert (ran.code, model.calls + model.summaries, ran.err) == (2, [], "")
    assert calls_in(ran, "skipped") == ["No call was made. Mend the failures above first."]


@pytest.mark.parametrize("key", ["", "wrong"])
def test_no_call_is_tried_without_a_working_key(live, monkeypatch, key):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)

    ran = live()

    assert (ran.code, ran.err, calls_in(ran, "failed")) == (2, "", [])


def test_the_cost_is_said_before_the_first_call_and_each_check_as_it_ends(dagflow, model):
    obey(model)
    printed = []
    model.summarizer = lambda call: printed.append(sys.stdout.getvalue() + sys.stderr.getvalue()) or {"whatChanged": ""}

    dagflow("doctor", "--live")

    assert "✓ key" in printed[0]
    assert "That costs about" in printed[0]


def test_it_stops_at_the_accounts_limit(live, model):
    model.before_reply = lambda call: Refusal(429, "Until May.", {}, {"error_code": "enforced_spend_limit_reached"})

    ran = live()

    (detail,) = calls_in(ran, "failed")
    assert detail.endswith("the account's spending limit was reached: Until May.")
    assert calls_in(ran, "skipped") == ["That leaves 6 kinds untried."]


def test_it_names_the_call_that_hangs_and_what_that_may_have_cost(live, model, monkeypatch):
    ended = threading.Event()

    def hang(call):
        if call.role == "joiner":  # The last call before the one that hangs.
            monkeypatch.setattr("bot.onboarding.live_calls.SECONDS_A_CALL", 2)
        if "opus" in call.model:
            ended.wait(30)
            return Refusal(400)
        return None

    model.before_reply = hang
    ran = live()
    ended.set()

    (detail,) = calls_in(ran, "failed")
    assert detail.startswith("'verify' ")
    assert detail.endswith("there was no answer within 2 s")
    assert "may have cost $0.3" in ran.json["checks"][-1]["detail"]


def test_it_warns_of_a_feature_that_reviews_must_do_without(live, model):
    unsupported = Refusal(400, "output_config.format: Extra inputs are not permitted")
    model.before_reply = lambda call: unsupported if call.schema and "opus" in call.model else None

    ran = live()

    warnings = [check["detail"] for check in ran.json["checks"] if check["status"] == "warning"]
    assert (ran.code, warnings) == (0, ["At this endpoint, claude-opus-5-5 must do without structured output."])


def test_an_answer_that_does_not_fit_the_schema_fails(live, model):
    model.joiner = {"joins": "none"}

    (detail,) = calls_in(live(), "failed")

    assert "could not be parsed" in detail


def test_the_config_and_its_parents_are_read_once(live):
    with patch.object(config_checks, "local_layers", wraps=config_checks.local_layers) as read:
        live()

    assert read.call_count == 1


def test_the_announced_maximum_holds(live, model):
    model.reviewer = model.verifier = Reply(tools=[("read", {"path": "test.txt"})], output_tokens=16_000)

    live()

    assert 0.3 < sum(call.usd() for call in [*model.calls, *model.summaries]) <= 0.5


def test_a_model_that_only_calls_tools_gets_few_turns(live, model):
    model.reviewer = Reply(tools=[("read", {"path": "test.txt"})])

    assert "no answer within its turns" in calls_in(live(), "failed")[0]
    assert len(model.calls_by("reviewer")) <= 5


def test_a_workflow_that_may_read_no_file_is_tried_without_tools(live, repo, dagflow, model):
    dagflow("workflow", "save", "pr-review")
    path = repo.root / ".dagflow/workflows/pr-review/workflow.yml"
    path.write_text(path.read_text().replace("filesystem: read_only", "filesystem: none"))

    live()

    assert ["tools" in call.body for call in model.calls_by("reviewer")] == [False]
