"""Finds a run's rejected gates and failed checks, the agents whose work they judged, and what to tell those agents."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from bot.engine.events import Status
from bot.engine.feedback import Feedback, latest, of_own_check, printed_by
from bot.engine.state import RunState, Task
from bot.spec.model import CommandNode, GateNode, Mapped, Node, Prompted, writes
from bot.spec.references import nodes_read

_KEPT_PATCH_CHARS = 200_000


@dataclass(frozen=True)
class Setback:
    task: Task
    """The gate that was rejected, or the task whose check failed."""
    authors: list[Task]
    """The tasks that must run again for the work to change."""
    feedback: Feedback


def setbacks(state: RunState) -> Iterator[Setback]:
    """Yields the rejections that still stand, and then the checks. An earlier pass of a loop has been dealt with."""
    tasks = [task for task in state.tasks.values() if task.is_in_the_last_pass]
    for gate in tasks:
        if gate.status is Status.REJECTED and gate.decision:
            yield Setback(gate, authors_of(gate), said_at(gate, "rejection", gate.decision["note"]))
    yield from map(_failed_check, filter(_is_a_failed_check, tasks))


def left_by(state: RunState) -> list[Feedback]:
    """Returns what a new run of the same workflow should know. Its tasks may differ, so all of it is for everyone."""
    found = [*(each for each in state.feedback if each.kind != "check"), *(each.feedback for each in setbacks(state))]
    # It starts without the edits of a loop's earlier passes too, on which those that failed were made.
    earlier = _diffs(task for task in state.drafts if not task.is_in_the_last_pass)
    return [
        each.model_copy(update={"tasks": [], "patch": earlier + each.patch}) if each.kind == "check" else each
        for each in latest(found)
    ]


def authors_of(judge: Task) -> list[Task]:
    """Returns the tasks whose work a gate or a check judges: the writers of its patch, or else the nearest agents."""
    writers = _nearest(judge, writes, goes_on=True) if judge.notes.patch else []
    return writers or _nearest(judge, lambda node: isinstance(node, Prompted) and bool(node.prompt), goes_on=False)


def said_at(gate: Task, kind: Literal["rejection", "instruction"], text: str) -> Feedback:
    """Returns a person's words together with what the gate showed them, without which they may mean nothing."""
    patch = gate.notes.patch.diff if gate.notes.patch else ""
    feedback = Feedback(kind=kind, text=text.strip(), gate=gate.id, question=gate.asked, patch=patch)
    return feedback.shortened(_KEPT_PATCH_CHARS)


def _is_a_failed_check(task: Task) -> bool:
    if ran := task.notes.ran:
        # A check whose output is read does not fail itself. The loop that gives up on it does.
        return not ran.passed and any(each.status is Status.FAILED for each in (task, *islice(task.owners, 1)))
    # On unedited code, it disproves an agent's answer that nothing needs an edit.
    is_the_check = isinstance(task.node, CommandNode) and task.node.command == "@check"
    return is_the_check and task.status is Status.FAILED and bool(task.output and authors_of(task))


def _failed_check(task: Task) -> Setback:
    if writes(task.node):
        return Setback(task, [task], of_own_check(task.id, task.output).shortened(_KEPT_PATCH_CHARS))
    authors = _nearest(task, writes, goes_on=True) if task.notes.ran else authors_of(task)
    patch = _diffs(each for author in authors for each in (author, *author.below))
    printed = printed_by(task.output) if isinstance(task.node, CommandNode) else task.reason or ""
    tasks = [(author.frame.owner or author).id for author in authors]
    feedback = Feedback(kind="check", text=printed, patch=patch, tasks=tasks)
    return Setback(task, authors, feedback.shortened(_KEPT_PATCH_CHARS))


def _diffs(tasks: Iterable[Task]) -> str:
    return "".join(each.output.get("diff", "") for each in tasks if writes(each.node) and isinstance(each.output, dict))


def _nearest(task: Task, is_wanted: Callable[[Node], bool], *, goes_on: bool) -> list[Task]:
    """Returns the tasks upstream that ran a wanted node. It stops at a gate, since a person approved what is before it.

    With `goes_on`, it also looks behind those that it finds.
    """
    quoted = [source for name, source in task.frame.tasks.items() if name in nodes_read(task.node)]
    found, seen, pending = [], set(), [*quoted, *_sources(task)]
    while pending:
        if (source := pending.pop(0)) in seen:
            continue
        seen.add(source)
        is_empty = isinstance(source.node, Mapped) and not source.children
        has_run = source.status in (Status.COMPLETED, Status.FAILED) and not is_empty
        if is_found := has_run and any(map(is_wanted, [source.node, *(each.node for each in source.below)])):
            found.append(source)
        if not (has_run and isinstance(source.node, GateNode)) and (goes_on or not is_found):
            pending += _sources(source)
    return found


def _sources(task: Task) -> list[Task]:
    frame = task.frame
    own = [source for name, source in frame.tasks.items() if name in task.node.depends_on]
    # A loop's later pass builds on its earlier ones, which running the tasks before the loop again would discard.
    return own or (_sources(frame.owner) if frame.owner and len(frame.owner.frames) == 1 else [])
