"""The main path: reviewers find, code grounds, verifiers judge, and the report ranks."""

import threading

import pytest

from tests.support.model import Reply, confirm, joining
from tests.support.repos import UNGUARDED, claim, findings, module, quote

SPREAD = {"startLine": 9, "endLine": 9, "evidence": [quote("max(values)", 9)]}


def test_a_verified_finding_blocks_and_has_the_fields_of_the_contract(buggy, dagflow, model):
    model.reviewer = findings(claim())

    ran = dagflow.review()

    assert (ran.code, ran.json["outcome"]) == (1, "blocked")
    assert (ran.json["base"], ran.json["head"]) == (buggy.git("rev-parse", "main"), buggy.git("rev-parse", "HEAD"))
    (finding,) = ran.json["verified"]
    verification = {"status": "verified", "reason": "Traced it.", "by": "claude-opus-5-5", "evidence": []}
    assert finding == claim(id=finding["id"], source="review", verification=verification, endColumn=37)
    assert ran.json["files"] == [{"path": "calc.py", "status": "reviewed", "reason": None}]
    assert [call.model for call in model.calls] == ["claude-sonnet-5-6", "claude-opus-5-5"]


def test_a_clean_change_passes_on_one_call(buggy, dagflow, model):
    ran = dagflow.review()

    assert (ran.code, ran.json["outcome"], len(model.calls)) == (0, "passed", 1)


def test_usage_is_what_the_api_reported_at_list_prices(buggy, dagflow, model):
    usage = dagflow.review("--depth", "fast").json["usage"]

    told = model.calls[0].usage
    assert usage["cacheWriteTokens"] == told["cache_creation_input_tokens"] > 0
    assert usage["usd"] == pytest.approx((usage["cacheWriteTokens"] * 2.5 + told["output_tokens"] * 10) / 1e6)


def test_the_reviewer_gets_the_description_the_rules_the_imports_and_the_function_whole(repo, dagflow, model):
    body = "".join(f"    step_{number} = {number}\n" for number in range(30))
    source = f"import os\n\n\ndef untouched():\n    return 'far away'\n\n\ndef long():\n{body}    return os.sep\n"
    repo.on_main({"long.py": source, ".dagflow/rules/money.md": "Money is in cents."})
    repo.commit({"long.py": source.replace("step_15 = 15", "step_15 = 51")}, "Swap two digits")

    dagflow.review()

    prompt = model.calls[0].prompt
    for expected in (
        "> Commit: Swap two digits",
        "Money is in cents.",
        " 1| import os",
        " 8| def long():",
        " 39|     return os.sep",
    ):
        assert expected in prompt
    assert "-24|     step_15 = 15\n+24|     step_15 = 51" in prompt
    assert "far away" not in prompt


def test_findings_rank_by_verdict_then_by_the_verifiers_severity(buggy, dagflow, model):
    verdicts = {
        "alpha": ("refuted", None),
        "bravo": ("verified", "low"),
        "charlie": ("uncertain", None),
        "delta": ("Verified", "Medium"),
    }
    model.reviewer = findings(*(claim(title=name) for name in verdicts))

    def judge(call):
        status, severity = next(verdict for name, verdict in verdicts.items() if f"Title: {name}" in call.own)
        return {"status": status, "reason": "Because.", "severity": severity, "evidence": []}

    model.verifier = judge

    ran = dagflow.review()

    assert [(f["title"], f["severity"]) for f in ran.json["verified"]] == [("delta", "medium"), ("bravo", "low")]
    assert [f["title"] for f in ran.json["uncertain"] + ran.json["refuted"]] == ["charlie", "alpha"]
    assert ran.code == 3, "charlie would block if it is true"


def test_a_verifier_sees_the_claim_and_the_code_but_not_the_reviewers_conversation(buggy, dagflow, model):
    search = Reply(tools=[("search", {"pattern": "only_the_reviewer_typed_this"})])
    model.reviewer = lambda call: search if call.turn == 1 else findings(claim())

    dagflow.review()

    (call,) = model.calls_by("verifier")
    assert "mean divides by zero" in call.own
    assert "-5|     if not values:" in call.own
    assert "only_the_reviewer_typed_this" not in str(call.body)


def test_a_verifier_starts_while_another_reviewer_is_still_reading(buggy, dagflow, model):
    buggy.commit({"slow.py": module("slow", 400), "slower.py": module("slower", 800)})
    verified = threading.Event()

    def review(call):
        assert "slower.py" not in call.files or verified.wait(30)
        return findings(claim()) if "calc.py" in call.files else findings()

    model.reviewer = review
    model.verifier = lambda call: verified.set() or confirm(call)

    assert dagflow.review().json["outcome"] == "blocked"


def test_a_large_change_is_read_whole_and_gets_one_pass_across_its_bundles(repo, dagflow, model):
    files = {f"pkg/m{n}.py": module(f"m{n}", 150) + f"def entry_{n}(x):\n    entry_39(x)\n" for n in range(40)}
    files["huge.py"] = module("huge", 4000)
    repo.commit(files)

    ran = dagflow.review()

    assert set(ran.files.values()) == {"reviewed"}
    shown = {line.partition("| ")[2] for call in model.calls for line in call.own.split("\n") if line.startswith("+")}
    assert shown >= {line for text in files.values() for line in text.splitlines()}
    assert max(len(call.diff) for call in model.calls) < 50_000
    (across,) = [call for call in model.calls if "too large for one reviewer" in call.prompt]
    assert "+ def entry_39(x):" in across.own


def test_parallel_reviewers_read_their_shared_prefix_from_the_cache(repo, dagflow, model):
    repo.commit({f"m{n}.py": module(f"m{n}", 800) for n in range(6)})
    model.delay_first_reply()

    dagflow.review()

    assert [call.usage["cache_read_input_tokens"] > 0 for call in model.calls if call.files] == [False, *[True] * 5]


def test_a_file_and_its_tests_go_to_one_reviewer(repo, dagflow, model):
    names = ["a/cart.py", "b/stock.py", "tests/test_cart.py", "tests/test_stock.py"]
    repo.commit({name: module(f"v{number}", 400) for number, name in enumerate(names)})

    dagflow.review()

    assert sorted(call.files for call in model.calls if call.files) == [[names[0], names[2]], [names[1], names[3]]]


class TestGrounding:
    def test_a_quote_that_is_not_there_gets_one_correction_and_is_then_refuted_unpaid(self, buggy, dagflow, model):
        model.reviewer = findings(claim(evidence=[quote("return total / count", 5)]))

        ran = dagflow.review()

        assert [call.role for call in model.calls] == ["reviewer", "reviewer"]
        assert "`return total / count` is not in calc.py at head" in model.calls[1].last
        assert [f["verification"]["by"] for f in ran.json["refuted"]] == ["grounding"]
        assert ran.code == 0

    def test_a_correction_mends_the_finding_and_keeps_the_sound_ones(self, buggy, dagflow, model):
        sound = claim(title="spread fails on nothing", **SPREAD)
        first = findings(sound, claim(evidence=[quote("return total / count", 5)]))
        model.reviewer = lambda call: first if call.turn == 1 else findings(claim())

        report = dagflow.review().json

        assert ([f["startLine"] for f in report["verified"]], report["refuted"]) == ([9, 5], [])

    @pytest.mark.parametrize(
        "text", ["return sum(values) / len(values)", "+5|     return  sum(values)\n  / len(values)"]
    )
    def test_a_real_quote_with_a_wrong_line_is_moved(self, buggy, dagflow, model, text):
        model.reviewer = findings(claim(startLine=70, endLine=70, evidence=[quote(text, 70)]))

        (finding,) = dagflow.review().json["verified"]

        assert (finding["startLine"], finding["endLine"], finding["evidence"][0]["line"]) == (5, 5, 5)
        assert finding["evidence"][0]["quote"] in UNGUARDED

    def test_a_deleted_guard_is_evidence_at_base_and_only_there(self, buggy, dagflow, model):
        model.reviewer = findings(
            claim(evidence=[quote("if not values:", 5, side="base")]),
            claim(title="the guard returns a wrong default", evidence=[quote("if not values:", 5)]),
        )

        report = dagflow.review().json

        assert [f["evidence"][0]["side"] for f in report["verified"]] == ["base"]
        assert "it is there at base" in report["refuted"][0]["verification"]["reason"]

    @pytest.mark.parametrize(
        "wrong", [{"evidence": []}, {"evidence": [quote("  ", 5)]}, {"path": "ghost.py"}, {"path": "../../etc/passwd"}]
    )
    def test_a_claim_with_nothing_to_check_is_refuted(self, buggy, dagflow, model, wrong):
        model.reviewer = findings(claim(**wrong))

        assert len(dagflow.review().json["refuted"]) == 1
        assert not model.calls_by("verifier")

    def test_a_suggestion_is_dropped_when_its_lines_are_in_doubt(self, buggy, dagflow, model):
        model.reviewer = findings(claim(startLine=70, endLine=72, suggestion="    return 0"))

        (finding,) = dagflow.review().json["verified"]

        assert (finding["startLine"], finding["suggestion"]) == (5, None)

    def test_a_suggestion_that_the_verifier_faults_is_dropped(self, buggy, dagflow, model):
        model.reviewer = findings(claim(suggestion="    return 42"))
        model.verifier = lambda call: confirm(call) | {"suggestionOk": "return 42" not in call.own}

        assert dagflow.review().json["verified"][0]["suggestion"] is None

    def test_a_reviewer_cannot_verify_its_own_finding(self, buggy, dagflow, model):
        model.reviewer = findings(claim(verification={"status": "verified", "reason": "Trust me.", "by": "me"}))
        model.verifier = {"status": "refuted", "reason": "No.", "severity": None, "evidence": []}

        assert dagflow.review().json["verified"] == []

    def test_a_verdict_on_invented_evidence_does_not_count(self, buggy, dagflow, model):
        model.reviewer = findings(claim())
        model.verifier = {
            "status": "refuted",
            "reason": "Guarded.",
            "severity": None,
            "evidence": [quote("assert values", 4)],
        }

        ran = dagflow.review()

        assert "not in the code" in ran.json["uncertain"][0]["verification"]["reason"]
        assert ran.code == 3

    def test_a_finding_in_a_deleted_file_stands_at_its_old_lines(self, repo, dagflow, model):
        repo.commit({"calc.py": None})
        model.reviewer = findings(claim(startLine=4, endLine=4, evidence=[quote("def mean(values):", 4, side="base")]))

        assert dagflow.review().json["verified"][0]["startLine"] == 4
        assert "def mean(values):" in dagflow("review").out


class TestIdentity:
    def test_two_reviewers_of_one_fault_pay_for_one_verifier(self, buggy, dagflow, model):
        buggy.commit({"a.py": module("a", 900), "b.py": module("b", 900)})
        reworded = claim(
            title="An empty list makes mean divide by zero", explanation="mean([]) now raises ZeroDivisionError."
        )
        model.reviewer = lambda call: findings(claim() if "calc.py" in call.files else reworded)
        model.joiner = joining()

        assert len(dagflow.review().json["verified"]) == len(model.calls_by("verifier")) == 1

    def test_two_faults_on_one_line_stay_two(self, buggy, dagflow, model):
        model.reviewer = findings(claim(), claim(title="mean fails for a generator", explanation="It has no len()."))

        assert len({finding["id"] for finding in dagflow.review().json["verified"]}) == 2

    def test_an_id_survives_rewording_moved_lines_and_a_rename(self, buggy, dagflow, model):
        model.reviewer = findings(claim())
        before = dagflow.review().json["verified"][0]["id"]
        buggy.commit({"calc.py": None, "stats.py": f"# Statistics.\n\n{UNGUARDED}"})
        moved = {"path": "stats.py", "startLine": 7, "endLine": 7, "evidence": [quote("sum(values)", 7, "stats.py")]}
        model.reviewer = findings(claim(title="Crash on no input", explanation="Other words.", **moved))

        assert dagflow.review().json["verified"][0]["id"] == before

    def test_what_an_analyzer_found_is_not_reported_or_verified_again(self, repo, dagflow, model):
        repo.on_main({"new.py": "def f(missing):\n    return missing\n"})
        repo.commit({"new.py": "def f():\n    return missing\n"})
        where = {"path": "new.py", "startLine": 2, "endLine": 2, "evidence": [quote("return missing", 2, "new.py")]}
        model.reviewer = findings(claim(title="`missing` is not defined", explanation="f raises NameError.", **where))
        model.joiner = joining()

        assert [f["source"] for f in dagflow.review().json["verified"]] == ["analyzer:ruff"]
        assert not model.calls_by("verifier")

    def test_like_claims_about_different_names_are_each_verified(self, buggy, dagflow, model):
        model.reviewer = findings(*(claim(title=f"Parameter `{name}` reaches the query unchecked") for name in "xy"))

        assert len(dagflow.review().json["verified"]) == 2

    def test_a_graver_twin_is_not_lost_with_a_refuted_milder_one(self, buggy, dagflow, model):
        model.reviewer = findings(claim(severity="low"), claim(severity="critical"))
        model.verifier = lambda call: confirm(call) | ({"status": "refuted"} if "severity: low" in call.own else {})

        assert [finding["severity"] for finding in dagflow.review().json["verified"]] == ["critical"]
