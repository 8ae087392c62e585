"""Whatever the model or its service does, a review that did not finish never looks clean."""

import threading

import pytest

from tests.support.model import Refusal, Reply
from tests.support.repos import claim, findings, module, quote

BROKEN = {
    "cut off": Reply('{"findings": [', stop="max_tokens"),
    "refused": Reply(findings(), stop="refusal"),
    "ended early": Reply(findings(), stop=None),
    "did not fit its schema": Reply(findings(), stop="schema_enforcement_failed"),
    "too large": Reply(findings(), stop="model_context_window_exceeded"),
    "unknown reason": Reply(findings(), stop="something_new"),
    "could not be parsed": Reply("Looks good to me!"),
    "no answer": Reply(stop="pause_turn"),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_reply_is_never_read_as_no_findings(buggy, dagflow, model, cause):
    model.reviewer = BROKEN[cause]

    ran = dagflow.review()

    assert (ran.code, ran.json["outcome"], ran.files) == (3, "incomplete", {"calc.py": "unreviewed"})
    assert cause in ran.reasons["calc.py"]


@pytest.mark.parametrize("cause", sorted({*BROKEN} - {"too large"}))
def test_one_broken_reply_is_retried(buggy, dagflow, model, cause):
    model.reviewer = lambda call: BROKEN[cause] if len(model.calls) == 1 else findings(claim())

    assert dagflow.review().json["outcome"] == "blocked"


@pytest.mark.parametrize(
    "reply", ["Yes, it is true.", {"status": "probably"}, BROKEN["refused"], BROKEN["ended early"]]
)
def test_a_verifier_that_fails_leaves_its_finding_uncertain_with_the_cause(buggy, dagflow, model, reply):
    model.reviewer, model.verifier = findings(claim()), reply

    ran = dagflow.review()

    assert (ran.code, ran.json["verified"]) == (3, [])
    assert ran.json["uncertain"][0]["verification"]["reason"].startswith("Unverified. The verifier failed: the model")


def test_a_bundle_that_overflows_the_context_is_split_until_every_line_is_read(repo, dagflow, model):
    files = {"a.py": module("a", 400), "b.py": module("b", 30), "c.py": module("c", 30)}
    repo.commit(files)
    model.before_reply = lambda call: len(call.own) > 5_000 and Refusal(400, "prompt is too long: 9 tokens > 8 maximum")

    ran = dagflow.review()

    assert (ran.code, set(ran.files.values())) == (0, {"reviewed"})
    read = "".join(call.own for call in model.calls if call.usage)
    assert all(line in read for text in files.values() for line in text.splitlines())


def test_one_refused_file_does_not_cost_the_others(buggy, dagflow, model):
    buggy.commit({"exploit.py": "x = 1\n"})
    model.reviewer = lambda call: BROKEN["refused"] if "exploit.py" in call.files else findings(claim())

    ran = dagflow.review()

    assert ran.files == {"calc.py": "reviewed", "exploit.py": "unreviewed"}
    assert ran.json["outcome"] == "blocked"


def test_a_failed_pass_across_bundles_leaves_the_review_incomplete(repo, dagflow, model):
    repo.commit({"a.py": module("a", 900), "b.py": f"import a\n\nb = a.a_1\n{module('b', 900)}"})
    model.reviewer = lambda call: findings() if call.files else "garbage"

    ran = dagflow.review()

    assert (ran.code, set(ran.files.values())) == (3, {"reviewed"})
    assert len(ran.json["notes"]) == 1
    assert "'connect' failed" in ran.json["notes"][0]


@pytest.mark.parametrize("status", [429, 529, 500])
def test_a_passing_overload_is_waited_out(buggy, dagflow, model, status):
    model.before_reply = lambda call: len(model.calls) <= 3 and Refusal(status)

    ran = dagflow.review()

    assert (ran.code, ran.json["usage"]["calls"]) == (0, 1 + len(model.summaries))


def test_an_overload_inside_a_stream_is_retried(buggy, dagflow, model):
    model.reviewer = lambda call: Reply(findings(), stop="error") if len(model.calls) == 1 else findings(claim())

    assert dagflow.review().json["outcome"] == "blocked"


@pytest.mark.parametrize("refusal", [Refusal(429), Refusal(529), Refusal(429, headers={"retry-after": "86400"})])
def test_a_lasting_overload_is_incomplete_after_bounded_retries(buggy, dagflow, model, refusal):
    model.before_reply = lambda call: refusal

    ran = dagflow.review("--depth", "fast")

    assert (ran.code, ran.json["usage"]["usd"]) == (3, 0)
    assert str(refusal.status) in ran.reasons["calc.py"]
    assert len(model.calls) <= 6


def test_a_rate_limit_lowers_concurrency_until_the_calls_get_through(repo, dagflow, model):
    repo.commit({f"m{n}.py": module(f"m{n}", 800) for n in range(12)})
    crowded = threading.Event()
    model.before_reply = lambda call: model.in_flight > 2 and (crowded.set() or Refusal(429))
    model.reviewer = lambda call: (crowded.wait(30), threading.Event().wait(0.1)) and findings()

    ran = dagflow.review()

    refused = sum(not call.usage for call in model.calls)
    first_wave = 16 - 2  # They all start before any is answered.
    assert ran.code == 0
    assert refused > 0
    assert refused - first_wave < 19


def test_when_turns_run_out_the_reviewer_concludes_with_what_it_has(buggy, dagflow, model):
    model.reviewer = lambda call: findings(claim()) if "final answer now" in call.last else Reply(tools=[("list", {})])

    ran = dagflow.review()

    assert (ran.json["outcome"], len(model.calls_by("reviewer"))) == ("blocked", 12)
    assert not any("tool_choice" in call.body for call in model.calls), "it would empty the cache"


def test_a_reviewer_that_will_not_conclude_loses_its_tools(buggy, dagflow, model):
    model.reviewer = lambda call: findings(claim()) if "tool_choice" in call.body else Reply(tools=[("list", {})])

    assert (dagflow.review().json["outcome"], len(model.calls_by("reviewer"))) == ("blocked", 13)


def test_tool_output_is_bounded_for_a_call_and_for_a_conversation(buggy, dagflow, model):
    buggy.on_main({"wide.txt": "x" * 100_000})
    greedy = Reply(tools=[("read", {"path": "wide.txt"})] * 40)
    model.reviewer = lambda call: findings() if "tool_choice" in call.body else greedy

    assert dagflow.review().code == 0
    assert 150_000 < len(model.calls[1].last) < 230_000


def test_each_turn_reads_the_last_from_the_cache(buggy, dagflow, model):
    model.reviewer = lambda call: Reply(tools=[("list", {})]) if call.turn < 3 else findings()

    dagflow.review()

    first, second, _ = (call.usage for call in model.calls)
    assert second["cache_read_input_tokens"] == first["cache_creation_input_tokens"]


def test_a_correction_that_fails_keeps_the_sound_findings_and_is_not_taken_for_a_review(buggy, dagflow, model):
    model.reviewer = findings(claim(severity="low"), claim(title="Another", evidence=[quote("not there", 5)]))
    model.before_reply = lambda call: call.turn > 1 and Refusal(529)

    for _ in range(2):
        ran = dagflow.review()
        assert (ran.code, len(ran.json["verified"]), ran.json["refuted"]) == (3, 1, [])


def test_a_tight_budget_does_not_cut_a_reviewers_turns(buggy, dagflow, model):
    model.reviewer = lambda call: Reply(tools=[("list", {})]) if call.turn < 4 else findings()

    assert dagflow.review("--max-usd", "0.2").code == 0
    assert "final answer now" not in model.everything_sent
