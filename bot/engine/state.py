"""A run's state: its events, folded. Nothing else is stored, so the two cannot disagree."""

from dataclasses import dataclass, field

from bot.data import Json
from bot.engine.events import Event, Kind, Outcome, Status, Usage
from bot.spec.model import Workflow


@dataclass
class Task:
    """A node, or one child of a node that fans out."""

    id: str
    node: str
    status: Status = Status.PENDING
    output: Json = None
    reason: str | None = None
    """Why it failed, was blocked or waits."""
    notes: dict[str, Json] = field(default_factory=dict)
    """What the host observed while it ran. Unlike the output, no model can write here."""
    item: Json = None
    order: list[int] = field(default_factory=list)
    expansions: dict[str, list["Task"]] = field(default_factory=dict)
    """Its children, by the task whose output they came from."""
    decision: dict[str, Json] | None = None
    started_at: float = 0
    ended_at: float = 0
    committed_usd: float = 0
    """What its calls cost, and the worst case of those whose cost was never reported."""

    @property
    def children(self) -> list["Task"]:
        return sorted((child for group in self.expansions.values() for child in group), key=lambda child: child.order)


class RunState:
    def __init__(self, started: Event) -> None:
        self.id, self.started_at = started.run, started.at
        self.workflow = Workflow.model_validate(started.data["workflow"])
        self.inputs: dict[str, Json] = started.data["inputs"]
        self.context: dict[str, Json] = started.data["context"]
        """What the host needs to set the run up again."""
        self.tasks = {node.id: Task(node.id, node.id) for node in self.workflow.nodes}
        self.usage = Usage()
        self.outcome: Outcome | None = None
        self.output: Json = None
        self.active_seconds = 0.0
        self.last = started

    def apply(self, event: Event) -> None:
        if event.kind not in (Kind.RUN_RESUMED, Kind.GATE_DECIDED):
            self.active_seconds += event.at - self.last.at
        self.last = event
        if event.task:
            self._apply_to(self.tasks[event.task], event.kind, event.data)
        elif event.kind is Kind.RUN_STOPPED:
            self.outcome, self.output = Outcome(event.data["outcome"]), event.data["output"]
        else:
            self.outcome = self.output = None

    def _apply_to(self, task: Task, kind: Kind, data: dict[str, Json]) -> None:
        match kind:
            case Kind.TASK_STARTED:
                task.status, task.started_at = Status.RUNNING, self.last.at
            case Kind.TASK_EXPANDED:
                children = [Task(c["id"], task.id, item=c["item"], order=c["order"]) for c in data["children"]]
                task.expansions[data["source"]] = children
                self.tasks.update((child.id, child) for child in children)
            case Kind.TASK_ENDED:
                task.status, task.output = Status(data["status"]), data["output"]
                task.reason, task.notes, task.ended_at = data["reason"], data["notes"], self.last.at
            case Kind.GATE_OPENED:
                task.status, task.reason = Status.WAITING, data["reason"]
            case Kind.GATE_DECIDED:
                task.decision = data
                self.outcome = self.output = None
            case Kind.CALL_RESERVED:
                task.committed_usd += data["usd"]
            case Kind.CALL_SETTLED:
                self.usage += Usage.model_validate(data["usage"])
                task.committed_usd += data["usage"]["usd"] + data["unreportedUsd"] - data["reservedUsd"]

    @property
    def committed_usd(self) -> float:
        return sum(task.committed_usd for task in self.tasks.values())

    @property
    def nodes(self) -> list[Task]:
        return [self.tasks[node.id] for node in self.workflow.nodes]

    @property
    def open_gates(self) -> list[Task]:
        return [task for task in self.nodes if task.status is Status.WAITING and task.decision is None]
