"""One comment for one fault, and no fault hidden by a wrong join."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.review.claims.joining import joins_in, merge_joined
from bot.review.findings import Finding
from bot.review.thresholds import Thresholds
from tests.support.command import until
from tests.support.model import Refusal, confirm, joining
from tests.support.repos import UNGUARDED, claim, findings, module, quote

DIVISION, CALL = quote("return sum(values) / len(values)", 5), quote("mean([])", 2, "z.py")
CAUSE = claim()
EFFECT = claim(
    path="z.py",
    startLine=2,
    endLine=2,
    title="The report crashes",
    explanation="It has no rows.",
    evidence=[CALL, DIVISION],
)


@pytest.fixture
def two_reviewers(buggy, model):
    """Has the reviewer of `calc.py` make one claim, and that of `z.py` another, once the first is being verified."""
    buggy.commit({"a.py": module("a", 900), "z.py": "from calc import mean\nmean([])\n" + module("z", 900)})

    def claiming(first=CAUSE, second=EFFECT):
        def review(call):
            if "z.py" in call.files:
                until(lambda: model.calls_by("verifier"))
                return findings(second)
            return findings(first) if "calc.py" in call.files else findings()

        model.reviewer = review

    claiming()
    return claiming


def titles(listed):
    return [finding["title"] for finding in listed]


def refuting(title):
    return lambda call: confirm(call) | ({"status": "refuted"} if title in call.own else {})


def test_a_symptom_goes_under_its_cause_with_its_evidence_and_costs_no_verifier(two_reviewers, dagflow, model):
    model.joiner = joining("symptom")

    (finding,) = dagflow.review().json["verified"]

    assert finding["title"] == CAUSE["title"]
    assert finding["evidence"] == [DIVISION, CALL]
    assert [(each["path"], each["title"]) for each in finding["joined"] if each["isSymptom"]] == [
        ("z.py", EFFECT["title"])
    ]
    assert len(model.calls_by("verifier")) == 1
    assert [call.model for call in model.calls_by("joiner")] == ["claude-haiku-5-5"]


def test_a_cause_that_comes_second_still_leads(two_reviewers, dagflow, model):
    model.joiner = joining("cause")

    (finding,) = dagflow.review().json["verified"]

    assert finding["title"] == EFFECT["title"]
    assert titles(finding["joined"]) == [CAUSE["title"]]


@pytest.mark.parametrize("relation", ["same", "symptom"])
def test_the_gravest_severity_is_kept(two_reviewers, dagflow, model, relation):
    two_reviewers(CAUSE | {"severity": "medium"}, EFFECT | {"severity": "critical"})
    model.joiner = joining(relation)

    ran = dagflow.review()

    assert [finding["severity"] for finding in ran.json["verified"]] == ["critical"]
    assert ran.code == 1


@pytest.mark.parametrize("failure", ["different", "garbled", "refused"])
def test_both_stay_unless_the_model_joins_them(two_reviewers, dagflow, model, failure):
    model.joiner = {"joins": []} if failure == "different" else "No idea."
    model.before_reply = lambda call: Refusal(400) if (failure, call.role) == ("refused", "joiner") else None

    report = dagflow.review().json

    assert titles(report["verified"]) == [CAUSE["title"], EFFECT["title"]]
    assert report["complete"] is True


def test_a_joined_claim_is_verified_after_all_if_its_finding_is_refuted(two_reviewers, dagflow, model):
    model.joiner, model.verifier = joining(), refuting(CAUSE["title"])

    ran = dagflow.review()

    assert titles(ran.json["verified"]) == [EFFECT["title"]]
    assert ran.code == 1


@pytest.mark.parametrize("lowered", [{"severity": "medium"}, {"preexisting": True}])
def test_a_claim_that_would_block_is_verified_after_all_if_its_finding_does_not(two_reviewers, dagflow, model, lowered):
    model.joiner = joining()
    model.verifier = lambda call: confirm(call) | (lowered if CAUSE["title"] in call.own else {})

    assert dagflow.review().code == 1


@pytest.mark.parametrize("relation", ["same", "symptom", "cause", None])
def test_a_second_review_keeps_the_ids_and_pays_for_nothing(two_reviewers, dagflow, model, relation):
    model.joiner = joining(relation) if relation else {"joins": []}
    before = dagflow.review().json["verified"]
    model.calls.clear()

    assert dagflow.review().json["verified"] == before
    assert model.calls == []


def test_a_dismissal_covers_the_claims_that_were_joined_to_the_finding(two_reviewers, dagflow, model):
    model.joiner = joining("symptom")
    dagflow("dismiss", dagflow.review().json["verified"][0]["id"])

    assert dagflow.review().code == 0


def test_a_dismissal_does_not_pass_to_a_blocker_elsewhere_on_a_cheap_models_word(buggy, dagflow, model):
    model.reviewer, model.joiner = findings(CAUSE), joining()
    dagflow("dismiss", dagflow.review().json["verified"][0]["id"])
    buggy.commit({"z.py": "from calc import mean\nmean([])\n"})
    model.reviewer = findings(EFFECT)

    assert titles(dagflow.review().json["verified"]) == [EFFECT["title"]]


def test_a_reworded_finding_of_a_later_round_keeps_the_first_ones_id(buggy, dagflow, model):
    model.reviewer, model.joiner = findings(CAUSE), joining()
    (before,) = dagflow.review().json["verified"]
    buggy.commit({"calc.py": f"{UNGUARDED}\n# A comment.\n", "z.py": "from calc import mean\nmean([])\n"})
    model.reviewer = findings(EFFECT | {"severity": "critical"})

    assert [(each["id"], each["severity"]) for each in dagflow.review().json["verified"]] == [
        (before["id"], "critical")
    ]


def test_claims_with_nothing_in_common_are_not_sent_to_the_model(two_reviewers, dagflow, model):
    two_reviewers(second=EFFECT | {"evidence": [CALL]})

    assert len(dagflow.review().json["verified"]) == 2
    assert model.calls_by("joiner") == []


def test_two_claims_that_join_a_refuted_finding_become_one_and_the_blocker_stays(buggy, dagflow, model):
    model.reviewer, model.joiner = findings(CAUSE), joining()
    (before,) = dagflow.review().json["verified"]
    buggy.commit({"calc.py": f"{UNGUARDED}# A comment.\n", "z.py": "from calc import mean\nmean([])\n"})
    milder = claim(severity="medium", title="Rounding is off", explanation="Floats are lossy.")
    model.reviewer, model.verifier = findings(EFFECT, milder), refuting(CAUSE["title"])

    (after,) = dagflow.review().json["verified"]

    assert (after["id"], after["title"], after["severity"]) == (before["id"], EFFECT["title"], "high")
    assert titles(after["joined"]) == [milder["title"]]


@pytest.mark.parametrize("cause", [{"severity": "medium"}, {"status": "refuted"}])
def test_a_joined_blocker_stays_open_until_a_verifier_finds_it_gone(two_reviewers, buggy, dagflow, model, cause):
    def verifying(cause, effect):
        model.verifier = lambda call: confirm(call) | (cause if CAUSE["title"] in call.own else effect)

    two_reviewers(CAUSE | {"severity": "medium"}, EFFECT | {"severity": "critical"})
    model.joiner = joining("symptom")
    assert dagflow.review().code == 1
    model.reviewer = findings()

    for number, (effect, code) in enumerate([({}, 1), ({}, 1), ({"status": "refuted"}, 0)]):
        verifying(cause, effect)
        files = {name: (buggy.root / name).read_text() + f"# {number}\n" for name in ("calc.py", "z.py")}
        buggy.commit(files)
        ran = dagflow.review("--full")
        assert ran.code == code
        assert len(ran.json["verified"]) <= 1


@pytest.mark.parametrize(
    ("severity", "effect", "left"),
    [("high", {}, [EFFECT["title"]]), ("high", {"status": "refuted"}, []), ("medium", {}, [])],
    ids=["a wrong join", "a right join", "a claim that would not block"],
)
def test_a_joined_claim_that_would_block_gets_its_verifier_when_its_finding_is_fixed(
    two_reviewers, buggy, dagflow, model, severity, effect, left
):
    def review_after_an_edit():
        buggy.commit({name: (buggy.root / name).read_text() + "# More.\n" for name in ("calc.py", "z.py")})
        return dagflow.review().json

    two_reviewers(CAUSE, EFFECT | {"severity": severity})
    model.joiner = joining("symptom")
    dagflow.review()
    model.reviewer = findings()
    for _ in range(2):
        assert titles(review_after_an_edit()["verified"]) == [CAUSE["title"]]
    assert not any(EFFECT["title"] in call.own for call in model.calls_by("verifier"))

    model.verifier = lambda call: confirm(call) | ({"status": "refuted"} if CAUSE["title"] in call.own else effect)
    report = review_after_an_edit()

    assert titles(report["verified"]) == left
    assert report["outcome"] == ("blocked" if left else "passed")


@pytest.mark.parametrize("status", ["verified", "refuted"], ids=["a wrong join", "a right join"])
def test_a_claim_under_an_analyzers_finding_gets_its_verifier_when_that_is_fixed(repo, dagflow, model, status):
    repo.on_main({"new.py": "def f(count):\n    return count\n"})
    repo.commit({"new.py": "def f():\n    return 1 / count\n"})
    where = {"path": "new.py", "startLine": 2, "endLine": 2, "evidence": [quote("return 1 / count", 2, "new.py")]}
    model.reviewer, model.joiner = findings(claim(title="f divides by zero", **where)), joining()
    dagflow.review()
    model.reviewer = findings()
    for comment in ("# One.", "# Two."):
        repo.commit({"new.py": f"def f():\n    return 1 / count\n{comment}\n"})
        assert [each["source"] for each in dagflow.review().json["verified"]] == ["analyzer:ruff"]
    assert not model.calls_by("verifier")

    model.verifier = lambda call: confirm(call) | {"status": status}
    repo.commit({"new.py": "def f(count=0):\n    return 1 / count\n"})
    report = dagflow.review().json

    assert titles(report["verified"]) == (["f divides by zero"] if status == "verified" else [])
    assert report["outcome"] == ("blocked" if status == "verified" else "passed")


def test_a_full_comment_loses_no_joined_blocker(two_reviewers, buggy, runner, model):
    noise = random.Random(1)
    flood = [
        claim(path="m.py", startLine=line, endLine=line, evidence=[quote(f"m_{line - 1} =", line, "m.py")])
        | {"title": f"Fault {line}", "explanation": noise.randbytes(400).hex(" ", 4), "severity": "medium"}
        for line in range(1, 301)
    ]
    two_reviewers()
    of_two_files = model.reviewer
    model.reviewer = lambda call: findings(*flood) if "m.py" in call.files else of_two_files(call)
    model.joiner = joining("symptom", about="(?!Fault)")
    (blocker,) = (each for each in runner.pushed({"m.py": module("m", 900)}).report["verified"] if "joined" in each)

    model.reviewer, model.verifier = findings(), refuting(blocker["title"])
    job = runner.pushed({name: (buggy.root / name).read_text() + "# More.\n" for name in ("calc.py", "z.py")})

    assert job.outcome == "blocked"
    assert blocker["joined"][0]["title"] in titles(job.report["verified"])


@pytest.mark.parametrize(
    "other",
    [
        claim(category="security", title="The values leak", explanation="They reach the log."),
        claim(
            startLine=9,
            endLine=9,
            title="spread divides by zero for an empty list",
            evidence=[quote("if not values:", 5, side="base")],
        ),
    ],
    ids=["another kind", "other lines"],
)
def test_a_dismissal_does_not_pass_to_another_blocker_in_its_file(buggy, dagflow, model, other):
    model.reviewer, model.joiner = findings(CAUSE), joining()
    dagflow("dismiss", dagflow.review().json["verified"][0]["id"])
    buggy.commit({"calc.py": UNGUARDED.replace("max(values) - min", "max(values) + min")})
    model.reviewer = findings(other)

    assert titles(dagflow.review().json["verified"]) == [other["title"]]
    assert model.calls_by("joiner")


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd"))), st.data())
def test_no_joins_loop_or_lose_a_verified_blocker(edges, data):
    def finding(name):
        verification = {"status": data.draw(st.sampled_from(["verified", "refuted"])), "reason": "", "by": "m"}
        severity = data.draw(st.sampled_from(["medium", "high"]))
        return Finding.model_validate(
            claim(id=name, source="r", title=name, severity=severity, verification=verification)
        )

    given_findings = [finding(name) for name in "abcd"]
    relations = st.sampled_from(["same", "symptom", "cause"])
    joins = [{"new": new, "known": known, "relation": data.draw(relations), "isWithin": True} for new, known in edges]

    merged = merge_joined(given_findings, joins_in([[{"joins": joins}]]), [], Thresholds())

    blocking = [each for each in merged if each.verification.status == "verified" and Thresholds().blocks(each)]
    followed = [*blocking, *(joined.blocker for each in blocking for joined in each.joined if joined.blocker)]
    blockers = [each for each in given_findings if each.verification.status == "verified" and Thresholds().blocks(each)]
    assert {each.title for each in blockers} <= {each.title for each in followed}
    assert len({each.id for each in followed}) == len(followed)
