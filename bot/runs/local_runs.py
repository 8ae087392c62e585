"""Starts runs on the user's own machine, and resumes, approves, retries and aborts them."""

import getpass
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bot.config.environment import Settings
from bot.credentials import Masker
from bot.data import Json, as_text
from bot.engine.events import Kind, Outcome, Status
from bot.engine.nodes.gate import is_due
from bot.engine.state import RunState, Task
from bot.errors import Interrupted, Stopped, UsageError, suggestion
from bot.runs import retrying
from bot.runs.builder import RunRequest, build_run, rebuild_run, require_local
from bot.runs.history import RunHistory
from bot.runs.local_requests import LocalRequests
from bot.runs.local_reviews import LocalReviews
from bot.runs.prepared import PreparedRun, is_a_round
from bot.runs.runner import RunServices, execute
from bot.spec.model import GateNode
from bot.spec.schemas import approval_faults
from bot.storage.database import DatabaseCache, Store
from bot.storage.index.journal import IndexedJournal

MAX_GATE_WAIT_SECONDS = 60
"""A gate that is approved automatically later than this is approved by the next `resume`."""
_POLL_SECONDS = 0.2


class LocalRuns(RunHistory):
    def __init__(self, settings: Settings, store: Store, watch: Callable[[RunState], None] = lambda run: None) -> None:
        super().__init__(store)
        self.settings = settings
        self._journal = IndexedJournal(store.database, watch)

    def requests(self, directory: Path) -> LocalRequests:
        return LocalRequests(self.settings, self.store, directory)

    def start(
        self, request: RunRequest, begun: Callable[[RunState], None] = lambda run: None
    ) -> tuple[PreparedRun, RunState]:
        prepared = build_run(self.settings, request)
        run = self._journal.start(prepared.workflow, prepared.inputs, prepared.setup.to_json())
        begun(run)
        with self.store.running(run.id):
            self._advance(prepared, run)
        return self._wait_for_timed_gate(prepared, run)

    def resume(self, run_id: str, first: Callable[[RunState], None] = lambda run: None) -> tuple[PreparedRun, RunState]:
        """Calls `first`, and then continues the run unless it has ended."""
        with self.store.running(self.load(run_id).id):
            run = self.load(run_id)
            prepared = rebuild_run(self.settings, self.store, run)
            if prepared.setup.had_model and not self.settings.has_model and run.outcome in (None, Outcome.WAITING):
                raise UsageError(f"Run {run.id} began with a key. Set ANTHROPIC_API_KEY to go on with it.")
            first(run)
            if run.outcome in (None, Outcome.WAITING) or any(map(is_due, run.open_gates)):
                self._advance(prepared, run)
        return self._wait_for_timed_gate(prepared, run)

    def decide(
        self, run_id: str, gate: str | None, *, approved: bool, note: str, data: Json = None
    ) -> tuple[PreparedRun, RunState]:
        def record(run: RunState) -> None:
            task, when = _open_gate(run, gate), datetime.now(UTC).isoformat(timespec="seconds")
            decision = {"approved": approved, "by": getpass.getuser(), "at": when, "note": note}
            _check_answer(task, decision, data)
            decision = Masker(self.settings.secrets).within(decision | ({"data": data} if data else {}))
            self._journal.record(run, Kind.GATE_DECIDED, task.id, **decision)

        return self.resume(run_id, first=record)

    def retry(self, run_id: str, name: str | None, note: str = "") -> tuple[PreparedRun, RunState]:
        """Runs a node again, or all that failed or was rejected. The earlier attempt stays in the journal."""

        def reopen(run: RunState, tasks: list[Task], note: str = "") -> None:
            data = retrying.reopened(run, tasks, Masker(self.settings.secrets)(note))
            self._journal.record(run, Kind.RUN_REOPENED, by=getpass.getuser(), **data)

        failed_before = {} if name or note else retrying.failed_checks(self.load(run_id))

        def authors(run: RunState) -> list[Task]:
            failed = retrying.failed_checks(run)
            return [task for check in failed_before for task in failed.get(check, ())]

        prepared, run = self.resume(
            run_id, lambda run: reopen(run, retrying.to_retry(run, name, has_a_note=bool(note)), note)
        )
        # A check is first run again as it is, which is free. If it fails on the same edits, those have to change.
        return self.resume(run_id, lambda run: reopen(run, authors(run))) if authors(run) else (prepared, run)

    def abort(self, run_id: str) -> RunState:
        """Ends a run, and stops the process that is running it."""
        require_local(run := self.load(run_id))
        with self.store.stopping(run.id):
            run = self.load(run_id)
            if run.outcome not in (None, Outcome.WAITING) and not run.open_gates:
                raise UsageError(f"Run {run_id} has already ended: {run.outcome}.")
            self._journal.record(run, Kind.RUN_RESUMED)  # The time since its last event was not spent on it.
            ended: Json = {
                "status": Status.ABORTED,
                "output": None,
                "reason": f"aborted by {getpass.getuser()}",
                "notes": {},
            }
            for task in [task for task in reversed(run.tasks.values()) if not task.status.ended]:
                self._journal.record(run, Kind.TASK_ENDED, task.id, **ended)
            self._journal.record(run, Kind.RUN_STOPPED, outcome=Outcome.INCOMPLETE, output=None)
        return run

    def _wait_for_timed_gate(self, prepared: PreparedRun, run: RunState) -> tuple[PreparedRun, RunState]:
        """Waits for a gate whose `autoAfterSec` ends soon. The run is not locked, so a person can answer first."""
        soonest = min((gate.passes_at for gate in run.open_gates if gate.passes_at is not None), default=None)
        if soonest is None or soonest > time.time() + MAX_GATE_WAIT_SECONDS:
            return prepared, run
        try:
            while self.store.is_running(run.id) or (time.time() < soonest and not self.events(run.id, run.last.seq)):
                time.sleep(_POLL_SECONDS)
        except KeyboardInterrupt:
            raise Interrupted(run.id) from None
        return self.resume(run.id)

    def _advance(self, prepared: PreparedRun, run: RunState) -> None:
        async def stop_if_aborted() -> None:
            if self.store.is_to_stop(run.id):
                raise Stopped

        change, setup = prepared.change, prepared.setup
        since = max(run.afresh_since, run.started_at if setup.full else 0)
        cache = DatabaseCache(self.store.database, change.git.id if change else "", since=since)
        services = RunServices(self._journal, cache, stop_if_aborted)
        if change and setup.local_review and is_a_round(prepared.workflow):
            reviews = LocalReviews(self.store, change.git)
            record = partial(reviews.record, setup.local_review, change, run.started_at, selected=setup.selected)
            services = replace(services, record_review=record)
        try:
            execute(prepared, run, services)
        except Stopped:
            raise Interrupted(run.id, aborted=self.store.is_to_stop(run.id)) from None
        except UsageError as error:
            raise UsageError(f"{error}\nThen go on with: dagflow run resume {run.id}") from error
        finally:
            if change:
                change.git.close()


def _open_gate(run: RunState, named: str | None) -> Task:
    if not (gates := run.open_gates):
        raise UsageError(f"Run {run.id} is not waiting at a gate. See: dagflow run status {run.id}")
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
