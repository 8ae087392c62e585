"""Where each kind of finding stands in each format, and what the summary tells a person about the change."""

from types import SimpleNamespace

import pytest

from bot.engine.events import Usage
from bot.engine.state import Task
from bot.github.api import Address
from bot.github.summary import SummaryComment
from bot.pull_request.early_blockers import EarlyBlockers
from bot.review.early import blockers_so_far
from bot.review.findings import Finding
from bot.review.render import markdown, sarif
from bot.review.report import Report
from bot.review.thresholds import Thresholds
from bot.rounds.compaction import smaller_copies
from bot.rounds.outcome import report_of
from bot.rounds.results import RoundResult, record_unscheduled
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Dismissal
from bot.spec.model import VerifyNode
from tests.support.repos import claim, findings, module

JOINED = [
    {"path": "api.py", "line": 9, "title": "The endpoint answers 500", "isSymptom": True},
    {"path": "calc.py", "line": 5, "title": "The same words"},
    {"path": "stats.py", "line": 3, "title": "Other words"},
]


def finding(name, **changes):
    verdict = {"status": "verified", "reason": "Traced.", "by": "model", "preexisting": name == "old"}
    return Finding.model_validate(
        claim(id=name, source="review", title=f"Fault {name}", verification=verdict) | changes
    )


@pytest.fixture
def state():
    report = Report(
        run_id="r",
        base="a" * 40,
        head="b" * 40,
        summary="",
        usage=Usage(),
        seconds=1,
        uncertain=[],
        refuted=[],
        files=[],
        notes=[],
        complete=True,
        over_budget=False,
        verified=[finding("main", joined=JOINED), finding("small", severity="medium")],
        preexisting=[finding("old", severity="critical")],
        what_changed="It drops a guard.",
        look_first=[{"path": "calc.py", "why": "The guard goes"}],
        rule_files=["AGENTS.md"],
        block_on="high",
        comment_on="high",
    )
    state = ReviewState()
    record_unscheduled(RoundResult(report, lambda _: True, lambda _: None, None, False, False, False), state)
    return state


@pytest.fixture(params=["comment", "markdown"])
def page(request, state):
    comment = SummaryComment(state, Address("http://127.0.0.1", "o/r", 1), "dagflow")
    return comment.render() if request.param == "comment" else markdown.render(report_of(state))


@pytest.mark.parametrize("text", ["It drops a guard.", "The guard goes", "Fault main", "The endpoint answers 500"])
def test_what_matters_is_not_folded(page, text):
    assert text in page.partition("<details>")[0]


@pytest.mark.parametrize("text", ["Fault small", "Fault old", "AGENTS.md"])
def test_the_rest_is_folded(page, text):
    assert page.index(text) > page.index("<details>")


def test_a_repeat_is_only_a_further_place(page):
    (line,) = (line for line in page.splitlines() if "Also at" in line)

    assert "stats.py:3" in line
    assert "calc.py" not in line
    assert "words" not in page


def test_minor_and_older_faults_are_counted_apart(state):
    assert report_of(state).summary == "1 verified finding, 1 blocking; 1 minor; 1 fault already there."


def test_in_sarif_a_minor_finding_is_a_note_and_an_older_fault_is_no_result(state):
    (run,) = sarif.render(report_of(state))["runs"]

    assert [result["level"] for result in run["results"]] == ["error", "note"]
    assert [each["id"] for each in run["properties"]["preexisting"]] == ["old"]


def test_the_smallest_state_keeps_only_the_blocker(state):
    *_, smallest = smaller_copies(state)

    assert report_of(smallest).preexisting == []
    assert [each.finding.joined for each in smallest.findings.values()] == [[]]


@pytest.mark.parametrize(
    ("candidate", "is_shown"),
    [
        (finding("new"), True),
        (finding("main"), False),
        (finding("new", mayRepeat="main"), False),
        (finding("main", severity="critical"), True),
    ],
)
def test_a_dismissed_blocker_is_not_shown_early_unless_it_has_risen(state, monkeypatch, candidate, is_shown):
    state.dismissals["main"] = Dismissal(by="someone", at="2025-01-01T00:00:00Z", sha=state.head, severity="high")
    monkeypatch.setattr("bot.pull_request.early_blockers.blockers_so_far", lambda *_: [candidate])
    early = EarlyBlockers(state)

    early.update(None)

    assert bool(early.shown) is is_shown


@pytest.mark.parametrize(("lines", "expected"), [(2, []), (120, ["a.py"])])
def test_only_a_large_change_has_pointers_and_only_to_its_own_files(repo, dagflow, model, lines, expected):
    repo.commit({f"{name}.py": module(name, lines) for name in "abc"})
    pointers = [{"path": path, "why": "The core"} for path in ("a.py", "calc.py", "a.py")]
    model.summarizer = {"whatChanged": "It adds constants.", "lookFirst": pointers}

    assert [each["path"] for each in dagflow.review().json.get("lookFirst", [])] == expected


def test_the_terminal_gives_a_minor_finding_one_line(buggy, dagflow, model):
    model.reviewer = findings(claim(severity="low"))

    out = dagflow("review").out

    assert "Minor\n  low calc.py:5 mean divides by zero" in out
    assert "ZeroDivisionError" not in out


@pytest.mark.parametrize(
    ("item", "verdict", "shown"),
    [
        ({}, {}, 1),
        ({}, {"severity": "medium"}, 0),
        ({}, {"status": "uncertain"}, 0),
        ({}, {"preexisting": True}, 0),
        ({"severity": "low", "minor": True}, {"severity": "high"}, 0),
        ({"minor": True, "verification": {"status": "verified"}}, {}, 1),
    ],
)
def test_only_a_last_word_on_a_blocker_is_shown_early(item, verdict, shown):
    node = VerifyNode.model_construct(id="verify")
    task = Task("verify-1", node, None, item=claim(id="1", source="review") | item)
    task.output = {"status": "verified"} | verdict

    assert len(blockers_so_far(SimpleNamespace(tasks={task.id: task}), Thresholds())) == shown
