"""The checks that go beyond a workflow's shape: its graph, its references and its permissions."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

from pydantic.alias_generators import to_camel

from bot.errors import suggestion
from bot.spec import commands
from bot.spec.model import CommandNode, Mapped, Node, Prompted, ReduceNode, Shell, TransformNode, Typed, VerifyNode
from bot.spec.references import READING_FIELDS, selectors_in
from bot.spec.schemas import schema_fault

Problem: TypeAlias = tuple[str, str, str]
"""The key of the node that is at fault, a stable code and a message."""

_KEBAB_CASE = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_SHELL_OPERATORS = {"|", "||", "&&", ">", ">>", "<", "2>&1"}


@dataclass(frozen=True)
class Vocabulary:
    """The names that the host of the engine provides."""

    transforms: Collection[str] = ()
    schemas: Collection[str] = ()


class Rules:
    def __init__(self, nodes: Sequence[Node], inputs: Collection[str], shell: Shell | None, known: Vocabulary) -> None:
        self.by_id = {node.id: node for node in reversed(nodes)}
        self.inputs, self.shell, self.known = inputs, shell, known
        self.cycle = self._find_cycle()

    def problems(self, node: Node) -> Iterator[Problem]:
        for check in (self._identity, self._dependencies, self._agent, self._schema, self._items, self._transform):
            yield from check(node)
        for field in READING_FIELDS:
            yield from ((to_camel(field), code, message) for code, message in self._references(node, field))
        if isinstance(node, CommandNode):
            yield from (("command", code, message) for code, message in self._command(node))

    def _identity(self, node: Node) -> Iterator[Problem]:
        if not _KEBAB_CASE.fullmatch(node.id):
            yield "id", "bad-id", "An id is kebab-case, such as 'list-files'."
        elif (child := re.fullmatch(r"(.+?)(-\d{4,})+", node.id)) and child[1] in self.by_id:
            yield "id", "bad-id", f"Children of '{child[1]}' are named like this. Choose another id."
        if self.by_id[node.id] is not node:
            yield "id", "duplicate-id", "An earlier node has this id. Rename one."

    def _dependencies(self, node: Node) -> Iterator[Problem]:
        for name in node.depends_on:
            if name not in self.by_id:
                yield "dependsOn", "missing-dependency", f"There is no node '{name}'. {suggestion(name, self.by_id)}"
        if self.cycle[:1] == [node.id]:
            yield "dependsOn", "cycle", f"These nodes wait for each other: {' → '.join(self.cycle)}."

    def _agent(self, node: Node) -> Iterator[Problem]:
        if not isinstance(node, Prompted) or (isinstance(node, ReduceNode) and node.prompt is None):
            return
        if not (node.prompt or "").strip():
            yield "prompt", "missing-prompt", "An agent needs a 'prompt': text, or a .md file beside the workflow."
        if node.output_schema is None:
            yield "outputSchema", "missing-schema", "An agent needs an 'outputSchema'."

    def _schema(self, node: Node) -> Iterator[Problem]:
        match node.output_schema if isinstance(node, Typed) else None:
            case None:
                pass
            case str(name):
                if name not in self.known.schemas:
                    hint = suggestion(name, self.known.schemas)
                    yield "outputSchema", "unknown-schema", f"There is no built-in schema '{name}'. {hint}"
            case dict(schema):
                if fault := schema_fault(schema):
                    yield "outputSchema", "bad-schema", fault
            case _:
                yield "outputSchema", "bad-schema", "Give a JSON Schema, or the name of a built-in one."

    def _items(self, node: Node) -> Iterator[Problem]:
        if not isinstance(node, Mapped):
            return
        if (node.items is None) == (node.items_from is None):
            yield "itemsFrom", "missing-items", "A map needs exactly one of 'items' and 'itemsFrom'."
        if node.item_name in ("inputs", "nodes"):
            yield "itemName", "bad-value", f"'{node.item_name}' is taken. Choose another name."

    def _transform(self, node: Node) -> Iterator[Problem]:
        if isinstance(node, TransformNode) and node.transform not in self.known.transforms:
            hint = suggestion(node.transform, self.known.transforms)
            yield "transform", "unknown-transform", f"There is no transform '{node.transform}'. {hint}"

    def _references(self, node: Node, field: str) -> Iterator[tuple[str, str]]:
        try:
            reads = dict.fromkeys(read for each in selectors_in(node, field) for read in each.reads)
        except ValueError as error:
            yield "bad-selector", str(error)
            return
        roots = ["inputs", "nodes", *([node.item_name] if isinstance(node, Mapped) and field == "prompt" else [])]
        for root, name in reads:
            if root not in roots:
                yield "unknown-name", f"'{root or '$'}' has no value here. {suggestion(root, roots)}"
            elif root == "inputs" and name and name not in self.inputs:
                yield "unknown-input", f"'{name}' is not among the workflow's 'inputs'. {suggestion(name, self.inputs)}"
            elif root == "nodes":
                yield from self._node_reference(node, field, name)

    def _node_reference(self, node: Node, field: str, name: str) -> Iterator[tuple[str, str]]:
        if name == node.id and isinstance(node, VerifyNode):
            yield "self-verification", "A node cannot verify its own findings. Take them from another node."
        elif name not in self.by_id:
            yield "unknown-node", f"There is no node '{name or '*'}'. {suggestion(name, self.by_id)}"
        elif name not in self._upstream(node):
            yield "not-upstream", f"'{name}' is not upstream of this node. Add it to 'dependsOn'."
        elif field == "command" and self._carries_model_output(self.by_id[name]):
            yield "command-from-model", f"'{name}' gives a model's output, which a command may not be built from."

    def _command(self, node: CommandNode) -> Iterator[tuple[str, str]]:
        try:
            if operators := _SHELL_OPERATORS.intersection(commands.words(node.command)):
                yield "bad-command", f"Commands run with no shell, so '{min(operators)}' cannot work. Use a script."
            if self.shell and not commands.is_allowed(node.command, self.shell):
                yield "command-not-allowed", "Not allowed. Add its first words to permissions.shell.commands."
        except ValueError as error:
            yield "bad-command", f"The command, or an entry of the allowlist, cannot be split: {error}."

    def _carries_model_output(self, node: Node) -> bool:
        sources = [self.by_id[name] for name in self._upstream(node)] if isinstance(node, TransformNode) else []
        return any(isinstance(source, Prompted) for source in [node, *sources])

    def _upstream(self, node: Node) -> set[str]:
        found: set[str] = set()
        pending = list(node.depends_on)
        while pending:
            if (name := pending.pop()) in self.by_id and name not in found:
                found.add(name)
                pending += self.by_id[name].depends_on
        return found

    def _find_cycle(self) -> list[str]:
        try:
            TopologicalSorter({name: node.depends_on for name, node in self.by_id.items()}).prepare()
        except CycleError as error:
            return list(error.args[1])
        return []
