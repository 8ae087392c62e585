"""A workflow and its nodes, as typed data."""

from functools import cached_property
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, JsonValue, PositiveFloat, PositiveInt

from bot.data import Written


class Meta(Written):
    name: str = "workflow"
    description: str = ""
    risk_level: Literal["low", "medium", "high", "critical"] | None = None


class Limits(Written):
    max_concurrency: int = Field(8, ge=1, le=64)
    max_agent_runs: int = Field(100, ge=0, le=5_000)
    max_expanded_nodes: int = Field(200, ge=0, le=20_000)
    max_retries_per_node: int = Field(1, ge=0, le=5)
    max_iterations: int = Field(3, ge=1, le=100)
    max_wall_clock_minutes: float = Field(30, gt=0, le=360)
    max_usd: float = Field(5, ge=0)


class Shell(Written):
    mode: Literal["deny", "allowlist"] = "deny"
    commands: list[str] = Field(default_factory=list)


class Permissions(Written):
    filesystem: Literal["none", "read_only"] = "read_only"
    shell: Annotated[Shell, BeforeValidator(lambda given: {"mode": given} if isinstance(given, str) else given)] = (
        Field(default_factory=Shell)
    )
    network: Literal["deny"] = "deny"
    edits: Literal["deny"] = "deny"


class Final(Written):
    source: str = Field(alias="from")


class Node(Written):
    id: str
    type: str
    description: str = ""
    depends_on: list[str] = Field(default_factory=list)
    when: Annotated[str | None, BeforeValidator(lambda given: _CONSTANT[given] if type(given) is bool else given)] = (
        None
    )
    continue_on_error: bool = False
    optional: bool = False
    """The run does not wait for it, and is none the worse if it fails."""
    timeout_seconds: PositiveFloat | None = None

    @property
    def may_fail(self) -> bool:
        return self.continue_on_error or self.optional


_CONSTANT = {True: "1 == 1", False: "1 == 0"}


class Typed(Node):
    """A node whose output is checked against a schema: inline, or the name of a built-in one."""

    output_schema: JsonValue = None


class Prompted(Typed):
    role: str = "agent"
    system: str | None = None
    prompt: str | None = None
    max_turns: int = Field(12, ge=1, le=100)


class Mapped(Prompted):
    items: list[JsonValue] | None = None
    items_from: str | None = None
    item_name: str = "item"
    max_items: PositiveInt | None = None
    concurrency: int | None = Field(None, ge=1, le=64)


class AgentNode(Prompted):
    type: Literal["agent"]


class MapNode(Mapped):
    type: Literal["map_agent"]


class VerifyNode(Mapped):
    type: Literal["verify_agent"]
    item_name: str = "finding"


class ReduceNode(Prompted):
    type: Literal["reduce_agent"]


class CommandNode(Typed):
    type: Literal["command"]
    command: str


class TransformNode(Node):
    type: Literal["artifact_transform"]
    transform: str


class GateNode(Node):
    type: Literal["human_gate"]
    reason: str


AnyNode = AgentNode | MapNode | VerifyNode | ReduceNode | CommandNode | TransformNode | GateNode
NODE_TYPES: dict[str, type[Node]] = {
    get_args(model.model_fields["type"].annotation)[0]: model for model in get_args(AnyNode)
}


class Header(Written):
    """All of a workflow but its nodes, which are parsed one by one so that each reports its own faults."""

    version: Annotated[Literal["0.1"], BeforeValidator(str)]
    kind: Literal["dynamic-agent-workflow"]
    meta: Meta = Field(default_factory=Meta)
    inputs: dict[str, JsonValue] = Field(default_factory=dict)
    limits: Limits = Field(default_factory=Limits)
    permissions: Permissions = Field(default_factory=Permissions)
    fail_fast: bool = True
    final: Final


class Workflow(Header):
    nodes: list[Annotated[AnyNode, Field(discriminator="type")]]

    @cached_property
    def by_id(self) -> dict[str, AnyNode]:
        return {node.id: node for node in self.nodes}
