"""A workflow's limits as they are used up. A loop or a subworkflow has its own, within those around it."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack

from bot.engine.budget import Cap
from bot.engine.events import Status
from bot.engine.state import RunState, Task
from bot.errors import Failure
from bot.spec.model import Limits, Prompted


class LimitTracker:
    def __init__(self, state: RunState, limits: Limits, owner: Task | None = None, outer: "LimitTracker | None" = None):
        self.limits = limits
        self.chain: list[LimitTracker] = [self, *(outer.chain if outer else [])]
        self._slots = asyncio.Semaphore(limits.max_concurrency)
        self.cap = Cap(limits.max_usd, owner.within_usd) if owner else None
        """The run's own cap is the budget."""
        self._whose = f"'{owner.id}'" if owner else "the run"
        tasks = list(owner.below if owner else state.tasks.values())
        self._agent_runs = {task.id for task in tasks if task.committed_usd or _has_consulted(task)}
        self._expanded = len(tasks) - (0 if owner else len(state.root.tasks))

        began = time.monotonic() - state.active_seconds + ((owner and owner.clock_at_start) or 0)
        minutes = limits.max_wall_clock_minutes
        ends = [outer.deadline] if outer else []
        ends.append((began + minutes * 60, f"{self._whose} reached maxWallClockMinutes ({minutes:g})"))
        if owner and (seconds := owner.node.timeout_seconds):
            ends.append((began + seconds, f"{self._whose} timed out after {seconds:g} s"))
        self.deadline: tuple[float, str] = min(ends)
        """When, and what to say then."""

    async def take_slots(self, held: AsyncExitStack) -> None:
        for each in self.chain:
            await each._slots.acquire()
            held.callback(each._slots.release)

    def count_agent_run(self, task: Task) -> None:
        for each in self.chain:
            if task.id not in each._agent_runs and len(each._agent_runs) >= each.limits.max_agent_runs:
                raise Failure(f"{each._whose} reached maxAgentRuns ({each.limits.max_agent_runs})")
        for each in self.chain:
            each._agent_runs.add(task.id)

    def count_expansion(self, more: int) -> None:
        for each in self.chain:
            if each._expanded + more > each.limits.max_expanded_nodes:
                raise Failure(f"{more} more nodes would pass maxExpandedNodes ({each.limits.max_expanded_nodes})")
        for each in self.chain:
            each._expanded += more

    @property
    def caps(self) -> Iterator[Cap]:
        return (each.cap for each in self.chain if each.cap)


def _has_consulted(task: Task) -> bool:
    is_done = task.started_at > 0 and task.status in (Status.COMPLETED, Status.FAILED)
    return is_done and isinstance(task.node, Prompted) and (task.parent is not None or not hasattr(task.node, "items"))
