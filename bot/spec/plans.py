"""Loads a workflow that a model planned during a run. A plan is untrusted, so it must also pass stricter rules."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.data import Json
from bot.errors import UsageError
from bot.spec.commands import command_of
from bot.spec.document import read_document
from bot.spec.faults import Invalid
from bot.spec.governance import APPLY
from bot.spec.load import depth_of, load_workflow
from bot.spec.model import MAX_DEPTH, Mapped, Node, SubworkflowNode, TransformNode, Workflow, is_transform, walk, writes
from bot.spec.rules import KEBAB_CASE
from bot.spec.setting import Vocabulary

MAX_NODES = 100
MAX_ITEMS = 200
MAX_CONCURRENCY = 16
_HEADER_KEYS = {"nodes", "final", "permissions", "failFast", "meta"}


class BadPlan(Exception):
    """The plan is not valid. The message is sent to the model, so that it can correct the plan."""


def load_plan(plan: Json, parent: Workflow, inputs: dict[str, Json], known: Vocabulary, depth: int) -> Workflow:
    """Loads and checks a plan: a whole workflow, `{nodes: […]}`, a list of nodes, or any of these as text."""

    def saved(name: str, using: Sequence[str]) -> Workflow:
        if not KEBAB_CASE.fullmatch(name):
            raise UsageError("A plan may use a workflow by its name, and not by a path.")
        return known.saved(name, using)

    try:
        whole = _as_workflow(
            read_document("plan", plan.encode()).data if isinstance(plan, str) else plan, parent, inputs
        )
        vocabulary = replace(known, saved=saved)
        workflow = load_workflow("plan", json.dumps(whole).encode(), lambda path: None, vocabulary).workflow
    except Invalid as invalid:
        faults = (f"node '{fault.node}': {fault.message}" if fault.node else fault.message for fault in invalid.faults)
        raise BadPlan(" ".join(faults)) from invalid
    if violations := list(dict.fromkeys(_violations(workflow, parent, known, depth))):
        raise BadPlan(" ".join(violations))
    limits = {name: min(value, getattr(parent.limits, name)) for name, value in workflow.limits}
    limits["max_concurrency"] = min(limits["max_concurrency"], MAX_CONCURRENCY)
    return workflow.model_copy(update={"limits": workflow.limits.model_copy(update=limits)})


def _as_workflow(plan: Json, parent: Workflow, inputs: dict[str, Json]) -> dict[str, Json]:
    plan = {"nodes": plan} if isinstance(plan, list) else plan
    if not isinstance(plan, dict) or not isinstance(nodes := plan.get("nodes"), list) or not nodes:
        raise BadPlan("A plan is a list of nodes, or an object with such a list under 'nodes'.")
    if len(nodes) > MAX_NODES:
        raise BadPlan(f"A plan may have {MAX_NODES} nodes at most.")
    planned = {key: given if isinstance(given := plan.get(key), dict) else {} for key in ("inputs", "limits")}
    return {
        "version": parent.version,
        "kind": parent.kind,
        "permissions": {"filesystem": parent.permissions.filesystem},
        "failFast": parent.fail_fast,
        "final": {"from": nodes[-1].get("id", "") if isinstance(nodes[-1], dict) else ""},
        # Unless the plan is a whole workflow, other keys are ignored, such as the planner's reasons.
        **(plan if "kind" in plan else {key: plan[key] for key in plan.keys() & _HEADER_KEYS}),
        "limits": parent.limits.to_json() | planned["limits"],
        "inputs": planned["inputs"] | dict.fromkeys(inputs),
    }


def _violations(plan: Workflow, parent: Workflow, known: Vocabulary, depth: int) -> Iterator[str]:
    nodes = list(walk(plan.nodes))
    permissions = plan.permissions
    sees_more = permissions.filesystem != "none" and parent.permissions.filesystem == "none"
    if sees_more or permissions.shell.mode != "deny" or permissions.edits.mode != "deny":
        yield "A plan has no 'permissions' of its own."
    if plan.fail_fast != parent.fail_fast or any(node.may_fail for node in _planned_nodes(plan.nodes)):
        yield "A plan has no failure policy of its own: leave out 'failFast', 'continueOnError' and 'optional'."
    if len(nodes) > MAX_NODES:
        yield f"A plan may have {MAX_NODES} nodes at most."
    if depth + depth_of(plan.nodes) > MAX_DEPTH:
        yield f"Plans, loops and subworkflows may stand {MAX_DEPTH} deep at most."
    for node in nodes:
        if command_of(node) or writes(node) or is_transform(node, APPLY):
            yield f"node '{node.id}': A plan may neither run a command nor edit."
        elif isinstance(node, TransformNode) and node.transform not in known.transforms:
            yield f"node '{node.id}': This run has no transform '{node.transform}'."
        if any(product.check.startswith("grep:") for product in node.produces):
            yield f"node '{node.id}': A plan may not check with a regular expression."
        if isinstance(node, Mapped) and len(node.items or ()) > MAX_ITEMS:
            yield f"node '{node.id}': A plan may map over {MAX_ITEMS} items at most."


def _planned_nodes(nodes: Sequence[Node]) -> Iterator[Node]:
    """Yields the nodes that the model wrote. It skips those inside saved workflows, which people wrote."""
    for node in nodes:
        yield node
        if not isinstance(node, SubworkflowNode):
            yield from _planned_nodes(node.inside)
