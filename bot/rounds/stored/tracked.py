"""A finding as it is followed from round to round."""

from datetime import date, datetime
from typing import Literal

from bot.data import Data, Json, Record
from bot.review.findings import Finding, Severity

FindingStatus = Literal["open", "uncertain", "fixed", "dismissed", "withdrawn"]


class Anchor(Data):
    """The place for an inline comment in the diff of one commit."""

    sha: str
    start_line: int
    line: int
    side: Literal["LEFT", "RIGHT"]


class SeverityRise(Record):
    """A rise in a finding's severity. A dismissal that was written before the rise was shown does not cover it."""

    was: Severity
    published_at: datetime | None = None


class TrackedFinding(Record):
    """A finding that is followed from round to round."""

    finding: Finding
    landmark: Json = None
    """A changed line near the finding, by which its place is found again after lines have moved."""
    sha: str
    """The commit that its line numbers refer to."""
    fixed_in: str | None = None
    raised: SeverityRise | None = None
    anchor: Anchor | None = None
    """The place of its inline comment, until that is posted."""
    thread_shows: FindingStatus | None = None
    """The status that its review thread shows, or None if it has no thread."""
    is_withheld: bool = False
    """Whether it has no inline comment because it was minor. It gets one when it no longer is."""
    had_proof: bool = False
    """Whether a test reproduced it, and that test was dropped to save room."""
    thumbs_down: int = 0
    """How many people had given its inline comment a thumbs-down when a job last read it. It decides nothing."""
    found_on: date | None = None
    """The UTC day on which it was first reported on a pull request."""
    rule: str = ""
    """The place of the team's rule that it quoted then. Its quotes may be dropped to save room."""
