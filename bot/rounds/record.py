"""The record of a pull request's outcomes: what may be read about it without the key of its state.

It is derived from the state, and no decision reads it. Its JSON keys and its defaults are part of the stored format.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import Field, NonNegativeInt

from bot.data import Data, clip
from bot.engine.events import Outcome
from bot.review.findings import Evidence, Severity, Verification
from bot.rounds.history import rule_of
from bot.rounds.outcome import is_skipped, outcome_of, report_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.totals import FindingKind, Totals
from bot.rounds.stored.tracked import TrackedFinding


class FindingDetails(Data):
    """What a finding's inline comment shows. A finding may have no such comment, or one about an earlier commit."""

    explanation: str = ""
    recommendation: str = ""
    suggestion: str | None = None
    evidence: list[Evidence] = Field(default_factory=list)
    verification: Verification | None = None


class OpenFinding(Data):
    id: str
    severity: Severity
    path: str
    start_line: int
    end_line: int
    title: str
    sha: str
    """The commit that its line numbers refer to."""
    blocks: bool = False
    is_uncertain: bool = False
    """Whether no verifier could settle it. It is listed because it would block if it were true."""
    has_thread: bool = False
    details: FindingDetails | None = None
    """None if there was no room for them."""


class PullRecord(Totals):
    head: str
    outcome: Outcome
    ended: Literal["merged", "closed"] | None = None
    """How it had ended when the last job saw it."""
    is_complete: bool = False
    """Whether `head` was reviewed to the end, with every file read."""
    is_skipped: bool = False
    """Whether the config lets `head` pass without a review."""
    rounds: NonNegativeInt = 0
    open: list[OpenFinding] = Field(default_factory=list)
    """The open findings, those that block first."""
    open_left_out: NonNegativeInt = 0
    """How many more are open, and not listed for lack of room."""


def record_of(state: ReviewState) -> PullRecord:
    return PullRecord(
        **dict(totals_of(state)),
        head=state.head,
        outcome=outcome_of(state),
        ended=state.ended,
        is_complete=report_of(state).complete and not state.problem and outcome_of(state) is not Outcome.WAITING,
        is_skipped=is_skipped(state),
        rounds=state.round.number if state.round else 0,
        open=sorted(_open_findings(state), key=lambda finding: not finding.blocks),
    )


def totals_of(state: ReviewState) -> Totals:
    """Returns the totals. Those of a lost state are added, but its findings only until a round has looked again."""
    lost, own = state.lost_totals or Totals(), state.spent_by_day
    kinds = (_kind_of(state, tracked) for tracked in state.findings.values())
    counts = added_up((kind, 1) for kind in kinds if kind.status != "uncertain")
    return Totals(
        spent_by_day={day: lost.spent_by_day.get(day, 0) + own.get(day, 0) for day in lost.spent_by_day | own},
        spent_undated=lost.spent_undated + max(round(state.spent - sum(own.values()), 6), 0),
        first_comment=lost.first_comment or state.first_comment,
        counts=lost.counts if lost.counts and not state.last_read else counts,
    )


def smaller_records(record: PullRecord) -> Iterator[PullRecord]:
    """Yields the record, and then copies with ever less detail. Each has the same totals."""
    yield record
    for most in (30, 20, 10, 5, 2, 0):
        # The details of a finding with a thread can also be read there, so they go first.
        kept = {finding.id for finding in sorted(record.open, key=lambda finding: finding.has_thread)[:most]}
        brief = [each if each.id in kept else each.model_copy(update={"details": None}) for each in record.open]
        yield (record := record.model_copy(update={"open": brief}))
    for most in (100, 50, 20, 5, 0):
        left_out = record.open_left_out + len(record.open[most:])
        yield (record := record.model_copy(update={"open": record.open[:most], "open_left_out": left_out}))
    for unknown in ({"rule": ""}, {"category": ""}, {"found_on": None}):
        counts = added_up((kind.model_copy(update=unknown), number) for kind, number in record.counts)
        yield (record := record.model_copy(update={"counts": counts}))
    days = sorted(record.spent_by_day.items())
    undated = record.spent_undated + sum(usd for _, usd in days[:-10])
    yield record.model_copy(update={"spent_by_day": dict(days[-10:]), "spent_undated": undated})


def _kind_of(state: ReviewState, tracked: TrackedFinding) -> FindingKind:
    return FindingKind(
        status=state.status_of(tracked),
        severity=tracked.finding.severity,
        category=clip(tracked.finding.category, 40),
        rule=tracked.rule or rule_of(tracked.finding),
        found_on=tracked.found_on,
        thumbs_down=tracked.thumbs_down > 0,
    )


def added_up(counts: Iterable[tuple[FindingKind, int]]) -> list[tuple[FindingKind, int]]:
    totals = Counter[FindingKind]()
    for kind, number in counts:
        totals[kind] += number
    return list(totals.items())


def _open_findings(state: ReviewState) -> Iterator[OpenFinding]:
    blockers = set(state.blockers)
    for tracked in state.findings_with("open", "uncertain"):
        finding = tracked.finding
        yield OpenFinding(
            **finding.model_dump(include={"id", "severity", "path", "start_line", "end_line", "title"}),
            sha=tracked.sha,
            has_thread=bool(tracked.thread_shows),
            details=FindingDetails(**dict(finding)),
            blocks=finding.id in blockers,
            is_uncertain=state.status_of(tracked) == "uncertain",
        )
