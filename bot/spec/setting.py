"""A node's surroundings, for validation: the other nodes, the loop that it is in, and the names that it may use."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.errors import UsageError
from bot.spec.graph import Graph
from bot.spec.model import Limits, LoopNode, Node, Permissions, Prompted, TransformNode, Workflow, is_planned, walk


def _nothing_saved(name: str, using: Sequence[str]) -> Workflow:
    raise UsageError(f"There is no workflow '{name}'.")


@dataclass(frozen=True)
class HandlerNeeds:
    """What a node must be to use a handler."""

    node_types: Collection[str]
    schema: str


@dataclass(frozen=True)
class Vocabulary:
    """The names that the engine's runtime provides."""

    transforms: Collection[str] = ()
    schemas: Collection[str] = ()
    saved: Callable[[str, Sequence[str]], Workflow] = _nothing_saved
    """Loads a workflow by its name, for the files that are `using` it, outermost first. Raises UsageError."""
    settled: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By transform: the inputs that the runtime reads once, from the outermost workflow."""
    input_from: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By transform: the transforms that can give it its input. One of them must be upstream."""
    handlers: Mapping[str, HandlerNeeds | None] = field(default_factory=dict)
    """By name. A handler with no needs suits any node."""
    default_handler: Callable[[Prompted], str | None] = lambda node: None


@dataclass(frozen=True)
class Setting:
    graph: Graph
    known: Vocabulary
    inputs: Collection[str]
    limits: Limits
    permissions: Permissions | None
    """None if the permissions themselves are invalid."""
    outer: "Setting | None" = None
    loop: LoopNode | None = None

    def within(self, loop: LoopNode) -> "Setting":
        return Setting(Graph(loop.body), self.known, self.inputs, self.limits, self.permissions, self, loop)

    def find(self, name: str) -> Node | None:
        return self.graph.by_id.get(name) or (self.outer.find(name) if self.outer else None)

    @property
    def names(self) -> list[str]:
        return [*self.graph.by_id, *(self.outer.names if self.outer else [])]

    def is_upstream(self, name: str, of: Node) -> bool:
        if name in self.graph.by_id or not (self.outer and self.loop):
            return self.graph.is_upstream(name, of.id)
        return self.outer.is_upstream(name, self.loop)

    def upstream(self, of: Node) -> Iterator[Node]:
        yield from self.graph.upstream(of.id)
        if self.outer and self.loop:
            yield from self.outer.upstream(self.loop)

    def gives_model_output(self, root: str, name: str) -> bool:
        if root in ("last", "history", "reflexion") and self.loop:
            return root == "reflexion" or self.loop.body[-1].id in self._from_models
        return root == "nodes" and name in self._from_models

    @cached_property
    def _from_models(self) -> set[str]:
        """Returns the nodes whose output may hold a model's text. Transforms, loops and subworkflows pass it on."""
        found = set(self.outer._from_models) if self.outer else set()
        after_a_model = set[str]()
        is_fed = bool(self.outer and self.loop and any(node.id in found for node in self.outer.upstream(self.loop)))
        for node in self.graph.order:
            if is_fed or any(name in after_a_model for name in node.depends_on):
                after_a_model.add(node.id)
            passes_on = isinstance(node, TransformNode) or node.type in ("loop_until", "subworkflow")
            asks = any(isinstance(each, Prompted) or is_planned(each) for each in walk([node]))
            if asks or (passes_on and node.id in after_a_model):
                found.add(node.id)
                after_a_model.add(node.id)
        return found
