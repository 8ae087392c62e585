"""Spreads a pull request's totals over days, so that the figures of adjoining periods add up."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple, cast

from bot.rounds.stored.totals import FindingKind, Totals

Fate = Literal["fixed", "dismissed", "withdrawn", "merged_open", "closed_open", "open"]
"""What became of a finding. `merged_open` and `closed_open` were open when their pull request ended."""


class Counted(NamedTuple):
    day: date
    fate: Fate
    kind: FindingKind
    number: int


@dataclass(frozen=True)
class DatedTotals:
    repository: str
    number: int
    ended: Literal["merged", "closed"] | None
    first_day: date
    """The day that stands in where the totals have none, as those of earlier versions do not."""
    totals: Totals

    def spending(self) -> dict[date, float]:
        days = dict(self.totals.spent_by_day)
        if undated := self.totals.spent_undated:
            days[self.first_day] = days.get(self.first_day, 0) + undated
        return days

    def findings(self) -> Iterator[Counted]:
        for kind, number in self.totals.counts:
            fate = f"{self.ended}_open" if kind.status == "open" and self.ended else kind.status
            if fate != "uncertain":
                yield Counted(kind.found_on or self.first_day, cast(Fate, fate), kind, number)

    def days(self) -> set[date]:
        """Returns the days on which dagflow worked on it."""
        first = [self.totals.first_comment.at.date()] if self.totals.first_comment else []
        return {*self.spending(), *(counted.day for counted in self.findings()), *first}
