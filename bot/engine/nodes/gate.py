"""`human_gate`: waits until a person's decision is in the journal. No agent has a way to put one there."""

import asyncio
import time
from datetime import UTC, datetime

from bot.data import Json, as_text
from bot.engine.events import Kind, Status
from bot.engine.notes import Patch
from bot.engine.run import Run
from bot.engine.state import Frame, RunState, Task
from bot.spec.model import CommandNode, GateNode, SubworkflowNode
from bot.spec.selectors import Selector
from bot.spec.templates import Template, template


async def handle(run: Run, node: GateNode) -> None:
    task = run.task(node.id)
    if task.status is not Status.WAITING:
        reason = template(node.reason).fill(run.scope, _for_a_person)
        patch = await _patch(run)
        run.record(
            Kind.GATE_OPENED, task.id, reason=reason, question=_question(run, node), patch=patch and patch.to_json()
        )
    if not task.decision and (decision := run.runtime.decision_on(task) or _automatic_decision_if_due(task)):
        run.record(Kind.GATE_DECIDED, task.id, **decision)
    if task.decision:
        output = {**task.decision.get("data", {}), **task.decision}
        if task.decision["approved"]:
            how = "approved automatically" if task.decision.get("automatic") else None
            run.end(task, Status.COMPLETED, output, how, task.notes)
        else:
            run.end(task, Status.REJECTED, output, f"rejected by {task.decision['by']}", task.notes)


def _question(run: Run, node: GateNode) -> str | None:
    """Returns the reason without what it quotes from commands, whose output may differ each time that they run."""
    parts = template(node.reason).parts
    steady = tuple(part for part in parts if isinstance(part, str) or not _reads_a_command(run.frame, part))
    return None if steady == parts else Template(steady).fill(run.scope, _for_a_person)


def _reads_a_command(frame: Frame, selector: Selector) -> bool:
    return any(_comes_from_a_command(frame, root, name) for root, name in selector.reads)


def _comes_from_a_command(frame: Frame, root: str, name: str) -> bool:
    if root == "nodes":
        return bool(name) and _is_command(frame.find(name))
    if root in ("last", "history"):
        return _is_command(frame.final)
    if root != "inputs" or not (owner := frame.owner):
        return False
    if not isinstance(owner.node, SubworkflowNode):  # A loop shares the inputs of the workflow around it.
        return _comes_from_a_command(owner.frame, root, name)
    given = template(as_text(owner.node.given.get(name, "")))
    return any(_reads_a_command(owner.frame, each) for each in given.selectors)


def _is_command(task: Task) -> bool:
    """Says whether the task is a command. For a loop or a subworkflow, its last node counts."""
    return _is_command(task.frames[-1].final) if task.frames else isinstance(task.node, CommandNode)


def _for_a_person(value: Json) -> str:
    is_a_list_of_texts = value and isinstance(value, list) and all(isinstance(each, str) for each in value)
    return ", ".join(f"“{each}”" for each in value) if is_a_list_of_texts else as_text(value)


def automatic_decision() -> dict[str, Json]:
    when = datetime.now(UTC).isoformat(timespec="seconds")
    return {"approved": True, "by": "the clock", "at": when, "note": "", "automatic": True}


def is_due(gate: Task) -> bool:
    return gate.passes_at is not None and time.time() >= gate.passes_at


def _automatic_decision_if_due(gate: Task) -> dict[str, Json] | None:
    return automatic_decision() if is_due(gate) else None


async def _patch(run: Run) -> Patch | None:
    """Returns the edits so far, with the checks that the engine has seen run on exactly those."""
    if not (draft := run.state.draft):
        return None
    results = (task.notes.ran for task in run.state.tasks.values())
    checks = {result.command: result.passed for result in results if result and result.draft == draft}
    patch = await asyncio.to_thread(run.runtime.show_draft, draft)
    return patch.model_copy(update={"checks": checks})


def is_approved(state: RunState, draft: str) -> bool:
    """Says whether a person was shown exactly these edits, and approved them."""
    gates = (
        task for task in state.tasks.values() if isinstance(task.node, GateNode) and task.status is Status.COMPLETED
    )
    patches = (gate.notes.patch for gate in gates if not gate.output.get("automatic"))
    return any(patch and patch.draft == draft for patch in patches)
