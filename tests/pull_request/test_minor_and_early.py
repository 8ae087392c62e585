"""Minor findings get no inline comment, and a blocker shows in the summary before its round ends."""

from tests.support.command import until
from tests.support.model import confirm
from tests.support.repos import UNGUARDED, claim, findings, module, quote

TITLE = claim()["title"]
OTHER = claim(
    path="other.py",
    startLine=1,
    endLine=1,
    severity="low",
    category="performance",
    title="A constant is never used",
    explanation="Nothing reads other_0.",
    evidence=[quote(module("other", 1).strip(), 1, "other.py")],
)


def test_a_minor_finding_is_folded_and_gets_one_comment_when_it_rises(github, runner, model):
    model.reviewer = findings(claim(severity="low"))

    job = runner.pushed(action="opened")

    assert github.reviews == []
    assert TITLE in github.summary.partition("<summary>1 minor</summary>")[2]
    assert job.report["summary"] == "1 minor finding, none blocking."
    assert job.outputs["verified"] == "1"

    model.verifier = lambda call: confirm(call) | {"severity": "medium"}
    runner.told("/dagflow review full")
    assert len(github.inline) == 1

    runner.pushed({"calc.py": f"{UNGUARDED}\n# A comment.\n"})
    assert len(github.inline) == 1


def test_a_blocker_is_posted_whatever_comment_on_says(github, runner, configure):
    configure("commentOn: critical\n")

    runner.pushed()

    assert len(github.inline) == 1


def test_a_blocker_is_shown_while_another_verifier_works_and_decides_nothing(github, runner, model):
    seen = []

    def verifier(call):
        if OTHER["title"] in call.own:
            until(lambda: TITLE in github.summary, every=0.1)
            seen.append((github.summary, len(github.inline), github.statuses[-1]["state"]))
        return confirm(call)

    github.push({"other.py": module("other", 1)})
    model.reviewer, model.verifier = findings(claim(), OTHER), verifier

    runner.pushed()

    summary, comments, status = seen[0]
    assert "Reviewing" in summary
    assert "/dagflow approve" not in summary
    assert (comments, status) == (0, "pending")
    assert "verified so far" not in github.summary
    assert len(github.requests) <= 15


def test_a_bare_fix_leaves_a_minor_finding_alone_while_there_are_others(github, runner, model):
    github.push({"other.py": module("other", 1)})
    model.reviewer, model.other = findings(claim(), OTHER), {"summary": "Nothing was changed."}
    runner.pushed()

    runner.told("/dagflow fix")

    task = model.calls_by("other")[0].prompt
    assert TITLE in task
    assert OTHER["title"] not in task
