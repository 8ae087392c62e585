"""The checks that go beyond a workflow's shape: its graph, its references and each type of node's own needs."""

import re
from collections.abc import Iterator

from bot.errors import suggestion
from bot.spec import patterns
from bot.spec.faults import Problem
from bot.spec.model import (
    ConditionNode,
    GateNode,
    LoopNode,
    MapNode,
    Mapped,
    Node,
    Prompted,
    ReduceNode,
    SubworkflowNode,
    TransformNode,
    Typed,
    VerifyNode,
    is_a_check,
    is_transform,
    uses_transform,
    writes,
)
from bot.spec.references import LOOP_NAMES, Reading, readings
from bot.spec.schemas import schema_fault
from bot.spec.setting import Setting

KEBAB_CASE = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_CHECKS = ("exists", "nonEmpty", "json", "grep:PATTERN")


def problems(node: Node, setting: Setting) -> Iterator[Problem]:
    checks = (_identity, _dependencies, _agent, _handler, _schemas, _items, _transform, _flow, _subworkflow, _products)
    for check in checks:
        yield from check(node, setting)
    for reading in readings(node):
        at_the_end_of_a_pass = isinstance(node, LoopNode) and reading.place[0] == "stopWhen"
        inner = setting.within(node) if isinstance(node, LoopNode) and at_the_end_of_a_pass else setting
        for code, message in _references(node, reading, inner):
            yield Problem(reading.place, code, message, is_warning=code == "existence-test")


def _identity(node: Node, setting: Setting) -> Iterator[Problem]:
    if not KEBAB_CASE.fullmatch(node.id):
        yield Problem(("id",), "bad-id", "An id is kebab-case, such as 'list-files'.")
    elif (child := re.fullmatch(r"(.+?)(-\d{4,})+", node.id)) and isinstance(
        setting.find(child[1]), Mapped | TransformNode
    ):
        yield Problem(("id",), "bad-id", f"Children of '{child[1]}' are named like this. Choose another id.")
    if setting.graph.by_id[node.id] is not node or (setting.outer and setting.outer.find(node.id)):
        yield Problem(("id",), "duplicate-id", "Another node has this id. Rename one.")


def _dependencies(node: Node, setting: Setting) -> Iterator[Problem]:
    for index, name in enumerate(node.depends_on):
        if not setting.find(name):
            yield Problem(("dependsOn", index), "missing-dependency", _no_such_node(name, setting))
        elif not setting.is_upstream(name, node):
            yield Problem(("dependsOn", index), "not-upstream", f"The loop itself must come after '{name}'.")
    if (cycle := setting.graph.cycle)[:1] == [node.id]:
        yield Problem(("dependsOn",), "cycle", f"These nodes wait for each other: {' → '.join(cycle[:20])}.")


def _agent(node: Node, setting: Setting) -> Iterator[Problem]:
    if not isinstance(node, Prompted) or (isinstance(node, ReduceNode) and node.prompt is None):
        return
    if not (node.prompt or "").strip():
        yield Problem(
            ("prompt",), "missing-prompt", "An agent needs a 'prompt': text, or a .md file beside the workflow."
        )
    if node.output_schema is None:
        yield Problem(("outputSchema",), "missing-schema", "An agent needs an 'outputSchema'.")


def _handler(node: Node, setting: Setting) -> Iterator[Problem]:
    if not isinstance(node, Prompted) or node.handler is None:
        return
    if node.handler not in setting.known.handlers:
        hint = suggestion(node.handler, setting.known.handlers)
        yield Problem(("handler",), "unknown-handler", f"There is no handler '{node.handler}'. {hint}")
    elif (needs := setting.known.handlers[node.handler]) and (
        node.type not in needs.node_types or node.output_schema != needs.schema or writes(node)
    ):
        wanted = f"the type {' or '.join(needs.node_types)}, 'outputSchema: {needs.schema}' and no 'writeSet'"
        yield Problem(("handler",), "bad-value", f"The handler '{node.handler}' needs a node with {wanted}.")


def _schemas(node: Node, setting: Setting) -> Iterator[Problem]:
    place = ("approvalSchema" if isinstance(node, GateNode) else "outputSchema",)
    match node.output_schema if isinstance(node, Typed) else getattr(node, "approval_schema", None):
        case None:
            pass
        case str(name):
            if name not in setting.known.schemas:
                hint = suggestion(name, setting.known.schemas)
                yield Problem(place, "unknown-schema", f"There is no built-in schema '{name}'. {hint}")
        case dict(schema):
            if fault := schema_fault(schema):
                yield Problem(place, "bad-schema", fault)
        case _:
            yield Problem(place, "bad-schema", "Give a JSON Schema, or the name of a built-in one.")


def _items(node: Node, setting: Setting) -> Iterator[Problem]:
    if not isinstance(node, Mapped):
        return
    if (node.items is None) == (node.items_from is None):
        yield Problem(("itemsFrom",), "missing-items", "A map needs exactly one of 'items' and 'itemsFrom'.")
    if isinstance(node, MapNode) and node.stream and node.write_set:
        yield Problem(("stream",), "bad-value", "A map that edits cannot stream. Remove 'stream' or 'writeSet'.")
    if node.item_name in _roots(setting):
        yield Problem(("itemName",), "bad-value", f"'{node.item_name}' is taken. Choose another name.")


def _transform(node: Node, setting: Setting) -> Iterator[Problem]:
    if not isinstance(node, TransformNode):
        return
    if node.transform not in setting.known.transforms:
        hint = suggestion(node.transform, setting.known.transforms)
        yield Problem(("transform",), "unknown-transform", f"There is no transform '{node.transform}'. {hint}")
    sources = setting.known.input_from.get(node.transform)
    if sources and not any(is_transform(other, *sources) for other in setting.upstream(node)):
        message = f"'{node.transform}' works on the output of {' or '.join(map(repr, sources))}."
        yield Problem(("dependsOn",), "missing-input", f"{message} Add a node with that transform to its 'dependsOn'.")


def _flow(node: Node, setting: Setting) -> Iterator[Problem]:
    if isinstance(node, ConditionNode):
        for index, branch in enumerate(node.branches):
            place = ("cases", index, "then") if index < len(node.cases) else ("default",)
            for name in (name for name in branch if name not in setting.graph.by_id):
                yield Problem(
                    place, "unknown-node", f"There is no node '{name}' here. {suggestion(name, setting.graph.by_id)}"
                )
    elif isinstance(node, LoopNode) and node.max_iterations > (most := setting.limits.max_iterations):
        message = f"The loop ends after {most} passes. For more, raise limits.maxIterations too."
        yield Problem(("maxIterations",), "iterations-over-limit", message, is_warning=True)


def _subworkflow(node: Node, setting: Setting) -> Iterator[Problem]:
    if not isinstance(node, SubworkflowNode):
        return
    if (node.uses is None) == (node.plan_from is None):
        yield Problem(("uses",), "missing-key", "A subworkflow needs exactly one of 'uses' and 'def'.")
    if not (saved := node.saved):
        return
    settled = {key for name, keys in setting.known.settled.items() if uses_transform(saved.nodes, name) for key in keys}
    for key, value in node.given.items():
        if key not in saved.inputs:
            yield Problem(
                ("with", key), "unknown-input", f"'{node.uses}' has no input '{key}'. {suggestion(key, saved.inputs)}"
            )
        elif key in settled and value != f"{{{{inputs.{key}}}}}":
            yield Problem(
                ("with", key), "bad-value", f"A run has one '{key}'. Give it under this workflow's own 'inputs'."
            )
    for key in saved.lacks(saved.inputs | node.given):
        if not is_a_check(key):
            yield Problem(("with",), "missing-key", f"'{node.uses}' needs the input '{key}'. Give it under 'with'.")


def _products(node: Node, setting: Setting) -> Iterator[Problem]:
    for index, product in enumerate(node.produces):
        if product.path.startswith(("/", "~")) or ".." in product.path.split("/"):
            yield Problem(
                ("produces", index), "path-outside", "Give a path from the root of the workspace, with no '..'."
            )
        if product.check.startswith("grep:"):
            if fault := patterns.fault_in(product.check.removeprefix("grep:")):
                yield Problem(("produces", index, "check"), "bad-pattern", fault)
        elif product.check not in _CHECKS:
            message = f"There is no check '{product.check}'. {suggestion(product.check, _CHECKS)}"
            yield Problem(("produces", index, "check"), "bad-value", message)


def _references(node: Node, reading: Reading, setting: Setting) -> Iterator[tuple[str, str]]:
    try:
        reads = reading.reads
    except ValueError as error:
        yield "bad-selector", str(error)
        return
    for pattern in (pattern for each in reading.selectors for pattern in each.patterns):
        if fault := patterns.fault_in(pattern):
            yield "bad-pattern", fault
    if reading.place[0] in ("when", "cases", "stopWhen") and (bare := reading.selectors[0].tested_for_existence):
        yield "existence-test", f"{bare} holds whenever it is there, even if it is false. Compare it, as with == true."
    for_each_item = isinstance(node, Mapped) and reading.place[0] in ("prompt", "writeSet", "check")
    roots = [*_roots(setting), *([node.item_name] if isinstance(node, Mapped) and for_each_item else [])]
    for root, name in reads:
        if root not in roots:
            yield "unknown-name", f"'{root or '$'}' has no value here. {suggestion(root, roots)}"
        elif root == "inputs" and name and name not in setting.inputs:
            yield "unknown-input", f"'{name}' is not among the workflow's 'inputs'. {suggestion(name, setting.inputs)}"
        elif root == "nodes":
            yield from _node_reference(node, name, setting)


def _node_reference(node: Node, name: str, setting: Setting) -> Iterator[tuple[str, str]]:
    if name == node.id and isinstance(node, VerifyNode):
        yield "self-verification", "A node cannot verify its own findings. Take them from another node."
    elif not setting.find(name):
        yield "unknown-node", _no_such_node(name or "*", setting)
    elif not (setting.loop is node and name in setting.graph.by_id) and not setting.is_upstream(name, node):
        who = "its" if name in setting.graph.by_id or setting.loop is node else "the loop's"
        yield "not-upstream", f"'{name}' is not upstream of this node. Add it to {who} 'dependsOn'."


def _roots(setting: Setting) -> list[str]:
    return ["inputs", "nodes", *(LOOP_NAMES if setting.loop else ())]


def _no_such_node(name: str, setting: Setting) -> str:
    return f"There is no node '{name}'. {suggestion(name, setting.names)}"
