"""Starts each node as soon as its own dependencies allow."""

import asyncio
import time
from functools import partial

from bot.engine.budget import VERIFIERS_SHARE, Budget
from bot.engine.events import Kind, Status
from bot.engine.fanout import obstacle, streamed_from
from bot.engine.journal import Journal
from bot.engine.limits import LimitTracker
from bot.engine.nodes import RUN_NODE
from bot.engine.run import Run, Shared
from bot.engine.runtime import Runtime
from bot.engine.state import RunState, Task
from bot.errors import Failure
from bot.spec.graph import Graph
from bot.spec.model import ConditionNode, VerifyNode, walk
from bot.spec.references import nodes_read
from bot.spec.selectors import predicate

_GRACE_SECONDS = 1
_STALL_CHECK_SECONDS = 0.5


async def advance(state: RunState, journal: Journal, runtime: Runtime) -> None:
    """Runs all that can run, from wherever the journal ends, and records the outcome."""
    if state.last.kind is not Kind.RUN_STARTED:
        journal.record(state, Kind.RUN_RESUMED)
    shared = Shared(state, runtime, partial(journal.record, state), _remaining_budget(state, runtime), _play)
    try:
        async with asyncio.TaskGroup() as group:
            watch = group.create_task(_notice_stalls(shared))
            await _play(Run(shared, state.root, LimitTracker(state, state.workflow.limits)))
            watch.cancel()
    except ExceptionGroup as errors:
        raise _first(errors) from None
    outcome, output = runtime.conclude(state)
    journal.record(state, Kind.RUN_STOPPED, outcome=outcome, output=output)


def _remaining_budget(state: RunState, runtime: Runtime) -> Budget:
    cap = state.workflow.limits.max_usd
    has_verifiers = any(isinstance(node, VerifyNode) for node in walk(state.workflow.nodes))
    budget = Budget(cap, cap * VERIFIERS_SHARE if has_verifiers else 0, state.committed_usd, state.verifying_usd)
    budget.shared = runtime.shared_cap
    return budget


async def _notice_stalls(shared: Shared) -> None:
    while True:
        await asyncio.sleep(_STALL_CHECK_SECONDS)
        for task in list(shared.running):
            settings = (each.node.stall_after_sec for each in (task, *task.owners))
            limit = next(filter(None, settings), task.frame.workflow.limits.stall_after_sec)
            if task.status is Status.RUNNING and time.time() - task.heard_at > limit:
                shared.record(Kind.TASK_HELD, task.id, status=Status.STALLED, reason=f"no progress for {limit:g} s")


async def _play(run: Run) -> None:
    async with asyncio.TaskGroup() as group:
        drivers = {task: group.create_task(_drive(run, task)) for task in run.frame.tasks.values()}
        await _abandon_optional(run, drivers)


async def _abandon_optional(run: Run, drivers: dict[Task, asyncio.Task[None]]) -> None:
    """Cancels the optional nodes a moment after all the others have ended."""
    optional = {task: driver for task, driver in drivers.items() if task.node.optional}
    if not optional or len(optional) == len(drivers):
        return
    await asyncio.wait(set(drivers.values()) - set(optional.values()))
    await asyncio.wait(optional.values(), timeout=_GRACE_SECONDS)
    is_over = all(task.status.ended for task in drivers.keys() - optional.keys())
    late = [task for task, driver in optional.items() if driver.cancel() or is_over]
    await asyncio.wait(optional.values())
    for task in late:
        for each in (each for each in (*task.below, task) if not each.status.ended):
            run.end(each, Status.SKIPPED, reason="the rest of the run ended first")


async def _drive(run: Run, task: Task) -> None:
    node, feed = task.node, run.feeds[task.node.id]
    if task.status.ended:
        for child in task.children:
            feed.push(child)
    elif await _dependencies_allow(run, task):
        try:
            await _handle(run, task)
        except Failure as failure:
            run.end(task, Status.FAILED, failure.output, str(failure), kind=failure.kind)
    if task.status.ended:
        run.scope["nodes"][node.id] = {"status": task.status.value, "output": task.output}
        if isinstance(node, ConditionNode):
            taken = task.output["then"] if task.status is Status.COMPLETED else []
            run.not_taken |= dict.fromkeys(Graph(run.frame.nodes).not_taken(node, taken), node.id)
    feed.close()


async def _handle(run: Run, task: Task) -> None:
    node = task.node
    if condition := run.not_taken.get(node.id):
        run.end(task, Status.SKIPPED, reason=f"'{condition}' did not take its branch")
    elif node.when and not predicate(node.when).holds(run.scope):
        run.end(task, Status.SKIPPED, reason="its 'when' is false")
    elif node.type in _NEVER_QUEUED and task.status is Status.PENDING and run.halted:
        run.end(task, Status.BLOCKED, reason=run.halted)
    else:
        run.feeds[node.id].begin()
        await RUN_NODE[node.type](run, node)


_NEVER_QUEUED = ("human_gate", "condition", "loop_until", "subworkflow")
"""The other types of node notice a halt when they leave the queue."""


async def _dependencies_allow(run: Run, task: Task) -> bool:
    """Waits, then says whether the task may run. After an open gate it stays pending; after a failure it is blocked."""
    node = task.node
    streamed = streamed_from(run, node)
    read = nodes_read(node, apart_from="itemsFrom" if streamed else "")
    whole = [name for name in node.depends_on if name not in streamed] + sorted(filter(run.feeds.__contains__, read))
    for name in whole:
        await run.feeds[name].until_closed()
    for name in streamed:
        await run.feeds[name].until_begun()

    if reason := obstacle(run, [*whole, *streamed]):
        if (task.status is Status.RUNNING or task.expansions) and streamed and not obstacle(run, whole):
            return True  # It was following a producer before the run was interrupted; its children still need an end.
        run.end(task, Status.BLOCKED, reason=reason)
        return False
    stopped = [name for name in [*whole, *streamed] if run.feeds[name].is_closed]
    return all(run.task(name).status.ended for name in stopped)


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
