"""Reads a workflow file into a `Workflow`, or reports every fault in it at once."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeAlias, cast

from bot.data import Json
from bot.errors import UsageError, suggestion
from bot.spec import governance, rules
from bot.spec.document import Document, read_document
from bot.spec.faults import Fault, Invalid, Place, Problem
from bot.spec.graph import Graph
from bot.spec.model import (
    MAX_DEPTH,
    NODE_TYPES,
    ConditionNode,
    Header,
    Limits,
    LoopNode,
    Node,
    Permissions,
    Prompted,
    SubworkflowNode,
    Workflow,
    walk,
)
from bot.spec.parsing import parse
from bot.spec.setting import Setting, Vocabulary

ReadBeside: TypeAlias = Callable[[str], bytes | None]
"""Reads a file relative to the workflow's folder. Returns None if that folder has no such file."""

MAX_NODES = 20_000
MAX_FAULTS = 100
_PROMPT_FILE = re.compile(r"\S+\.(md|txt)")


@dataclass(frozen=True)
class Loaded:
    workflow: Workflow
    """The workflow, including its prompt files and the workflows that it uses, so that a run can store all of it."""
    warnings: list[Fault]


def load_workflow(
    name: str, content: bytes, beside: ReadBeside, known: Vocabulary, using: Sequence[str] = ()
) -> Loaded:
    document = read_document(name, content)
    if not isinstance(document.data, dict):
        raise Invalid([document.fault((), "bad-value", "A workflow is a mapping: version, kind, nodes and final.")])
    return _Reader(document, beside, known, [*using, name]).read()


@dataclass
class _Reader:
    document: Document
    beside: ReadBeside
    known: Vocabulary
    using: list[str]
    faults: list[Fault] = field(default_factory=list)
    places: dict[int, Place] = field(default_factory=dict)
    """Each node's place in the document, by `id(node)`."""
    size: int = 0

    def read(self) -> Loaded:
        data = self.document.data
        header, self.faults = parse(Header, {key: data[key] for key in data if key != "nodes"}, self.document)
        nodes = self._nodes(data.get("nodes"), ("nodes",), depth=0)
        permissions, permission_faults = parse(Permissions, data.get("permissions", {}), self.document)
        inputs = given if isinstance(given := data.get("inputs"), dict) else ()
        limits = header.limits if header else Limits()
        setting = Setting(Graph(nodes), self.known, inputs, limits, None if permission_faults else permissions)
        self._check(nodes, setting)
        match data.get("final"):
            case {"from": str(name)} if nodes and not setting.find(name):
                message = f"There is no node '{name}'. {suggestion(name, setting.names)}"
                self._report([Problem(("final", "from"), "unknown-node", message)])
        if header and nodes:
            workflow = Workflow.model_construct(**dict(header), nodes=cast(Json, nodes))
            is_valid = not self._errors()
            problems = governance.header_problems(workflow, setting)
            self._report(problem for problem in problems if is_valid or not problem.is_warning)
            if not self._errors():
                return Loaded(workflow, self.faults)
        raise Invalid(self._errors())

    def _errors(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.severity == "error"]

    def _report(self, problems: Iterable[Problem], place: Place = (), node: str | None = None) -> None:
        for problem in problems:
            fault = self.document.fault((*place, *problem.place), problem.code, problem.message, node)
            self.faults.append(fault.model_copy(update={"severity": "warning"}) if problem.is_warning else fault)
        if len(self.faults) > MAX_FAULTS and len(errors := self._errors()) > MAX_FAULTS:
            raise Invalid(errors)

    def _check(self, nodes: Sequence[Node], setting: Setting) -> None:
        for node in nodes:
            problems = [*rules.problems(node, setting), *governance.problems(node, setting)]
            self._report(problems, self.places[id(node)], node.id)
            if isinstance(node, LoopNode) and node.body:
                self._check(node.body, setting.within(node))
        for node, problem in governance.collisions(setting):
            self._report([problem], self.places[id(node)], node.id)

    def _nodes(self, listed: Json, place: Place, depth: int) -> list[Node]:
        if not listed or not isinstance(listed, list):
            self._report([Problem(place, "missing-key", f"'{place[-1]}' should list at least one node.")])
            return []
        parsed = {
            index: node for index, each in enumerate(listed) if (node := self._node(each, (*place, index), depth))
        }
        # A branch depends on its condition, even if `dependsOn` does not list it.
        conditions = [node for node in parsed.values() if isinstance(node, ConditionNode)]
        chosen_by = {node.id: {name for branch in node.branches for name in branch} for node in conditions}
        for index, node in parsed.items():
            if more := [name for name, heads in chosen_by.items() if node.id in heads and name not in node.depends_on]:
                parsed[index] = node.model_copy(update={"depends_on": [*node.depends_on, *more]})
        self.places.update((id(node), (*place, index)) for index, node in parsed.items())
        return list(parsed.values())

    def _node(self, written: Json, place: Place, depth: int) -> Node | None:
        if not isinstance(written, dict):
            self._report([Problem((), "bad-value", "A node is a mapping with an 'id' and a 'type'.")], place)
            return None
        name, kind = str(written.get("id", "")) or None, str(written.get("type", ""))
        node = None
        if kind in NODE_TYPES:
            node = self._parse_node(self._with_prompts(written, place, name), place, name, depth)
        else:
            message = f"Unknown node type '{kind}'. {suggestion(kind, NODE_TYPES)}"
            self._report([Problem(("type",), "unknown-node-type", message)], place, name)
        # A node that cannot be parsed keeps its place in the graph, so that the nodes after it are still checked.
        placeholder = {"id": name, "type": kind, "dependsOn": written.get("dependsOn", [])}
        return node or parse(Node, placeholder, self.document)[0]

    def _with_prompts(self, written: dict[str, Json], place: Place, name: str | None) -> dict[str, Json]:
        written = dict(written)
        for key in ("system", "prompt"):
            if isinstance(path := written.get(key), str) and _PROMPT_FILE.fullmatch(path):
                if (text := self.beside(path)) is None:
                    message = f"There is no file '{path}' in the workflow's folder."
                    self._report([Problem((key,), "missing-prompt", message)], place, name)
                else:
                    written[key] = text.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return written

    def _parse_node(self, written: dict[str, Json], place: Place, name: str | None, depth: int) -> Node | None:
        model, parts = NODE_TYPES[written["type"]], {}
        if model is LoopNode:
            parts["body"], written["body"] = self._nodes(written.get("body"), (*place, "body"), depth + 1), []
        if model is SubworkflowNode and written.pop("saved", None) is not None:
            self._report([Problem(("saved",), "unknown-key", "Unknown key 'saved'. Did you mean 'uses'?")], place, name)
        node, faults = parse(model, written, self.document, place, name)
        self.faults += faults
        self.size += 1
        if isinstance(node, Prompted) and node.handler == self.known.default_handler(node):
            # Naming the default changes nothing, so it must not change the workflow's hash or show in a diff.
            node = node.model_copy(update={"handler": None})
        if isinstance(node, SubworkflowNode) and node.uses:
            node = node.model_copy(update={"saved": self._load_used_workflow(node.uses, place, name)})
        elif node and parts:
            node = node.model_copy(update=parts)
        if node and node.inside and depth == 0 and depth_of([node]) > MAX_DEPTH:
            message = f"Loops and subworkflows can be nested at most {MAX_DEPTH} levels deep. Flatten it."
            self._report([Problem((), "too-deep", message)], place, name)
        return node

    def _load_used_workflow(self, uses: str, place: Place, name: str | None) -> Workflow | None:
        try:
            saved = self.known.saved(uses, self.using)
        except Invalid as invalid:
            self.faults += [fault for fault in invalid.faults if fault not in self.faults]
            return None
        except UsageError as error:
            code = "cycle" if isinstance(error, UsesItself) else "unknown-workflow"
            self._report([Problem(("uses",), code, str(error))], place, name)
            return None
        self.size += sum(1 for _ in islice(walk(saved.nodes), MAX_NODES + 1))
        if self.size > MAX_NODES:
            message = f"With the workflows that it uses, it has over {MAX_NODES:,} nodes. Make it smaller."
            raise Invalid([self.document.fault((*place, "uses"), "too-large", message, name)])
        return saved


class UsesItself(UsageError):
    """A workflow uses itself, directly or through other workflows."""


def depth_of(nodes: Sequence[Node]) -> int:
    return max((1 + depth_of(node.inside) for node in nodes if isinstance(node, LoopNode | SubworkflowNode)), default=0)
