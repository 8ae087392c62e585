"""A run, one of its tasks or one of its events, as text and as JSON."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

import yaml
from rich.console import Group, RenderableType
from rich.syntax import Syntax
from rich.text import Text

from bot.cli.options import DataFormat
from bot.cli.output import print_json, show
from bot.cli.progress import MARKS, children_summary
from bot.data import Json, as_text, clip
from bot.engine import reopening
from bot.engine.events import Event, Kind, Status
from bot.engine.state import Frame, RunState, Task
from bot.review.render.escaping import printable
from bot.review.report import cost_of, worst_case_of
from bot.runs.markdown import patch_notes
from bot.spec import diagram

_CHILDREN_SHOWN = 10
_WORTH_A_LINE = (Status.FAILED, Status.STALLED, Status.NEEDS_RECOVERY)


def print_status(state: RunState, outcome: str, form: DataFormat) -> None:
    if form is DataFormat.JSON:
        print_json(run_as_json(state, outcome))
    else:
        show(run_as_text(state, outcome))


def run_in_brief(state: RunState, outcome: str) -> dict[str, Json]:
    return {
        "runId": state.id,
        "startedAt": datetime.fromtimestamp(state.started_at).astimezone().isoformat(timespec="seconds"),
        "workflow": state.workflow.meta.name,
        "outcome": outcome,
        "usd": state.usage.usd,
        **_worst_case(state),
        "where": state.context.get("directory") or state.context.get("title", ""),
    }


def run_as_json(state: RunState, outcome: str) -> Json:
    nodes = {task.id: _task_in_brief(task) for node in state.nodes for task in (node, *node.below)}
    return {
        "runId": state.id,
        "outcome": outcome,
        "output": state.output,
        "nodes": nodes,
        "usage": state.usage.to_json(),
        **_worst_case(state),
    }


def _worst_case(state: RunState) -> dict[str, float]:
    return {"worstCaseUsd": usd} if (usd := worst_case_of(state)) else {}


def _task_in_brief(task: Task) -> dict[str, Json]:
    more = {"reason": task.reason, **task.notes.model_dump(mode="json", include={"patch", "produced"})}
    return {"status": task.status, "output": task.output, **{key: value for key, value in more.items() if value}}


def run_as_text(state: RunState, outcome: str) -> RenderableType:
    lines: list[RenderableType] = list(_frame_lines(state.root, ""))
    match state.output:
        case None:
            pass
        case {"summary": str(summary), **rest} if not rest or "runId" in rest:
            lines += [Text(), Text(printable(summary))]
        case output:
            lines += [Text(), Text(printable(json.dumps(output, indent=2, ensure_ascii=False)))]
    lines += [part for gate in state.open_gates for part in patch_of(gate)]
    lines += [
        Text(),
        Text.assemble((outcome, "bold"), (f" · {cost_of(state)} · run {state.id}", "dim")),
    ]
    return Group(*lines, *(Text(printable(step)) for step in next_steps(state, outcome)))


def patch_of(gate: Task) -> Iterator[RenderableType]:
    if patch := gate.notes.patch:
        diff = printable(patch.diff.replace("\r\n", "\n")).rstrip("\n")
        yield from (Text(), Syntax(diff, "diff", theme="ansi_dark", word_wrap=True), Text()) if diff else ()
        yield from (Text(printable(note), "yellow") for note in patch_notes(patch))


def next_steps(state: RunState, outcome: str) -> Iterator[str]:
    for gate in state.open_gates:
        schema = getattr(gate.node, "approval_schema", None)
        yield f"To go on: dagflow run approve {state.id} {gate.id}{' --data JSON' if schema else ''}   (or reject)"
        yield from [f"  The data must fit: {as_text(schema)}"] if schema else []
        if gate.passes_at is not None:
            yield f"  From {datetime.fromtimestamp(gate.passes_at):%Y-%m-%d %H:%M:%S}, a resume approves it."
    if outcome == "interrupted":
        yield f"To go on: dagflow run resume {state.id}"
    elif stalled := next((task for task in state.tasks.values() if task.status is Status.STALLED), None):
        yield f"'{stalled.id}' has stalled. Wait, or: dagflow run abort {state.id} && dagflow run retry {state.id}"
    elif outcome in ("incomplete", "waiting") and (unfinished := reopening.unfinished(state)):
        yield f"To see why: dagflow run status {state.id} {unfinished[0].id}"
        yield f"To try again: dagflow run retry {state.id}"
    elif outcome == "blocked" and any(task.status is Status.REJECTED for task in state.nodes):
        yield f"For another attempt, which is told of the rejection: dagflow run retry {state.id}"


def _frame_lines(frame: Frame, indent: str) -> Iterator[Text]:
    for task in frame.tasks.values():
        yield _task_line(task, indent)
        notable = [child for child in task.children if child.status in _WORTH_A_LINE]
        yield from (_task_line(child, f"{indent}  ") for child in notable[:_CHILDREN_SHOWN])
        for inner in task.frames[-1:]:
            yield from _frame_lines(inner, f"{indent}  ")


def _task_line(task: Task, indent: str) -> Text:
    detail = "" if task.frames and not task.status.ended else task.reason or children_summary(task)
    if not detail and task.node.type == "command" and task.output and task.output["exitCode"]:
        detail = f"exited with {task.output['exitCode']}"
    status = ": ".join(filter(None, [task.status.value, clip(detail, 2_000)]))
    return Text.assemble(indent, MARKS[task.status], f" {task.id} ", (printable(status), "dim"))


def task_in_full(task: Task, events: Sequence[Event]) -> dict[str, Json]:
    its_events = [event for event in events if event.task == task.id]
    hashes = {
        c["id"]: c["hash"] for event in its_events if event.kind is Kind.TASK_EXPANDED for c in event.data["children"]
    }
    inner = [each for frame in task.frames for each in frame.tasks.values()]
    details = {
        "reason": task.reason,
        "seconds": round(task.ended_at - task.started_at, 3) if task.ended_at and task.started_at else None,
        "usd": round(task.committed_usd + task.within_usd + sum(child.committed_usd for child in task.children), 6),
        "retries": [event.data["reason"] for event in its_events if event.kind is Kind.TASK_RETRIED],
        "item": task.item,
        "selector": None if task.parent else getattr(task.node, "items_from", None),
        "children": [
            {"id": c.id, "status": c.status.value, "hash": hashes[c.id], "item": c.item} for c in task.children
        ],
        "inside": {each.id: each.status.value for each in inner},
        "receipts": list(task.receipts),
        "notes": {key: value for key, value in task.notes.to_json().items() if key != "before"},
    }
    head = {"id": task.id, "type": task.node.type, "status": task.status.value}
    return {
        **head,
        **{key: value for key, value in details.items() if value not in (None, [], {})},
        "output": task.output,
    }


class _Readable(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        text = "\n".join(line.rstrip().expandtabs() for line in data.split("\n"))
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Readable.add_representer(str, _Readable.represent_str)


def details_as_text(details: dict[str, Json]) -> str:
    children = [
        {**each, "hash": each["hash"][:12], "item": clip(as_text(each["item"]), 100)}
        for each in details.get("children", [])
    ]
    shown = {**details, "children": children, "output": "See each child."} if children else details
    if receipts := details.get("receipts"):
        shown = {**shown, "receipts": dict(Counter(f"writes to {each['path']}" for each in receipts))}
    return yaml.dump(shown, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=120).rstrip()


def is_within(task: str, path: str) -> bool:
    rest = task.removeprefix(path)
    return not path or (
        task.startswith(path) and (not rest or rest[0] == "/" or (rest[0] == "-" and rest[-4:].isdigit()))
    )


def event_as_text(event: Event) -> str:
    match event.kind, event.data:
        case Kind.RUN_STARTED, {"workflow": {"meta": {"name": name}}}:
            detail = name
        case Kind.TASK_EXPANDED, {"children": children}:
            detail = f"{len(children)} from {event.data['source'] or event.data['selector'] or 'its items'}"
        case Kind.CALL_SETTLED, {"usage": {"usd": usd}}:
            detail = f"${usd:.4f}"
        case Kind.CALL_RESERVED, {"usd": usd}:
            detail = f"up to ${usd:.4f}"
        case Kind.GATE_DECIDED, {"approved": approved, "by": by}:
            detail = f"{'approved' if approved else 'rejected'} by {by}"
        case Kind.RUN_REOPENED, {"tasks": tasks}:
            detail = ", ".join(tasks)
        case _, data:
            detail = ": ".join(
                str(data[key]) for key in ("outcome", "status", "reason", "iteration", "path") if data.get(key)
            )
    moment = f"{datetime.fromtimestamp(event.at):%H:%M:%S.%f}"[:-3]
    about = "  ".join(filter(None, [event.task, clip(" ".join(detail.split()), 200)]))
    return f"{event.seq:>5}  {moment}  {event.kind:<13}  {about}".rstrip()


def boxes_of(frame: Frame) -> list[diagram.Box]:
    def box(task: Task) -> diagram.Box:
        groups = [(f"pass {n}" if each.outer else "", boxes_of(each)) for n, each in enumerate(task.frames, 1)]
        unentered = [("", diagram.boxes_of(task.node.inside))] if task.node.inside else []
        return diagram.Box(task.node, groups or unentered, task.status.value, children_summary(task))

    return list(map(box, frame.tasks.values()))
