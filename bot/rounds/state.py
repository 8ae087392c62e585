"""All that is known about one pull request between jobs."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from bot.data import Data, Json, Record
from bot.review.findings import Commits, Finding, Severity, at_least
from bot.review.report import Report

FORMAT = 1
FindingStatus = Literal["open", "uncertain", "fixed", "dismissed"]


class Anchor(Data):
    """Where an inline comment can go in the diff of one commit."""

    sha: str
    start_line: int
    line: int
    side: Literal["LEFT", "RIGHT"]


class SeverityRise(Record):
    """A rise in a finding's severity. A dismissal that was written before it was shown does not cover it."""

    was: Severity
    published_at: datetime | None = None


class TrackedFinding(Record):
    finding: Finding
    landmark: Json = None
    sha: str
    """The commit that its line numbers refer to."""
    fixed_in: str | None = None
    raised: SeverityRise | None = None
    anchor: Anchor | None = None
    """Set while its inline comment is still to be posted."""
    thread_shows: FindingStatus | None = None
    """None if it has no thread."""


class UserAction(Data):
    """Who did something, when, and on which commit."""

    by: str
    at: datetime
    sha: str
    note: str = ""


class Dismissal(UserAction):
    severity: Severity | None
    """Of the finding when it was dismissed. None if that was lost with the state."""


class Gate(Record):
    id: str
    node: str
    reason: str
    published_at: datetime | None = None
    approval_schema: Json = None
    auto_after_sec: float | None = None
    diff: str = ""
    """The patch that an approval would let out."""
    notes: list[str] = Field(default_factory=list)


class Decision(UserAction):
    gate: str
    node: str
    approved: bool
    data: dict[str, Json] = Field(default_factory=dict)
    automatic: bool = False


class Override(Decision):
    """A person's decision that an incomplete review of one commit may pass."""

    target: str
    unsettled: list[str]
    """The uncertain findings that they were shown. It covers no others."""


class ReviewRequest(UserAction):
    full: bool = False
    admits: bool = False
    """It also stands for approving an outsider's commit."""


class Round(Record):
    number: int
    head: str
    target: str
    """The base branch."""
    allowance: float
    top_ups: int = 0
    spent: float = 0
    result: Report | None = None
    """Without its verified findings, which are tracked across rounds."""
    file_counts: str = ""
    rest_usd: int | float = 0
    """If the money ran out, about how much more it needs."""
    goes_on: bool = True
    """It was begun and has not ended, or a person's decision lets it continue."""
    own_gates: list[Gate] = Field(default_factory=list)
    """Where the team's own workflow stopped."""
    stopped_by_rejection: bool = False
    accepted: list[str] = Field(default_factory=list)
    is_outdated: bool = False
    """The base branch was rewritten, so the same head is now another change."""

    @property
    def failed(self) -> bool:
        result = self.result
        return result is not None and not (
            result.complete or result.over_budget or self.own_gates or self.stopped_by_rejection
        )


class Response(Data):
    """What is owed to a command: a reaction, or a reply."""

    comment: int
    thread: int | None
    reaction: str | None = None
    text: str = ""
    then: Literal["status", "gates"] | None = None
    """Added when it is sent, so that it tells how things stand by then."""
    suggestions: list[Json] = Field(default_factory=list)
    part: str = ""
    """Tells apart the replies to one comment, where there are several over time."""

    @property
    def key(self) -> str:
        return f"{self.comment}{self.part}"


class RequestedRun(Record):
    """A workflow that someone asked for, beside the rounds. It is about one commit."""

    workflow: str
    findings: list[str]
    sha: str
    asked_in: int
    answer_to: int
    """The comment that last moved it on."""
    thread: int | None
    is_due: bool = True
    attempts: int = 0
    replies: int = 0
    spent: float = 0
    gates: list[Gate] = Field(default_factory=list)
    memory: dict[str, Json] = Field(default_factory=dict)
    approval: Decision | None = None
    """The last time that a person approved its patch."""
    commit: str | None = None
    """Set before it is pushed, so that the next job knows the new head for its own."""
    refusal: str | None = None
    """Why the push failed."""

    def reply(self, text: str, **more: Json) -> Response:
        self.replies += 1
        part = f".{self.workflow}.{self.replies}"
        return Response(comment=self.answer_to, thread=self.thread, text=text, part=part, **more)


class ReviewState(Record):
    format: int = FORMAT
    name: str = ""
    head: str = ""
    target: str = ""
    draft: bool = False
    ended: Literal["merged", "closed"] | None = None
    """How the pull request itself ended."""
    closed_by: UserAction | None = None
    paused: str | None = None
    """Why."""
    problem: str | None = None
    """An error that only a person can put right."""
    rebuilt: bool = False
    focus: str = ""
    block_on: Severity = "high"

    request: ReviewRequest | None = None
    round: Round | None = None
    spent: float = 0
    paid_rounds: int = 0
    spent_since_resume: float = 0
    """With `paid_rounds`, what the limits count. `resume` sets both back."""
    failure_streak: int = 0

    findings: dict[str, TrackedFinding] = Field(default_factory=dict)
    dismissals: dict[str, Dismissal] = Field(default_factory=dict)
    gates: list[Gate] = Field(default_factory=list)
    gates_ever: int = 0
    errands: list[RequestedRun] = Field(default_factory=list)
    decisions: list[Decision] = Field(default_factory=list)
    override: Override | None = None
    last_read: Commits | None = None
    """The change as reviewers last read it. The next round looks for what has been taken back since."""

    handled: list[int] = Field(default_factory=list)
    """Comments whose commands were dealt with."""
    outbox: list[Response] = Field(default_factory=list)
    check: str = ""
    """The commit of the check run that was last posted, and a digest of it."""
    reported_on: list[str] = Field(default_factory=list)
    """The commits whose status or check run may show this pull request's outcome. Others may share them."""
    epoch: int = 0
    """Counts the times that everything was to be read again."""
    memory: dict[str, Json] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _with_its_doubts(self) -> Self:
        """A stored state may hold an uncertain finding that would block only in its round's result."""
        if self.round and (result := self.round.result):
            for finding in result.would_block:
                self.findings.setdefault(finding.id, TrackedFinding(finding=finding, sha=result.head))
        return self

    @property
    def current(self) -> Round | None:
        """The last round, if it is about the pull request as it is now."""
        last = self.round
        return last if last and (last.head, last.target) == (self.head, self.target) and not last.is_outdated else None

    @property
    def overridden(self) -> Override | None:
        """The override, if it is about the pull request as it is now."""
        override = self.override
        return override if override and (override.sha, override.target) == (self.head, self.target) else None

    @property
    def on_show(self) -> list[Gate | SeverityRise]:
        """What a person's command counts for only if it was written after this was published."""
        return [*self.gates, *(tracked.raised for tracked in self.findings.values() if tracked.raised)]

    def decision_on(self, gate: str) -> Decision | None:
        return next((each for each in self.decisions if (each.gate, each.sha) == (gate, self.head)), None)

    def status_of(self, tracked: TrackedFinding) -> FindingStatus:
        if self.is_dismissed(tracked.finding):
            return "dismissed"
        if tracked.fixed_in:
            return "fixed"
        verification = tracked.finding.verification
        return "uncertain" if verification and verification.status == "uncertain" else "open"

    def is_dismissed(self, finding: Finding) -> bool:
        dismissal = self.dismissals.get(finding.id)
        return dismissal is not None and at_least(dismissal.severity or "critical", finding.severity)

    def those(self, status: FindingStatus) -> list[TrackedFinding]:
        return [tracked for tracked in self.findings.values() if self.status_of(tracked) == status]

    @property
    def blockers(self) -> list[str]:
        """The ids of the verified findings that block, and that nobody has accepted."""
        return self._grave_enough("open", self.current.accepted if self.current else [])

    @property
    def unsettled(self) -> list[str]:
        """The ids of the uncertain findings that would block, and that nobody has let pass."""
        accepted = self.current.accepted if self.current else []
        return self._grave_enough("uncertain", [*accepted, *(self.overridden.unsettled if self.overridden else [])])

    def _grave_enough(self, status: FindingStatus, waived: list[str]) -> list[str]:
        findings = (tracked.finding for tracked in self.those(status))
        return [each.id for each in findings if at_least(each.severity, self.block_on) and each.id not in waived]

    def charge(self, usd: float) -> None:
        self.spent, self.spent_since_resume = (
            max(round(each + usd, 9), 0) for each in (self.spent, self.spent_since_resume)
        )
