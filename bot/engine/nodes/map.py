"""`map_agent`: one conversation for each item."""

from functools import partial

from bot.data import Json
from bot.engine.fanout import FanOut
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

    await FanOut(run, node, perform, concurrency_of(run, node)).over(lambda: items(run, node))


def concurrency_of(run: Run, node: Mapped) -> int:
    return node.concurrency or run.workflow.limits.max_concurrency


def items(run: Run, node: Mapped) -> list[Json]:
    return selector(node.items_from).items(run.scope) if node.items_from else node.items or []


async def consult_on_item(run: Run, node: Mapped, child: Task) -> Result:
    return await consult(run, node, child, partial(_prompt, run, node))


def _prompt(run: Run, node: Mapped, item: Json) -> Prompt:
    shared, rest = template(node.prompt or "").split_before(node.item_name)
    about_item = rest.fill({**run.scope, node.item_name: item}) or labelled(f"Your {node.item_name}", item)
    return Prompt(system_prompt(run, node), shared.fill(run.scope), about_item)
