"""One round of review on a pull request: run the workflow, save as it goes, and fold the result into the loop."""

import asyncio
import math
import signal
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from bot.app.job import Job
from bot.app.models import Claude
from bot.app.pull_request.checkout import HeadMoved
from bot.app.pull_request.gates import deciding_from, open_gates
from bot.app.pull_request.visit import Hosting
from bot.app.store import scratch_database
from bot.data import Json
from bot.engine.budget import DAY_IS_SPENT
from bot.engine.events import Status
from bot.engine.host import Host
from bot.engine.journal import Journal
from bot.engine.scheduler import advance
from bot.engine.state import RunState
from bot.github import inline
from bot.github.board import Board
from bot.loop.ledger import reconcile, without_tracked
from bot.loop.state import Loop, Round
from bot.review.grounding import restated
from bot.review.memory import Memory
from bot.review.pieces import size_of
from bot.review.recall import landmark_of
from bot.review.report import Report
from bot.review.subject import Subject
from bot.spec.model import TransformNode

_NUDGE_SECONDS = 0.25
_USD_FOR_A_MILLION_CHARS = 5
"""A generous guess at the cost of a review, where a round gives nothing to go by."""


@dataclass
class LoopMemory:
    """Remembered work, kept in the loop's state. On a person's own machine `beside` holds it too."""

    loop: Loop
    short_name: Callable[[str], str]
    beside: Memory | None = None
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
    """What a long run does now and then. `save` gets a copy of the loop, and raises HeadMoved to stop the run."""

    seconds: float
    save: Callable[[Loop, str], None]
    hosting: Hosting | None
    title: str

    async def until_due(self, running: asyncio.Task[None]) -> bool:
        """Waits until it is time to save, and says whether the run is still going."""
        deadline = time.monotonic() + self.seconds
        while not (await asyncio.wait([running], timeout=min(self.seconds, _NUDGE_SECONDS)))[0]:
            nudge = self.hosting.nudge() if self.hosting else None
            if nudge == "stop":
                raise asyncio.CancelledError
            if nudge or time.monotonic() >= deadline:
                return True
        return False


def run_paid(job: Job, loop: Loop, memory: Memory, watch: Watch, charge: Callable[[float], None]) -> RunState:
    """Runs a job's workflow. All that it may have cost is charged, however it ends."""
    charged = 0.0

    def settle(state: RunState) -> None:
        nonlocal charged
        committed = state.committed_usd
        charge(committed - charged)
        charged = committed

    async def watched(state: RunState, journal: Journal, host: Host) -> None:
        running = asyncio.create_task(advance(state, journal, host))
        if not watch.hosting:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, running.cancel)
        try:
            while await watch.until_due(running):
                settle(state)
                await asyncio.to_thread(watch.save, loop.model_copy(deep=True), _progress(state))
            await running
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            await claude.close()

    claude = Claude(job.settings)
    host = deciding_from(loop, job.host(claude, memory, has_key=job.settings.has_model))
    with nullcontext(watch.hosting.database) if watch.hosting else scratch_database() as database:
        journal = Journal(database)
        state = journal.start(job.workflow, job.inputs, {"title": watch.title})
        try:
            asyncio.run(watched(state, journal, replace(host, shared_cap=watch.hosting.cap if watch.hosting else None)))
        finally:
            settle(state)
    return state


def run_round(job: Job, loop: Loop, current: Round, board: Board, memory: LoopMemory, watch: Watch) -> None:
    def charge(usd: float) -> None:
        loop.paid_rounds += current.spent == 0 and usd > 0
        current.spent += usd
        loop.charge(usd)

    state = run_paid(job, loop, memory, watch, charge)
    board.refresh()
    if (board.pull.head.sha, board.pull.base.ref) != (loop.head, loop.target):
        raise HeadMoved
    report = job.report_of(state)
    assert report and job.subject
    change = job.subject.change
    verified = [restated(change, f, f.verification.evidence if f.verification else []) for f in report.verified]
    report = report.model_copy(update={"verified": verified})
    analyzers = [n.id for n in job.workflow.nodes if isinstance(n, TransformNode) and n.transform == "analyze"]
    analyzed = all(state.tasks[name].status is Status.COMPLETED for name in analyzers)
    unreadable = {path for path, account in job.subject.discovery.left_out.items() if account.status == "unreviewed"}
    unanalyzed = unreadable if analyzed else change.files
    new = reconcile(loop, report, unanalyzed=unanalyzed, landmark=partial(landmark_of, job.subject))
    # Also those whose comment an earlier job meant to post, on a commit that is no longer the head.
    unposted = [each for each in loop.those("open") if (each in new or each.anchor) and each.sha == loop.head]
    inline.anchor(change, unposted)

    current.result, current.file_counts = without_tracked(loop, report), report.file_counts
    current.own_gates, current.goes_on = open_gates(loop, state), False
    current.stopped_by_rejection = any(task.status is Status.REJECTED for task in state.nodes)
    current.rest_usd = _rest_usd(job.subject, report, job.settings.capped) if report.over_budget else 0
    if report.cap_is_too_low and current.rest_usd <= job.workflow.limits.max_usd:
        note = "The ceiling on spending does not cover one call at its worst. Raise the Action's `max-usd`."
        current.rest_usd, current.result = 0, current.result.model_copy(update={"notes": [note]})
    # A file that can never be read is the change's fault, and money that ran out is no fault at all.
    failed = [t for t in state.tasks.values() if t.status is Status.FAILED and not job.workflow.by_id[t.node].optional]
    if not failed or report.over_budget or any(DAY_IS_SPENT in str(task.reason) for task in failed):
        loop.failure_streak = 0
    if report.complete:
        loop.memory = {name: value for name, value in loop.memory.items() if name in memory.used}


def _rest_usd(subject: Subject, report: Report, capped: Callable[[float], float]) -> float:
    def chars(status: str) -> int:
        return sum(size_of(subject.patch(file.path)) for file in report.files if file.status == status)

    rate = max(1.5 * report.usage.usd / chars("reviewed") if chars("reviewed") else 0, _USD_FOR_A_MILLION_CHARS / 1e6)
    return capped(math.ceil(rate * chars("unreviewed") + 0.25 * len(report.uncertain) + 0.5))


def _progress(state: RunState) -> str:
    done = {
        task.id: f"{sum(child.status.ended for child in task.children)} of {len(task.children)}"
        for task in state.nodes
        if task.children and not isinstance(state.workflow.by_id[task.id], TransformNode)
    }
    return " · ".join(f"{name} {tally}" for name, tally in done.items()) or "reading the change."
