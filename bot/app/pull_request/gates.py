"""Runs the pull request's gates, and carries out what was approved."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from bot.app import catalog
from bot.app.run_report import patch_notes
from bot.app.store import scratch_database
from bot.data import Json, digest
from bot.engine.events import Status
from bot.engine.host import Assignment, Host, Result
from bot.engine.journal import Journal
from bot.engine.nodes.gate import automatic_decision
from bot.engine.scheduler import advance
from bot.engine.state import RunState, Task
from bot.errors import Failure
from bot.loop.state import Decision, Errand, Gate, Loop


def gate_id(loop: Loop, gate: Task, errand: Errand | None) -> str:
    """Covers the commit and what is asked, so that an approval fits nothing else."""
    # Money is asked for anew each time that it runs out. A new round also asks anew what was turned down.
    asked_before = (loop.round.number, loop.round.top_ups if gate.id == "spend" else 0) if loop.round else None
    occasion = errand.asked_in if errand else None if gate.id == "admit" else asked_before
    patch = [gate.notes["patch"]["draft"]] if "patch" in gate.notes else []
    return f"{gate.node.id}-{digest(loop.name, loop.head, loop.target, gate.id, gate.reason, occasion, *patch)[:6]}"


def deciding_from(loop: Loop, host: Host, errand: Errand | None = None) -> Host:
    def decision_on(gate: Task) -> Json:
        name = gate_id(loop, gate, errand)
        return next((each.to_json() for each in loop.decisions if (each.gate, each.sha) == (name, loop.head)), None)

    return replace(host, decision_on=decision_on)


def open_gates(loop: Loop, state: RunState, errand: Errand | None = None) -> list[Gate]:
    def shown(task: Task) -> Gate:
        terms = task.node.model_dump(include={"approval_schema", "auto_after_sec"})
        patch = {"diff": patch["diff"], "notes": patch_notes(patch)} if (patch := task.notes.get("patch")) else {}
        return Gate.model_validate(
            {"id": gate_id(loop, task, errand), "node": task.id, "reason": task.reason, **terms, **patch}
        )

    return list(map(shown, state.open_gates))


def _pass_by_the_clock(loop: Loop) -> None:
    """No job runs between events, so the clock is looked at by whichever comes next."""
    now = datetime.now(UTC)
    for gate in loop.gates:
        if (
            gate.published_at
            and gate.auto_after_sec is not None
            and (now - gate.published_at).total_seconds() >= gate.auto_after_sec
        ):
            loop.decisions.append(Decision(**automatic_decision(), sha=loop.head, gate=gate.id, node=gate.node))


def settle_gates(loop: Loop, *, outsider: bool) -> bool:
    """Opens and closes the loop's gates, and says whether a round is admitted."""
    _pass_by_the_clock(loop)
    current, decided = loop.current, {decision.gate for decision in loop.decisions}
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
        asyncio.run(advance(state, journal, deciding_from(loop, Host(_no_agent))))
    wanted = open_gates(loop, state)
    if current:
        if state.tasks["accept"].status is Status.COMPLETED:
            current.accepted += blockers
        if state.tasks["spend"].status is Status.COMPLETED:
            current.allowance, current.rest_usd, current.goes_on = current.spent + current.rest_usd, 0, True
            current.top_ups += 1
        current.goes_on |= any(gate.id in decided for gate in current.own_gates)
        wanted += [gate for gate in current.own_gates if gate.id not in decided and not loop.ended]
    for errand in loop.errands:
        errand.is_due |= any(gate.id in decided for gate in errand.gates)
        wanted += [gate for gate in errand.gates if gate.id not in decided]
    _show(loop, wanted)
    return state.tasks["admit"].status in (Status.COMPLETED, Status.SKIPPED)


def _show(loop: Loop, wanted: list[Gate]) -> None:
    shown = {gate.id: gate for gate in loop.gates}
    loop.gates_ever += sum(gate.id not in shown for gate in wanted)
    loop.gates = [shown.get(gate.id) or gate.model_copy() for gate in wanted]


async def _no_agent(assignment: Assignment) -> Result:
    raise Failure("the gates have no agents")
