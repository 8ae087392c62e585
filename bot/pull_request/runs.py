"""Prepares and runs a workflow on a pull request, and charges it to the pull request's spending."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from bot.data import Json
from bot.engine.feedback import Feedback
from bot.engine.state import RunState
from bot.errors import Stopped
from bot.github.transport import GitHubError
from bot.pull_request.context import JobContext
from bot.pull_request.early_blockers import EarlyBlockers
from bot.pull_request.gates import stored_decision
from bot.pull_request.journaled import journaled
from bot.pull_request.repository import HeadMoved
from bot.pull_request.spending import SpendReservation
from bot.review.report import Report
from bot.review.reuse.cache import ResultCache
from bot.rounds.history import note_spending
from bot.rounds.results import RoundResult, record_unscheduled
from bot.rounds.schedule import charge
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import RequestedRun, Round
from bot.runs.builder import RunRequest, build_run, settings_note
from bot.runs.prepared import PreparedRun
from bot.runs.runner import RunServices, execute
from bot.spec.model import TransformNode, Workflow


def prepare(
    context: JobContext,
    workflow: Workflow,
    usd: float,
    inputs: Mapping[str, Json],
    *,
    is_round: bool = False,
    with_issues: bool = True,
    feedback: Sequence[Feedback] = (),
) -> PreparedRun:
    """Builds a run that may spend `usd`. What is not a round also stays within the pull request's own cap."""
    state, change, policy = context.state, context.repository.change, context.repository.policy.for_a_run()
    description = context.description if with_issues else context.describe([])
    change.commits = change.commits.model_copy(update={"description": description})
    if not is_round:
        usd = min(usd, policy.config.max_pull_request_usd - state.spent_since_resume)
    elif state.last_read:
        context.repository.fetch_earlier(state.last_read)
    request = RunRequest(
        workflow,
        change,
        policy.config,
        {**({"focus": state.focus} if state.focus else {}), **inputs},
        max(usd, 0),
        history=state if is_round else None,
        depth=context.options.depth,
        sarif=context.options.sarif,
        notes=[*policy.notes, *settings_note(change, "the default branch")],
        gaps=[policy.fault] if policy.fault else [],
        inherited=policy.layers.rules,
        pull_request=True,
        feedback=feedback,
    )
    return build_run(context.settings, request)


@dataclass
class ChargedRun:
    """A run on a pull request. All that it may have cost is charged, however it ends."""

    context: JobContext
    spender: Round | RequestedRun | None
    """What it is charged to, beside the pull request. A question has none, and goes on when the head moves."""
    announce: Callable[[], object]
    """Saves the state before anything is spent."""
    save: Callable[[ReviewState, str], object]
    """Saves a copy of the state during the run, with the progress in words."""
    record_review: Callable[[RoundResult], Report] = record_unscheduled
    early: EarlyBlockers | None = None
    """For a round, the blockers that each save shows."""
    _saved_at: float = 0

    def execute(self, prepared: PreparedRun, cache: ResultCache) -> RunState:
        state, app = self.context.state, self.context.options.app

        async def save() -> None:
            if self.early:
                self.early.update(run)
            await asyncio.to_thread(self.save, state.model_copy(deep=True), _progress(run))

        reservation = SpendReservation(prepared.workflow.limits.max_usd, self._charge, save, app.cap if app else None)
        decision_on = partial(stored_decision, state, self.spender if isinstance(self.spender, RequestedRun) else None)
        with journaled(self.context, prepared, self.spender) as (journal, run):
            try:
                reservation.charge_ahead()
                self.announce()
                self._saved_at = time.monotonic()
                supervise = partial(self._supervise, run, reservation)
                execute(
                    prepared, run, RunServices(journal, cache, supervise, self.record_review, decision_on, reservation)
                )
            finally:
                reservation.charge_in_all(run.committed_usd)
        return run

    def _charge(self, usd: float) -> None:
        charge(self.context.state, usd, self.spender)
        note_spending(self.context.state, usd, datetime.now(UTC).date())

    async def _supervise(self, run: RunState, reservation: SpendReservation) -> None:
        """Checks the head and saves, at intervals and whenever the App has received an event."""
        app = self.context.options.app
        order = app.poll() if app else None
        if order == "stop":
            raise Stopped
        if not self.spender:  # An answer has no progress to show, so it saves only when it needs more money.
            return
        if order or time.monotonic() - self._saved_at >= self.context.settings.save_seconds:
            await asyncio.to_thread(self._check_head)
            await reservation.renew()
            self._saved_at = time.monotonic()
        elif self.early and self.early.are_due(run):
            await reservation.renew()

    def _check_head(self) -> None:
        state = self.context.state
        with suppress(GitHubError):
            pull = self.context.snapshot.api.pull()
            ours = [state.head, *(requested.commit for requested in state.requested_runs)]
            if pull.head.sha not in ours or pull.base.ref != state.target:
                raise HeadMoved


def _progress(run: RunState) -> str:
    counts = [
        f"{task.id} {sum(child.status.ended for child in task.children)} of {len(task.children)}"
        for task in list(run.tasks.values())
        if task.children and not isinstance(task.node, TransformNode)
    ]
    return " · ".join(counts) or "reading the change."
