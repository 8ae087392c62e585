"""Notes in the state when money was spent and findings were reported. Only statistics read these notes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime

from bot.data import clip
from bot.review.findings import Finding
from bot.review.render.markdown import is_rule
from bot.rounds.state import ReviewState
from bot.rounds.stored.totals import FirstComment, Totals


def note_spending(state: ReviewState, usd: float, today: date) -> None:
    """Adds to a day's spending. What is given back after midnight is taken off the day on which it was reserved."""
    for day in sorted({today, *state.spent_by_day}, reverse=True) if usd < 0 else [today]:
        total = round(state.spent_by_day.get(day, 0) + usd, 9)
        state.spent_by_day[day], usd = max(total, 0), min(total, 0)


@contextmanager
def noting_round(state: ReviewState, due_at: datetime, now: Callable[[], datetime]) -> Iterator[None]:
    """Dates the findings that a round adds, and notes how long the first review took."""
    known, is_first = set(state.findings), not (state.first_comment or state.last_read or state.rebuilt)
    yield
    at = now()
    for name, tracked in state.findings.items():
        if name not in known:
            tracked.found_on, tracked.rule = at.date(), rule_of(tracked.finding)
    if is_first and state.last_read and state.round and (result := state.round.result):
        state.first_comment = FirstComment(at=at, seconds=round(max((at - due_at).total_seconds(), result.seconds), 1))


def keep_lost_totals(state: ReviewState, lost: Totals | None) -> None:
    """Gives a new state the totals of the one that it replaces, so that what was spent goes on counting."""
    state.lost_totals = lost


def rule_of(finding: Finding) -> str:
    """Returns the file and the line of the team's rule that a finding rests on, or "" if there is none."""
    quotes = (quote for quote in finding.evidence if finding.category == "team-rule" and is_rule(quote, finding))
    return next((f"{clip(quote.path, 200)}:{quote.line}" for quote in quotes), "")
