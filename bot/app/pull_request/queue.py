"""Gives a merge queue's commit the worst outcome of the pull requests that it holds."""

from dataclasses import replace

from bot.app.pull_request.visit import Visit, open_board
from bot.app.settings import Settings
from bot.engine.events import Outcome
from bot.github.api import PullRequestApi
from bot.github.models import ListedPull
from bot.github.reporting import reporter_for
from bot.github.results import saved_result, worst


def carry_over(settings: Settings, api: PullRequestApi, visit: Visit, queue_head: str) -> Outcome:
    board = open_board(settings, api, visit)
    pull = board.pull
    own = ListedPull(number=pull.number, head=pull.head.sha, base=pull.base.ref)
    result = worst(saved_result(board, each, visit.title) for each in [*api.queued_before(pull.base.ref), own])
    # No later event is about this commit, so a status that waited would hold the queue up until it timed out.
    outcome = Outcome.INCOMPLETE if result.outcome is Outcome.WAITING else result.outcome
    reporter = reporter_for(api, visit.title, as_app=visit.hosting is not None)
    reporter.report(queue_head, replace(result, outcome=outcome, gates=()))
    return result.outcome
