"""What the engine is handed: the agent, the command runner, transforms and schemas."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bot.data import Json
from bot.engine.budget import Purse, SharedCap
from bot.engine.events import Outcome, Status
from bot.engine.state import RunState, Task
from bot.spec.model import Prompted


@dataclass(frozen=True)
class Result:
    output: Json
    notes: dict[str, Json] = field(default_factory=dict)


@dataclass(frozen=True)
class Prompt:
    system: str
    shared: str
    """The opening that is the same for all of a map's children, and so can be cached."""
    own: str


@dataclass(frozen=True)
class Assignment:
    """One agent's work. The prompt is a function of the item, so that the agent can narrow or split the item."""

    node: Prompted
    item: Json
    prompt_for: Callable[[Json], Prompt]
    schema: dict[str, Json]
    purse: Purse


@dataclass(frozen=True)
class Exit:
    code: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Artifact:
    """One upstream output, for a transform that takes them one by one."""

    source: str
    value: Json
    from_model: bool
    earlier: Sequence[Json]
    """What this transform gave for the artifacts before this one."""


@dataclass(frozen=True)
class WholeTransform:
    """A function of its dependencies' outputs, by node id."""

    apply: Callable[[Mapping[str, Json]], Json]


@dataclass(frozen=True)
class ItemTransform:
    """A function of each dependency's output, and of each child's as it ends if the dependency is a map."""

    apply: Callable[[Artifact], Json]


class Agent(Protocol):
    async def __call__(self, assignment: Assignment, /) -> Result: ...


def plain_conclusion(state: RunState) -> tuple[Outcome, Json]:
    statuses = {
        task.status
        for task in state.nodes
        if not (task.status is Status.FAILED and state.workflow.by_id[task.id].may_fail)
    }
    ranked = {Status.FAILED: Outcome.INCOMPLETE, Status.WAITING: Outcome.WAITING, Status.REJECTED: Outcome.BLOCKED}
    outcome = next((outcome for status, outcome in ranked.items() if status in statuses), Outcome.PASSED)
    return outcome, state.tasks[state.workflow.final.source].output


@dataclass(frozen=True)
class Host:
    agent: Agent
    command: Callable[[list[str]], Awaitable[Exit]]
    transforms: Mapping[str, WholeTransform | ItemTransform] = field(default_factory=dict)
    schemas: Mapping[str, dict[str, Json]] = field(default_factory=dict)
    conclude: Callable[[RunState], tuple[Outcome, Json]] = plain_conclusion
    shared_cap: SharedCap | None = None
    decision_on: Callable[[Task], dict[str, Json] | None] = lambda gate: None
    """What a person has already said to this gate, for hosts that keep decisions outside the journal."""
    mask: Callable[[str], str] = str
    """Hides credentials in the text of an error before it is recorded."""
