"""Nodes that expand at run time into one child for each item."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from bot.data import Json, digest
from bot.engine.events import Kind, Status
from bot.engine.run import Run
from bot.engine.runtime import ItemTransform
from bot.engine.state import Task
from bot.errors import Failure, FailureKind
from bot.spec import plans
from bot.spec.model import MapNode, Mapped, Node, TransformNode, VerifyNode, is_planned
from bot.spec.selectors import selector


def fans_out(run: Run, node: Node) -> bool:
    if isinstance(node, TransformNode):
        return isinstance(run.runtime.transforms.get(node.transform), ItemTransform)
    return isinstance(node, Mapped)


def streamed_from(run: Run, node: Node) -> list[str]:
    """Returns the producers whose children this node takes one by one, without waiting for the rest."""
    if isinstance(node, TransformNode) and fans_out(run, node):
        return [name for name in node.depends_on if fans_out(run, run.task(name).node)]
    if (isinstance(node, VerifyNode) or (isinstance(node, MapNode) and node.stream)) and node.items_from:
        producers = selector(node.items_from).producers
        return producers if all(fans_out(run, run.task(name).node) for name in producers) else []
    return []


class FanOut:
    """Runs one node's children, which may be added while earlier ones run, and then ends the node."""

    def __init__(self, run: Run, node: Node, perform: Callable[[Task], Awaitable[None]], concurrency: int) -> None:
        self._run, self._node, self._perform = run, node, perform
        self._task = run.task(node.id)
        self._slots = asyncio.Semaphore(concurrency)
        self._group = asyncio.TaskGroup()
        self._failure: Failure | None = None
        self._items = sum(map(len, self._task.expansions.values()))

    async def over(self, items: Callable[[], list[Json]]) -> None:
        """Runs one child for each item: `ID-0001`, and so on."""
        self._run.begin(self._task)
        async with self._group:
            self._expand("", [], lambda: numbered(self._task.id, items()))
        self._end([])

    async def following(self, producers: Sequence[str], items_of: Callable[[str, Task], dict[str, Json]]) -> None:
        """Runs children for each child of the producers. `items_of` gets a name for it, and returns named items."""

        def take(rank: int, source: Task) -> None:
            label = source.id.removeprefix(f"{source.parent.id}-") if source.parent else "0001"
            name = f"{self._task.id}-{source.node.id}.{label}" if len(producers) > 1 else f"{self._task.id}-{label}"
            if source.output is not None:
                self._expand(source.id, [rank, *source.order], lambda: items_of(name, source))

        async def follow(rank: int, producer: str) -> None:
            async for child in self._run.feeds[producer]:
                take(rank, child)

        self._run.begin(self._task)
        async with self._group:
            for rank, producer in enumerate(producers):
                if fans_out(self._run, self._run.task(producer).node):
                    self._group.create_task(follow(rank, producer))
                else:
                    take(rank, self._run.task(producer))
        self._end(producers)

    def _expand(self, source: str, order: list[int], named_items: Callable[[], dict[str, Json]]) -> None:
        if source not in self._task.expansions:
            try:
                items = named_items()
                self._check_limits(len(items))
            except Failure as failure:
                self._failure = failure
                return
            children = [
                {"id": name, "item": item, "hash": digest(item), "order": [*order, index]}
                for index, (name, item) in enumerate(items.items())
            ]
            chosen_by = self._node.items_from if isinstance(self._node, Mapped) else None
            self._run.record(Kind.TASK_EXPANDED, self._task.id, source=source, selector=chosen_by, children=children)
        for child in self._task.expansions[source]:
            self._group.create_task(self._run_child(child))

    def _check_limits(self, more: int) -> None:
        self._items += more
        if isinstance(self._node, Mapped):
            if self._node.max_items and self._items > self._node.max_items:
                raise Failure(f"{self._items} items are more than maxItems ({self._node.max_items})")
            if self._items > plans.MAX_ITEMS and any(is_planned(each.node) for each in self._task.owners):
                raise Failure(f"{self._items} items are more than a plan may map over ({plans.MAX_ITEMS})")
        self._run.limit_tracker.count_expansion(more)

    async def _run_child(self, child: Task) -> None:
        async with self._slots:
            await self._perform(child)
        if child.status.ended:
            self._run.feeds[self._node.id].push(child)

    def _end(self, producers: Sequence[str]) -> None:
        children = self._task.children
        output = [child.output for child in children]
        # A verifier that fails has still given a verdict: uncertain.
        failed = [] if isinstance(self._node, VerifyNode) else [c for c in children if c.status is Status.FAILED]
        blocked = next((child.reason for child in children if child.status is Status.BLOCKED), None)
        if held := next((t for t in (*children, *map(self._run.task, producers)) if not t.status.ended), None):
            self._run.hold(self._task, held.status if held.parent else Status.PENDING, held.reason)
        elif self._failure:
            self._run.end(self._task, Status.FAILED, output, str(self._failure))
        elif failed:
            reason = f"{len(failed)} of {len(children)} failed: {failed[0].reason}"
            self._run.end(self._task, Status.FAILED, output, reason, kind=FailureKind.INNER_TASK)
        elif blocked := obstacle(self._run, producers) or blocked:
            self._run.end(self._task, Status.BLOCKED, output or None, blocked)
        else:
            self._run.end(self._task, Status.COMPLETED, output)


def obstacle(run: Run, dependencies: Sequence[str]) -> str | None:
    """Returns why a node with these dependencies must not run, if one of them ended badly."""
    for name in dependencies:
        task = run.task(name)
        if task.status is Status.BLOCKED:
            return task.reason
        if task.status is Status.REJECTED:
            return f"not started, because {task.id} was rejected"
        if task.status is Status.FAILED and not task.node.may_fail:
            return f"not started, because {task.id} failed"
    return None


def numbered(name: str, items: list[Json]) -> dict[str, Json]:
    return {f"{name}-{number:04}": item for number, item in enumerate(items, 1)}
