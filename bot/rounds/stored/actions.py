"""What people have done on a review: who, when, and on which commit."""

from datetime import datetime

from pydantic import Field

from bot.data import Data, Json
from bot.review.findings import Evidence, Severity


class UserAction(Data):
    """Who did something, when, and on which commit."""

    by: str
    at: datetime
    sha: str
    note: str = ""


class Dismissal(UserAction):
    severity: Severity | None
    """The finding's severity when it was dismissed, or None if that was lost with the state."""


class Withdrawal(UserAction):
    """An objection that the code bore out. `by` is who objected, and `note` is the verifier's reason."""

    severity: Severity
    evidence: list[Evidence] = Field(default_factory=list)
    """The code that refuted the finding."""


class Reopening(UserAction):
    undid_a_withdrawal: bool = False
    """If so, no further objection is heard: the approver has overruled the verifiers."""


class Decision(UserAction):
    """A person's answer to a gate."""

    gate: str
    node: str
    approved: bool
    data: dict[str, Json] = Field(default_factory=dict)
    automatic: bool = False


class Override(Decision):
    """A person's decision that an incomplete review of one commit may pass."""

    target: str
    unsettled: list[str]
    """The uncertain findings that the person was shown. The override covers no others."""


class ReviewRequest(UserAction):
    """A person's request for a new round."""

    full: bool = False
    admits: bool = False
    """Whether it also counts as approval of the gate `admit`."""
