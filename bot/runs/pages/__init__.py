"""Shows runs as plain HTML pages, with no script and nothing fetched from elsewhere."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from graphlib import TopologicalSorter
from itertools import count
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bot.engine.state import RunState, Task
from bot.review.render.markdown import when_of
from bot.review.report import Report, stored_report
from bot.rounds.outcome import report_of
from bot.rounds.state import ReviewState

MAX_TIMELINE_ROWS = 300


@dataclass(frozen=True)
class _Box:
    task: Task
    column: int
    row: int


def run_page(state: RunState, pull_request: ReviewState | None = None) -> str:
    boxes = _layout(state)
    edges = [(boxes[before], boxes[node.id]) for node in state.workflow.nodes for before in node.depends_on]
    timed = sorted(
        (task for task in state.tasks.values() if task.started_at and not task.expansions), key=lambda t: t.started_at
    )
    page = _templates().get_template("run.html")
    return page.render(
        run=state,
        report=_report(state, pull_request),
        boxes=boxes.values(),
        edges=edges,
        timed=timed,
        most=MAX_TIMELINE_ROWS,
    )


def list_page(
    runs: Iterable[RunState], pull_request_of: Callable[[RunState], ReviewState | None] = lambda run: None
) -> str:
    return (
        _templates().get_template("runs.html").render(runs=[(run, _report(run, pull_request_of(run))) for run in runs])
    )


def _report(run: RunState, pull_request: ReviewState | None) -> Report | None:
    """Returns a run's report. That of a pull request's current round includes what people have decided since."""
    result = pull_request.current.result if pull_request and pull_request.current else None
    return report_of(pull_request) if pull_request and result and result.run_id == run.id else stored_report(run)


def _layout(state: RunState) -> dict[str, _Box]:
    """Places each node to the right of its last dependency, in a row that is free as far as its edges go."""
    nodes, columns = state.workflow.by_id, dict[str, int]()
    for name in TopologicalSorter({name: node.depends_on for name, node in nodes.items()}).static_order():
        columns[name] = max((columns[before] + 1 for before in nodes[name].depends_on), default=0)
    boxes, clear_from = dict[str, _Box](), Counter[int]()
    for name, column in columns.items():
        row = next(row for row in count() if clear_from[row] <= column)
        clear_from[row] = max((columns[n.id] for n in nodes.values() if name in n.depends_on), default=column + 1)
        boxes[name] = _Box(state.tasks[name], column, row)
    return boxes


@cache
def _templates() -> Environment:
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    templates.filters["when"] = lambda moment: f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC"
    templates.filters["side"] = when_of
    return templates
