"""Compares two workflows by meaning, and finds the nodes of a run that must run again after a change."""

from collections.abc import Iterator, Mapping
from typing import Literal

from bot.data import Data, Json
from bot.spec.compiled import flattened, own_keys
from bot.spec.graph import Graph
from bot.spec.model import CommandNode, LoopNode, Node, Prompted, TransformNode, Workflow, is_planned, walk, writes
from bot.spec.references import is_output_read, reads

_KEYS_WITHOUT_EFFECT = {"description", "concurrency", "timeoutSeconds", "stallAfterSec", "saved.meta.description"}
_RUNTIME_INPUTS = {"base", "head", "paths", "findings"}
"""The inputs that decide what tools and transforms see."""


class Difference(Data):
    change: Literal["added", "removed", "changed"]
    node: str | None
    """The node's path, or None for a difference outside `nodes`."""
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
    """Returns the top-level nodes of `new` that must run again, each with the reason."""
    reasons = {name: f"it is {status}" for name, status in unfinished.items() if name in new.by_id}
    for difference in reversed(differences(old, new)):
        name, _, inner = (difference.node or "").partition("/")
        if name in new.by_id and difference.key not in _KEYS_WITHOUT_EFFECT:
            subject = f"'{inner.rpartition('/')[2]}' in it" if inner else "it"
            what = f"has another '{difference.key}'" if difference.key else f"was {difference.change}"
            reasons[name] = f"{subject} {what}"
    for node in new.nodes:
        if reason := _indirect_reason(node, old, new, changed_inputs):
            reasons.setdefault(node.id, reason)
    graph = Graph(new.nodes)
    for name in graph.downstream(reasons):
        if name not in reasons:
            reasons[name] = f"it depends on '{next(each for each in graph.by_id[name].depends_on if each in reasons)}'"
    return {node.id: reasons[node.id] for node in graph.order if node.id in reasons}


def _indirect_reason(node: Node, old: Workflow, new: Workflow, changed_inputs: set[str]) -> str | None:
    """Says why an unchanged node must run again, such as for a changed input or permission. None if it need not."""
    read = {name for root, name in reads(node) if root == "inputs"}
    if "" in read or any(map(is_planned, walk([node]))):
        read = changed_inputs
    if any(isinstance(each, Prompted | TransformNode) for each in walk([node])):
        read = read | _RUNTIME_INPUTS
    if names := changed_inputs & read:
        return f"the input '{min(names)}' differs"
    old_node = old.by_id.get(node.id)
    if (
        isinstance(node, CommandNode)
        and old_node
        and is_output_read(old_node, old.nodes)
        and not is_output_read(node, new.nodes)
    ):
        return "nothing reads its output any more, so a non-zero exit code would fail it"
    calls_a_model = any(isinstance(each, Prompted) and each.prompt for each in walk([node]))
    if calls_a_model and old.permissions.filesystem != new.permissions.filesystem:
        return "its tools differ"
    if any(map(writes, walk([node]))) and old.permissions.edits != new.permissions.edits:
        return "what it may edit differs"
    limits = (old.limits.max_iterations, new.limits.max_iterations)
    if isinstance(node, LoopNode) and len({min(node.max_iterations, limit) for limit in limits}) > 1:
        return "its limit on iterations differs"
    return None
