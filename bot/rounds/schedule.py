"""What is due: whether a round should run, and with how much money."""

from dataclasses import dataclass
from typing import Literal

from bot.rounds.state import ReviewRequest, ReviewState, Round

FAILURES_TO_PAUSE = 3


@dataclass(frozen=True)
class RoundLimits:
    round_usd: float
    total_usd: float
    rounds: int
    total_is_called: str = "maxPullRequestUsd"


def look_at(
    loop: ReviewState, head: str, target: str, *, draft: bool, ended: Literal["merged", "closed"] | None
) -> None:
    """Takes in the pull request as it is now. What was asked about another commit, or another base, lapses."""
    if (head, target) != (loop.head, loop.target) or ended:
        loop.gates, loop.request = [], None
        _end_errands(loop, head)
    loop.head, loop.target, loop.draft, loop.ended = head, target, draft, ended


def look_at_the_merge_base(loop: ReviewState, base: str) -> None:
    """Ends the round if the change now starts at another commit, as after a force-push to the base branch."""
    if (current := loop.current) and current.result and current.result.base != base:
        current.is_outdated, loop.override, loop.gates = True, None, []


def _end_errands(loop: ReviewState, head: str) -> None:
    for errand in loop.errands:
        if errand.commit == head:
            loop.outbox.append(errand.reply(f"Pushed {head[:7]}.", then="status"))
            # A token's push starts no job, so the round that confirms it is asked for here.
            approval = errand.approval or loop.decisions[-1]
            loop.request = ReviewRequest(by=approval.by, at=approval.at, sha=head, admits=True)
        elif errand.is_due:
            loop.outbox.append(errand.reply("The pull request changed meanwhile, so nothing was done. Ask again."))
    loop.errands = []


def wants_round(loop: ReviewState, *, may_retry: bool) -> bool:
    """`may_retry` lets a round that failed be tried again, as when someone re-runs its job."""
    if loop.ended or loop.request:
        return not loop.ended
    if loop.paused or loop.closed_by:
        return False
    if current := loop.current:
        return current.goes_on or (may_retry and current.failed and not loop.overridden)
    return not loop.draft


def stop_at_limit(loop: ReviewState, limits: RoundLimits, *, is_new: bool = False) -> bool:
    """Pauses the loop if a limit says so. A person's request passes every limit but the one on money."""
    is_new |= loop.request is not None or loop.current is None
    if is_new and limits.total_usd - loop.spent_since_resume < min(0.25, limits.total_usd / 2):
        loop.paused = f"Paused: it has reached its limit of ${limits.total_usd:g} (`{limits.total_is_called}`)."
    elif loop.request:
        return False
    elif is_new and loop.paid_rounds >= limits.rounds:
        loop.paused = f"Paused: it has reached its limit of {limits.rounds} rounds (`maxRounds`)."
    else:
        return stop_at_failures(loop)
    loop.request = None
    return True


def stop_at_failures(loop: ReviewState) -> bool:
    if loop.failure_streak >= FAILURES_TO_PAUSE:
        loop.paused = f"Paused: {loop.failure_streak} attempts in a row did not finish."
    return loop.failure_streak >= FAILURES_TO_PAUSE


def begin_round(loop: ReviewState, limits: RoundLimits) -> Round:
    """A new round, or the current one again with what is left of its money."""
    current = loop.current
    if loop.request or not current:
        allowance = max(min(limits.round_usd, limits.total_usd - loop.spent_since_resume), 0)
        number = loop.round.number + 1 if loop.round else 1
        accepted = current.accepted if current else []
        current = Round(number=number, head=loop.head, target=loop.target, allowance=allowance, accepted=accepted)
    if loop.request and loop.request.full:
        loop.memory.clear()
        loop.epoch += 1
    loop.round, loop.request = current, None
    current.goes_on = True
    loop.failure_streak += 1  # Until it proves otherwise: an attempt that is killed cannot report.
    return current
