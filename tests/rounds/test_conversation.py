"""What counts as meant for dagflow, as code, and as an objection that may be heard."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.code.comments import holds_code
from bot.code.source import Source
from bot.github.markers import Markers
from bot.github.models import Comment, User
from bot.github.remarks import Remarks
from bot.review.findings import Finding
from bot.rounds.commands.grammar import commands_in
from bot.rounds.commands.plain import remark_in
from bot.rounds.commands.registry import is_conversation
from bot.rounds.compaction import smaller_copies
from bot.rounds.hearings import why_not_heard
from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import TrackedFinding
from tests.support.repos import claim, quote


@pytest.mark.parametrize(
    ("body", "in_a_thread", "elsewhere"),
    [
        ("why?", True, False),
        ("No.", True, False),
        ("これは意図的です", True, False),
        ("@DagFlow is this right?", True, True),
        ("@alice and @dagflow, is this right?", True, True),
        ("@dagflow", True, True),
        ("Fixed?", True, False),
        ("Thanks! :tada: 🎉", False, False),
        ("@dagflow thank you", False, False),
        ("Good catch, fixed in `3f9a1c2`.", False, False),
        ("@alice what do you think?", False, False),
        ("> @dagflow why?\r\n\r\nDone", False, False),
        ("Mention `@dagflow`, or mail me@dagflow.dev, or @dagflow-team", True, False),
    ],
)
def test_what_may_be_meant_for_dagflow(body, in_a_thread, elsewhere):
    assert [bool(remark_in(body, in_our_thread=ours)) for ours in (True, False)] == [in_a_thread, elsewhere]


@pytest.mark.parametrize(
    ("body", "verb"),
    [
        ("Intended. /dagflow dismiss", "dismiss"),
        ("@dagflow review", "review"),
        ("@dagflow fix this for me, how?", None),
        ("Try `/dagflow dismiss`, perhaps", None),
    ],
)
def test_a_misplaced_command_is_noticed(body, verb):
    assert remark_in(body, in_our_thread=True).misplaced_verb == verb


@pytest.mark.parametrize(
    ("text", "is_talk"),
    [("why is this wrong?", True), ("why?", True), ("this cannot be null", True), ("dimiss it is fine", False)],
)
def test_a_sentence_is_told_from_a_mistyped_command(text, is_talk):
    assert is_conversation(*commands_in(f"/dagflow {text}")) == is_talk


@pytest.mark.parametrize(
    ("path", "text", "is_code"),
    [
        ("a.py", "if safe(x): pass\n", True),
        ("a.py", "x = 1  # if safe(x)\n", False),
        ("a.py", 'def f():\n    """Notes.\n\n    if safe(x): pass\n    """\n', False),
        ("a.py", "log('if safe(x)')\n", False),
        ("a.ts", "/*\nif safe(x)\n*/\n", False),
        ("a.go", "func f() { if safe(x) { } }\n", True),
        ("a.rs", "/// if safe(x)\n", False),
        ("a.c", "#if safe(x)\n#endif\n", True),
        ("a.rb", "=begin\nif safe(x)\n=end\n", False),
        ("a.sql", "select 1 -- if safe(x)\n", False),
        ("a.unknown", "# if safe(x)\n", False),
        ("a.unknown", "if safe(x)\n", True),
    ],
)
def test_code_is_told_from_words_about_it(path, text, is_code):
    assert holds_code(Source(path, text), "if safe(x)", 1) == is_code


@given(st.text(st.characters(codec="ascii", exclude_categories=["Cc"]), max_size=60))
def test_nothing_in_a_comment_is_code(words):
    assert not holds_code(Source("a.py", f"x = 1\n\n\ny = 2  # {words}\n"), f"# {words}", 4)


def test_an_analyzers_finding_and_a_reproduced_one_are_not_heard():
    proof = {"path": "t.py", "content": "", "basis": quote("x", 1), "output": "", "head": ""}
    verification = {"status": "verified", "reason": "", "by": "", "reproduced": proof}

    def why(**more):
        finding = Finding.model_validate(claim(id="a", source="review") | more)
        states = smaller_copies(ReviewState(findings={"a": TrackedFinding(finding=finding, sha="")}))
        (reason,) = {why_not_heard(state, state.findings["a"].finding) for state in states}  # Also in a full comment.
        return reason

    assert "uses no model" in why(source="analyzer:syntax")
    assert "A test reproduced" in why(verification=verification)
    assert "not been reviewed" in why()


@pytest.mark.parametrize(
    ("listening_hours", "prompted_by", "due"), [(None, [], []), (None, [2], [2]), (3, [], [3]), (500, [], [2, 3])]
)
def test_comments_from_before_an_upgrade_or_long_ago_get_no_late_answer(listening_hours, prompted_by, due):
    now = datetime(2027, 1, 1, tzinfo=UTC)
    times = {number: now - timedelta(hours=hours) for number, hours in {1: 100, 2: 5, 3: 1}.items()}
    comments = [
        Comment(id=number, body="@dagflow why?", user=User(login="ann"), created_at=at, updated_at=at)
        for number, at in times.items()
    ]
    pull = SimpleNamespace(updated_at=now)
    snapshot = SimpleNamespace(all_comments=lambda: comments, pull=pull, summary=None, threads={}, markers=Markers("a"))
    state = ReviewState(listening_since=listening_hours and now - timedelta(hours=listening_hours))

    assert [comment.id for comment, _ in Remarks(snapshot, state, prompted_by).due()] == due
