"""Connects the `human_gate` nodes of a workflow to the decisions that are stored with a pull request."""

from bot.data import Json
from bot.engine.state import RunState, Task
from bot.rounds.gates import gate_id, occasion_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import Gate, RequestedRun
from bot.runs.markdown import patch_notes


def stored_decision(state: ReviewState, requested: RequestedRun | None, gate: Task) -> dict[str, Json] | None:
    """Returns what a person has decided at a gate on this commit, if anything."""
    # Gates that were stored in format 1 are named after the whole reason.
    names = (_id_of(state, gate, requested), _id_of(state, gate, requested, gate.reason))
    return next((decision.to_json() for name in names if (decision := state.decision_on(name))), None)


def open_gates(state: ReviewState, run: RunState, requested: RequestedRun | None = None) -> list[Gate]:
    """Returns the gates at which a run waits, in the form in which they are stored and shown."""

    def stored(task: Task) -> Gate:
        terms = task.node.model_dump(include={"approval_schema", "auto_after_sec"})
        patch = {"diff": patch.diff, "notes": patch_notes(patch)} if (patch := task.notes.patch) else {}
        return Gate.model_validate(
            {"id": _id_of(state, task, requested), "node": task.id, "reason": task.reason, **terms, **patch}
        )

    return list(map(stored, run.open_gates))


def _id_of(state: ReviewState, gate: Task, requested: RequestedRun | None, question: str | None = None) -> str:
    occasion = requested.asked_in if requested else occasion_of(state, gate.id)
    patch = [gate.notes.patch.draft] if gate.notes.patch else []
    question = question or str(gate.reason if gate.notes.question is None else gate.notes.question)
    return gate_id(state, gate.node.id, gate.id, question, occasion, *patch)
