"""Makes the jobs of one visit to a pull request."""

from dataclasses import dataclass
from functools import cached_property

from bot.app.folding import history_of
from bot.app.job import Job
from bot.app.jobs import job_on, settings_note, setup_for
from bot.app.pull_request.checkout import Checkout
from bot.app.pull_request.visit import Visit
from bot.app.settings import Settings
from bot.data import Json
from bot.github.board import Board
from bot.loop.state import Loop
from bot.spec.model import Workflow


@dataclass
class Jobs:
    settings: Settings
    visit: Visit
    board: Board
    checkout: Checkout
    loop: Loop

    def make(self, workflow: Workflow, usd: float, inputs: dict[str, Json], *, is_a_round: bool = False) -> Job:
        change = self.checkout.change
        change.span = change.span.model_copy(update={"description": self._intent})
        history = history_of(self.loop) if is_a_round else {}
        if is_a_round and self.loop.last_read:
            self.checkout.fetch_earlier(self.loop.last_read)
        visit, policy = self.visit, self.checkout.policy
        notes = [*policy.notes, *settings_note(change, "the default branch")]
        gaps = [policy.fault] if policy.fault else []
        setup = setup_for(
            change, policy.config, visit.depth, visit.sarif, notes, pull_request=True, gaps=gaps, **history
        )
        return job_on(self.settings, change, workflow, setup, inputs, usd)

    def spendable(self, most: float) -> float:
        """For work beside the rounds, which counts against the pull request's cap as they do."""
        return max(min(most, self.checkout.config.max_pull_request_usd - self.loop.spent_since_resume), 0)

    @cached_property
    def _intent(self) -> str:
        pull = self.board.pull
        parts = [f"Title: {pull.title}", (pull.body or "")[:2_500], *self.board.api.linked_issues(pull.body or "")]
        return self.checkout.mask("\n".join([*parts, self.checkout.change.span.description]))
