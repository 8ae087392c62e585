"""Reads runs from the journal. Nothing here changes one."""

import time
from collections.abc import Iterator
from pathlib import Path

from bot.data import digest
from bot.engine.events import Event, Kind, Status
from bot.engine.journal import Journal
from bot.engine.state import RunState, Task
from bot.errors import UsageError, suggestion
from bot.spec.model import writes
from bot.storage.database import Store

_POLL_SECONDS = 0.1


def pruned_list(store: Store) -> Path:
    """Returns the file that lists the runs whose journals were removed. Its time is that of the last pruning."""
    return store.objects.parent / "pruned"


class RunHistory:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._reader = Journal(store.database)
        self.events = self._reader.events

    def load(self, run: str) -> RunState:
        if state := self._reader.load(run):
            return state
        if (pruned := pruned_list(self.store)).exists() and run in pruned.read_text().split():
            raise UsageError(f"Run {run} had ended, and its journal was pruned to keep {pruned.parent} small.")
        recent = self._reader.recent(5)
        raise UsageError(f"There is no run '{run}'. {suggestion(run, recent) if recent else 'No run was made yet.'}")

    def recent(self, limit: int) -> Iterator[RunState]:
        return map(self.load, self._reader.recent(limit))

    def status_of(self, state: RunState) -> str:
        """Returns a run's outcome, or `running` or `interrupted`. An interrupted run's writers are marked."""
        if state.outcome or self.store.is_running(state.id):
            return state.outcome or "running"
        for task in state.tasks.values():
            if task.status in (Status.RUNNING, Status.STALLED) and writes(task.node) and not task.expansions:
                task.status, task.reason = (
                    Status.NEEDS_RECOVERY,
                    "it was interrupted; a resume checks which of its writes were made",
                )
        return "interrupted"

    def follow(self, run: str, after: int) -> Iterator[Event]:
        """Yields a run's events, and waits for more while a process is running it."""
        while True:
            is_live = self.store.is_running(run)
            for event in self.events(run, after):
                after = event.seq
                yield event
            if not is_live:
                return
            time.sleep(_POLL_SECONDS)

    def verify(self, run: str) -> None:
        """Raises if an event is missing, or if an item no longer has its hash."""
        for number, event in enumerate(self.events(run), 1):
            children = event.data["children"] if event.kind is Kind.TASK_EXPANDED else []
            if event.seq != number or any(digest(child["item"]) != child["hash"] for child in children):
                raise UsageError(f"The journal of run {run} was altered at event {number}, so it cannot be replayed.")


def task_named(state: RunState, name: str) -> Task:
    """Finds a task by its path or by its own name. In a loop, the name means the last pass."""
    near = [task for task in state.tasks.values() if task.id.rpartition("/")[2] == name]
    if name in state.tasks or len({task.node.id + str([each.node.id for each in task.owners]) for task in near}) == 1:
        return state.tasks.get(name) or near[-1]
    raise UsageError(f"Run {state.id} has no node '{name}'. {suggestion(name, [t.id for t in near] or state.tasks)}")
