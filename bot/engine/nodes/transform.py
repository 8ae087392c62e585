"""`artifact_transform`: a named function of upstream outputs, run off the event loop."""

import asyncio

from bot.data import Json
from bot.engine.events import Status
from bot.engine.fanout import FanOut
from bot.engine.host import Artifact, ItemTransform, Result, WholeTransform
from bot.engine.run import Run
from bot.engine.state import Task
from bot.spec.model import Prompted, TransformNode


async def handle(run: Run, node: TransformNode) -> None:
    transform = run.host.transforms[node.transform]
    if isinstance(transform, WholeTransform):
        await _whole(run, node, transform)
    else:
        await _item_by_item(run, node, transform)


async def _whole(run: Run, node: TransformNode, transform: WholeTransform) -> None:
    async def apply() -> Result:
        upstream = {name: run.state.tasks[name].output for name in node.depends_on}
        return Result(await asyncio.to_thread(transform.apply, upstream))

    await run.perform(run.state.tasks[node.id], apply)


async def _item_by_item(run: Run, node: TransformNode, transform: ItemTransform) -> None:
    done = [child for child in run.state.tasks[node.id].children if child.status is Status.COMPLETED]
    earlier: list[Json] = [child.output for child in done]

    async def apply(child: Task) -> Result:
        source = run.state.tasks[child.item]
        from_model = isinstance(run.workflow.by_id[source.node], Prompted)
        output = await asyncio.to_thread(transform.apply, Artifact(source.node, source.output, from_model, earlier))
        earlier.append(output)
        return Result(output)

    async def perform(child: Task) -> None:
        await run.perform(child, lambda: apply(child))

    # One at a time, so that each sees all that came before it.
    await FanOut(run, node, perform, concurrency=1).following(node.depends_on)
