"""Works out which nodes of a run would run again with a changed workflow or changed inputs."""

from pathlib import Path

from bot.data import Data, Json
from bot.engine.events import Status
from bot.engine.state import RunState
from bot.runs import catalog
from bot.runs.builder import inputs_for
from bot.spec.comparing import to_run_again


class ReplayPlan(Data):
    run_id: str
    reused: list[str]
    rerun: dict[str, str]
    """The nodes that would run again, each with the reason."""
    removed: list[str]


def what_would_run(state: RunState, directory: Path, name: str | None, args: dict[str, Json]) -> ReplayPlan:
    old = state.workflow
    new = catalog.of_working_tree(directory).find(name) if name else old
    given = {key: value for key, value in state.inputs.items() if key in new.inputs and value != old.inputs.get(key)}
    inputs = inputs_for(new, given | args)
    changed = {key for key, value in inputs.items() if value != state.inputs.get(key)}
    reusable = (Status.COMPLETED, Status.SKIPPED)
    unfinished = {task.id: task.status.value for task in state.nodes if task.status not in reusable}
    rerun = to_run_again(old, new, changed, unfinished)
    reused, removed = (
        [each for each in new.by_id if each not in rerun],
        [each for each in old.by_id if each not in new.by_id],
    )
    return ReplayPlan(run_id=state.id, reused=reused, rerun=rerun, removed=removed)
