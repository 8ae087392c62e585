"""The state of a review across rounds: all that is stored about a pull request or a local branch between jobs.

Only `bot.rounds` changes it. The JSON keys and the defaults are part of the stored format.
"""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from bot.data import Json, Record
from bot.engine.feedback import Feedback
from bot.review.findings import Commits, Finding, Severity, at_least
from bot.review.thresholds import Area, BlockOn, StoresThresholds, Thresholds
from bot.rounds.stored.actions import Decision, Dismissal, Override, Reopening, ReviewRequest, UserAction, Withdrawal
from bot.rounds.stored.totals import FirstComment, Totals
from bot.rounds.stored.tracked import FindingStatus, TrackedFinding
from bot.rounds.stored.work import Gate, RequestedRun, Response, Round

FORMAT = 1


class ReviewState(Record, StoresThresholds):
    format: int = FORMAT
    name: str = ""
    """The Action's input `name`, which tells two dagflow jobs on one pull request apart."""
    head: str = ""
    target: str = ""
    """The base branch."""
    draft: bool = False
    skipped: str | None = None
    """Why the config lets the head pass without a review."""
    author_may_decide: bool = True
    """Whether the author may dismiss a finding. If not, the comments do not tell them to."""
    ended: Literal["merged", "closed"] | None = None
    closed_by: UserAction | None = None
    """Who gave `/dagflow close`."""
    paused: str | None = None
    """Why automatic rounds are paused."""
    problem: str | None = None
    """An error that stopped the last job."""
    rebuilt: bool = False
    """Whether the state was lost, and made again from the pull request's comments."""
    focus: str = ""
    block_on: BlockOn = "high"
    comment_on: Severity = "low"
    areas: list[Area] = Field(default_factory=list)
    """The parts of the tree that have other thresholds."""
    advisory_for: list[str] = Field(default_factory=list)
    """The head and the base branch, if their change is known to touch only files under `blockOn: never`."""

    request: ReviewRequest | None = None
    round: Round | None = None
    spent: float = 0
    paid_rounds: int = 0
    spent_since_resume: float = 0
    """The spending that counts against `maxPullRequestUsd`. `resume` resets it, and `paid_rounds` too."""
    failure_streak: int = 0
    spent_by_day: dict[date, float] = Field(default_factory=dict)
    """A pull request's `spent`, for each UTC day on which something ran. Older states have it only in part."""
    first_comment: FirstComment | None = None
    lost_totals: Totals | None = None
    """The totals of an earlier state that was lost, as after a change of key."""

    findings: dict[str, TrackedFinding] = Field(default_factory=dict)
    dismissals: dict[str, Dismissal] = Field(default_factory=dict)
    withdrawals: dict[str, Withdrawal] = Field(default_factory=dict)
    reopenings: dict[str, Reopening] = Field(default_factory=dict)
    hearings: dict[str, str] = Field(default_factory=dict)
    """For each blocker, the last commit on which verifiers heard an objection to it."""
    listening_since: datetime | None = None
    """Plain replies from before this time get no answer."""
    gates: list[Gate] = Field(default_factory=list)
    gates_ever: int = 0
    """How many gates have been opened. After the first, an approval must name its gate."""
    requested_runs: list[RequestedRun] = Field(default_factory=list, alias="errands")
    decisions: list[Decision] = Field(default_factory=list)
    feedback: dict[str, list[Feedback]] = Field(default_factory=dict)
    """For each requested workflow, what has gone wrong since it last passed. Its next run is told."""
    override: Override | None = None
    last_read: Commits | None = None
    """The change as reviewers last read it. The next round looks for what has been reverted since."""

    handled: list[int] = Field(default_factory=list)
    """The comments whose commands have been applied."""
    outbox: list[Response] = Field(default_factory=list)
    check: str = ""
    """The commit of the check run that was last posted, and a digest of that check run."""
    reported_on: list[str] = Field(default_factory=list)
    """The commits whose status or check run may show this pull request's outcome."""
    epoch: int = 0
    """The number of times that `review full` emptied the cache."""
    memory: dict[str, Json] = Field(default_factory=dict)
    """The cache of reviewers' and verifiers' results."""

    @model_validator(mode="after")
    def _track_uncertain_blockers(self) -> Self:
        """Tracks uncertain findings that would block. A stored state may hold them only in its round's result."""
        if self.round and (result := self.round.result):
            for finding in result.would_block:
                self.findings.setdefault(finding.id, TrackedFinding(finding=finding, sha=result.head))
        return self

    @property
    def is_advisory(self) -> bool:
        """Says whether the check passes whatever the outcome, because nothing in the change can block."""
        is_covered = self.thresholds.is_advisory or self.advisory_for == [self.head, self.target]
        return is_covered and not (self.blockers or self.unsettled)

    def use(self, thresholds: Thresholds) -> None:
        if thresholds != self.thresholds:
            self.advisory_for = []
        self.block_on, self.comment_on, self.areas = thresholds.block_on, thresholds.comment_on, thresholds.areas

    @property
    def current(self) -> Round | None:
        """Returns the last round, if it is about the present head and base branch."""
        last = self.round
        return last if last and (last.head, last.target) == (self.head, self.target) and not last.is_outdated else None

    @property
    def overridden(self) -> Override | None:
        """Returns the override, if it is about the present head and base branch."""
        override = self.override
        return override if override and (override.sha, override.target) == (self.head, self.target) else None

    def decision_on(self, gate: str) -> Decision | None:
        return next((each for each in self.decisions if (each.gate, each.sha) == (gate, self.head)), None)

    def status_of(self, tracked: TrackedFinding) -> FindingStatus:
        if self.is_dismissed(tracked.finding):
            return "dismissed"
        if tracked.finding.id in self.withdrawals:
            return "withdrawn"
        if tracked.fixed_in:
            return "fixed"
        verification = tracked.finding.verification
        return "uncertain" if verification and verification.status == "uncertain" else "open"

    def is_dismissed(self, finding: Finding) -> bool:
        dismissal = self.dismissals.get(finding.id)
        return dismissal is not None and at_least(dismissal.severity or "critical", finding.severity)

    def findings_with(self, *statuses: FindingStatus) -> list[TrackedFinding]:
        return [each for status in statuses for each in self.findings.values() if self.status_of(each) == status]

    @property
    def blockers(self) -> list[str]:
        """Returns the ids of the verified findings that block, and that nobody has accepted."""
        return self._blocking("open")

    @property
    def unsettled(self) -> list[str]:
        """Returns the ids of the uncertain findings that would block, and that nobody has accepted or overridden."""
        return self._blocking("uncertain", self.overridden.unsettled if self.overridden else ())

    def _blocking(self, status: FindingStatus, overridden: Sequence[str] = ()) -> list[str]:
        waived = [*(self.current.accepted if self.current else []), *overridden]
        findings = (tracked.finding for tracked in self.findings_with(status))
        return [each.id for each in findings if self.thresholds.blocks(each) and each.id not in waived]
