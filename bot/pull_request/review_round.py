"""One round of review on a pull request: run the workflow, save as it goes, and fold the result into the loop."""

import asyncio
import math
import signal
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from bot.data import Json
from bot.engine.journal import Journal
from bot.engine.runtime import Runtime
from bot.engine.scheduler import advance
from bot.engine.state import RunState
from bot.github import inline
from bot.github.snapshot import PullRequestSnapshot
from bot.pull_request.gates import deciding_from, open_gates
from bot.pull_request.options import AppContext
from bot.pull_request.repository import HeadMoved
from bot.pull_request.spending import SpendReservation
from bot.review.context import ReviewContext
from bot.review.files.chunks import size_of
from bot.review.report import Report
from bot.review.reuse.cache import ResultCache
from bot.rounds.state import RequestedRun, ReviewState
from bot.runs.folding import fold_review
from bot.runs.job import Job
from bot.runs.model_client import Claude
from bot.spec.model import TransformNode
from bot.storage.database import scratch_database

_NUDGE_SECONDS = 0.25
_USD_FOR_A_MILLION_CHARS = 5
"""A generous guess at the cost of a review, where a round gives nothing to go by."""


@dataclass
class LoopMemory:
    """Remembered work, kept in the loop's state. On a person's own machine `beside` holds it too."""

    loop: ReviewState
    short_name: Callable[[str], str]
    beside: ResultCache | None = None
    used: set[str] = field(default_factory=set)

    def get(self, key: str) -> Json:
        self.used.add(name := self.short_name(key))
        if (
            name not in self.loop.memory
            and self.beside
            and (value := self.beside.get(f"{self.loop.epoch} {key}")) is not None
        ):
            self.loop.memory[name] = value
        return self.loop.memory.get(name)

    def put(self, key: str, value: Json) -> None:
        self.used.add(name := self.short_name(key))
        self.loop.memory[name] = value
        if self.beside:
            self.beside.put(f"{self.loop.epoch} {key}", value)


@dataclass(frozen=True)
class Watch:
    """What a long run does now and then."""

    seconds: float
    look: Callable[[], None]
    """Raises HeadMoved to stop the run."""
    save: Callable[[ReviewState, str], object]
    """Gets a copy of the loop, and the progress in words."""
    app: AppContext | None
    title: str

    async def until_due(self, running: asyncio.Task[None]) -> bool:
        """Waits until it is time to save, and says whether the run is still going."""
        deadline = time.monotonic() + self.seconds
        while not (await asyncio.wait([running], timeout=min(self.seconds, _NUDGE_SECONDS)))[0]:
            poll = self.app.poll() if self.app else None
            if poll == "stop":
                raise asyncio.CancelledError
            if poll or time.monotonic() >= deadline:
                return True
        return False


def run_paid(
    job: Job,
    loop: ReviewState,
    memory: ResultCache,
    watch: Watch,
    charge: Callable[[float], None],
    announce: Callable[[], object] = lambda: None,
    errand: RequestedRun | None = None,
) -> RunState:
    """Runs a job's workflow. All that it may have cost is charged, however it ends. `announce` saves the loop first."""

    async def save() -> None:
        await asyncio.to_thread(watch.save, loop.model_copy(deep=True), _progress(state))

    async def watched(runtime: Runtime) -> None:
        running = asyncio.create_task(advance(state, journal, runtime))
        if not watch.app:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, running.cancel)
        try:
            while await watch.until_due(running):
                await asyncio.to_thread(watch.look)
                await tab.write_down()
            await running
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            await claude.close()

    claude, tab = (
        Claude(job.settings),
        SpendReservation(job.workflow.limits.max_usd, charge, save, watch.app.cap if watch.app else None),
    )
    with nullcontext(watch.app.database) if watch.app else scratch_database() as database:
        journal = Journal(database)
        state = journal.start(job.workflow, job.inputs, {"title": watch.title})
        try:
            tab.charge_ahead()
            announce()
            runtime = deciding_from(loop, job.runtime(claude, memory, has_key=job.settings.has_model), errand)
            asyncio.run(watched(replace(runtime, shared_cap=tab)))
        finally:
            tab.close(state.committed_usd)
    return state


def run_round(
    job: Job,
    loop: ReviewState,
    snapshot: PullRequestSnapshot,
    memory: LoopMemory,
    watch: Watch,
    announce: Callable[[], None],
) -> None:
    current = loop.round
    assert current

    def charge(usd: float) -> None:
        was_paid, current.spent = current.spent > 0, max(round(current.spent + usd, 9), 0)
        loop.paid_rounds += (current.spent > 0) - was_paid
        loop.charge(usd)

    state = run_paid(job, loop, memory, watch, charge, announce)
    snapshot.refresh()
    if (snapshot.pull.head.sha, snapshot.pull.base.ref) != (loop.head, loop.target):
        raise HeadMoved
    report = job.report_of(state)
    assert report and job.context
    new = fold_review(job, state, report, loop, current)
    # Also those whose comment an earlier job meant to post, on a commit that is no longer the head.
    unposted = [each for each in loop.those("open") if (each in new or each.anchor) and each.sha == loop.head]
    inline.anchor(job.context.change, unposted)

    current.own_gates = open_gates(loop, state)
    current.rest_usd = _rest_usd(job.context, report, job.settings.capped) if report.over_budget else 0
    if current.result and report.cap_is_too_low and current.rest_usd <= job.workflow.limits.max_usd:
        note = "The ceiling on spending does not cover one call at its worst. Raise the Action's `max-usd`."
        current.rest_usd, current.result = 0, current.result.model_copy(update={"notes": [note]})
    if report.complete:
        loop.memory = {name: value for name, value in loop.memory.items() if name in memory.used}


def _rest_usd(context: ReviewContext, report: Report, capped: Callable[[float], float]) -> float:
    def chars(status: str) -> int:
        return sum(size_of(context.patch(file.path)) for file in report.files if file.status == status)

    rate = max(1.5 * report.usage.usd / chars("reviewed") if chars("reviewed") else 0, _USD_FOR_A_MILLION_CHARS / 1e6)
    return capped(math.ceil(rate * chars("unreviewed") + 0.25 * len(report.uncertain) + 0.5))


def _progress(state: RunState) -> str:
    done = {
        task.id: f"{sum(child.status.ended for child in task.children)} of {len(task.children)}"
        for task in list(state.tasks.values())
        if task.children and not isinstance(task.node, TransformNode)
    }
    return " · ".join(f"{name} {tally}" for name, tally in done.items()) or "reading the change."
