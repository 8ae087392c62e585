"""Works out the result that a commit shows. If several pull requests share it, that is the worst of theirs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.engine.events import Outcome
from bot.github.models import Comment, ListedPull
from bot.github.snapshot import PullRequestSnapshot
from bot.github.summary import SummaryComment
from bot.rounds.outcome import report_of
from bot.rounds.schedule import PullStatus, refresh
from bot.rounds.state import Gate, ReviewState

COULD_NOT_FINISH = "dagflow could not finish."
_WORST_FIRST = (Outcome.BLOCKED, Outcome.INCOMPLETE, Outcome.WAITING, Outcome.PASSED)


@dataclass(frozen=True)
class CommitResult:
    """One pull request's outcome, as a commit status or a check run shows it. An error counts as incomplete."""

    number: int
    outcome: Outcome
    description: str
    url: str
    text: str = ""
    gates: Sequence[Gate] = ()

    def naming_its_pull_request(self) -> "CommitResult":
        return replace(self, description=f"Pull request {self.number}: {self.description}")

    def after_an_error(self) -> "CommitResult":
        if self.outcome is Outcome.BLOCKED:
            return self
        return replace(self, outcome=Outcome.INCOMPLETE, description=COULD_NOT_FINISH)


def result_of(summary: SummaryComment, comment: Comment | None) -> CommitResult:
    state, address, report = summary.state, summary.address, report_of(summary.state)
    url = (comment and comment.html_url) or address.pull_url
    return CommitResult(
        address.number, report.outcome, report.summary.replace("`", ""), url, summary.render(), state.gates
    )


def saved_result(snapshot: PullRequestSnapshot, pull: ListedPull, title: str) -> CommitResult:
    """Reads the result of any pull request of the repository. One that was not reviewed as it is now is waiting."""
    state, comment = snapshot.load_another(pull.number)
    state = state or ReviewState()
    refresh(state, PullStatus(pull.head, pull.base, pull.draft))
    result = result_of(SummaryComment(state, replace(snapshot.api.address, number=pull.number), title), comment)
    return result.naming_its_pull_request()


def worst(results: Iterable[CommitResult]) -> CommitResult:
    """Picks the worst result. Of equal ones it picks the oldest pull request's, so that every job picks the same."""
    return min(results, key=lambda result: (_WORST_FIRST.index(result.outcome), result.number))
