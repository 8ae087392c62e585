"""Records the result of a round in the state. Pull requests, local branches and objectives all do it here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.data import Json
from bot.review.findings import Claim, Commits, Finding
from bot.review.report import Report
from bot.rounds import findings, schedule
from bot.rounds.joined import release_blockers
from bot.rounds.outcome import report_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import TrackedFinding
from bot.rounds.stored.work import Gate

_CAP_IS_TOO_LOW = "`max-usd` is below the maximum cost of one model call. Raise that input of the Action."


@dataclass(frozen=True)
class RoundResult:
    """What one run of the reviewing workflow found, and how it ended."""

    report: Report
    was_analyzed: Callable[[Finding], bool]
    """Says whether the analyzer that made an earlier finding has checked its file again, in full."""
    landmark_of: Callable[[Claim], Json]
    read: Commits | None
    """The change, if reviewers read it to the end."""
    has_failed: bool
    """Whether a step failed for a reason other than money."""
    is_waiting: bool
    was_rejected: bool


def record_result(state: ReviewState, result: RoundResult) -> list[TrackedFinding]:
    """Records the result of the last round, and returns the findings that are verified for the first time."""
    assert state.round
    release_blockers(state, result.report, findings.refuted_by_a_verifier(result.report))
    report = findings.without_rewordings(state, result.report)
    state.use(report.thresholds)
    new = findings.reconcile(state, report, was_analyzed=result.was_analyzed, landmark=result.landmark_of)
    state.round.result, state.round.file_counts = findings.without_tracked(state, report), report.file_counts
    state.round.is_unfinished, state.round.is_waiting = False, result.is_waiting
    state.round.stopped_by_rejection, state.round.workflow_gates = result.was_rejected, []
    state.last_read = result.read or state.last_read
    if not result.has_failed:
        state.failure_streak = 0
    return new


def record_and_report(state: ReviewState, result: RoundResult) -> Report:
    """Records the result of the last round, and returns its report with the earlier findings and the outcome."""
    record_result(state, result)
    report = report_of(state)
    return report if result.report.files else report.model_copy(update={"summary": result.report.summary})


def record_unscheduled(result: RoundResult, state: ReviewState | None = None) -> Report:
    """Does the same for a review that `decide` did not start, such as one from the command line."""
    state = state or ReviewState()
    schedule.refresh(state, schedule.PullStatus(result.report.head, result.report.base))
    if not state.current:
        schedule.new_round(state)
    return record_and_report(state, result)


def record_needs(state: ReviewState, gates: Sequence[Gate], more_usd: float, cap_usd: float) -> None:
    """Records what the last round needs from a person to go on: answers to its workflow's gates, or more money."""
    assert state.round and state.round.result
    result = state.round.result
    state.round.workflow_gates, state.round.rest_usd = list(gates), more_usd
    if result.cap_is_too_low and more_usd <= cap_usd:  # Another attempt would get no more money than this one had.
        state.round.rest_usd, state.round.result = 0, result.model_copy(update={"notes": [_CAP_IS_TOO_LOW]})
