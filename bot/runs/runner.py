"""Starts runs and steers them: resume, decide at a gate, retry and abort."""

import asyncio
import getpass
import signal
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from bot.config.environment import Settings
from bot.credentials import Masker
from bot.data import Json, as_text
from bot.engine import reopening
from bot.engine.events import Kind, Outcome, Status
from bot.engine.journal import Journal
from bot.engine.nodes.gate import is_due
from bot.engine.runtime import Runtime
from bot.engine.scheduler import advance
from bot.engine.state import RunState, Task
from bot.errors import Interrupted, UsageError, suggestion
from bot.review.report import Report
from bot.runs.builder import require_local, resumed_job
from bot.runs.history import Records, task_named
from bot.runs.job import Job
from bot.runs.local_reviews import LocalReviews
from bot.runs.model_client import Claude
from bot.spec.model import GateNode
from bot.spec.schemas import approval_faults
from bot.storage.database import DatabaseCache, Store

WAITS_FOR_THE_CLOCK = 60
"""Seconds. A gate that passes later than this is passed by the next `resume`."""
_POLL_SECONDS = 0.2


class Runs(Records):
    def __init__(
        self, settings: Settings, store: Store, watch: Callable[[RunState], None] = lambda state: None
    ) -> None:
        super().__init__(store)
        self.settings = settings
        self._journal = Journal(store.database, watch)

    def start(self, job: Job, begun: Callable[[RunState], None] = lambda state: None) -> RunState:
        setup = job.setup.model_copy(update={"had_model": self.settings.has_model and job.context is not None})
        state = self._journal.start(job.workflow, job.inputs, setup.to_json())
        begun(state)
        with self.store.running(state.id):
            self._advance(job, state)
        return self._past_the_clock(job, state)[1]

    def resume(self, run: str, first: Callable[[RunState], None] = lambda state: None) -> tuple[Job, RunState]:
        """A run that has ended is left as it is."""
        with self.store.running(self.load(run).id):
            state = self.load(run)
            job = self.job_of(state)
            if job.setup.had_model and not self.settings.has_model and state.outcome in (None, Outcome.WAITING):
                raise UsageError(f"Run {state.id} began with a key. Set ANTHROPIC_API_KEY to go on with it.")
            first(state)
            if state.outcome in (None, Outcome.WAITING) or any(map(is_due, state.open_gates)):
                self._advance(job, state)
        return self._past_the_clock(job, state)

    def job_of(self, state: RunState) -> Job:
        return resumed_job(self.settings, self.store, state)

    def decide(
        self, run: str, gate: str | None, *, approved: bool, note: str, data: Json = None
    ) -> tuple[Job, RunState]:
        def record(state: RunState) -> None:
            task, when = _open_gate(state, gate), datetime.now(UTC).isoformat(timespec="seconds")
            decision = {"approved": approved, "by": getpass.getuser(), "at": when, "note": note}
            _check_answer(task, decision, data)
            decision = Masker(self.settings.secrets).within(decision | ({"data": data} if data else {}))
            self._journal.record(state, Kind.GATE_DECIDED, task.id, **decision)

        return self.resume(run, first=record)

    def retry(self, run: str, name: str | None) -> tuple[Job, RunState]:
        """The earlier attempt stays in the journal."""

        def reopen(state: RunState) -> None:
            named = task_named(state, name) if name else None
            if named and named.status in (Status.PENDING, Status.BLOCKED, Status.WAITING):
                raise UsageError(f"'{named.id}' is {named.status}, and has not run. {named.reason or ''}".strip())
            if not (tasks := reopening.causes(named) if named else reopening.unfinished(state)):
                raise UsageError(f"Nothing in run {state.id} failed. To run a node again anyway, name it.")
            afresh = any(task.status is Status.COMPLETED for task in tasks)
            plan = reopening.to_reopen(state, tasks)
            self._journal.record(state, Kind.RUN_REOPENED, by=getpass.getuser(), tasks=plan, afresh=afresh)

        return self.resume(run, first=reopen)

    def abort(self, run: str) -> RunState:
        """Stops the process that runs it, if one does."""
        require_local(state := self.load(run))
        with self.store.stopping(state.id):
            state = self.load(run)
            if state.outcome not in (None, Outcome.WAITING) and not state.open_gates:
                raise UsageError(f"Run {run} has already ended: {state.outcome}.")
            self._journal.record(state, Kind.RUN_RESUMED)  # The time since its last event was not spent on it.
            ended: Json = {
                "status": Status.ABORTED,
                "output": None,
                "reason": f"aborted by {getpass.getuser()}",
                "notes": {},
            }
            for task in [task for task in reversed(state.tasks.values()) if not task.status.ended]:
                self._journal.record(state, Kind.TASK_ENDED, task.id, **ended)
            self._journal.record(state, Kind.RUN_STOPPED, outcome=Outcome.INCOMPLETE, output=None)
        return state

    def _past_the_clock(self, job: Job, state: RunState) -> tuple[Job, RunState]:
        """The run is not locked during the wait, so that a person can still answer first."""
        soonest = min((gate.passes_at for gate in state.open_gates if gate.passes_at is not None), default=None)
        if soonest is None or soonest > time.time() + WAITS_FOR_THE_CLOCK:
            return job, state
        try:
            while self.store.is_running(state.id) or (
                time.time() < soonest and not self.events(state.id, state.last.seq)
            ):
                time.sleep(_POLL_SECONDS)
        except KeyboardInterrupt:
            raise Interrupted(state.id) from None
        return self.resume(state.id)

    def _advance(self, job: Job, state: RunState) -> None:
        try:
            asyncio.run(self._advancing(job, state))
        except (KeyboardInterrupt, asyncio.CancelledError):
            raise Interrupted(state.id, aborted=self.store.is_to_stop(state.id)) from None
        except UsageError as error:
            raise UsageError(f"{error}\nThen go on with: dagflow run resume {state.id}") from error
        finally:
            if job.change:
                job.change.git.close()

    async def _advancing(self, job: Job, state: RunState) -> None:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task
        loop.add_signal_handler(signal.SIGTERM, task.cancel)

        def look_for_an_abort() -> None:
            if self.store.is_to_stop(state.id):
                task.cancel()
            else:
                loop.call_later(_POLL_SECONDS, look_for_an_abort)

        look_for_an_abort()
        repository = job.change.git.id if job.change else ""
        since = max(state.afresh_since, state.started_at if job.setup.full else 0)
        cache, claude = DatabaseCache(self.store.database, repository, since=since), Claude(self.settings)
        try:
            runtime = job.runtime(claude, cache, has_key=self.settings.has_model)
            await advance(state, self._journal, replace(runtime, conclude=partial(self._conclude, job, runtime)))
        finally:
            await claude.close()

    def _conclude(self, job: Job, runtime: Runtime, state: RunState) -> tuple[Outcome, Json]:
        """The outcome of a local review includes the findings that earlier reviews of its branch left open."""
        outcome, output = runtime.conclude(state)
        if not (job.change and job.is_a_round and job.setup.local_review):
            return outcome, output
        report = LocalReviews(self.store, job.change.git).take_in(job, state, Report.model_validate(output))
        return report.outcome, report.to_json()


def _open_gate(state: RunState, named: str | None) -> Task:
    if not (gates := state.open_gates):
        raise UsageError(f"Run {state.id} is not waiting at a gate. See: dagflow run status {state.id}")
    meant = [gate for gate in gates if named in (None, gate.id)] or [gate for gate in gates if gate.node.id == named]
    if not meant:
        raise UsageError(f"No gate '{named}' is open. {suggestion(str(named), [gate.id for gate in gates])}")
    if len(meant) > 1:
        raise UsageError(f"Several gates are open. Name one of: {', '.join(gate.id for gate in meant)}.")
    return meant[0]


def _check_answer(gate: Task, decision: dict[str, Json], data: Json) -> None:
    assert isinstance(gate.node, GateNode)
    if (schema := gate.node.approval_schema) is None:
        if data is not None:
            raise UsageError(f"The gate '{gate.id}' has no approvalSchema, so it takes no --data.")
    elif decision["approved"] and (faults := approval_faults(decision, {} if data is None else data, schema)):
        raise UsageError(
            f"The gate '{gate.id}' needs other --data: {'; '.join(faults)}.\nIts schema: {as_text(schema)}"
        )
