"""Decides which gates are open on a pull request, and acts on the decisions that people made at them.

The standard gates are outside the reviewing workflow, so that a team's own workflow cannot lose them.
"""

from collections.abc import Iterable
from datetime import datetime

from bot.data import as_text, digest
from bot.engine.events import Outcome
from bot.engine.nodes.gate import automatic_decision
from bot.rounds.outcome import outcome_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Decision, Override
from bot.rounds.stored.work import Gate

ADMIT, SPEND, ACCEPT, OVERRIDE = "admit", "spend", "accept", "override"
WAIVERS = (ACCEPT, OVERRIDE)
"""The gates whose approval lets a commit pass that otherwise would not."""

# A gate's id covers its reason, so rewording one of these voids the gates that are open.
_ADMIT = "The author has no write access, so nothing is spent on this commit until a maintainer agrees. Review it?"
_SPEND = (
    "The riskiest files came first, and then this round's budget ran out. "
    "Spend up to ${} more on the rest, whatever the limits in the config?"
)
_ACCEPT = "Fix or dismiss what blocks ({}). Or accept it as it is, for this commit only?"
_ACCEPT_UNSETTLED = "Fix or dismiss what would block if it is true ({}). Or accept it as it is, for this commit only?"
_OVERRIDE = "This commit was not fully checked{}. Let it pass without a complete review, for this commit only?"


def gate_id(state: ReviewState, node: str, task: str, question: str, occasion: object, *patch: str) -> str:
    """Names a gate after the commit and the question, so that an approval fits nothing else."""
    return f"{node}-{digest(state.name, state.head, state.target, task, question, occasion, *patch)[:6]}"


def occasion_of(state: ReviewState, task: str) -> object:
    """Returns what makes a gate new when it is asked again: a new round, or the money running out once more."""
    if task == OVERRIDE and state.request:  # The round that was asked for could not start.
        return state.request.at.isoformat()
    return (state.round.number, state.round.top_ups if task == SPEND else 0) if state.round and task != ADMIT else None


def update_gates(state: ReviewState, now: datetime, *, outsider: bool = False) -> bool:
    """Acts on new decisions, opens and closes the gates, and says whether a round may start.

    `outsider` means that the commit needs the gate `admit` before it is reviewed.
    """
    _approve_by_timer(state, now)
    unanswered: list[Gate] = []

    def approval(node: str, reason: str) -> Decision | None:
        """Returns the approval of a standard gate, if there is one. The gate opens if nobody has answered it."""
        gate = Gate(id=gate_id(state, node, node, reason, occasion_of(state, node)), node=node, reason=reason)
        decision = state.decision_on(gate.id)
        unanswered.extend([] if decision else [gate])
        return decision if decision and decision.approved else None

    admitted = not outsider or approval(ADMIT, _ADMIT) is not None
    current = state.current
    if current and not current.is_unfinished and not state.ended:
        # If the review is unfinished, accepting what is only uncertain would not make it pass.
        unsettled = state.unsettled if state.blockers or (current.result and current.result.complete) else []
        waived, reason = [*state.blockers, *unsettled], _ACCEPT if state.blockers else _ACCEPT_UNSETTLED
        if current.rest_usd > 0 and approval(SPEND, _SPEND.format(as_text(current.rest_usd))):
            current.allowance, current.rest_usd, current.is_unfinished = current.spent + current.rest_usd, 0, True
            current.top_ups += 1
        if waived and approval(ACCEPT, reason.format(_listed(waived))):
            current.accepted += waived
    workflows_gates = _gates_of_workflows(state)

    if outcome_of(state) is Outcome.INCOMPLETE and not (state.ended or state.is_advisory):
        doubts = f", and these findings would block if they are true: {_listed(state.unsettled)}"
        if decision := approval(OVERRIDE, _OVERRIDE.format(doubts if state.unsettled else "")):
            earlier = state.overridden.unsettled if state.overridden else []
            state.override = Override(**dict(decision), target=state.target, unsettled=[*earlier, *state.unsettled])
            if current:  # A round that ended in an error is not tried again, unless someone asks for it.
                current.is_unfinished = False

    _show(state, sorted([*workflows_gates, *unanswered], key=lambda gate: gate.node in WAIVERS))
    return admitted


def is_admitted(state: ReviewState) -> bool:
    """Says whether money may be spent on the head: a round has begun on it, or someone has approved `admit`."""
    return bool(state.current) or any((d.node, d.sha, d.approved) == (ADMIT, state.head, True) for d in state.decisions)


def _gates_of_workflows(state: ReviewState) -> list[Gate]:
    """Marks a workflow as due if one of its gates was answered, and returns the gates that still wait."""
    decided, waiting = {decision.gate for decision in state.decisions}, []
    for requested in state.requested_runs:
        requested.is_due |= any(gate.id in decided for gate in requested.gates)
        waiting += requested.gates
    if current := state.current:
        current.is_unfinished |= any(gate.id in decided for gate in current.workflow_gates)
        waiting += [] if state.ended else current.workflow_gates
    return [gate for gate in waiting if gate.id not in decided]


def _approve_by_timer(state: ReviewState, now: datetime) -> None:
    """Approves the gates whose `autoAfterSec` has passed. No job runs between events, so the next event does this."""
    for gate in state.gates:
        waited = (now - gate.published_at).total_seconds() if gate.published_at else None
        if waited is not None and gate.auto_after_sec is not None and waited >= gate.auto_after_sec:
            state.decisions.append(Decision(**automatic_decision(), sha=state.head, gate=gate.id, node=gate.node))


def _listed(ids: list[str]) -> str:
    return ", ".join(ids[:10]) + (f" and {len(ids) - 10} more, {digest(ids)[:6]}" if ids[10:] else "")


def _show(state: ReviewState, wanted: Iterable[Gate]) -> None:
    shown = {gate.id: gate for gate in state.gates}
    state.gates = [shown.get(gate.id) or gate.model_copy() for gate in wanted]
    # An override beside another gate must always be named, so it does not make a bare `approve` ambiguous.
    new = [gate for gate in state.gates if gate.id not in shown]
    state.gates_ever += sum(gate.node != OVERRIDE for gate in new) or len(new)
