"""The facts that a journal holds."""

from dataclasses import dataclass
from enum import StrEnum

from bot.data import Data, Json


class Kind(StrEnum):
    RUN_STARTED = "run.started"
    RUN_RESUMED = "run.resumed"
    RUN_REOPENED = "run.reopened"
    RUN_STOPPED = "run.stopped"
    TASK_STARTED = "task.started"
    TASK_RETRIED = "task.retried"
    TASK_EXPANDED = "task.expanded"
    TASK_ENTERED = "task.entered"
    TASK_WROTE = "task.wrote"
    TASK_HELD = "task.held"
    TASK_ENDED = "task.ended"
    GATE_OPENED = "gate.opened"
    GATE_DECIDED = "gate.decided"
    CALL_RESERVED = "call.reserved"
    CALL_SETTLED = "call.settled"


@dataclass(frozen=True, slots=True)
class Event:
    run: str
    seq: int
    at: float
    kind: Kind
    task: str
    """A task's path. Empty for the run itself."""
    data: dict[str, Json]

    @property
    def id(self) -> str:
        return f"{self.run}:{self.seq}"

    def to_json(self) -> dict[str, Json]:
        head = {"id": self.id, "runId": self.run, "seq": self.seq, "at": self.at}
        return {**head, "kind": self.kind, "node": self.task or None, "data": self.data}


class Status(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    STALLED = "stalled"
    WAITING = "waiting"
    NEEDS_RECOVERY = "needs_recovery"
    COMPLETED = "completed"
    SKIPPED = "skipped"
    FAILED = "failed"
    REJECTED = "rejected"
    BLOCKED = "blocked"
    ABORTED = "aborted"

    @property
    def ended(self) -> bool:
        return self not in _UNFINISHED


_UNFINISHED = {Status.PENDING, Status.RUNNING, Status.STALLED, Status.WAITING, Status.NEEDS_RECOVERY}


class Outcome(StrEnum):
    PASSED = "passed"
    BLOCKED = "blocked"
    INCOMPLETE = "incomplete"
    WAITING = "waiting"


class Usage(Data):
    calls: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: round(value + getattr(other, name), 9) for name, value in self})
