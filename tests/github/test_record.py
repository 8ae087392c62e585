"""The summary holds a record of the pull request's outcomes, which anyone can read."""

import base64
import random
import zlib
from datetime import UTC, date, datetime, timedelta

import pytest

from bot.github.record_line import RESERVED, record_in, record_line
from bot.rounds.history import note_spending
from bot.rounds.record import OpenFinding, PullRecord, record_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.totals import FindingKind
from tests.support.repos import claim, findings, quote

DAY = date(2027, 1, 1)
SMALL = PullRecord(head="a" * 40, outcome="passed")


def test_the_record_follows_a_finding_until_it_is_dismissed(github, runner, configure, model):
    configure("Guard each division.\n", "REVIEW.md")
    evidence = [*claim()["evidence"], quote("Guard each division.", 1, "REVIEW.md", "base")]
    model.reviewer = findings(claim(category="team-rule", evidence=evidence))
    github.pull["updated_at"] = f"{datetime.now(UTC) - timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}"
    blocked = runner.pushed(action="opened").report["verified"][0]["id"]
    today, record = datetime.now(UTC).date(), record_in(github.summaries[0]["body"])
    (finding,) = record.open
    assert (record.head, record.outcome, record.rounds) == (github.head, "blocked", 1)
    assert (finding.id, finding.severity, finding.path, finding.blocks) == (blocked, "high", "calc.py", True)
    assert finding.title in github.summary
    assert list(record.spent_by_day) == [today]
    assert f"${record.spent_by_day[today]:.2f}" in github.summary
    assert record.first_comment.seconds >= 3_600

    github.reactions.add((github.inline[0]["id"], "-1"))
    runner.told(f"/dagflow dismiss {blocked} It cannot be empty.")

    record = record_in(github.summaries[0]["body"])
    about = {"severity": "high", "category": "team-rule", "rule": "REVIEW.md:1", "found_on": today}
    dismissed = FindingKind(status="dismissed", thumbs_down=True, **about)
    assert (record.outcome, record.open, record.counts) == ("passed", [], [(dismissed, 1)])


def test_what_is_given_back_after_midnight_comes_off_the_day_before():
    state, next_day = ReviewState(spent=2.25), DAY + timedelta(1)
    for usd, day in [(1.5, DAY), (0.5, next_day), (-1.75, next_day)]:
        note_spending(state, usd, day)

    assert record_of(state).spent_by_day == {DAY: 0.25, next_day: 0}
    assert record_of(state).spent_undated == 2


@pytest.mark.parametrize("room", [RESERVED, 4_000, 60_000])
def test_a_huge_record_fits_its_room_and_keeps_its_totals(room):
    chance = random.Random(room)

    def text():
        return chance.randbytes(20).hex()

    def kind(number):
        status = chance.choice(["open", "fixed", "dismissed"])
        severity = chance.choice(["low", "medium", "high", "critical"])
        parts = {"category": text(), "rule": text(), "found_on": DAY + timedelta(number), "thumbs_down": number % 2}
        return FindingKind(status=status, severity=severity, **parts)

    place = {"severity": "high", "start_line": 1, "end_line": 1, "sha": SMALL.head}
    parts = {
        "open": [OpenFinding(id=text(), path=text(), title=text(), **place) for _ in range(500)],
        "counts": [(kind(number), 2) for number in range(500)],
        "spent_by_day": {DAY + timedelta(number): chance.random() for number in range(400)},
    }

    line = record_line(SMALL.model_copy(update=parts), room)

    record = record_in(line)
    assert len(line) <= min(room, 12_000)
    assert len(record.open) + record.open_left_out == 500
    assert sum(number for _, number in record.counts) == 1_000
    spent = sum(record.spent_by_day.values()) + record.spent_undated
    assert spent == pytest.approx(sum(parts["spent_by_day"].values()))


def packed(data):
    return f"<!-- dagflow:record {base64.b64encode(zlib.compress(data)).decode()} -->"


@pytest.mark.parametrize(
    "body",
    [
        f"```\n{record_line(SMALL, RESERVED)}```\n",
        "<!-- dagflow:record AAAA -->",
        "<!-- dagflow:record é -->",
        packed(b"[" * 5_000),
        packed(b'{"head": "", "outcome": "passed"' + b" " * 2_000_000 + b"}"),
        packed(b'{"head": "", "outcome": "passed", "spentUndated": -1}'),
        packed(b'{"head": "", "outcome": "passed", "spentUndated": Infinity}'),
    ],
    ids=range(7),
)
def test_a_quoted_or_damaged_record_is_not_read(body):
    assert record_in(body) is None
