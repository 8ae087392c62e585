"""Compiles a workflow to JSON with every default filled in. The same workflow always gives the same result."""

from collections.abc import Iterator, Sequence

from bot.data import Json, digest
from bot.spec.graph import Graph
from bot.spec.model import LoopNode, Mapped, Node, Workflow, is_planned


def compile_workflow(workflow: Workflow) -> dict[str, Json]:
    nodes = dict(flattened(workflow.nodes))
    keys = {path: own_keys(node) for path, node in nodes.items()}
    header = {key: value for key, value in workflow.to_json().items() if key != "nodes"}
    edges = [(_path_of_dependency(path, name, nodes), path) for path, node in nodes.items() for name in node.depends_on]
    return {
        **header,
        "digest": digest(header, list(keys.items()))[:16],
        "nodes": [{"path": path, **keys[path]} for path in nodes],
        "edges": [{"from": source, "to": target} for source, target in edges],
        "manifest": {path: {"tasks": _tasks(path, nodes[path]), "digest": digest(keys[path])[:16]} for path in nodes},
    }


def flattened(nodes: Sequence[Node], prefix: str = "") -> Iterator[tuple[str, Node]]:
    """Yields every nested node with its path, dependencies first. `*` in a path stands for a loop's iteration."""
    for node in Graph(sorted(nodes, key=lambda node: node.id)).order:
        yield prefix + node.id, node
        yield from flattened(node.inside, f"{prefix}{node.id}/{'*/' if isinstance(node, LoopNode) else ''}")


def own_keys(node: Node) -> dict[str, Json]:
    """Returns a node as JSON, without the nodes inside it."""
    keys = node.model_dump(mode="json", exclude={"body": True, "saved": {"nodes"}})
    return {**keys, "dependsOn": sorted(node.depends_on)}


def _path_of_dependency(path: str, name: str, known: dict[str, Node]) -> str:
    parents = path.split("/")[:-1]
    candidates = ("/".join([*parents[:depth], name]) for depth in range(len(parents), -1, -1))
    return next(candidate for candidate in candidates if candidate in known)


def _tasks(path: str, node: Node) -> list[str]:
    if isinstance(node, Mapped):
        return [f"{path}-*"] if node.items is None else [f"{path}-{n:04}" for n in range(1, len(node.items) + 1)]
    return [f"{path}/*"] if is_planned(node) else [path]
