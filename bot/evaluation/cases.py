"""The files of an evaluation: its cases, and what each way of reviewing found in them."""

from typing import Literal

from pydantic import Field

from bot.data import Data, Record, digest
from bot.review.findings import Finding

SINGLE_CALL = "single call"
NO_VERIFIERS = "without verifiers"
Label = Literal["known", "real", "noise"]


class Case(Data):
    """A commit to review. With a `defect` it brought in a known bug; without, none was ever traced to it."""

    id: str
    base: str
    head: str
    fix: str | None = None
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    defect: str | None = None


class Trial(Data):
    case: str
    arm: str
    """The way of reviewing."""
    findings: list[Finding]
    complete: bool
    usd: float
    seconds: float


class Results(Record):
    format: Literal[1] = 1
    cases: list[Case]
    arms: dict[str, str] = Field(default_factory=dict)
    """A digest of each arm's settings, so that results from other settings are not mixed in."""
    trials: list[Trial] = Field(default_factory=list)
    labels: dict[str, Label] = Field(default_factory=dict)
    """A judge model's, by `label_key`."""
    judge: str | None = None


def label_key(case: str, finding: Finding) -> str:
    return f"{case} {digest(finding.place, finding.title, finding.explanation)[:12]}"
