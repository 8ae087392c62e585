"""Defines the files of an evaluation: the cases, and what each arm (one way of reviewing) found in them."""

from typing import Literal

from pydantic import Field

from bot.data import Data, Record, digest
from bot.review.findings import Finding

SINGLE_CALL = "single call"
NO_VERIFIERS = "without verifiers"
Label = Literal["known", "real", "noise"]


class Case(Data):
    """A commit to review. `defect` describes the known bug that it added. A case without one counts as clean."""

    id: str
    subject: str | None = None
    base: str
    head: str
    fix: str | None = None
    fix_subject: str | None = None
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    defect: str | None = None


class CaseResult(Data):
    """The result of reviewing one case in one way."""

    case: str
    arm: str
    findings: list[Finding]
    minor: list[str] = Field(default_factory=list)
    """The ids of the findings that would not be posted inline."""
    complete: bool
    usd: float
    seconds: float


class Results(Record):
    format: Literal[1] = 1
    cases: list[Case]
    arms: dict[str, str] = Field(default_factory=dict)
    """A hash of each arm's settings. It keeps results from different settings apart."""
    trials: list[CaseResult] = Field(default_factory=list)
    labels: dict[str, Label] = Field(default_factory=dict)
    """The judge model's label for each finding, by `label_key`."""
    worth: dict[str, bool] = Field(default_factory=dict)
    """Whether the judge model thinks that the maintainers would fix a finding before merging, by `label_key`."""
    faults: dict[str, str] = Field(default_factory=dict)
    """A name for each finding's fault, by `label_key`. Findings that share a cause and a fix have the same one."""
    judge: str | None = None

    def label_keys(self, trial: CaseResult) -> list[str]:
        return [label_key(trial.case, finding) for finding in trial.findings]

    def is_judged(self, key: str, *, for_worth: bool) -> bool:
        """Says whether a finding has its label and, if asked, its worth and its fault, which older files lack."""
        return key in self.labels and (not for_worth or (key in self.worth and key in self.faults))


def label_key(case: str, finding: Finding) -> str:
    return f"{case} {digest(finding.place, finding.title, finding.explanation)[:12]}"
