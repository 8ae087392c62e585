"""The result that a commit shows. A commit that belongs to several pull requests shows the worst of theirs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.engine.events import Outcome
from bot.github.board import Board
from bot.github.models import Comment, ListedPull
from bot.github.summary import Summary
from bot.loop.schedule import look_at
from bot.loop.standing import report_of
from bot.loop.state import Gate, Loop

COULD_NOT_FINISH = "dagflow could not finish."
_WORST_FIRST = (Outcome.BLOCKED, Outcome.INCOMPLETE, Outcome.WAITING, Outcome.PASSED)


@dataclass(frozen=True)
class Result:
    """One pull request's outcome, as a commit status or a check run shows it. An error counts as incomplete."""

    number: int
    outcome: Outcome
    description: str
    url: str
    text: str = ""
    gates: Sequence[Gate] = ()

    def naming_its_pull_request(self) -> "Result":
        return replace(self, description=f"Pull request {self.number}: {self.description}")

    def after_an_error(self) -> "Result":
        if self.outcome is Outcome.BLOCKED:
            return self
        return replace(self, outcome=Outcome.INCOMPLETE, description=COULD_NOT_FINISH)


def result_of(summary: Summary, comment: Comment | None) -> Result:
    loop, address, report = summary.loop, summary.address, report_of(summary.loop)
    url = (comment and comment.html_url) or address.pull_url
    return Result(address.number, report.outcome, report.summary.replace("`", ""), url, summary.render(), loop.gates)


def saved_result(board: Board, pull: ListedPull, title: str) -> Result:
    """Reads the result of any pull request of the repository. One that was not reviewed as it is now is waiting."""
    loop, comment = board.load_another(pull.number)
    loop = loop or Loop()
    look_at(loop, pull.head, pull.base, draft=pull.draft, ended=None)
    result = result_of(Summary(loop, replace(board.api.address, number=pull.number), title), comment)
    return result.naming_its_pull_request()


def worst(results: Iterable[Result]) -> Result:
    """Picks the worst result. Of equal ones it picks the oldest pull request's, so that every job picks the same."""
    return min(results, key=lambda result: (_WORST_FIRST.index(result.outcome), result.number))
