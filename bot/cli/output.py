"""Prints results on stdout."""

import json
import sys
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.text import Text

from bot.cli.progress import MARKS, children_summary
from bot.data import Json, as_text, clip
from bot.engine.events import Outcome, Status
from bot.engine.state import RunState, Task
from bot.review.render.escaping import printable

EXIT_CODES = {Outcome.PASSED: 0, Outcome.BLOCKED: 1, Outcome.INCOMPLETE: 3, Outcome.WAITING: 4}
_UNWRAPPED = 10_000
_FAILED_CHILDREN_SHOWN = 10


def print_json(value: Json) -> None:
    print(json.dumps(value, indent=2))


def show(renderable: RenderableType) -> None:
    """Wrapped and coloured on a terminal. In a pipe each paragraph stays on one line, for grep."""
    if sys.stdout.isatty():
        console = Console()
        console.print(renderable, width=min(console.width, 120))
        return
    console = Console(width=_UNWRAPPED)
    with console.capture() as captured:
        console.print(renderable)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def run_as_json(state: RunState, outcome: str) -> Json:
    nodes = {
        task.id: {"status": task.status, "output": task.output, **({"reason": task.reason} if task.reason else {})}
        for node in state.nodes
        for task in (node, *node.children)
    }
    return {
        "runId": state.id,
        "outcome": outcome,
        "output": state.output,
        "nodes": nodes,
        "usage": state.usage.to_json(),
    }


def run_as_text(state: RunState, outcome: str) -> RenderableType:
    lines = [line for task in state.nodes for line in _task_lines(task)]
    match state.output:
        case None:
            pass
        case {"summary": str(summary), "runId": _}:
            lines += [Text(), Text(printable(summary))]
        case output:
            lines += [Text(), Text(printable(json.dumps(output, indent=2, ensure_ascii=False)))]
    lines += [Text(), Text.assemble((outcome, "bold"), (f" · ${state.usage.usd:.2f} · run {state.id}", "dim"))]
    for gate in state.open_gates:
        lines.append(Text(f"To go on: dagflow run approve {state.id} {gate.id}   (or reject)"))
    if outcome == "interrupted":
        lines.append(Text(f"To go on: dagflow run resume {state.id}"))
    return Group(*lines)


def _task_lines(task: Task, indent: str = "") -> Iterator[Text]:
    detail = ": ".join(filter(None, [task.status.value, clip(as_text(task.reason or children_summary(task)), 1000)]))
    yield Text.assemble(indent, MARKS[task.status], f" {task.id} ", (printable(detail), "dim"))
    for child in [child for child in task.children if child.status is Status.FAILED][:_FAILED_CHILDREN_SHOWN]:
        yield from _task_lines(child, "  ")
