"""`dagflow eval`. The stand-in's replies test the arithmetic and the plumbing, not the reviewer."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.evaluation.scores import mean, share
from tests.support.model import Reply, confirm
from tests.support.repos import CALC, UNGUARDED, claim, findings, quote


@pytest.fixture
def history(repo):
    """A clean commit, one that brings in a bug, and its fix."""
    clean = repo.commit({"greet.py": "def greet():\n    return 'hello'\n"}, "Add a greeting")
    cause = repo.commit({"calc.py": UNGUARDED.replace("/ len(values)", "/ len(values) + 0")}, "Simplify mean")
    repo.commit({"notes.md": "FROM THE FUTURE\n", "AGENTS.md": "FROM THE FUTURE\n"}, "Take notes")
    repo.commit({"calc.py": CALC}, "Fix crash on an empty list")
    return clean, cause


@pytest.fixture
def evaluated(history, dagflow, model):
    """Reviewers claim the bug, and a wrong thing on the same line; verifiers refute the wrong thing."""
    dagflow("eval", "mine")
    wrong = claim(title="Wrong: too slow", explanation="It sums.", category="performance")
    grumble = claim(
        path="greet.py", startLine=2, endLine=2, title="Wrong: rude", evidence=[quote("hello", 2, "greet.py")]
    )

    def review(call):
        if "tools" in call.body and call.turn == 1:
            return Reply(tools=[("search", {"pattern": "FUTURE"})])
        if "+2|     return 'hello'" in call.prompt:
            return findings(grumble)
        return findings(claim(), wrong) if "tools" in call.body else findings(wrong)

    model.reviewer = review
    model.verifier = lambda call: confirm(call) | ({"status": "refuted"} if "Title: Wrong" in call.own else {})
    model.other = lambda call: {
        "labels": [
            {"claim": int(number), "reason": "", "label": "noise" if "Wrong" in title else "known"}
            | {"worth": "Wrong" not in title, "fault": int(number)}
            for number, title in re.findall(r"^(\d+)\. (.*)", call.prompt, re.MULTILINE)
        ]
    }


def test_mining_traces_a_fix_to_its_cause_and_finds_a_clean_commit(history, dagflow, repo):
    buggy, clean = dagflow("eval", "mine", "--format", "json").json

    assert (clean["head"], buggy["head"]) == history
    assert (buggy["path"], buggy["startLine"], buggy["defect"], clean["defect"]) == (
        "calc.py",
        5,
        "Fix crash on an empty list",
        None,
    )
    assert "already there" in dagflow("eval", "mine").err


def test_the_score_shows_both_baselines_and_a_location_match_is_no_hit(evaluated, dagflow, model):
    assert dagflow("eval", "run").code == 0
    assert not re.search("FROM THE FUTURE|Fix crash", model.everything_sent)

    scores = dagflow("eval", "score", "--format", "json").json

    rows = {
        arm["arm"]: [arm[name] and arm[name]["value"] for name in ("recall", "precision", "noise")]
        for arm in scores["arms"]
    }
    assert rows == {"dagflow": [1, 1, 0], "dagflow without verifiers": [1, 1 / 3, 1], "single call": [0, 0, 1]}
    assert scores["arms"][0]["usd"]["value"] > scores["arms"][1]["usd"]["value"] > 0

    model.calls.clear()
    dagflow("eval", "run")
    assert "model-labelled by claude-opus-5-5" in dagflow("eval", "score").out
    assert model.calls == []


def test_two_configs_are_compared_and_other_settings_are_not_mixed_in(evaluated, dagflow, repo):
    repo.write({"a.yml": "depth: fast", "b.yml": "depth: deep"})
    dagflow("eval", "run", "--config", "a.yml", "--config", "b.yml")

    assert [arm["arm"] for arm in dagflow("eval", "score", "--format", "json").json["arms"]][::2] == [
        "a.yml",
        "b.yml",
        "single call",
    ]
    repo.write({"a.yml": "depth: standard"})
    assert "other settings" in dagflow("eval", "run", "--config", "a.yml").err


def test_the_budget_holds_and_a_later_run_goes_on(evaluated, dagflow, model, repo):
    model.reviewer = Reply(findings(), output_tokens=10_000)

    assert dagflow("eval", "run", "--max-usd", "0.25").code == 3
    assert (
        sum(trial["usd"] for trial in json.loads((repo.root / "dagflow-results.json").read_text())["trials"][::2])
        <= 0.25
    )
    assert dagflow("eval", "score").code == 3
    assert (dagflow("eval", "run").code, dagflow("eval", "score").code) == (0, 0)


@pytest.mark.parametrize(
    ("text", "remedy"), [("[{}]", "not what"), ('[{"id": "a", "base": "x", "head": "y"}]', "no branch, tag or commit")]
)
def test_bad_cases_are_refused(dagflow, repo, model, text, remedy):
    repo.write({"dagflow-cases.json": text})

    assert remedy in dagflow("eval", "run").err


def test_wilsons_interval_has_its_textbook_value():
    figure = share([True] * 8 + [False] * 2)

    assert (round(figure.low, 3), round(figure.high, 3)) == (0.490, 0.943)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=12))
def test_an_interval_holds_its_value(values):
    for figure in (mean(values), share([value > 4 for value in values])):
        assert figure.low - 1e-9 <= figure.value <= figure.high + 1e-9
