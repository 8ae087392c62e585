"""`/dagflow approve` and `/dagflow reject`. They only record a decision: `gates.update_gates` acts on it."""

import re

from bot.data import Json, clip, from_json
from bot.engine.feedback import Feedback
from bot.review.render.escaping import code, inline
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.gates import OVERRIDE, WAIVERS
from bot.rounds.requested_runs import add_feedback
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Decision
from bot.rounds.stored.work import Gate, Response
from bot.spec.schemas import approval_faults

_GATE_ID = re.compile(r"[a-z0-9-]+-[0-9a-f]{6}")


def answer_gate(state: ReviewState, issued: IssuedCommand) -> Response:
    command = issued.command
    approved = command.verb == "approve"
    gate = _find_gate(state, issued)
    if isinstance(gate, str):
        return issued.reply(f"Nothing was {'approved' if approved else 'rejected'}: {gate}", then="gates")
    if approved and not issued.may_waive and _lets_it_pass(state, gate):
        return issued.refuse_the_author()
    note = command.rest if command.first == gate.id else command.text
    decision = Decision(**dict(issued.action(state, note)), gate=gate.id, node=gate.node, approved=approved)
    if approved and gate.approval_schema is not None:
        data = _parse_json(note)
        if faults := approval_faults(decision.to_json(), data, gate.approval_schema):
            return issued.reply(f"Nothing was approved: {inline('; '.join(faults))}.", then="gates")
        decision = decision.model_copy(update={"data": data, "note": ""})
    state.decisions.append(decision)
    state.gates.remove(gate)
    for requested in state.requested_runs:
        if any(waiting.id == gate.id for waiting in requested.gates):
            requested.is_due = True
            if approved and gate.diff:
                requested.approval = decision
            if not approved:
                question = clip(gate.reason, 1_000)
                add_feedback(
                    state,
                    requested,
                    Feedback(kind="rejection", text=note, gate=gate.node, question=question, patch=gate.diff),
                )
            if issued.comment > 0:  # A click has no comment to reply to.
                requested.answer_to, requested.thread = issued.comment, issued.thread
    return issued.react()


def _find_gate(state: ReviewState, issued: IssuedCommand) -> Gate | str:
    """Returns the gate that the command means, or the reason why it means none."""
    name = issued.command.first
    unnamed = [gate for gate in state.gates if gate.node != OVERRIDE] or state.gates
    gates = [gate for gate in state.gates if gate.id == name] if _GATE_ID.fullmatch(name) else unnamed
    if not gates:
        return f"the gate {code(name)} is not open." if _GATE_ID.fullmatch(name) else "no gate was open."
    if not all(gate.published_at and gate.published_at <= issued.at for gate in gates):
        return "this was written before the gate was shown."
    if gates[0].id != name and (state.gates_ever > 1 or state.rebuilt or re.match(r"\w[\w-]*-\w", name)):
        return "please name the gate, so that it cannot be mistaken for another."
    return gates[0]


def _lets_it_pass(state: ReviewState, gate: Gate) -> bool:
    """Says whether a gate stands between the commit and a pass: a waiver, or a gate of the reviewing workflow."""
    return gate.node in WAIVERS or bool(state.current and any(gate.id == g.id for g in state.current.workflow_gates))


def _parse_json(text: str) -> Json:
    try:
        return from_json(text.strip("` ") or "{}")
    except ValueError:
        return None
