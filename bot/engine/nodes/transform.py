"""`artifact_transform`: a named function of upstream outputs, run off the event loop."""

import asyncio
from collections.abc import Sequence

from bot.data import Json
from bot.engine.events import Status
from bot.engine.fanout import FanOut
from bot.engine.nodes.gate import is_approved
from bot.engine.run import Run
from bot.engine.runtime import Artifact, Drafting, DraftTransform, ItemTransform, Result, WholeTransform
from bot.engine.state import Task
from bot.errors import Failure
from bot.spec.model import Prompted, TransformNode, is_transform, writes


async def handle(run: Run, node: TransformNode) -> None:
    transform = run.runtime.transforms[node.transform]
    if isinstance(transform, WholeTransform):
        await _whole(run, node, transform)
    elif isinstance(transform, DraftTransform):
        await _on_the_draft(run, node, transform)
    else:
        await _item_by_item(run, node, transform)


async def _whole(run: Run, node: TransformNode, transform: WholeTransform) -> None:
    task = run.task(node.id)

    async def apply() -> Result:
        sources = run.runtime.vocabulary.input_from.get(node.transform)
        given = _output_of(sources, task) if sources else [run.task(name).output for name in node.depends_on]
        return Result(await asyncio.to_thread(transform.apply, given))

    await run.perform(task, apply)


def _output_of(transforms: Sequence[str], task: Task) -> Json:
    """Returns the output of an upstream node that ran one of these transforms."""
    for source in task.upstream:
        if is_transform(source.node, *transforms) and source.status is Status.COMPLETED:
            return source.output
    raise Failure(f"it needs the output of {' or '.join(map(repr, transforms))}, and no such step completed before it")


async def _on_the_draft(run: Run, node: TransformNode, transform: DraftTransform) -> None:
    async def apply() -> Result:
        draft = run.state.draft
        shards = [child for name in node.depends_on for child in run.task(name).children if writes(child.node)]
        drafting = Drafting(draft, draft is not None and is_approved(run.state, draft), run.frame.inputs, shards)
        return await transform.apply(drafting)

    await run.perform(run.task(node.id), apply)


async def _item_by_item(run: Run, node: TransformNode, transform: ItemTransform) -> None:
    passes = run.frame.owner.frames if run.frame.outer and run.frame.owner else [run.frame]
    done = [child for frame in passes for child in frame.tasks[node.id].children if child.status is Status.COMPLETED]
    earlier: list[Json] = [child.output for child in done]

    async def apply(child: Task) -> Result:
        source = run.state.tasks[child.item]
        from_model = bool(source.frames) or isinstance(source.node, Prompted)
        output = await asyncio.to_thread(transform.apply, Artifact(source.node.id, source.output, from_model, earlier))
        earlier.append(output)
        return Result(output)

    async def perform(child: Task) -> None:
        await run.perform(child, lambda: apply(child))

    # One at a time, so that each sees all that came before it.
    await FanOut(run, node, perform, concurrency=1).following(node.depends_on, lambda name, source: {name: source.id})
