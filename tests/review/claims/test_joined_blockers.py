"""A wrongly joined blocker still blocks, whatever becomes of its finding, and even if no reviewer repeats it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.review.claims.joining import joins_in, merge_joined
from bot.review.findings import Finding
from bot.review.thresholds import Thresholds
from tests.review.claims.test_joining import CALL, CAUSE, DIVISION, EFFECT, titles
from tests.support.conversation import CHECKED, OBJECTION, Listener
from tests.support.model import confirm, joining
from tests.support.repos import UNGUARDED, claim, findings, quote

CALLER = "from calc import mean\nmean([])\n"
REFUTED = {"status": "refuted"}
ZERO = claim(
    title="f divides by zero", path="new.py", startLine=2, endLine=2, evidence=[quote("return 1 / count", 2, "new.py")]
)


@pytest.fixture(autouse=True)
def _joins_every_pair(model):
    model.joiner = joining("symptom")


@pytest.fixture
def join(buggy, dagflow, model):
    """Finds CAUSE in one round, and a claim that joins it in the next. Reviewers find nothing after that."""

    def two_rounds(effect=EFFECT):
        model.reviewer = findings(CAUSE)
        dagflow.review()
        buggy.commit({"z.py": CALLER})
        model.reviewer = findings(effect)
        (finding,) = dagflow.review().json["verified"]
        assert titles(finding["joined"]) == [effect["title"]]
        model.reviewer = findings()

    return two_rounds


@pytest.fixture
def undefined_name(repo):
    repo.on_main({"new.py": "def f(count):\n    return count\n"})
    repo.commit({"new.py": "def f():\n    return 1 / count\n"})


def verdicts(cause=None, effect=None):
    return lambda call: confirm(call) | ((cause if f"Title: {CAUSE['title']}" in call.own else effect) or {})


def edited(repo):
    return {name: (repo.root / name).read_text() + "# More.\n" for name in ("calc.py", "z.py")}


@pytest.fixture
def open_after_the_cause_is_fixed(buggy, dagflow, model):
    def review(files=None):
        buggy.commit(edited(buggy) | (files or {}))
        model.verifier = lambda call: confirm(call) | ({} if f"Title: {EFFECT['title']}" in call.own else REFUTED)
        return titles(dagflow.review().json["verified"])

    return review


class TestAWaivedFinding:
    def test_an_analyzers_dismissed_one_covers_no_new_blocker(self, undefined_name, repo, dagflow, model):
        dagflow("dismiss", dagflow.review().json["verified"][0]["id"])
        repo.commit({"z.py": "from new import f\nf()\n"})
        model.reviewer = findings(EFFECT | {"evidence": [quote("f()", 2, "z.py"), *ZERO["evidence"]]})

        assert titles(dagflow.review().json["verified"]) == [EFFECT["title"]]

    def test_an_analyzers_dismissed_one_covers_what_was_shown_with_it(self, undefined_name, dagflow, model):
        model.reviewer = findings(ZERO | {"category": "security"})
        (finding,) = dagflow.review().json["verified"]
        dagflow("dismiss", finding["id"])

        assert dagflow.review().code == 0

    def test_a_dismissed_one_covers_what_was_shown_with_it_after_a_rename(self, join, buggy, dagflow, model):
        join()
        dagflow("dismiss", dagflow.review().json["verified"][0]["id"])
        buggy.commit({"z.py": None, "renamed.py": CALLER})
        model.calls.clear()

        assert (dagflow.review().code, model.calls_by("verifier")) == (0, [])

    def test_an_accepted_one_covers_no_new_blocker(self, runner, model):
        model.reviewer = findings(CAUSE)
        gate = re.search(r"approve (accept[\w-]*)", runner.pushed({"z.py": CALLER}).summary)[1]
        assert runner.told(f"/dagflow approve {gate}").outcome == "passed"
        model.reviewer = findings(EFFECT)

        assert runner.told("/dagflow review full").outcome == "blocked"

    def test_an_accepted_one_covers_what_was_shown_with_it(self, runner, model):
        model.reviewer = findings(CAUSE)
        runner.pushed()
        model.reviewer = findings(EFFECT)
        gate = re.search(r"approve (accept[\w-]*)", runner.pushed({"z.py": CALLER}).summary)[1]
        assert runner.told(f"/dagflow approve {gate}").outcome == "passed"

        assert runner.told("/dagflow review full").outcome == "passed"

    def test_a_withdrawn_one_covers_no_new_blocker(self, runner, github, model):
        Listener(model)
        model.reviewer = findings(CAUSE)
        runner.pushed({"api.py": CHECKED, "z.py": CALLER})
        assert runner.told(OBJECTION, under=github.inline[0]).outcome == "passed"
        model.reviewer, model.verifier, model.joiner = findings(EFFECT), confirm, joining("same")

        assert runner.told("/dagflow review full").outcome == "blocked"

    @settings(max_examples=400)
    @given(st.data())
    def test_no_chain_of_joins_brings_a_new_blocker_under_it(self, data):
        def finding(name, status):
            severity = data.draw(st.sampled_from(["medium", "high"]))
            verification = {"status": status, "reason": "", "by": "m"}
            return Finding.model_validate(
                claim(id=name, source="r", title=name, severity=severity, verification=verification)
            )

        def joined(new, known):
            relation = data.draw(st.sampled_from(["same", "symptom", "cause"]))
            return {"new": new, "known": known, "relation": relation, "isWithin": new == "b", "isWaived": known == "a"}

        unchecked = data.draw(st.sets(st.sampled_from("bcd")))
        found = [finding(name, "uncertain" if name in unchecked else "verified") for name in "abcd"]
        joins = [joined(new, data.draw(st.sampled_from("abc"[:before]))) for before, new in enumerate("bcd", 1)]

        merged = merge_joined(
            found, joins_in([[{"joins": data.draw(st.permutations(joins))}]]), unchecked, Thresholds()
        )

        elsewhere = {each.title for one in merged if one.id != "a" for each in (one, *one.joined_blockers)}
        assert {each.title for each in found[2:] if Thresholds().blocks(each)} <= elsewhere


class TestItIsKept:
    def test_while_its_finding_is_dismissed(self, undefined_name, repo, dagflow, model):
        model.reviewer = findings(ZERO)
        (finding,) = dagflow.review().json["verified"]
        model.reviewer = findings()
        dagflow("dismiss", finding["id"])
        repo.commit({"new.py": "def f(other=1):\n    return 1 / count\n"})
        assert dagflow.review().code == 0
        dagflow("reopen", finding["id"])
        repo.commit({"new.py": "def f(count=0):\n    return 1 / count\n"})

        assert titles(dagflow.review().json["verified"]) == [ZERO["title"]]

    def test_from_a_review_of_some_paths(self, buggy, dagflow, model, open_after_the_cause_is_fixed):
        buggy.commit({"z.py": CALLER})
        model.reviewer = findings(CAUSE | {"evidence": [DIVISION, CALL]})
        dagflow.review()
        model.reviewer = findings(EFFECT)
        dagflow.review("z.py", "--full")
        model.reviewer = findings()

        assert open_after_the_cause_is_fixed() == [EFFECT["title"]]

    def test_through_a_round_with_a_laxer_threshold(self, join, dagflow, tmp_path, open_after_the_cause_is_fixed):
        join()
        (config := tmp_path / "lax.yml").write_text("blockOn: critical\n")
        (finding,) = dagflow.review("--config", config).json["verified"]

        assert titles(finding["joined"]) == open_after_the_cause_is_fixed() == [EFFECT["title"]]

    def test_when_an_analyzer_reports_its_line(self, join, buggy, dagflow, open_after_the_cause_is_fixed):
        join()
        buggy.commit({"z.py": "# No import.\nmean([])\n"})
        dagflow.review()

        assert open_after_the_cause_is_fixed({"z.py": CALLER + "# The import is back.\n"}) == [EFFECT["title"]]

    def test_on_a_new_branch(self, join, buggy, dagflow, model):
        title = "mean divides by zero in the report"
        join(EFFECT | {"title": title, "explanation": CAUSE["explanation"], "evidence": [CALL]})
        buggy.git("switch", "--quiet", "--create", "other", "main")
        buggy.commit({"calc.py": UNGUARDED.replace("/ len(values)", "/ (len(values) or 1)"), "z.py": CALLER})
        model.verifier = verdicts(cause=REFUTED)

        assert titles(dagflow.review().json["verified"]) == [title]

    def test_after_its_fix_in_case_that_is_undone(self, join, buggy, dagflow, model, open_after_the_cause_is_fixed):
        join()
        buggy.commit(edited(buggy) | {"z.py": CALLER.replace("[]", "[1]")})
        model.verifier = verdicts(REFUTED, REFUTED)
        assert dagflow.review().code == 0

        assert open_after_the_cause_is_fixed({"z.py": CALLER + "# It is back.\n"}) == [EFFECT["title"]]

    @pytest.mark.parametrize("order", [1, -1], ids=["found after the cause", "found before the cause"])
    def test_if_it_has_the_id_of_a_fixed_finding(self, order, buggy, dagflow, model, open_after_the_cause_is_fixed):
        other = EFFECT | {"title": "Its result is unused", "evidence": [CALL, quote("# Old.", 3, "z.py")]}
        buggy.commit({"z.py": CALLER + "# Old.\n"})
        model.joiner = joining("symptom", about="Nothing")
        for each in [CAUSE, other][::order]:
            model.reviewer = findings(each)
            ids = {finding["title"]: finding["id"] for finding in dagflow.review("--full").json["verified"]}
        buggy.commit({"z.py": CALLER})
        model.reviewer, model.verifier = findings(), verdicts(effect=REFUTED)
        dagflow.review()
        model.reviewer, model.verifier, model.joiner = findings(EFFECT), confirm, joining("symptom")
        (finding,) = dagflow.review("--full").json["verified"]
        assert finding["joined"][0]["blocker"]["id"] == ids[other["title"]]
        model.reviewer = findings()

        assert open_after_the_cause_is_fixed() == [EFFECT["title"]]


class TestItIsNotRepeated:
    @pytest.mark.parametrize("cause", [{"status": "uncertain"}, REFUTED], ids=["in doubt", "fixed for a while"])
    def test_under_its_finding_once_it_has_stood_alone(self, join, buggy, dagflow, model, cause):
        join()
        buggy.commit(edited(buggy))
        model.verifier = verdicts(cause=cause)
        assert EFFECT["title"] in titles(dagflow.review().json["verified"])
        buggy.commit(edited(buggy))
        model.verifier = verdicts(effect=REFUTED)

        (finding,) = dagflow.review("--full").json["verified"]

        assert (finding["title"], finding.get("joined")) == (CAUSE["title"], None)

    def test_under_its_finding_once_it_is_refuted(self, join, buggy, dagflow, model):
        join()
        buggy.commit(edited(buggy))
        model.verifier = verdicts(cause={"severity": "medium"}, effect=REFUTED)

        (finding,) = dagflow.review().json["verified"]

        assert "joined" not in finding

    def test_or_paid_for_after_both_are_fixed(self, join, buggy, dagflow, model):
        join()
        buggy.commit({"calc.py": UNGUARDED.replace("/ len(values)", "/ (len(values) or 1)")})
        model.verifier = verdicts(REFUTED, REFUTED)
        assert dagflow.review().json["refuted"] == []
        dagflow.review()
        model.calls.clear()

        report = dagflow.review().json

        assert (report["outcome"], report["refuted"], model.calls) == ("passed", [], [])
