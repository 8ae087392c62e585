"""Decides what `dagflow run retry` runs again, and what the next attempt is told."""

from pathlib import Path

from bot.data import Json
from bot.engine import reopening
from bot.engine.events import Outcome, Status
from bot.engine.feedback import Feedback, latest
from bot.engine.notes import CheckResult
from bot.engine.setbacks import Setback, authors_of, left_by, said_at, setbacks
from bot.engine.state import RunState, Task
from bot.errors import UsageError
from bot.fix import selection
from bot.runs.history import RunHistory, task_named
from bot.runs.setup import Setup

_RUNS_SEARCHED = 10


def to_retry(run: RunState, name: str | None, *, has_a_note: bool) -> list[Task]:
    """Returns the named task, or else all that failed and all that a rejected gate showed."""
    if name:
        named = task_named(run, name)
        if named.status in (Status.PENDING, Status.BLOCKED, Status.WAITING):
            raise UsageError(f"'{named.id}' is {named.status}, and has not run. {named.reason or ''}".strip())
        return reopening.causes(named)
    # A note must reach an agent, and not only a check or a gate.
    redone = (each for each in setbacks(run) if has_a_note or each.task.status is Status.REJECTED)
    tasks = [*reopening.unfinished(run), *(task for each in redone for task in (*each.authors, each.task))]
    if has_a_note and not tasks:
        tasks = [author for gate in run.open_gates for author in authors_of(gate)]
    if not tasks:
        advice = "To run a node again anyway, name it." if run.outcome else f"To go on: dagflow run resume {run.id}"
        raise UsageError(f"Nothing in run {run.id} failed. {advice}")
    return tasks


def failed_checks(run: RunState) -> dict[CheckResult | str, list[Task]]:
    """Returns the checks that stopped the run and are nodes of their own, each with the agents whose work failed."""
    failed = (each for each in setbacks(run) if each.task.status is Status.FAILED and not each.task.node.may_fail)
    return {each.task.notes.ran or each.task.id: each.authors for each in failed if each.task not in each.authors}


def handed_on(run: RunState) -> list[Feedback]:
    """Returns the feedback for a new local run that takes this one's place. A run that passed leaves none."""
    return [] if run.outcome is Outcome.PASSED else latest([*Setup.model_validate(run.context).feedback, *left_by(run)])


def from_the_last_fix(runs: RunHistory, directory: Path, findings: list[dict[str, Json]]) -> list[Feedback]:
    """Returns what went wrong with a recent fix for any of these findings."""
    ids = {finding["id"] for finding in findings}
    for run in runs.recent(_RUNS_SEARCHED):
        is_a_fix = run.workflow.meta.name == selection.PROFILE and run.context.get("directory") == str(directory)
        if is_a_fix and any(finding["id"] in ids for finding in run.inputs.get("findings", ())):
            return handed_on(run)
    return []


def reopened(run: RunState, tasks: list[Task], note: str) -> dict[str, Json]:
    """Returns the data of the event that reopens these tasks. Feedback is kept only if its authors run again."""
    plan = reopening.to_reopen(run, tasks)
    from_the_start = (run.tasks[name] for name, kept in plan.items() if not (kept["frames"] or kept["expansions"]))
    redone = {*plan, *(inner.id for task in from_the_start for inner in task.below)}
    told = [_widened(each, tasks) for each in setbacks(run) if any(author.id in redone for author in each.authors)]
    if note:
        gate = next((gate for gate in run.open_gates if gate.id in redone), None)
        told.append(said_at(gate, "instruction", note) if gate else Feedback(kind="instruction", text=note))
        told.sort(key=lambda each: each.kind == "check")  # The gate's patch has not replaced a check that still fails.
    afresh = any(task.status is Status.COMPLETED for task in tasks)
    return {"tasks": plan, "afresh": afresh, "feedback": [each.to_json() for each in told]}


def _widened(setback: Setback, retried: list[Task]) -> Feedback:
    """Gives a failed check also to a task that is retried from further back, such as a planner."""
    told = setback.feedback
    if not told.tasks or any(author in retried for author in setback.authors):
        return told
    return told.model_copy(update={"tasks": [*told.tasks, *(task.id for task in retried)]})
