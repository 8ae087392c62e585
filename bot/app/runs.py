"""Starts, resumes and inspects runs, and records people's decisions at their gates."""

import asyncio
import getpass
import signal
from collections.abc import Callable
from datetime import UTC, datetime

from bot.app.job import Job
from bot.app.jobs import resumed_job
from bot.app.models import Claude
from bot.app.settings import Settings
from bot.app.store import Store, StoredMemory
from bot.engine.events import Kind, Outcome
from bot.engine.journal import Journal
from bot.engine.scheduler import advance
from bot.engine.state import RunState
from bot.errors import Interrupted, UsageError, suggestion


class Runs:
    def __init__(
        self, settings: Settings, store: Store, watch: Callable[[RunState], None] = lambda state: None
    ) -> None:
        self.settings, self.store = settings, store
        self._journal = Journal(store.database, watch)

    def start(self, job: Job) -> RunState:
        setup = job.setup.model_copy(update={"had_model": self.settings.has_model and job.subject is not None})
        state = self._journal.start(job.workflow, job.inputs, setup.to_json())
        with self.store.running(state.id):
            self._advance(job, state)
        return state

    def load(self, run: str) -> RunState:
        if state := self._journal.load(run):
            return state
        recent = self._journal.recent(5)
        raise UsageError(f"There is no run '{run}'. {suggestion(run, recent) if recent else 'No run was made yet.'}")

    def resume(self, run: str, first: Callable[[RunState], None] = lambda state: None) -> tuple[Job, RunState]:
        """A run that has ended is left as it is."""
        with self.store.running(self.load(run).id):
            state = self.load(run)
            job = resumed_job(self.settings, self.store, state)
            first(state)
            if state.outcome in (None, Outcome.WAITING):
                self._advance(job, state)
        return job, state

    def decide(self, run: str, gate: str | None, *, approved: bool, note: str) -> tuple[Job, RunState]:
        def record(state: RunState) -> None:
            when = datetime.now(UTC).isoformat(timespec="seconds")
            decision = {"approved": approved, "by": getpass.getuser(), "at": when, "note": note}
            self._journal.record(state, Kind.GATE_DECIDED, _open_gate(state, gate), **decision)

        return self.resume(run, first=record)

    def _advance(self, job: Job, state: RunState) -> None:
        try:
            asyncio.run(self._advancing(job, state))
        except (KeyboardInterrupt, asyncio.CancelledError):
            raise Interrupted(state.id) from None
        finally:
            if job.change:
                job.change.git.close()

    async def _advancing(self, job: Job, state: RunState) -> None:
        task = asyncio.current_task()
        assert task
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        repository = job.change.git.id if job.change else ""
        memory = StoredMemory(self.store.database, repository, since=state.started_at if job.setup.full else 0)
        claude = Claude(self.settings)
        try:
            await advance(state, self._journal, job.host(claude, memory, has_key=self.settings.has_model))
        finally:
            await claude.close()


def _open_gate(state: RunState, named: str | None) -> str:
    gates = [gate.id for gate in state.open_gates]
    if not gates:
        raise UsageError(f"Run {state.id} is not waiting at a gate. See: dagflow run status {state.id}")
    if named is None and len(gates) > 1:
        raise UsageError(f"Several gates are open. Name one of: {', '.join(gates)}.")
    if named is not None and named not in gates:
        raise UsageError(f"No gate '{named}' is open. {suggestion(named, gates)}")
    return named or gates[0]
