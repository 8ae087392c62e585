"""How two workflows differ in meaning, and which nodes of a run of the first would not stand under the second."""

from collections.abc import Iterator, Mapping
from typing import Literal

from bot.data import Data, Json
from bot.spec.compiled import flattened, own_keys
from bot.spec.graph import Graph
from bot.spec.model import CommandNode, Node, Prompted, TransformNode, Workflow, is_planned, walk, writes
from bot.spec.references import is_heeded, reads

_NO_BEARING_ON_RESULTS = {"description", "concurrency", "timeoutSeconds", "stallAfterSec", "saved.meta.description"}
_READ_BY_THE_HOST = {"base", "head", "paths", "findings"}
"""The inputs that decide what tools and transforms see."""


class Difference(Data):
    change: Literal["added", "removed", "changed"]
    node: str | None
    """None outside the nodes."""
    key: str | None = None
    before: Json = None
    after: Json = None


def differences(old: Workflow, new: Workflow) -> list[Difference]:
    old_header, new_header = (each.model_dump(mode="json", exclude={"nodes"}) for each in (old, new))
    found = list(_changed(None, old_header, new_header))
    before, after = dict(flattened(old.nodes)), dict(flattened(new.nodes))
    found += [
        Difference(change="removed", node=path, before=node.type) for path, node in before.items() if path not in after
    ]
    for path, node in after.items():
        if path in before:
            found += _changed(path, own_keys(before[path]), own_keys(node))
        else:
            found.append(Difference(change="added", node=path, after=node.type))
    return found


def _changed(node: str | None, before: Json, after: Json, key: str = "") -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in {**before, **after}:
            yield from _changed(node, before.get(name), after.get(name), f"{key}.{name}".removeprefix("."))
    elif before != after:
        yield Difference(change="changed", node=node, key=key, before=before, after=after)


def to_run_again(
    old: Workflow, new: Workflow, changed_inputs: set[str], unfinished: Mapping[str, str]
) -> dict[str, str]:
    """The new workflow's own nodes, each with the reason."""
    reasons = {name: f"it is {status}" for name, status in unfinished.items() if name in new.by_id}
    for each in reversed(differences(old, new)):
        name, _, inner = (each.node or "").partition("/")
        if name in new.by_id and each.key not in _NO_BEARING_ON_RESULTS:
            whose = f"'{inner.rpartition('/')[2]}' in it" if inner else "it"
            reasons[name] = f"{whose} has another '{each.key}'" if each.key else f"{whose} was {each.change}"
    for node in new.nodes:
        if reason := _by_its_surroundings(node, old, new, changed_inputs):
            reasons.setdefault(node.id, reason)
    graph = Graph(new.nodes)
    for name in graph.downstream(reasons):
        if name not in reasons:
            reasons[name] = f"it depends on '{next(each for each in graph.by_id[name].depends_on if each in reasons)}'"
    return {node.id: reasons[node.id] for node in graph.order if node.id in reasons}


def _by_its_surroundings(node: Node, old: Workflow, new: Workflow, changed_inputs: set[str]) -> str | None:
    read = {name for root, name in reads(node) if root == "inputs"}
    if "" in read or any(map(is_planned, walk([node]))):
        read = changed_inputs
    if any(isinstance(each, Prompted | TransformNode) for each in walk([node])):
        read = read | _READ_BY_THE_HOST
    if names := changed_inputs & read:
        return f"the input '{min(names)}' differs"
    was = old.by_id.get(node.id)
    if isinstance(node, CommandNode) and was and is_heeded(was, old.nodes) and not is_heeded(node, new.nodes):
        return "nothing reads its output any more, so a bad exit would fail it"
    asks = any(isinstance(each, Prompted) and each.prompt for each in walk([node]))
    if asks and old.permissions.filesystem != new.permissions.filesystem:
        return "its tools differ"
    if any(map(writes, walk([node]))) and old.permissions.edits != new.permissions.edits:
        return "what it may edit differs"
    if (
        hasattr(node, "max_iterations")
        and len({min(node.max_iterations, w.limits.max_iterations) for w in (old, new)}) > 1
    ):
        return "its limit of passes differs"
    return None
