"""Decides whether a round is due, and counts rounds, failures and spending against their limits."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.review.thresholds import Thresholds
from bot.rounds import requested_runs
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import UserAction
from bot.rounds.stored.work import RequestedRun, Round

FAILURES_TO_PAUSE = 3


@dataclass(frozen=True)
class PullStatus:
    """The present state of a pull request on GitHub, or of a local branch."""

    head: str
    target: str
    draft: bool = False
    ended: Literal["merged", "closed"] | None = None
    changed_at: datetime | None = None
    """When something last happened on it, such as a push or a comment."""


@dataclass(frozen=True)
class RoundLimits:
    round_usd: float
    total_usd: float
    rounds: int
    total_setting: str = "maxPullRequestUsd"
    """The name of the setting that `total_usd` comes from."""


def refresh(state: ReviewState, status: PullStatus) -> None:
    """Records the present status. Gates and requests about another commit or base branch end."""
    if (status.head, status.target) != (state.head, state.target) or status.ended:
        state.gates, state.request = [], None
        requested_runs.end_all(state, status.head)
    if (status.head, status.target) != (state.head, state.target):
        state.skipped = None
    state.head, state.target, state.draft, state.ended = status.head, status.target, status.draft, status.ended


def check_merge_base(state: ReviewState, merge_base: str) -> None:
    """Ends the round if the change now starts at another commit, as after a force-push to the base branch."""
    if (current := state.current) and current.result and current.result.base != merge_base:
        current.is_outdated, state.override, state.gates = True, None, []


def wants_round(state: ReviewState, *, may_retry: bool) -> bool:
    """Says whether a round should run. With `may_retry`, one that failed is tried again."""
    if state.ended or state.request:
        return not state.ended
    if state.paused or state.closed_by or state.skipped:
        return False
    if current := state.current:
        return current.is_unfinished or (may_retry and current.failed and not state.overridden)
    return not state.draft


def pause_at_limit(state: ReviewState, limits: RoundLimits, *, is_new: bool = False) -> bool:
    """Pauses automatic rounds at a limit, and says whether it did. A person's request stops only for money."""
    is_new |= state.request is not None or state.current is None
    if is_new and limits.total_usd - state.spent_since_resume < min(0.25, limits.total_usd / 2):
        state.paused = f"Paused: it has reached its limit of ${limits.total_usd:g} (`{limits.total_setting}`)."
    elif state.request:
        return False
    elif is_new and state.paid_rounds >= limits.rounds:
        state.paused = f"Paused: it has reached its limit of {limits.rounds} rounds (`maxRounds`)."
    else:
        return pause_after_failures(state)
    state.request = None
    return True


def pause_after_failures(state: ReviewState) -> bool:
    """Pauses automatic rounds after too many failed attempts in a row, and says whether it did."""
    if state.failure_streak >= FAILURES_TO_PAUSE:
        state.paused = f"Paused: {state.failure_streak} attempts in a row did not finish."
    return state.failure_streak >= FAILURES_TO_PAUSE


def pause(state: ReviewState, reason: str) -> None:
    state.paused = reason


def resume(state: ReviewState) -> None:
    """Starts automatic rounds again, and resets what the limits count."""
    state.paused = state.closed_by = None
    state.failure_streak = state.paid_rounds = 0
    state.spent_since_resume = 0
    if state.current and state.current.failed:
        state.current.is_unfinished = True


def close(state: ReviewState, action: UserAction) -> None:
    state.closed_by, state.request = action, None


def begin_round(state: ReviewState, limits: RoundLimits, thresholds: Thresholds) -> Round:
    """Starts a new round, or continues the current one with the money that it has left."""
    current = state.current
    if state.request or not current:
        current = new_round(state, max(min(limits.round_usd, limits.total_usd - state.spent_since_resume), 0))
    if state.request and state.request.full:
        state.memory.clear()
        state.epoch += 1
    state.request, state.gates = None, []
    state.use(thresholds)
    current.is_unfinished = True
    # A job that is killed cannot report it, so each attempt counts as failed until its result is recorded.
    state.failure_streak += 1
    return current


def new_round(state: ReviewState, allowance: float = 0) -> Round:
    """Makes the next round the current one. Findings that were accepted on this commit stay accepted."""
    number = state.round.number + 1 if state.round else 1
    accepted = state.current.accepted if state.current else []
    state.round = Round(number=number, head=state.head, target=state.target, allowance=allowance, accepted=accepted)
    return state.round


def begin_step(state: ReviewState, *, is_review: bool) -> None:
    """Counts one run of an objective as a round. Like a round, it counts as failed until it has ended."""
    if is_review:
        new_round(state)
    state.paid_rounds += 1
    state.failure_streak += 1


def end_step(state: ReviewState, failures_in_a_row: int) -> None:
    state.failure_streak = failures_in_a_row


def count_free_round(state: ReviewState, current: Round, calls: int) -> None:
    """Counts a round whose models cost nothing, which `charge` does not see. No other limit would end such rounds."""
    state.paid_rounds += calls > 0 and current.spent == 0 and current.result is None


def charge(state: ReviewState, usd: float, spender: Round | RequestedRun | None = None) -> None:
    """Adds to the spending. A negative amount gives back what was reserved and not spent."""

    def plus(spent: float) -> float:
        return max(round(spent + usd, 9), 0)

    state.spent, state.spent_since_resume = plus(state.spent), plus(state.spent_since_resume)
    if isinstance(spender, Round):
        state.paid_rounds += (plus(spender.spent) > 0) - (spender.spent > 0)
    if spender:
        spender.spent = plus(spender.spent)
