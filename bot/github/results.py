"""Works out the result that a commit shows. If several pull requests share it, that is the worst of theirs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from bot.engine.events import Outcome
from bot.github.models import Comment, ListedPull, Pull
from bot.github.snapshot import PullRequestSnapshot
from bot.github.summary import SummaryComment
from bot.review.thresholds import Thresholds
from bot.rounds.advisory import follow_policy
from bot.rounds.outcome import is_skipped, report_of
from bot.rounds.schedule import PullStatus, refresh
from bot.rounds.skips import update_skip
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import Gate

COULD_NOT_FINISH = "dagflow could not finish."
_ADVISORY = {
    Outcome.PASSED: "Advisory",
    Outcome.BLOCKED: "Advisory, rejected at a gate",
    Outcome.INCOMPLETE: "Advisory, incomplete",
    Outcome.WAITING: "Advisory, waiting",
}
_WORST_FIRST = (Outcome.BLOCKED, Outcome.INCOMPLETE, Outcome.WAITING, Outcome.PASSED)


@dataclass(frozen=True)
class PresentPolicy:
    """What the config says now. Another pull request's state may have been saved under an earlier one."""

    skip_reason: Callable[[Pull], str | None]
    thresholds: Callable[[], Thresholds | None]
    """Returns None if they are not known."""


@dataclass(frozen=True)
class CommitResult:
    """One pull request's outcome, as a commit status or a check run shows it. An error counts as incomplete."""

    number: int
    outcome: Outcome
    description: str
    url: str
    text: str = ""
    gates: Sequence[Gate] = ()
    is_skipped: bool = False
    is_advisory: bool = False
    """Whether it lets the commit pass whatever the outcome."""
    is_draft: bool = False

    @property
    def shown_as(self) -> Outcome:
        return Outcome.PASSED if self.is_advisory else self.outcome

    @property
    def title(self) -> str:
        """Returns the description. If the check passes only because it is advisory, that comes first."""
        if self.is_skipped or not self.is_advisory:
            return self.description
        return f"{_ADVISORY[self.outcome]}: {self.description}"

    def naming_its_pull_request(self) -> "CommitResult":
        return replace(self, description=f"Pull request {self.number}: {self.description}")

    def after_an_error(self) -> "CommitResult":
        if self.outcome is Outcome.BLOCKED:
            return self
        return replace(self, outcome=Outcome.INCOMPLETE, description=COULD_NOT_FINISH)


def result_of(summary: SummaryComment, comment: Comment | None) -> CommitResult:
    state, address, report = summary.state, summary.address, report_of(summary.state)
    url = (comment and comment.html_url) or address.pull_url
    description = report.summary.replace("`", "")
    return CommitResult(
        address.number,
        report.outcome,
        description,
        url,
        summary.render(),
        state.gates,
        is_skipped(state),
        state.is_advisory,
        state.draft,
    )


def saved_result(snapshot: PullRequestSnapshot, pull: ListedPull, title: str, policy: PresentPolicy) -> CommitResult:
    """Reads the result of any pull request of the repository. One that was not reviewed as it is now is waiting."""
    state, comment = snapshot.load_another(pull.number)
    state = state or ReviewState()
    refresh(state, PullStatus(pull.head, pull.base, pull.draft))
    follow_policy(state, policy.thresholds())
    update_skip(state, lambda: _present_skip_reason(snapshot.another(pull.number), pull, policy))
    result = result_of(SummaryComment(state, replace(snapshot.api.address, number=pull.number), title), comment)
    return result.naming_its_pull_request()


def _present_skip_reason(other: PullRequestSnapshot, listed: ListedPull, policy: PresentPolicy) -> str | None:
    """Works a skip out anew: a skipped pull request may have no state, and its reason may have gone since."""
    is_state_lost = not other.load_state() and other.has_our_comments  # Then it is not known what blocks.
    has_moved = (other.pull.head.sha, other.pull.base.ref) != (listed.head, listed.base)
    return None if is_state_lost or has_moved else policy.skip_reason(other.pull)


def worst(results: Iterable[CommitResult]) -> CommitResult:
    """Picks the worst result. Of equal ones it picks the oldest pull request's, so that every job picks the same."""
    rank = _WORST_FIRST.index
    return min(results, key=lambda result: (rank(result.shown_as), rank(result.outcome), result.number))
