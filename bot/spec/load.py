"""Reads a workflow file into a `Workflow`, or reports every fault in it at once."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import TypeAlias

from bot.data import Json
from bot.errors import suggestion
from bot.spec.document import Document, read_document
from bot.spec.faults import Fault, Invalid
from bot.spec.model import NODE_TYPES, Header, Node, Permissions, Workflow
from bot.spec.parsing import parse
from bot.spec.rules import Rules, Vocabulary

ReadBeside: TypeAlias = Callable[[str], bytes | None]
"""Reads a file by its path from the workflow's folder. None if there is no such file inside that folder."""

_PROMPT_FILE = re.compile(r"\S+\.(md|txt)")


def load_workflow(name: str, content: bytes, beside: ReadBeside, known: Vocabulary) -> Workflow:
    """The workflow with its prompt files read in, so that a run can keep all of it."""
    document = read_document(name, content)
    if not isinstance(document.data, dict):
        raise Invalid([document.fault((), "bad-value", "A workflow is a mapping: version, kind, nodes and final.")])
    top = {key: value for key, value in document.data.items() if key != "nodes"}
    header, faults = parse(Header, top, document)
    listed = document.data.get("nodes")
    if not listed or not isinstance(listed, list):
        raise Invalid([*faults, document.fault(("nodes",), "missing-key", "'nodes' should list at least one node.")])

    nodes: dict[int, Node] = {}
    for index, written in enumerate(listed):
        node, node_faults = _parse_node(written, index, document, beside)
        faults += node_faults
        if node:
            nodes[index] = node
    faults += _rule_faults(nodes, document, known)
    if faults or header is None:
        raise Invalid(faults)
    return Workflow.model_validate({**header.to_json(), "nodes": list(nodes.values())})


def _parse_node(written: Json, index: int, document: Document, beside: ReadBeside) -> tuple[Node | None, list[Fault]]:
    place = ("nodes", index)
    if not isinstance(written, dict):
        return None, [document.fault(place, "bad-value", "A node is a mapping with an 'id' and a 'type'.")]
    name, kind = str(written.get("id", "")) or None, str(written.get("type", ""))
    # A node that cannot be parsed keeps its place in the graph, so that the nodes after it are still checked.
    outline, _ = parse(Node, {"id": name, "type": kind, "dependsOn": written.get("dependsOn", [])}, document)
    if kind not in NODE_TYPES:
        message = f"Unknown node type '{kind}'. {suggestion(kind, NODE_TYPES)}"
        return outline, [document.fault((*place, "type"), "unknown-node-type", message, name)]

    written, faults = dict(written), []
    for key in ("system", "prompt"):
        if isinstance(path := written.get(key), str) and _PROMPT_FILE.fullmatch(path):
            if (text := beside(path)) is None:
                message = f"There is no file '{path}' in the workflow's folder."
                faults.append(document.fault((*place, key), "missing-prompt", message, name))
            else:
                written[key] = text.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    node, shape_faults = parse(NODE_TYPES[kind], written, document, place, name)
    return node or outline, faults + shape_faults


def _rule_faults(nodes: dict[int, Node], document: Document, known: Vocabulary) -> Iterator[Fault]:
    inputs: Collection[str] = given if isinstance(given := document.data.get("inputs"), dict) else ()
    permissions, unsound = parse(Permissions, document.data.get("permissions", {}), document)
    rules = Rules(list(nodes.values()), inputs, permissions.shell if permissions and not unsound else None, known)
    for index, node in nodes.items():
        for key, code, message in rules.problems(node):
            yield document.fault(("nodes", index, key), code, message, node.id)
    match document.data.get("final"):
        case {"from": str(name)} if name not in rules.by_id:
            message = f"There is no node '{name}'. {suggestion(name, rules.by_id)}"
            yield document.fault(("final", "from"), "unknown-node", message)
