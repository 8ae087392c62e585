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
        """None for the run itself, whose cap is the `Budget`."""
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
        """When the time is up, and the message to fail with."""

    async def take_slots(self, held: AsyncExitStack) -> None:
        for tracker in self.chain:
            await tracker._slots.acquire()
            held.callback(tracker._slots.release)

    def count_agent_run(self, task: Task) -> None:
        for tracker in self.chain:
            if task.id not in tracker._agent_runs and len(tracker._agent_runs) >= tracker.limits.max_agent_runs:
                raise Failure(f"{tracker._whose} reached maxAgentRuns ({tracker.limits.max_agent_runs})")
        for tracker in self.chain:
            tracker._agent_runs.add(task.id)

    def count_expansion(self, more: int) -> None:
        for tracker in self.chain:
            if tracker._expanded + more > tracker.limits.max_expanded_nodes:
                raise Failure(f"{more} more nodes would pass maxExpandedNodes ({tracker.limits.max_expanded_nodes})")
        for tracker in self.chain:
            tracker._expanded += more

    @property
    def caps(self) -> Iterator[Cap]:
        return (tracker.cap for tracker in self.chain if tracker.cap)


def _has_consulted(task: Task) -> bool:
    is_done = task.started_at > 0 and task.status in (Status.COMPLETED, Status.FAILED)
    return is_done and isinstance(task.node, Prompted) and (task.parent is not None or not hasattr(task.node, "items"))
