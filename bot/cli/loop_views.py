"""Prints an objective as text and as JSON."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from bot.cli.options import DataFormat
from bot.cli.output import EXIT_CODES, print_json, print_table, say, show
from bot.cli.run_views import patch_of
from bot.data import Json, clip, count
from bot.engine.events import Outcome
from bot.objectives.state import Objective, Signal, Step, criteria, next_criterion
from bot.review.render.escaping import printable
from bot.runs.history import RunHistory


def status_of(objective: Objective) -> str:
    if objective.loop.closed_by:
        return "closed" if _is_finished(objective) else "closed unfinished"
    if pending := objective.pending:
        return "waiting" if pending.outcome else "running"
    return "done" if not next_criterion(objective) else "paused" if objective.loop.paused else "open"


def exit_code(objective: Objective, last: Step | None = None) -> int:
    """Returns the code of the run at which a command stopped, or else the objective's."""
    if last and last.outcome:
        return EXIT_CODES[last.outcome]
    return EXIT_CODES[Outcome.PASSED if _is_finished(objective) else Outcome.INCOMPLETE]


def _is_finished(objective: Objective) -> bool:
    return not (objective.pending or next_criterion(objective))


def print_objectives(objectives: Sequence[Objective], form: DataFormat) -> None:
    if form is DataFormat.JSON:
        print_json(list(map(_as_json, objectives)))
    elif objectives:
        print_table(
            [each.id, status_of(each), count(len(each.steps), "round"), clip(each.goal, 80)] for each in objectives
        )
    else:
        print("There is no objective yet. To set one: dagflow loop start OBJECTIVE")


def print_objective(objective: Objective, runs: RunHistory, form: DataFormat) -> None:
    gates = runs.load(objective.pending.run_id).open_gates if objective.pending else []
    if form is DataFormat.JSON:
        shown = [{"id": gate.id, "reason": gate.reason, "patch": gate.notes.to_json().get("patch")} for gate in gates]
        print_json({**_as_json(objective), "gates": shown})
        return
    say("\n".join(_lines(objective)).rstrip())
    for gate in gates:
        for part in (Text(printable(f"\n{gate.id}: {gate.reason}"), "bold"), *patch_of(gate)):
            show(part)
    say(_advice(objective))


def _as_json(objective: Objective) -> dict[str, Json]:
    loop, listed = objective.loop, list(criteria(objective))
    return {
        "loopId": objective.id,
        "objective": objective.goal,
        "status": "closed" if loop.closed_by else status_of(objective),
        "finished": _is_finished(objective),
        "criteria": [
            {"text": c.text, "met": bool(c.evidence), "runId": c.evidence and c.evidence.run_id} for c in listed
        ],
        "open": [each.text for each in listed if not each.evidence],
        "findings": {
            name: [each.finding.to_json() for each in loop.findings_with(name)]
            for name in ("open", "uncertain", "fixed", "dismissed")
        },
        "rounds": [step.to_json() for step in objective.steps],
        "signals": [each.to_json() for each in objective.signals],
        "failureStreak": loop.failure_streak,
        "paused": loop.paused,
        "usd": round(loop.spent, 6),
    }


def _lines(objective: Objective) -> Iterator[str]:
    loop = objective.loop
    yield f"{objective.id}: {objective.goal}\n"
    for each in criteria(objective):
        yield f"✓ {each.text} (run {each.evidence.run_id})" if each.evidence else f"· open: {each.text}"
    for tracked in loop.findings.values():
        finding = tracked.finding
        yield f"  {loop.status_of(tracked)}: {finding.id} {finding.severity} {finding.place} {finding.title}"
    yield ""
    for step in objective.steps:
        yield from (_signal_line(each) for each in objective.signals if each.round == step.number)
        yield f"{step.number}. {step.workflow}: {step.outcome or 'unfinished'} · run {step.run_id}"
        details = (step.decision,) if step is objective.pending else (step.summary, step.decision)  # Its gate follows.
        yield from (f"   {clip(' '.join(text.split()), 200)}" for text in details if text)
    yield from (_signal_line(each) for each in objective.signals if each.round > len(objective.steps))


def _signal_line(signal: Signal) -> str:
    return f"   signal from {signal.by}: {signal.kind} {signal.note}".rstrip()


def _advice(objective: Objective) -> str:
    name, state = objective.id, status_of(objective)
    advice = {
        "waiting": f"To go on: dagflow loop signal {name} approve   (or reject)",
        "paused": f"{objective.loop.paused} To go on: dagflow loop signal {name} resume",
        "done": f"To close it: dagflow loop closeout {name}",
        "closed unfinished": f"The work is unfinished. To open it again: dagflow loop signal {name} resume",
        "closed": "For a run's evidence: dagflow run report RUN_ID",
    }
    usual = f"To go on: dagflow loop run {name} --auto"
    if pending := objective.pending:
        usual += f"\nTo start this round again, first: dagflow run abort {pending.run_id}"
    return (
        f"\n{state} · {count(len(objective.steps), 'round')} · ${objective.loop.spent:.2f}\n{advice.get(state, usual)}"
    )
