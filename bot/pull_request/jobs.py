"""Makes the jobs of one visit to a pull request."""

from dataclasses import dataclass
from functools import cached_property

from bot.config.environment import Settings
from bot.data import Json
from bot.github.snapshot import PullRequestSnapshot
from bot.pull_request.options import ProcessOptions
from bot.pull_request.repository import PullRequestRepository
from bot.rounds.state import ReviewState
from bot.runs.builder import job_on, settings_note, setup_for
from bot.runs.folding import history_of
from bot.runs.job import Job
from bot.spec.model import Workflow


@dataclass
class Jobs:
    settings: Settings
    options: ProcessOptions
    snapshot: PullRequestSnapshot
    repository: PullRequestRepository
    loop: ReviewState

    def make(self, workflow: Workflow, usd: float, inputs: dict[str, Json], *, is_a_round: bool = False) -> Job:
        change = self.repository.change
        change.commits = change.commits.model_copy(update={"description": self._intent})
        history = history_of(self.loop) if is_a_round else {}
        if is_a_round and self.loop.last_read:
            self.repository.fetch_earlier(self.loop.last_read)
        options, policy = self.options, self.repository.policy
        notes = [*policy.notes, *settings_note(change, "the default branch")]
        gaps = [policy.fault] if policy.fault else []
        setup = setup_for(
            change, policy.config, options.depth, options.sarif, notes, pull_request=True, gaps=gaps, **history
        )
        return job_on(self.settings, change, workflow, setup, inputs, usd)

    def spendable(self, most: float) -> float:
        """For work beside the rounds, which counts against the pull request's cap as they do."""
        return max(min(most, self.repository.config.max_pull_request_usd - self.loop.spent_since_resume), 0)

    @cached_property
    def _intent(self) -> str:
        pull = self.snapshot.pull
        parts = [f"Title: {pull.title}", (pull.body or "")[:2_500], *self.snapshot.api.linked_issues(pull.body or "")]
        return self.repository.mask("\n".join([*parts, self.repository.change.commits.description]))
