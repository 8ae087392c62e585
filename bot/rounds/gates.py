"""Decides which gates are open on a pull request, and carries out the decisions that people made at them.

The standard gates stand outside the reviewing workflow, so that a team's own workflow cannot lose them.
"""

from collections.abc import Iterable
from datetime import datetime

from bot.data import as_text, digest
from bot.engine.events import Outcome
from bot.engine.nodes.gate import automatic_decision
from bot.rounds.outcome import outcome_of
from bot.rounds.state import Decision, Gate, Override, ReviewState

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


def gate_id(loop: ReviewState, node: str, task: str, question: str, occasion: object, *patch: str) -> str:
    """Names a gate after the commit and the question, so that an approval fits nothing else."""
    return f"{node}-{digest(loop.name, loop.head, loop.target, task, question, occasion, *patch)[:6]}"


def occasion_of(loop: ReviewState, task: str) -> object:
    """Tells apart the times that a round's gate is asked. A new round asks again, and so does each lack of money."""
    if task == OVERRIDE and loop.request:  # The round that was asked for could not start.
        return loop.request.at.isoformat()
    return (loop.round.number, loop.round.top_ups if task == SPEND else 0) if loop.round and task != ADMIT else None


def update_gates(loop: ReviewState, now: datetime, *, outsider: bool) -> bool:
    """Carries out new decisions, opens and closes the gates, and says whether a round may start."""
    _approve_by_timer(loop, now)
    unanswered: list[Gate] = []

    def approval(node: str, reason: str) -> Decision | None:
        """Asks at a standard gate. It opens if nobody has answered."""
        gate = Gate(id=gate_id(loop, node, node, reason, occasion_of(loop, node)), node=node, reason=reason)
        decision = loop.decision_on(gate.id)
        unanswered.extend([] if decision else [gate])
        return decision if decision and decision.approved else None

    admitted = not outsider or approval(ADMIT, _ADMIT) is not None
    current = loop.current
    if current and not current.goes_on and not loop.ended:
        # If the review is unfinished, accepting what is only uncertain would not make it pass.
        unsettled = loop.unsettled if loop.blockers or (current.result and current.result.complete) else []
        waived, reason = [*loop.blockers, *unsettled], _ACCEPT if loop.blockers else _ACCEPT_UNSETTLED
        if current.rest_usd > 0 and approval(SPEND, _SPEND.format(as_text(current.rest_usd))):
            current.allowance, current.rest_usd, current.goes_on = current.spent + current.rest_usd, 0, True
            current.top_ups += 1
        if waived and approval(ACCEPT, reason.format(_listed(waived))):
            current.accepted += waived
    workflows_gates = _gates_of_workflows(loop)

    if outcome_of(loop) is Outcome.INCOMPLETE and not loop.ended:
        doubts = f", and these findings would block if they are true: {_listed(loop.unsettled)}"
        if decision := approval(OVERRIDE, _OVERRIDE.format(doubts if loop.unsettled else "")):
            earlier = loop.overridden.unsettled if loop.overridden else []
            loop.override = Override(**dict(decision), target=loop.target, unsettled=[*earlier, *loop.unsettled])
            if current:  # A round that ended in an error is not tried again, unless someone asks for it.
                current.goes_on = False

    _show(loop, sorted([*workflows_gates, *unanswered], key=lambda gate: gate.node in WAIVERS))
    return admitted


def _gates_of_workflows(loop: ReviewState) -> list[Gate]:
    """Marks a workflow as due if one of its gates was answered, and gives the gates that still wait."""
    decided, waiting = {decision.gate for decision in loop.decisions}, []
    for errand in loop.errands:
        errand.is_due |= any(gate.id in decided for gate in errand.gates)
        waiting += errand.gates
    if current := loop.current:
        current.goes_on |= any(gate.id in decided for gate in current.own_gates)
        waiting += [] if loop.ended else current.own_gates
    return [gate for gate in waiting if gate.id not in decided]


def _approve_by_timer(loop: ReviewState, now: datetime) -> None:
    """Approves the gates whose `autoAfterSec` has passed. No job runs between events, so the next event does this."""
    for gate in loop.gates:
        waited = (now - gate.published_at).total_seconds() if gate.published_at else None
        if waited is not None and gate.auto_after_sec is not None and waited >= gate.auto_after_sec:
            loop.decisions.append(Decision(**automatic_decision(), sha=loop.head, gate=gate.id, node=gate.node))


def _listed(ids: list[str]) -> str:
    return ", ".join(ids[:10]) + (f" and {len(ids) - 10} more, {digest(ids)[:6]}" if ids[10:] else "")


def _show(loop: ReviewState, wanted: Iterable[Gate]) -> None:
    shown = {gate.id: gate for gate in loop.gates}
    loop.gates = [shown.get(gate.id) or gate.model_copy() for gate in wanted]
    # An override beside another gate must always be named, so it does not make a bare `approve` ambiguous.
    new = [gate for gate in loop.gates if gate.id not in shown]
    loop.gates_ever += sum(gate.node != OVERRIDE for gate in new) or len(new)
