"""A run in progress, and the rules under which each of its tasks is attempted."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial

from bot.data import Json
from bot.engine.budget import VERIFIERS_SHARE, Budget
from bot.engine.events import Kind, Status
from bot.engine.feed import Feed
from bot.engine.host import Host, Result
from bot.engine.journal import Journal
from bot.engine.state import RunState, Task
from bot.errors import Failure, UsageError
from bot.spec.model import Node, TransformNode, Typed, VerifyNode


class Run:
    def __init__(self, state: RunState, journal: Journal, host: Host) -> None:
        self.state, self.host, self.workflow = state, host, state.workflow
        self.record = partial(journal.record, state)
        self.feeds = {node.id: Feed() for node in self.workflow.nodes}
        self.scope: dict[str, Json] = {"inputs": state.inputs, "nodes": {}}
        """What selectors see. A node appears here when it has ended."""
        self.budget = _remaining_budget(state)
        self.budget.shared = host.shared_cap
        self.agent_runs = {task.id for task in state.tasks.values() if task.committed_usd}
        self.halted_by = next((task.id for task in state.tasks.values() if self._halts(task)), None)
        self._slots = asyncio.Semaphore(self.workflow.limits.max_concurrency)
        self._deadline = time.monotonic() + self.workflow.limits.max_wall_clock_minutes * 60 - state.active_seconds

    def schema_of(self, node: Typed) -> dict[str, Json]:
        schema: Json = node.output_schema
        return self.host.schemas[schema] if isinstance(schema, str) else schema or {}

    def end(
        self,
        task: Task,
        status: Status,
        output: Json = None,
        reason: str | None = None,
        notes: dict[str, Json] | None = None,
    ) -> None:
        reason = reason and self.host.mask(reason)
        self.record(Kind.TASK_ENDED, task.id, status=status, output=output, reason=reason, notes=notes or {})
        if not self.halted_by and self._halts(task):
            self.halted_by = task.id

    async def perform(
        self, task: Task, work: Callable[[], Awaitable[Result]], instead: Callable[[str], Json] | None = None
    ) -> None:
        """Brings a task to its end, unless the journal already has. `instead` gives the output of one that fails."""
        if task.status.ended:
            return None
        node = self.workflow.by_id[task.node]
        # Transforms are quick, and agents wait on them: they must not queue behind agents.
        async with nullcontext() if isinstance(node, TransformNode) else self._slots:
            if self.halted_by:
                reason = f"not started, because {self.halted_by} failed"
                return self.end(task, Status.BLOCKED, instead(reason) if instead else None, reason)
            self.record(Kind.TASK_STARTED, task.id)
            try:
                result = await self._with_retries(node, task, work)
            except Failure as failure:
                output = instead(self.host.mask(str(failure))) if instead else failure.output
                return self.end(task, Status.FAILED, output, str(failure), failure.notes)
            return self.end(task, Status.COMPLETED, result.output, notes=result.notes)

    async def _with_retries(self, node: Node, task: Task, work: Callable[[], Awaitable[Result]]) -> Result:
        for _ in range(self.workflow.limits.max_retries_per_node):
            try:
                return await self._attempt(node, work)
            except Failure as failure:
                if not failure.retry:
                    raise
                self.record(Kind.TASK_RETRIED, task.id, reason=self.host.mask(str(failure)))
        return await self._attempt(node, work)

    async def _attempt(self, node: Node, work: Callable[[], Awaitable[Result]]) -> Result:
        left = self._deadline - time.monotonic()
        out_of_time = Failure(f"the run reached maxWallClockMinutes ({self.workflow.limits.max_wall_clock_minutes:g})")
        if left <= 0 and not isinstance(node, TransformNode):
            raise out_of_time
        # Past the deadline, transforms still run: they turn work that was paid for into a result.
        allowed = node.timeout_seconds if isinstance(node, TransformNode) else min(node.timeout_seconds or left, left)
        try:
            async with asyncio.timeout(allowed):
                return await work()
        except TimeoutError as error:
            if allowed == left:
                raise out_of_time from error
            raise Failure(f"timed out after {allowed:g} s", retry=node.type != "command") from error
        except Failure:
            raise
        except UsageError as error:
            raise Failure(str(error)) if node.optional else error from None
        except Exception as error:
            raise Failure(f"{type(error).__name__}: {error}") from error

    def _halts(self, task: Task) -> bool:
        node = self.workflow.by_id[task.node]
        tolerated = node.may_fail or (isinstance(node, VerifyNode) and task.id != node.id)
        return self.workflow.fail_fast and task.status is Status.FAILED and not tolerated


def _remaining_budget(state: RunState) -> Budget:
    verifiers = {node.id for node in state.workflow.nodes if isinstance(node, VerifyNode)}
    cap = state.workflow.limits.max_usd
    return Budget(
        cap,
        held_back=cap * VERIFIERS_SHARE if verifiers else 0,
        spent=state.committed_usd,
        spent_verifying=sum(task.committed_usd for task in state.tasks.values() if task.node in verifiers),
    )
