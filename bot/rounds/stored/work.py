"""The work on a review: its rounds, its requested runs, the gates that they wait at, and the replies still to post."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from bot.data import Data, Json, Record
from bot.review.report import Report
from bot.rounds.stored.actions import Decision


class Gate(Record):
    """A question that waits for a person's decision."""

    id: str
    node: str
    reason: str
    published_at: datetime | None = None
    approval_schema: Json = None
    auto_after_sec: float | None = None
    diff: str = ""
    """The patch that is pushed if the gate is approved."""
    notes: list[str] = Field(default_factory=list)


class Round(Record):
    """One review of one commit."""

    number: int
    head: str
    target: str
    """The base branch."""
    allowance: float
    """The dollars that it may spend."""
    top_ups: int = 0
    spent: float = 0
    result: Report | None = None
    """Its report, without the findings that the state tracks."""
    file_counts: str = ""
    rest_usd: int | float = 0
    """About how many more dollars it needs, if its money ran out."""
    is_unfinished: bool = Field(True, alias="goesOn")
    """Whether it has begun and not ended, or a person's decision lets it continue."""
    workflow_gates: list[Gate] = Field(default_factory=list, alias="ownGates")
    """The `human_gate` nodes at which the reviewing workflow stopped."""
    is_waiting: bool = False
    """Whether its run stopped to wait for a person."""
    stopped_by_rejection: bool = False
    accepted: list[str] = Field(default_factory=list)
    is_outdated: bool = False
    """Whether the base branch was rewritten, so that the same head is now another change."""

    @property
    def failed(self) -> bool:
        """Says whether it ended early for a reason that might be gone at the next attempt."""
        result = self.result
        return result is not None and not (
            result.complete or result.over_budget or self.workflow_gates or self.stopped_by_rejection
        )


class RequestedRun(Record):
    """A workflow that someone started on one commit with `/dagflow run` or `/dagflow fix`."""

    workflow: str
    findings: list[str]
    inputs: dict[str, Json] = Field(default_factory=dict)
    """The inputs that the person gave, as they wrote them."""
    sha: str
    asked_in: int
    answer_to: int
    """The comment that started it or last answered one of its gates."""
    thread: int | None
    is_due: bool = True
    attempts: int = 0
    replies: int = 0
    spent: float = 0
    gates: list[Gate] = Field(default_factory=list)
    memory: dict[str, Json] = Field(default_factory=dict)
    """Its agents' answers. After a gate the workflow runs again from the start, and reuses these."""
    approval: Decision | None = None
    """The latest approval of its patch."""
    commit: str | None = None
    """Its patch as a commit. This is saved before the push, so that the next job recognizes the new head."""
    refusal: str | None = None
    """Why the push failed."""


class Response(Data):
    """A reaction or a reply to a command, which is still to be posted."""

    comment: int
    thread: int | None
    reaction: str | None = None
    text: str = ""
    then: Literal["status", "gates"] | None = None
    """What is added to the text when it is posted, so that the reply is up to date."""
    suggestions: list[Json] = Field(default_factory=list)
    part: str = ""
    """A suffix that tells several replies to one comment apart."""

    @property
    def key(self) -> str:
        return f"{self.comment}{self.part}"
