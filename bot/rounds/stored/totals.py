"""The figures of a pull request that `stats` adds up."""

from datetime import date
from typing import Annotated

from pydantic import AwareDatetime, Field, NonNegativeInt

from bot.data import Data
from bot.review.findings import Severity
from bot.rounds.stored.tracked import FindingStatus

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class FirstComment(Data):
    """When the first review of a pull request ended, and how long people had waited for it."""

    at: AwareDatetime
    seconds: Amount


class FindingKind(Data):
    """What findings are counted by. A part that is not known is empty."""

    status: FindingStatus
    severity: Severity | None = None
    category: str = ""
    rule: str = ""
    found_on: date | None = None
    thumbs_down: bool = False


class Totals(Data):
    """What a pull request has cost, and what became of its findings."""

    spent_by_day: dict[date, Amount] = Field(default_factory=dict)
    spent_undated: Amount = 0
    """The dollars whose day is not known."""
    first_comment: FirstComment | None = None
    counts: list[tuple[FindingKind, NonNegativeInt]] = Field(default_factory=list)
    """How many findings there are of each kind. Uncertain ones are not counted."""
