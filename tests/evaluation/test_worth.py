"""Worth, repeats and dollars for each worthwhile fault."""

import json
import re
from pathlib import Path

import pytest

from bot.evaluation.scores import ratio
from tests.support.model import confirm
from tests.support.repos import UNGUARDED, claim, findings, quote

RELEASED = Path(__file__).parents[1] / "formats/results-first.json"
ELSEWHERE = {"startLine": 9, "endLine": 9, "evidence": [quote("math.fabs", 9)]}


def judge(call):
    """Takes the claims about an empty list for one fault, and only those for worth a comment."""
    return {
        "labels": [
            {"claim": int(number), "reason": "", "label": "real", "worth": "empty" in title}
            | {"fault": 0 if "empty" in title else int(number)}
            for number, title in re.findall(r"^(\d+)\. (.*)", call.prompt, re.MULTILINE)
        ]
    }


@pytest.fixture
def results(repo, dagflow, model):
    """One review finds a fault twice, and a slight one that its verifier lowers. Returns the results file."""
    base, head = repo.git("rev-parse", "HEAD"), repo.commit({"calc.py": UNGUARDED})
    repo.write({"dagflow-cases.json": json.dumps([{"id": "a", "base": base, "head": head}])})
    again = claim(title="Callers cannot pass empty input", explanation="Reports abort.", category="compatibility")
    slight = claim(title="Slight: needless conversion", explanation="It is slower.", severity="medium", **ELSEWHERE)
    model.reviewer = findings(claim(), again, slight)
    model.verifier = lambda call: confirm(call) | ({"severity": "low"} if "Title: Slight" in call.own else {})
    dagflow("eval", "run")
    model.other = judge
    return repo.root / "dagflow-results.json"


def figures(dagflow, name, *options):
    arms = dagflow("eval", "score", "--format", "json", *options).json["arms"]
    return [arm[name] and arm[name]["value"] for arm in arms]


def test_worth_counts_only_inline_findings_and_without_verifiers_nothing_is_lowered(results, dagflow):
    assert figures(dagflow, "worth") == [1, 2 / 3, 2 / 3]


def test_a_fault_that_is_found_twice_is_one_repeat_and_is_paid_for_once(results, dagflow):
    assert figures(dagflow, "repeats") == [1 / 3] * 3
    assert figures(dagflow, "usdPerFault") == figures(dagflow, "usd")


def test_the_judge_is_not_shown_which_arm_made_a_claim(results, dagflow, model):
    model.calls.clear()
    dagflow("eval", "score")

    assert not re.search(r"single call|dagflow|verified|\b(low|medium|high)\b", model.calls[0].prompt)


def test_released_results_show_the_new_figures_as_not_judged_and_ask_no_model(dagflow, model):
    assert dagflow("eval", "score", RELEASED).out.count("not judged") == 9
    assert model.calls == []


def test_judging_worth_later_keeps_corrected_labels_and_noise_is_never_worthwhile(results, dagflow):
    dagflow("eval", "score")
    stored = json.loads(results.read_text())
    del stored["worth"], stored["faults"]
    results.write_text(json.dumps(stored | {"labels": dict.fromkeys(stored["labels"], "noise")}))

    assert figures(dagflow, "worth", "--judge-worth") == [0, 0, 0]


def test_a_ratio_has_no_upper_bound_when_few_cases_have_a_fault():
    assert ratio([(1.0, 1), (1.0, 0)]).to_json() == {"value": 2, "low": 1, "high": None, "of": 1}
