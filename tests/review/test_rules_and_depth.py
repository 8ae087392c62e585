"""What a team can set: its rules, how deep to look, and other tools' results."""

import json
import threading

import pytest

from tests.support.model import confirm
from tests.support.repos import claim, findings, quote


class TestRules:
    def test_each_reaches_only_the_reviewers_of_its_files_and_comes_from_base(self, buggy, dagflow, model):
        buggy.on_main(
            {
                "AGENTS.md": "EVERYWHERE",
                "api/REVIEW.md": "IN API",
                "web/CLAUDE.md": "IN WEB",
                "vendor/AGENTS.md": "THEIRS",
                "vendor/modules.txt": "",
                "go.mod": "module app\n",
                ".dagflow/rules/sql.md": "\ufeff---\r\npaths: ['*.sql']\r\n---\r\nFOR SQL",
                ".dagflow/rules/python.md": "---\npaths: api/**/*.py, calc.py\n---\nFOR PYTHON",
            }
        )
        buggy.commit({"api/v1/a.py": "x = 1\n", "vendor/a.py": "x = 1\n"})
        buggy.write({".dagflow/rules/new.md": "from the change"})
        model.reviewer = findings(claim())

        dagflow.review()

        reviewer, verifier = (call.prompt for call in model.calls)
        rules = ["EVERYWHERE", "IN API", "FOR PYTHON", "IN WEB", "FOR SQL", "THEIRS", "From .dagflow/rules/new.md"]
        assert [rule for rule in rules if rule in reviewer] == rules[:3]
        assert [rule for rule in rules if rule in verifier] == ["EVERYWHERE", "FOR PYTHON"]

    def test_a_new_scoped_rule_has_only_its_files_read_again(self, buggy, dagflow, model):
        buggy.commit({"api/a.py": "x = 1\n"})
        dagflow.review()
        buggy.on_main({"api/REVIEW.md": "Check permissions."})

        assert dagflow.review().files == {"api/a.py": "reviewed", "calc.py": "reused"}

    def test_a_finding_must_quote_the_rule_that_it_applies(self, buggy, dagflow, model):
        buggy.git("switch", "main")
        buggy.commit({".dagflow/rules/math.md": "Guard every division.\n"})
        buggy.git("switch", "feature")
        cited = [quote("len(values)", 5), quote("Guard every division.", 1, ".dagflow/rules/math.md", "base")]
        model.reviewer = findings(
            claim(category="team-rule", evidence=cited), claim(category="team-rule", title="Invented")
        )

        assert [len(dagflow.review().json[group]) for group in ("verified", "refuted")] == [1, 1]
        assert "`.dagflow/rules/math.md:1`, the team's rule" in dagflow("review", "--format", "markdown").out

    def test_huge_or_malformed_rules_are_bounded_and_noted(self, buggy, dagflow, model):
        rules = {"a.md": "word " * 100_000, "b.md": "x" * 3_000_000, "c.md": "---\npaths: [\n---\nSTILL USED"}
        buggy.on_main({f".dagflow/rules/{name}": text for name, text in rules.items()})

        ran = dagflow.review()

        assert ran.code == 0
        assert len(ran.json["notes"]) == 3
        assert len(model.calls[0].prompt) < 15_000
        assert "STILL USED" in model.calls[0].prompt


class TestDepth:
    def test_fast_thinks_less_and_still_verifies(self, buggy, dagflow, model):
        buggy.on_main({".dagflow/config.yml": "depth: fast"})
        model.reviewer = findings(claim())

        assert dagflow.review().code == 1
        assert ([call.body["output_config"]["effort"] for call in model.calls], model.summaries) == (
            ["low", "medium"],
            [],
        )

    def test_deep_reads_three_times_and_verifies_a_shared_finding_once(self, buggy, dagflow, model):
        model.reviewer = findings(claim())

        ran = dagflow.review("--depth", "deep")

        assert len({call.prompt for call in model.calls_by("reviewer")}) == 3
        assert (len(model.calls_by("verifier")), len(ran.json["verified"])) == (1, 1)

    @pytest.mark.parametrize("second", ["verified", "refuted", "uncertain"])
    def test_deep_gets_a_second_opinion_on_what_is_uncertain_and_that_one_counts(self, buggy, dagflow, model, second):
        model.reviewer = findings(claim())
        model.verifier = lambda call: (
            confirm(call) | {"status": second if "Another verifier" in call.prompt else "uncertain"}
        )

        report = dagflow.review("--depth", "deep").json

        assert [group for group in ("verified", "uncertain", "refuted") for _ in report[group]] == [second]
        assert len(model.calls_by("verifier")) == 2
        assert report["complete"] is True


class TestSummary:
    def test_it_comes_from_the_cheap_model_once(self, buggy, dagflow, model):
        assert [dagflow.review().json["whatChanged"] for _ in range(2)] == ["It changes things."] * 2
        assert [call.model for call in model.summaries] == ["claude-haiku-5-5"]

    @pytest.mark.parametrize("trouble", ["garbage", "hangs"])
    def test_the_review_neither_waits_for_it_nor_fails_with_it(self, buggy, dagflow, model, trouble):
        over = threading.Event()
        model.summarizer = lambda call: over.wait(60) if trouble == "hangs" else "garbage"

        ran = dagflow.review()
        over.set()

        assert (ran.code, ran.json["whatChanged"], ran.json["notes"]) == (0, "", [])


def sarif(*results):
    listed = [
        {"ruleId": "R1", "level": "error", "message": {"text": text}}
        | {"locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}]}
        for uri, line, text in results
    ]
    return json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "scanner"}}, "results": listed}]})


class TestSarif:
    def test_results_on_added_lines_are_verified_like_the_rest(self, repo, dagflow, model, tmp_path):
        repo.commit({"my app.py": "a = 1\nb = 2\n"})
        results = [
            ("file:///ci/work/my%20app.py", 1, "True"),
            ("my app.py", 2, "False"),
            ("calc.py", 5, "Old"),
            ("../x.py", 1, "Out"),
        ]
        (tmp_path / "r.sarif").write_text("\ufeff" + sarif(*results))
        model.verifier = lambda call: confirm(call) | ({"status": "refuted"} if "Title: False" in call.own else {})

        report = dagflow.review("--sarif", tmp_path / "r.sarif").json

        assert [(f["source"], f["path"], f["title"]) for f in report["verified"]] == [
            ("sarif:scanner", "my app.py", "True")
        ]
        assert [f["title"] for f in report["refuted"]] == ["False"]

    @pytest.mark.parametrize("text", [None, "", "{}", '{"runs": [{"tool": 1}]}', "[" * 100_000], ids=range(5))
    def test_a_missing_or_malformed_file_is_noted_and_the_review_goes_on(self, buggy, dagflow, model, tmp_path, text):
        if text is not None:
            (tmp_path / "r.sarif").write_text(text)

        ran = dagflow.review("--sarif", tmp_path / "r.sarif")

        assert ran.files == {"calc.py": "reviewed"}
        assert "r.sarif was not used" in ran.json["notes"][0]
