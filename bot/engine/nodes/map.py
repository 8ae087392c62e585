"""`map_agent`: one conversation for each item."""

from collections.abc import Awaitable, Callable
from functools import partial

from bot.data import Json
from bot.engine.fanout import FanOut, numbered, streamed_from
from bot.engine.nodes.agent import consult, labelled, system_prompt
from bot.engine.run import Run
from bot.engine.runtime import Prompt, Result
from bot.engine.state import Task
from bot.spec.model import MapNode, Mapped
from bot.spec.selectors import selector
from bot.spec.templates import template


async def handle(run: Run, node: MapNode) -> None:
    async def perform(child: Task) -> None:
        await run.perform(child, lambda: consult_on_item(run, node, child))

    await map_over(run, node, perform)


async def map_over(
    run: Run,
    node: Mapped,
    perform: Callable[[Task], Awaitable[None]],
    prepare: Callable[[Json], Json] = lambda item: item,
) -> None:
    """Runs `perform` on a child for each item, as soon as the item is there."""
    fan_out = FanOut(run, node, perform, node.concurrency or run.workflow.limits.max_concurrency)
    if not node.items_from:
        await fan_out.over(lambda: list(map(prepare, node.items or [])))
        return
    chosen = selector(node.items_from)

    def items_of(name: str, source: Task) -> dict[str, Json]:
        if isinstance(node, MapNode) and chosen.takes_whole_children:
            return {name: source.output}
        return numbered(name, list(map(prepare, chosen.items_of_child(source.output))))

    if producers := streamed_from(run, node):
        await fan_out.following(producers, items_of)
    else:
        await fan_out.over(lambda: list(map(prepare, chosen.items(run.scope))))


async def consult_on_item(run: Run, node: Mapped, child: Task) -> Result:
    return await consult(run, node, child, partial(_prompt, run, node))


def _prompt(run: Run, node: Mapped, item: Json) -> Prompt:
    shared, rest = template(node.prompt or "").split_before(node.item_name)
    about_item = rest.fill({**run.scope, node.item_name: item}) or labelled(f"Your {node.item_name}", item)
    return Prompt(system_prompt(run, node), shared.fill(run.scope), about_item)
