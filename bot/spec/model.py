"""A workflow and its nodes, as typed data."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, PositiveFloat, PositiveInt, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from bot.data import Json, Written

MAX_DEPTH = 5
"""How deep loops and subworkflows may be nested."""


def short_for(key: str, model: Any) -> BeforeValidator:
    """Returns a validator that reads a plain string as a mapping with this one key."""
    return BeforeValidator(
        lambda given: {key: given} if isinstance(given, str) else given, json_schema_input_type=str | model
    )


def _one_or_more(entry: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda given: [given] if isinstance(given, str | dict) else given, json_schema_input_type=entry | list[entry]
    )


def _as_predicate(given: Json) -> Json:
    return f"1 == {given:d}" if isinstance(given, bool) else given


def _as_stop(given: Json) -> Json:
    match given:
        case bool() | str():
            return _as_predicate(given)
        case {"any": [_, *_] as parts} | {"all": [_, *_] as parts} if len(given) == 1:
            return {next(iter(given)): list(map(_as_stop, parts))}
    raise ValueError("give a predicate, or 'any' or 'all' with a list of them.")


Predicate = Annotated[str, BeforeValidator(_as_predicate, json_schema_input_type=str | bool)]
Names = Annotated[list[str], _one_or_more(str)]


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
    stall_after_sec: PositiveFloat = 600


class Shell(Written):
    mode: Literal["deny", "allowlist"] = "deny"
    commands: list[str] = Field(default_factory=list)


class Edits(Written):
    mode: Literal["deny", "allow"] = "allow"
    allowed_paths: list[str] | None = None
    forbidden_paths: list[str] | None = None


class Permissions(Written):
    filesystem: Literal["none", "read_only"] = "read_only"
    shell: Annotated[Shell, short_for("mode", Shell)] = Field(default_factory=Shell)
    network: Literal["deny"] = "deny"
    edits: Annotated[Edits, short_for("mode", Edits)] = Field(default_factory=lambda: Edits(mode="deny"))


class Final(Written):
    source: str = Field(alias="from")


class Product(Written):
    path: str
    check: str = Field("exists", description="exists, nonEmpty, json or grep:PATTERN")


_Product = Annotated[Product, short_for("path", Product)]


class Node(Written):
    id: str
    type: str
    description: str = ""
    depends_on: list[str] = Field(default_factory=list)
    when: Predicate | None = None
    continue_on_error: bool = False
    optional: bool = False
    """The run does not wait for it, and does not fail with it."""
    timeout_seconds: PositiveFloat | None = None
    stall_after_sec: PositiveFloat | None = None
    produces: Annotated[list[_Product], _one_or_more(_Product)] = Field(default_factory=list)

    @property
    def may_fail(self) -> bool:
        return self.continue_on_error or self.optional

    @property
    def inside(self) -> Sequence["Node"]:
        """Returns the nodes that it runs, as far as they are known before the run."""
        return ()


class Typed(Node):
    """A node whose output is checked against a schema: inline, or the name of a built-in one."""

    output_schema: JsonValue = None


class Prompted(Typed):
    role: str = "agent"
    # Left out of the JSON when unset, because that JSON is hashed into the keys of stored answers.
    handler: str | None = Field(
        None, description="The built-in behaviour to run with, such as reviewer.", exclude_if=lambda name: name is None
    )
    system: str | None = None
    prompt: str | None = None
    tools: bool = True
    max_turns: int = Field(12, ge=1, le=100)


class Mapped(Prompted):
    items: list[JsonValue] | None = None
    items_from: str | None = None
    item_name: str = "item"
    max_items: PositiveInt | None = None
    concurrency: int | None = Field(None, ge=1, le=64)


class Writer(Prompted):
    """An agent that may be given a write set. It then edits a copy of the repository."""

    write_set: Names | None = None
    check: str | None = None
    """A command that must pass on its edits."""


class AgentNode(Writer):
    type: Literal["agent"]


class MapNode(Mapped, Writer):
    type: Literal["map_agent"]
    stream: bool = Field(
        False,
        description="Starts on each child of the map that itemsFrom reads as soon as that child ends.",
        exclude_if=lambda stream: not stream,
    )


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
    approval_schema: dict[str, JsonValue] | None = None
    auto_after_sec: float | None = Field(None, ge=0, le=366 * 86_400)


class Case(Written):
    when: Predicate
    then: Names


class ConditionNode(Node):
    type: Literal["condition"]
    cases: list[Case] = Field(min_length=1)
    default: Names = Field(default_factory=list)

    @property
    def branches(self) -> list[list[str]]:
        return [*(case.then for case in self.cases), self.default]


class LoopNode(Node):
    type: Literal["loop_until"]
    body: list["Tagged"]
    stop_when: Annotated[JsonValue, AfterValidator(_as_stop), WithJsonSchema({"type": ["string", "boolean", "object"]})]
    max_iterations: int = Field(ge=1, le=100)
    convergence: bool = True
    reflexion: bool = False

    @property
    def inside(self) -> Sequence[Node]:
        return self.body


class SubworkflowNode(Node):
    type: Literal["subworkflow"]
    uses: str | None = None
    plan_from: str | None = Field(None, alias="def")
    given: dict[str, JsonValue] = Field(default_factory=dict, alias="with")
    saved: SkipJsonSchema["Workflow | None"] = None
    """The workflow that `uses` named when the run began. A workflow file may not set this."""

    @property
    def inside(self) -> Sequence[Node]:
        return self.saved.nodes if self.saved else ()


AnyNode = (
    AgentNode
    | MapNode
    | VerifyNode
    | ReduceNode
    | CommandNode
    | TransformNode
    | GateNode
    | ConditionNode
    | LoopNode
    | SubworkflowNode
)
Tagged = Annotated[AnyNode, Field(discriminator="type")]
NODE_TYPES: dict[str, type[Node]] = {
    get_args(model.model_fields["type"].annotation)[0]: model for model in get_args(AnyNode)
}


class Header(Written):
    """All of a workflow but its nodes, which are parsed one by one so that each reports its own faults."""

    version: Annotated[Literal["0.1"], BeforeValidator(str), WithJsonSchema({"enum": ["0.1", 0.1]})]
    kind: Literal["dynamic-agent-workflow"]
    meta: Meta = Field(default_factory=Meta)
    inputs: dict[str, JsonValue] = Field(default_factory=dict)
    required_inputs: list[str] = Field(default_factory=list)
    limits: Limits = Field(default_factory=Limits)
    permissions: Permissions = Field(default_factory=Permissions)
    fail_fast: bool = True
    final: Final

    def lacks(self, inputs: dict[str, Json]) -> list[str]:
        return [name for name in self.required_inputs if inputs.get(name) in (None, "", [])]


class Workflow(Header):
    nodes: list[Tagged] = Field(min_length=1)

    @cached_property
    def by_id(self) -> dict[str, AnyNode]:
        return {node.id: node for node in self.nodes}


def walk(nodes: Sequence[Node]) -> Iterator[Node]:
    """Yields these nodes and all the nodes inside them."""
    for node in nodes:
        yield node
        yield from walk(node.inside)


def is_a_check(name: str) -> bool:
    """Says whether an input of this name, left null, gets the repository's check."""
    return name == "check" or name.endswith("Check")


def writes(node: Node) -> bool:
    return isinstance(node, Writer) and node.write_set is not None


def is_planned(node: Node) -> bool:
    return isinstance(node, SubworkflowNode) and bool(node.plan_from)


def is_transform(node: Node, *names: str) -> bool:
    return isinstance(node, TransformNode) and node.transform in names


def uses_transform(nodes: Sequence[Node], *names: str) -> bool:
    return any(is_transform(node, *names) for node in walk(nodes))
