"""A verdict's worth sets the severity, and a claim's severity picks the verifier."""

import pytest

from tests.support.model import Reply, confirm
from tests.support.repos import claim, findings, quote

OPUS, SONNET = "claude-opus-5-5", "claude-sonnet-5-6"


def saying(**verdict):
    return lambda call: confirm(call) | verdict


def verifiers(model):
    return [call.model for call in model.calls_by("verifier")]


@pytest.mark.parametrize(
    ("claimed", "verdict", "severity"),
    [
        *(({}, {"worth": worth}, "low") for worth in ("trade-off", "unused", "far-fetched", "slight")),
        *(({}, {"worth": "trade-off", "harm": harm}, "high") for harm in ("security", "data-loss", "crash")),
        ({"category": "security"}, {"worth": "trade-off"}, "high"),
        ({}, {"worth": "unused", "harm": "crash"}, "low"),
        ({}, {"worth": "fix"}, "high"),
        ({"severity": "low"}, {"worth": "fix"}, "medium"),
        ({}, {"worth": "fix", "severity": "low"}, "medium"),
    ],
)
def test_worth_sets_the_severity(buggy, dagflow, model, claimed, verdict, severity):
    model.reviewer, model.verifier = findings(claim(**claimed)), saying(**verdict)

    assert [finding["severity"] for finding in dagflow.review().json["verified"]] == [severity]


def test_a_fault_that_was_there_at_base_is_listed_apart_and_does_not_block(buggy, dagflow, model):
    model.reviewer, model.verifier = findings(claim()), saying(preexisting=True)

    ran = dagflow.review()

    assert ran.code == 0
    assert ran.json["verified"] == []
    assert [finding["title"] for finding in ran.json["preexisting"]] == [claim()["title"]]


def test_a_fault_in_a_new_file_cannot_be_called_old(repo, dagflow, model):
    repo.commit({"new.py": "def half(x):\n    return x / 0\n"})
    model.reviewer = findings(claim(path="new.py", startLine=2, endLine=2, evidence=[quote("x / 0", 2, "new.py")]))
    model.verifier = saying(preexisting=True)

    assert dagflow.review().code == 1


@pytest.mark.parametrize(
    ("config", "severity", "chosen"),
    [
        ("", "high", OPUS),
        ("", "medium", SONNET),
        ("blockOn: medium", "medium", OPUS),
        ("blockOn: critical", "high", OPUS),
        ("depth: deep", "low", OPUS),
        ("models: {verifier: claude-opus-5-6}", "low", "claude-opus-5-6"),
        ("roles: {minor-verifier: claude-haiku-5-5}", "low", "claude-haiku-5-5"),
    ],
)
def test_only_a_minor_claim_gets_the_cheaper_verifier(buggy, dagflow, model, config, severity, chosen):
    buggy.on_main({".dagflow/config.yml": config})
    model.reviewer = findings(claim(severity=severity))

    dagflow.review()

    assert verifiers(model) == [chosen]


@pytest.mark.parametrize(("second", "code"), [({"severity": "high"}, 1), ({"status": "refuted"}, 0), ({}, 1)])
def test_a_minor_claim_blocks_only_if_the_main_verifier_agrees(buggy, dagflow, model, second, code):
    model.reviewer = findings(claim(severity="medium"))
    model.verifier = lambda call: confirm(call) | (second if call.model == OPUS else {"severity": "high"})

    assert dagflow.review().code == code
    assert verifiers(model) == [SONNET, OPUS]
    assert "Traced it." not in model.calls[-1].prompt


@pytest.mark.parametrize(("claimed", "graded"), [("medium", "high"), ("high", "low"), ("low", "medium")])
def test_a_verdict_that_changes_the_tier_is_not_paid_for_again(buggy, dagflow, model, claimed, graded):
    model.reviewer, model.verifier = findings(claim(severity=claimed)), saying(severity=graded)
    dagflow.review()
    model.calls.clear()

    assert [finding["severity"] for finding in dagflow.review().json["verified"]] == [graded]
    assert model.calls == []


def test_a_claim_reaches_its_verifier_with_its_whitespace(buggy, dagflow, model):
    model.reviewer = findings(claim(title="`'  '` fails", explanation="With `indent='    '` it fails.\n# The claim"))

    dagflow.review()

    assert "`'  '` fails" in model.calls[-1].own
    assert "| With `indent='    '` it fails.\n| # The claim" in model.calls[-1].own


def test_a_verifiers_likely_last_turn_is_not_written_to_the_prompt_cache(buggy, dagflow, model):
    model.reviewer = findings(claim())
    model.verifier = lambda call: Reply(tools=[("read", {"path": "calc.py"})]) if call.turn < 4 else confirm(call)

    dagflow.review()

    usage = [call.usage for call in model.calls_by("verifier")]
    assert [turn for turn, each in enumerate(usage, 1) if each["cache_creation_input_tokens"]] == [1, 3, 4]
    assert usage[1]["cache_read_input_tokens"] == usage[0]["cache_creation_input_tokens"]


def test_the_configs_language_is_asked_of_every_agent_that_people_read(buggy, dagflow, model):
    buggy.on_main({".dagflow/config.yml": "language: Japanese"})
    model.reviewer = findings(claim())

    dagflow.review()

    asked = {call.role for call in model.calls + model.summaries if "in Japanese" in call.body["system"][0]["text"]}
    assert asked == {"reviewer", "verifier", "summarizer"}


def test_an_open_blocker_is_not_closed_by_calling_it_old(buggy, dagflow, model):
    model.reviewer = findings(claim())
    dagflow.review()
    buggy.commit({"other.py": "x = 1\n"})
    model.reviewer, model.verifier = findings(), saying(preexisting=True)

    ran = dagflow.review()

    assert ran.code == 1
    assert "preexisting" not in ran.json
