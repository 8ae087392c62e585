"""Connects the `human_gate` nodes of a workflow to the decisions that are stored with a pull request."""

from dataclasses import replace

from bot.app.run_report import patch_notes
from bot.data import Json
from bot.engine.host import Host
from bot.engine.state import RunState, Task
from bot.loop.gates import gate_id, occasion_of
from bot.loop.state import Errand, Gate, Loop


def deciding_from(loop: Loop, host: Host, errand: Errand | None = None) -> Host:
    """Gives a host whose gates are answered by what people have decided on this commit."""

    def decision_on(gate: Task) -> Json:
        # The stored gates of format 1 are named after the whole reason.
        names = (_id_of(loop, gate, errand), _id_of(loop, gate, errand, gate.reason))
        return next((decision.to_json() for name in names if (decision := loop.decision_on(name))), None)

    return replace(host, decision_on=decision_on)


def open_gates(loop: Loop, state: RunState, errand: Errand | None = None) -> list[Gate]:
    """Gives the gates at which a run waits, as they are stored and shown."""

    def shown(task: Task) -> Gate:
        terms = task.node.model_dump(include={"approval_schema", "auto_after_sec"})
        patch = {"diff": patch["diff"], "notes": patch_notes(patch)} if (patch := task.notes.get("patch")) else {}
        return Gate.model_validate(
            {"id": _id_of(loop, task, errand), "node": task.id, "reason": task.reason, **terms, **patch}
        )

    return list(map(shown, state.open_gates))


def _id_of(loop: Loop, gate: Task, errand: Errand | None, question: str | None = None) -> str:
    occasion = errand.asked_in if errand else occasion_of(loop, gate.id)
    patch = [gate.notes["patch"]["draft"]] if "patch" in gate.notes else []
    question = question or str(gate.notes.get("question", gate.reason))
    return gate_id(loop, gate.node.id, gate.id, question, occasion, *patch)
