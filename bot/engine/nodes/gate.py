"""`human_gate`: waits until a person's decision is in the journal. No agent has a way to put one there."""

from bot.engine.events import Kind, Status
from bot.engine.run import Run
from bot.errors import Failure
from bot.spec.model import GateNode
from bot.spec.templates import template


async def handle(run: Run, node: GateNode) -> None:
    task = run.state.tasks[node.id]
    if task.status is not Status.WAITING:
        try:
            run.record(Kind.GATE_OPENED, task.id, reason=template(node.reason).fill(run.scope))
        except Failure as failure:
            run.end(task, Status.FAILED, reason=str(failure))
            return
    if not task.decision and (decision := run.host.decision_on(task)):
        run.record(Kind.GATE_DECIDED, task.id, **decision)
    if task.decision and task.decision["approved"]:
        run.end(task, Status.COMPLETED, task.decision)
    elif task.decision:
        run.end(task, Status.REJECTED, task.decision, f"rejected by {task.decision['by']}")
