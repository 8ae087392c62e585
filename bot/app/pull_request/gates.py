"""Runs the pull request's gates, and carries out what was approved."""

import asyncio
from dataclasses import replace

from bot.app import catalog
from bot.app.programs import refuse
from bot.app.store import scratch_database
from bot.data import Json, digest
from bot.engine.events import Status
from bot.engine.host import Assignment, Host, Result
from bot.engine.journal import Journal
from bot.engine.scheduler import advance
from bot.engine.state import RunState, Task
from bot.errors import Failure
from bot.loop.state import Gate, Loop


def gate_id(loop: Loop, gate: Task) -> str:
    """Covers the commit and what is asked, so that an approval fits nothing else."""
    # Money is asked for anew each time that it runs out. A new round also asks anew what was turned down.
    asked_before = (loop.round.number, loop.round.top_ups if gate.id == "spend" else 0) if loop.round else None
    occasion = None if gate.id == "admit" else asked_before
    return f"{gate.id}-{digest(loop.name, loop.head, loop.target, gate.id, gate.reason, occasion)[:6]}"


def deciding_from(loop: Loop, host: Host) -> Host:
    def decision_on(gate: Task) -> Json:
        made = next(
            (each for each in loop.decisions if (each.gate, each.sha) == (gate_id(loop, gate), loop.head)), None
        )
        return made and made.to_json()

    return replace(host, decision_on=decision_on)


def open_gates(loop: Loop, state: RunState) -> list[Gate]:
    return [Gate(id=gate_id(loop, task), node=task.id, reason=task.reason or "") for task in state.open_gates]


def settle_gates(loop: Loop, *, outsider: bool) -> bool:
    """Opens and closes the loop's gates, and says whether a round is admitted."""
    current = loop.current
    ended = current is not None and not current.goes_on and not loop.ended
    blockers = loop.blockers if ended else []
    inputs = {
        "outsider": outsider,
        "restUsd": current.rest_usd if current and ended else 0,
        "blockers": ", ".join(blockers[:10])
        + (f" and {len(blockers) - 10} more, {digest(blockers)[:6]}" if blockers[10:] else ""),
    }
    with scratch_database() as database:
        journal = Journal(database)
        state = journal.start(catalog.built_in("pull-request/gates.yml"), inputs, {})
        asyncio.run(advance(state, journal, deciding_from(loop, Host(_no_agent, refuse))))
    wanted = open_gates(loop, state)
    if current:
        if state.tasks["accept"].status is Status.COMPLETED:
            current.accepted += blockers
        if state.tasks["spend"].status is Status.COMPLETED:
            current.allowance, current.rest_usd, current.goes_on = current.spent + current.rest_usd, 0, True
            current.top_ups += 1
        decided = {decision.gate for decision in loop.decisions}
        current.goes_on |= any(gate.id in decided for gate in current.own_gates)
        wanted += [gate for gate in current.own_gates if gate.id not in decided and not loop.ended]
    _show(loop, wanted)
    return state.tasks["admit"].status in (Status.COMPLETED, Status.SKIPPED)


def _show(loop: Loop, wanted: list[Gate]) -> None:
    shown = {gate.id: gate for gate in loop.gates}
    loop.gates_ever += sum(gate.id not in shown for gate in wanted)
    loop.gates = [shown.get(gate.id) or gate.model_copy() for gate in wanted]


async def _no_agent(assignment: Assignment) -> Result:
    raise Failure("the gates have no agents")
