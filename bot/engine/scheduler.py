"""Starts each node as soon as its own dependencies allow."""

import asyncio

from bot.engine.events import Kind, Status
from bot.engine.fanout import obstacle, streamed_from
from bot.engine.host import Host
from bot.engine.journal import Journal
from bot.engine.nodes import HANDLERS
from bot.engine.run import Run
from bot.engine.state import RunState
from bot.spec.model import Node
from bot.spec.references import nodes_read
from bot.spec.selectors import predicate

_GRACE_SECONDS = 1


async def advance(state: RunState, journal: Journal, host: Host) -> None:
    """Runs all that can run, from wherever the journal ends, and records the outcome."""
    if state.last.kind is not Kind.RUN_STARTED:
        journal.record(state, Kind.RUN_RESUMED)
    run = Run(state, journal, host)
    try:
        async with asyncio.TaskGroup() as group:
            drivers = {node.id: group.create_task(_drive(run, node)) for node in state.workflow.nodes}
            await _abandon_optional(run, drivers)
    except ExceptionGroup as errors:
        raise _first(errors) from None
    outcome, output = host.conclude(state)
    journal.record(state, Kind.RUN_STOPPED, outcome=outcome, output=output)


async def _abandon_optional(run: Run, drivers: dict[str, asyncio.Task[None]]) -> None:
    """Once all else has ended, optional nodes get a moment more."""
    optional = {node.id: drivers[node.id] for node in run.workflow.nodes if node.optional}
    if not optional or len(optional) == len(drivers):
        return
    await asyncio.wait(set(drivers.values()) - set(optional.values()))
    await asyncio.wait(optional.values(), timeout=_GRACE_SECONDS)
    late = [name for name, driver in optional.items() if driver.cancel()]
    await asyncio.wait(optional.values())
    for name in late:
        run.end(run.state.tasks[name], Status.SKIPPED, reason="the rest of the run ended first")


async def _drive(run: Run, node: Node) -> None:
    task, feed = run.state.tasks[node.id], run.feeds[node.id]
    if task.status.ended:
        for child in task.children:
            feed.push(child)
    elif await _dependencies_allow(run, node):
        if node.when and not predicate(node.when).holds(run.scope):
            run.end(task, Status.SKIPPED, reason="its 'when' is false")
        else:
            feed.begun.set()
            await HANDLERS[node.type](run, node)
    if task.status.ended:
        run.scope["nodes"][node.id] = {"status": task.status.value, "output": task.output}
    feed.close()


async def _dependencies_allow(run: Run, node: Node) -> bool:
    """Waits for them. A node behind an open gate stays pending; one behind a failure is blocked."""
    streamed = streamed_from(run, node)
    whole = [name for name in node.depends_on if name not in streamed]
    whole += nodes_read(node, apart_from="items_from" if streamed else "")
    for name in whole:
        await run.feeds[name].closed.wait()
    for name in streamed:
        await run.feeds[name].begun.wait()

    if reason := obstacle(run, [*whole, *streamed]):
        task = run.state.tasks[node.id]
        if task.status is Status.RUNNING and not obstacle(run, whole):
            return True  # It was following a producer before the run was interrupted; its children still need an end.
        run.end(task, Status.BLOCKED, reason=reason)
        return False
    stopped = [name for name in [*whole, *streamed] if run.feeds[name].closed.is_set()]
    return all(run.state.tasks[name].status.ended for name in stopped)


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
