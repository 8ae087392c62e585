"""A merge queue needs the check on its own commit. It gets the outcome of the pull request that it holds."""

from bot.app.pull_request.visit import Visit, open_board
from bot.app.settings import Settings
from bot.engine.events import Outcome
from bot.github.api import PullRequestApi
from bot.github.publisher import CONCLUSIONS, Publisher
from bot.loop.schedule import look_at
from bot.loop.standing import outcome_of
from bot.loop.state import Loop


def carry_over(settings: Settings, api: PullRequestApi, visit: Visit, queue_head: str) -> Outcome:
    board = open_board(settings, api, visit)
    loop = board.load() or Loop()
    look_at(loop, board.pull.head.sha, board.pull.base.ref, draft=False, ended=None)
    outcome, publisher = outcome_of(loop), Publisher(board, visit.title)
    title = f"Pull request {board.pull.number}: {outcome}"
    publisher.conclude_check(queue_head, CONCLUSIONS[outcome], title, publisher.summary(loop).render())
    return outcome
