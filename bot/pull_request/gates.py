"""Connects the `human_gate` nodes of a workflow to the decisions that are stored with a pull request."""

from dataclasses import replace

from bot.data import Json
from bot.engine.runtime import Runtime
from bot.engine.state import RunState, Task
from bot.rounds.gates import gate_id, occasion_of
from bot.rounds.state import Gate, RequestedRun, ReviewState
from bot.runs.markdown import patch_notes


def deciding_from(loop: ReviewState, runtime: Runtime, errand: RequestedRun | None = None) -> Runtime:
    """Gives a host whose gates are answered by what people have decided on this commit."""

    def decision_on(gate: Task) -> Json:
        # The stored gates of format 1 are named after the whole reason.
        names = (_id_of(loop, gate, errand), _id_of(loop, gate, errand, gate.reason))
        return next((decision.to_json() for name in names if (decision := loop.decision_on(name))), None)

    return replace(runtime, decision_on=decision_on)


def open_gates(loop: ReviewState, state: RunState, errand: RequestedRun | None = None) -> list[Gate]:
    """Gives the gates at which a run waits, as they are stored and shown."""

    def shown(task: Task) -> Gate:
        terms = task.node.model_dump(include={"approval_schema", "auto_after_sec"})
        patch = {"diff": patch["diff"], "notes": patch_notes(patch)} if (patch := task.notes.get("patch")) else {}
        return Gate.model_validate(
            {"id": _id_of(loop, task, errand), "node": task.id, "reason": task.reason, **terms, **patch}
        )

    return list(map(shown, state.open_gates))


def _id_of(loop: ReviewState, gate: Task, errand: RequestedRun | None, question: str | None = None) -> str:
    occasion = errand.asked_in if errand else occasion_of(loop, gate.id)
    patch = [gate.notes["patch"]["draft"]] if "patch" in gate.notes else []
    question = question or str(gate.notes.get("question", gate.reason))
    return gate_id(loop, gate.node.id, gate.id, question, occasion, *patch)
