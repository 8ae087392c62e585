"""How a pull request stands: the last round's result, as people's decisions have changed it."""

from bot.engine.events import Outcome, Usage
from bot.loop.state import Loop
from bot.review.report import Report, summarize


def outcome_of(loop: Loop) -> Outcome:
    current = loop.current
    if not current or not current.result or current.goes_on:
        return Outcome.WAITING
    if loop.blockers:
        return Outcome.BLOCKED
    if current.own_gates:
        return Outcome.WAITING
    if current.stopped_by_rejection:
        return Outcome.BLOCKED
    return Outcome.PASSED if current.result.complete and not loop.problem else Outcome.INCOMPLETE


def why_waiting(loop: Loop) -> str:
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


def report_of(loop: Loop) -> Report:
    result = loop.current.result if loop.current else None
    verified = [tracked.finding for tracked in loop.those("open")]
    number = loop.round.number if loop.round else 0
    common = {"outcome": outcome_of(loop), "verified": verified, "round": number, "block_on": loop.block_on}
    if not result:
        empty = {"run_id": "", "base": "", "uncertain": [], "refuted": [], "files": [], "notes": [], "seconds": 0}
        waiting = {"head": loop.head, "summary": why_waiting(loop), "complete": False, "over_budget": False}
        return Report.model_validate({**common, **empty, **waiting, "usage": Usage()})
    uncertain = [finding for finding in result.uncertain if not loop.is_dismissed(finding)]
    unread = len(result.unread)
    summary = summarize(len(verified), len(loop.blockers), len(uncertain), unread, not result.complete)
    return result.model_copy(update={**common, "uncertain": uncertain, "summary": summary})
