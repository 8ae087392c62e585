"""How a pull request stands: the last round's result, as people's decisions have changed it."""

from bot.data import Json
from bot.engine.events import Outcome, Usage
from bot.review.report import Report, summarize
from bot.rounds.schedule import FAILURES_TO_PAUSE
from bot.rounds.state import Override, ReviewState


def outcome_of(loop: ReviewState) -> Outcome:
    """Gives the outcome that the comment, the status and the exit code all show."""
    ended = loop.current if loop.current and not loop.current.goes_on else None
    result = ended.result if ended else None
    if not (result or loop.problem or loop.overridden or _is_given_up(loop)):
        return Outcome.WAITING
    if loop.blockers:
        return Outcome.BLOCKED
    if loop.current and loop.current.own_gates and not loop.problem:
        return Outcome.WAITING
    if loop.current and loop.current.stopped_by_rejection:
        return Outcome.BLOCKED
    if loop.unsettled:
        return Outcome.INCOMPLETE
    return Outcome.PASSED if loop.overridden or _is_complete(loop) else Outcome.INCOMPLETE


def override_in_force(loop: ReviewState) -> Override | None:
    """Gives the override if the commit passes only because of it."""
    override = loop.overridden
    if not override or outcome_of(loop) is not Outcome.PASSED:
        return None
    is_needed = any(tracked.finding.id in override.unsettled for tracked in loop.those("uncertain"))
    return override if is_needed or not _is_complete(loop) else None


def _is_given_up(loop: ReviewState) -> bool:
    """Says whether the attempts at this commit were cut short so often that no more are made."""
    return bool(loop.current and loop.paused and loop.failure_streak >= FAILURES_TO_PAUSE)


def _is_complete(loop: ReviewState) -> bool:
    current = loop.current
    return bool(current and current.result and current.result.complete and not current.goes_on and not loop.problem)


def why_waiting(loop: ReviewState) -> str:
    """In Markdown."""
    if loop.gates:
        return "A maintainer's decision is needed."
    if loop.ended:
        return "The last commit was not reviewed."
    if loop.paused or loop.closed_by:
        return "This commit is not reviewed while automatic rounds are stopped. `/dagflow review` reviews it once."
    if loop.draft:
        return "A draft is reviewed once it is marked ready, or on `/dagflow review`."
    return "This commit has not been reviewed yet. `/dagflow review` starts a review."


def report_of(loop: ReviewState) -> Report:
    """Gives the last round's report, with the findings that earlier rounds left open and with people's decisions."""
    result = (loop.current.result if loop.current else None) or _no_result(loop)
    verified = [tracked.finding for tracked in loop.those("open")]
    uncertain = [tracked.finding for tracked in loop.those("uncertain")]
    uncertain += [each for each in result.uncertain if each not in uncertain and not loop.is_dismissed(each)]
    counts = summarize(len(verified), len(loop.blockers), len(uncertain), len(result.unread), not result.complete)
    return result.model_copy(
        update={
            "outcome": outcome_of(loop),
            "summary": _summary(loop, counts),
            "verified": verified,
            "uncertain": uncertain,
            "fixed": [tracked.finding for tracked in loop.those("fixed") if tracked.fixed_in == result.head],
            "dismissed": [tracked.finding for tracked in loop.those("dismissed")],
            "round": loop.round.number if loop.round else 0,
            "block_on": loop.block_on,
        }
    )


def _summary(loop: ReviewState, counts: str) -> str:
    override = override_in_force(loop)
    overridden = f"Incomplete, and overridden by {override.by}. " if override else ""
    if loop.problem or (_is_given_up(loop) and not (loop.current and loop.current.result)):
        return f"{overridden}dagflow could not finish."
    if loop.current and loop.current.result:
        return f"{overridden}{counts}"
    return overridden.strip() or why_waiting(loop)


def _no_result(loop: ReviewState) -> Report:
    lists: Json = {"verified": [], "uncertain": [], "refuted": [], "files": [], "notes": []}
    run = {"run_id": "", "base": "", "head": loop.head, "usage": Usage(), "seconds": 0, "block_on": loop.block_on}
    ending = {"outcome": Outcome.WAITING, "summary": "", "complete": False, "over_budget": False}
    return Report.model_validate({**lists, **run, **ending})
