"""Works out the outcome of a review from its last round, its earlier findings and people's decisions."""

from bot.data import Json, count
from bot.engine.events import Outcome, Usage
from bot.review.render.wording import counts_line
from bot.review.report import Report
from bot.rounds.dismissed import who_dismissed_what
from bot.rounds.schedule import FAILURES_TO_PAUSE
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Override


def outcome_of(state: ReviewState) -> Outcome:
    """Returns the outcome. The comment, the status, the exit code and the run pages all take it from here."""
    if is_skipped(state):
        return Outcome.PASSED
    ended = state.current if state.current and not state.current.is_unfinished else None
    result = ended.result if ended else None
    if not (result or state.problem or state.overridden or _is_given_up(state)):
        return Outcome.WAITING
    if state.blockers:
        return Outcome.BLOCKED
    if state.current and (state.current.workflow_gates or state.current.is_waiting) and not state.problem:
        return Outcome.WAITING
    if state.current and state.current.stopped_by_rejection:
        return Outcome.BLOCKED
    if state.unsettled:
        return Outcome.INCOMPLETE
    return Outcome.PASSED if state.overridden or _is_complete(state) else Outcome.INCOMPLETE


def is_skipped(state: ReviewState) -> bool:
    """Says whether the head passes without a review, because of the config's `skip`."""
    return bool(state.skipped and not state.problem)


def override_in_force(state: ReviewState) -> Override | None:
    """Returns the override if the commit passes only because of it."""
    override = state.overridden
    if not override or outcome_of(state) is not Outcome.PASSED:
        return None
    is_needed = any(tracked.finding.id in override.unsettled for tracked in state.findings_with("uncertain"))
    return override if is_needed or not _is_complete(state) else None


def _is_given_up(state: ReviewState) -> bool:
    """Says whether the attempts at this commit were cut short so often that no more are made."""
    return bool(state.current and state.paused and state.failure_streak >= FAILURES_TO_PAUSE)


def _is_complete(state: ReviewState) -> bool:
    current = state.current
    return bool(
        current and current.result and current.result.complete and not current.is_unfinished and not state.problem
    )


def why_waiting(state: ReviewState) -> str:
    """Says in Markdown what the review waits for."""
    if state.gates:
        return "A maintainer's decision is needed."
    if state.ended:
        return "The last commit was not reviewed."
    if state.paused or state.closed_by:
        return "This commit is not reviewed while automatic rounds are stopped. `/dagflow review` reviews it once."
    if state.draft:
        return "A draft is reviewed once it is marked ready."
    return "This commit has not been reviewed yet. `/dagflow review` starts a review."


def report_of(state: ReviewState) -> Report:
    """Returns the last round's report, with the findings that earlier rounds left open and with people's decisions."""
    result = (state.current.result if state.current else None) or _no_result(state)
    verified = [tracked.finding for tracked in state.findings_with("open")]
    uncertain = [tracked.finding for tracked in state.findings_with("uncertain")]
    uncertain += [each for each in result.uncertain if each not in uncertain and not state.is_dismissed(each)]
    report = result.model_copy(
        update={
            "outcome": outcome_of(state),
            "verified": verified,
            "uncertain": uncertain,
            "preexisting": [finding for finding in result.preexisting if not state.is_dismissed(finding)],
            "fixed": [tracked.finding for tracked in state.findings_with("fixed") if tracked.fixed_in == result.head],
            "dismissed": [tracked.finding for tracked in state.findings_with("dismissed")],
            "round": state.round.number if state.round else 0,
            **dict(state.thresholds),
        }
    )
    counts = " ".join(
        [counts_line(report, len(state.blockers)), *who_dismissed_what(state, report), *_withdrawn(state)]
    )
    return report.model_copy(update={"summary": _summary(state, counts)})


def _withdrawn(state: ReviewState) -> list[str]:
    number = len(state.findings_with("withdrawn"))
    return [f"{count(number, 'finding')} withdrawn after an objection."] if number else []


def _summary(state: ReviewState, counts: str) -> str:
    if is_skipped(state):
        return f"Skipped by the config: {state.skipped}."
    override = override_in_force(state)
    overridden = f"Incomplete, and overridden by {override.by}. " if override else ""
    if state.problem or (_is_given_up(state) and not (state.current and state.current.result)):
        return f"{overridden}dagflow could not finish."
    if state.current and state.current.result:
        return f"{overridden}{counts}"
    return overridden.strip() or why_waiting(state)


def _no_result(state: ReviewState) -> Report:
    lists: Json = {"verified": [], "uncertain": [], "refuted": [], "files": [], "notes": []}
    run = {"run_id": "", "base": "", "head": state.head, "usage": Usage(), "seconds": 0, "block_on": state.block_on}
    ending = {"outcome": Outcome.WAITING, "summary": "", "complete": False, "over_budget": False}
    return Report.model_validate({**lists, **run, **ending})
