"""`subworkflow`: runs a saved workflow, or one that an agent has planned."""

from contextlib import AsyncExitStack
from dataclasses import replace

from bot.data import Json, clip
from bot.engine.events import Kind, Status
from bot.engine.limits import LimitTracker
from bot.engine.nodes import agent
from bot.engine.notes import Notes
from bot.engine.run import Run
from bot.engine.runtime import Prompt
from bot.engine.state import Task
from bot.errors import Failure, FailureKind
from bot.spec.model import AgentNode, SubworkflowNode, Workflow, writes
from bot.spec.plans import BadPlan, load_plan
from bot.spec.selectors import selector
from bot.spec.templates import filled


async def handle(run: Run, node: SubworkflowNode) -> None:
    task = run.task(node.id)
    run.begin(task)
    if not task.frames:
        given = filled(node.given, run.scope)
        try:
            workflow = node.saved or await _planned(run, node, run.frame.inputs | given)
        except BadPlan as bad:
            error = run.runtime.mask(clip(str(bad), 2_000))
            reason = f"its plan was refused: {error}"
            return run.end(task, Status.COMPLETED, {"defError": error}, reason, Notes(plan_error=error))
        inputs = (
            run.runtime.with_checks(workflow.inputs | given)
            if node.saved
            else workflow.inputs | run.frame.inputs | given
        )
        for name in workflow.lacks(inputs):
            raise Failure(f"it needs the input '{name}'")
        run.limit_tracker.count_expansion(len(workflow.nodes))
        run.record(Kind.TASK_ENTERED, task.id, inputs=inputs, **({} if node.saved else {"plan": workflow.to_json()}))
    (frame,) = task.frames
    await run.enter(frame, LimitTracker(run.state, frame.workflow.limits, task, run.limit_tracker))
    if blocking_task := frame.blocking_task:
        return stop_for(run, task, blocking_task)
    return run.end(task, Status.COMPLETED, frame.final.output)


def stop_for(run: Run, task: Task, blocking_task: Task) -> None:
    """Gives a loop or a subworkflow the status of the task in it that did not complete."""
    is_the_cause = not blocking_task.frames and blocking_task.status is not Status.BLOCKED
    reason = f"{blocking_task.id}: {blocking_task.reason}" if is_the_cause else blocking_task.reason
    if blocking_task.status.ended:
        kind = FailureKind.INNER_TASK if blocking_task.status is Status.FAILED else None
        run.end(task, blocking_task.status, reason=reason, kind=kind)
    else:
        run.hold(task, blocking_task.status, reason)


async def _planned(run: Run, node: SubworkflowNode, inputs: dict[str, Json]) -> Workflow:
    assert node.plan_from
    task, chosen = run.task(node.id), selector(node.plan_from)

    known = replace(run.runtime.vocabulary, transforms=list(run.runtime.transforms))

    def load(scope: Json) -> Workflow:
        try:
            return load_plan(chosen.value(scope), run.workflow, inputs, known, len([task, *task.owners]))
        except Failure as failure:
            raise BadPlan(f"{failure}.") from failure

    try:
        return load(run.scope)
    except BadPlan as bad:
        planner = next((run.task(name) for name in chosen.nodes), None)
        if not (planner and planner.output and isinstance(planner.node, AgentNode)) or writes(planner.node):
            raise
        run.record(Kind.TASK_RETRIED, task.id, reason=run.runtime.mask(f"its plan was refused: {bad}"))
        corrected = await _correction(run, task, planner.node, planner.output, bad)
    return load({**run.scope, "nodes": {**run.scope["nodes"], planner.node.id: {"output": corrected}}})


async def _correction(run: Run, task: Task, planner: AgentNode, first: Json, bad: BadPlan) -> Json:
    def prompt_for(_: Json) -> Prompt:
        prompt = agent.prompt_of(run, planner)
        objection = f"That plan cannot run. {bad}\nSend the whole answer again, corrected."
        return replace(prompt, own="\n\n".join([prompt.own, agent.labelled("Your first answer", first), objection]))

    try:
        async with AsyncExitStack() as held:
            await run.limit_tracker.take_slots(held)
            return (await run.attempt(task, lambda: agent.consult(run, planner, task, prompt_for))).output
    except Failure as failure:
        raise BadPlan(f"{bad} Its correction failed: {failure}.") from failure
