"""`human_gate`: waits until a person's decision is in the journal. No agent has a way to put one there."""

import asyncio
import time
from datetime import UTC, datetime

from bot.data import Json, as_text
from bot.engine.events import Kind, Status
from bot.engine.run import Run
from bot.engine.state import RunState, Task
from bot.spec.model import GateNode
from bot.spec.templates import template


async def handle(run: Run, node: GateNode) -> None:
    task = run.task(node.id)
    if task.status is not Status.WAITING:
        reason = template(node.reason).fill(run.scope, _for_a_person)
        run.record(Kind.GATE_OPENED, task.id, reason=reason, patch=await _patch(run))
    if not task.decision and (decision := run.host.decision_on(task) or _by_the_clock(task)):
        run.record(Kind.GATE_DECIDED, task.id, **decision)
    if task.decision:
        output = {**task.decision.get("data", {}), **task.decision}
        if task.decision["approved"]:
            how = "passed by the clock" if task.decision.get("automatic") else None
            run.end(task, Status.COMPLETED, output, how, task.notes)
        else:
            run.end(task, Status.REJECTED, output, f"rejected by {task.decision['by']}", task.notes)


def _for_a_person(value: Json) -> str:
    is_a_list_of_texts = value and isinstance(value, list) and all(isinstance(each, str) for each in value)
    return ", ".join(f"“{each}”" for each in value) if is_a_list_of_texts else as_text(value)


def automatic_decision() -> dict[str, Json]:
    when = datetime.now(UTC).isoformat(timespec="seconds")
    return {"approved": True, "by": "the clock", "at": when, "note": "", "automatic": True}


def is_due(gate: Task) -> bool:
    return gate.passes_at is not None and time.time() >= gate.passes_at


def _by_the_clock(gate: Task) -> dict[str, Json] | None:
    return automatic_decision() if is_due(gate) else None


async def _patch(run: Run) -> dict[str, Json] | None:
    """The edits so far, with the checks that the engine has seen run on exactly those."""
    if not (draft := run.state.draft):
        return None
    checks = [task.notes["ran"] for task in run.state.tasks.values() if task.notes.get("ran", {}).get("on") == draft]
    results = {each["command"]: each["passed"] for each in checks}
    return {**await asyncio.to_thread(run.host.show_draft, draft), "draft": draft, "checks": results}


def is_approved(state: RunState, draft: str) -> bool:
    """Whether a person was shown exactly these edits, and agreed."""
    gates = (
        task for task in state.tasks.values() if isinstance(task.node, GateNode) and task.status is Status.COMPLETED
    )
    return any(gate.notes.get("patch", {}).get("draft") == draft and not gate.output.get("automatic") for gate in gates)
