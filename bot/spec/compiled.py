"""A workflow as the engine sees it: every default filled in, and nothing that varies from one day to the next."""

from collections.abc import Iterator, Sequence

from bot.data import Json, digest
from bot.spec.graph import Graph
from bot.spec.model import LoopNode, Mapped, Node, Workflow, is_planned


def compile_workflow(workflow: Workflow) -> dict[str, Json]:
    nodes = dict(flattened(workflow.nodes))
    listed = nodes.items()
    header = {key: value for key, value in workflow.to_json().items() if key != "nodes"}
    return {
        **header,
        "digest": digest(header, [[path, own_keys(node)] for path, node in listed])[:16],
        "nodes": [{"path": path, **own_keys(node)} for path, node in listed],
        "edges": [
            {"from": _sibling(path, name, nodes), "to": path} for path, node in listed for name in node.depends_on
        ],
        "manifest": {
            path: {"tasks": _tasks(path, node), "digest": digest(own_keys(node))[:16]} for path, node in listed
        },
    }


def flattened(nodes: Sequence[Node], prefix: str = "") -> Iterator[tuple[str, Node]]:
    """Each after its dependencies, under its path. A `*` stands for the number of a loop's pass."""
    for node in Graph(sorted(nodes, key=lambda node: node.id)).order:
        yield prefix + node.id, node
        yield from flattened(node.inside, f"{prefix}{node.id}/{'*/' if isinstance(node, LoopNode) else ''}")


def own_keys(node: Node) -> dict[str, Json]:
    """Without the nodes inside it."""
    keys = node.model_dump(mode="json", exclude={"body": True, "saved": {"nodes"}})
    return {**keys, "dependsOn": sorted(node.depends_on)}


def _sibling(path: str, name: str, known: dict[str, Node]) -> str:
    steps = path.split("/")[:-1]
    return next(near for at in range(len(steps), -1, -1) if (near := "/".join([*steps[:at], name])) in known)


def _tasks(path: str, node: Node) -> list[str]:
    if isinstance(node, Mapped):
        return [f"{path}-*"] if node.items is None else [f"{path}-{n:04}" for n in range(1, len(node.items) + 1)]
    return [f"{path}/*"] if is_planned(node) else [path]
