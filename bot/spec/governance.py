"""Checks what a workflow is allowed to do: its commands, its edits and its gates."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, pairwise
from pathlib import PurePosixPath

from bot.data import Json
from bot.errors import suggestion
from bot.spec import commands
from bot.spec.faults import Problem
from bot.spec.model import (
    CommandNode,
    ConditionNode,
    GateNode,
    LoopNode,
    Mapped,
    Node,
    Prompted,
    SubworkflowNode,
    Workflow,
    Writer,
    is_transform,
    uses_transform,
    walk,
    writes,
)
from bot.spec.paths import MAX_STARS, is_pattern, may_overlap
from bot.spec.references import Reading, readings
from bot.spec.risk import LEVELS, risk_of
from bot.spec.setting import Setting

APPLY = "apply"
"""The transform that applies a run's edits to the working tree or the pull request."""
MAX_WRITE_PATTERNS = 200
_NOT_A_PATTERN = f"Give a path inside the repository, or a pattern with up to {MAX_STARS} wildcards."
_RUNS_ANYTHING = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|ruby|perl|env|xargs|sudo|npx|git|find")


def problems(node: Node, setting: Setting) -> Iterator[Problem]:
    for check in (_check_command, _check_writer, _check_automatic_gate, _check_apply_has_gate):
        yield from check(node, setting)
    with suppress(ValueError):  # A selector with bad syntax has been reported already.
        for reading in _readings_in_commands(node):
            if any(_is_from_a_model(node, read, setting) for read in reading.reads):
                yield Problem(reading.place, "command-from-model", "A command may not be built from a model's output.")


def _readings_in_commands(node: Node) -> Iterator[Reading]:
    inner = node.saved.nodes if isinstance(node, SubworkflowNode) and node.saved else []
    command_inputs = set(_inputs_in_commands(inner))
    for reading in readings(node):
        key, *rest = reading.place
        if key in ("command", "check") or (key == "with" and command_inputs & {rest[0], ""}):
            yield reading


def _inputs_in_commands(nodes: Sequence[Node]) -> Iterator[str]:
    """Yields the inputs that commands use. "" means all, because a transform or container may pass on any input."""
    for node in nodes:
        for root, name in (read for reading in _readings_in_commands(node) for read in reading.reads):
            yield name if root == "inputs" else ""
        if isinstance(node, LoopNode):
            yield from _inputs_in_commands(node.body)


def _is_from_a_model(node: Node, read: tuple[str, str], setting: Setting) -> bool:
    if isinstance(node, Mapped) and read[0] == node.item_name:
        source = (each for reading in readings(node) if reading.place == ("itemsFrom",) for each in reading.reads)
        return any(setting.gives_model_output(*each) for each in source)
    return setting.gives_model_output(*read)


def _check_command(node: Node, setting: Setting) -> Iterator[Problem]:
    place = ("command" if isinstance(node, CommandNode) else "check",)
    if (line := commands.command_of(node)) is None:
        return
    if fault := commands.fault_in(line):
        yield Problem(place, "bad-command", fault)
        return
    try:
        if setting.permissions and not commands.is_allowed(line, setting.permissions.shell):
            message = "This command is not allowed. Add its first words to permissions.shell.commands."
            yield Problem(place, "command-not-allowed", message)
    except ValueError as error:
        yield Problem(place, "bad-command", f"An entry of the allowlist cannot be split: {error}.")


def _check_writer(node: Node, setting: Setting) -> Iterator[Problem]:
    if not isinstance(node, Writer):
        return
    if node.write_set is None:
        if node.check:
            yield Problem(("check",), "missing-write-set", "Only an agent with a 'writeSet' has edits to check.")
        return
    if setting.permissions and (setting.permissions.edits.mode == "deny" or setting.permissions.filesystem == "none"):
        message = "It has a 'writeSet', but may not edit. Give permissions.edits its allowedPaths and forbiddenPaths."
        yield Problem(("writeSet",), "edits-not-allowed", message)
    if not node.write_set:
        yield Problem(("writeSet",), "missing-write-set", "Name the files that it may write.")
    for index, pattern in enumerate(node.write_set):
        if "{{" not in pattern and not is_pattern(pattern):
            yield Problem(("writeSet", index), "path-outside", _NOT_A_PATTERN)


def _check_automatic_gate(node: Node, setting: Setting) -> Iterator[Problem]:
    """Checks a gate that has `autoAfterSec`. For a gate inside a subworkflow, it reports at the subworkflow node."""
    candidates = walk([node]) if isinstance(node, SubworkflowNode) else [node]
    gates = (candidate for candidate in candidates if isinstance(candidate, GateNode))
    if not (gate := next((gate for gate in gates if gate.auto_after_sec is not None), None)):
        return
    place, after = ("autoAfterSec" if gate is node else "uses",), list(_downstream(node, setting))
    required: Json = (gate.approval_schema or {}).get("required")
    if any(map(writes, walk(after))) or uses_transform(after, APPLY):
        message = f"A person must approve a gate before an edit. Remove autoAfterSec from '{gate.id}'."
        yield Problem(place, "automatic-edit", message)
    elif isinstance(required, list) and any(name != "approved" for name in required):
        message = "'autoAfterSec' approves with no data, but 'approvalSchema' requires some. Remove one of them."
        yield Problem(place, "bad-value", message)
    else:
        yield Problem(place, "automatic-gate", f"'{gate.id}' can be approved without a person.", is_warning=True)


def _downstream(node: Node, setting: Setting) -> Iterator[Node]:
    yield from (setting.graph.by_id[name] for name in setting.graph.downstream([node.id]) if name != node.id)
    if setting.outer and setting.loop:
        yield from _downstream(setting.loop, setting.outer)


def _check_apply_has_gate(node: Node, setting: Setting) -> Iterator[Problem]:
    if is_transform(node, APPLY) and not any(isinstance(each, GateNode) for each in walk(list(setting.upstream(node)))):
        message = "Edits are applied only after a person has seen them. Add a human_gate before this."
        yield Problem(("dependsOn",), "ungated-edit", message)


def collisions(setting: Setting) -> Iterator[tuple[Node, Problem]]:
    """Finds nodes that can run at the same time and may write the same file."""
    graph = setting.graph
    patterns = [(node.id, pattern) for node in graph.order for pattern in _patterns_written(node)]
    if len(patterns) > MAX_WRITE_PATTERNS:
        message = f"The write sets have over {MAX_WRITE_PATTERNS} patterns."
        yield graph.by_id[patterns[-1][0]], Problem((), "too-large", message)
        return
    producers = defaultdict(list)
    for node in graph.order:
        for product in (product for each in walk([node]) for product in each.produces):
            producers[str(PurePosixPath(product.path))].append(node.id)
    conflicts = [("produces", path, *pair) for path, names in producers.items() for pair in pairwise(names)]
    conflicts += [("writeSet", b[1], a[0], b[0]) for a, b in combinations(patterns, 2) if may_overlap(a[1], b[1])]
    cases = [
        list(map(graph.branch, node.branches)) for node in graph.order if conflicts and isinstance(node, ConditionNode)
    ]
    for key, path, first, second in conflicts:
        is_ordered = first == second or graph.is_upstream(first, second)
        if not is_ordered and not any(_are_alternatives(first, second, branches) for branches in cases):
            message = f"'{first}' can run at the same time, and may also write '{path}'. Make one depend on the other."
            yield graph.by_id[second], Problem((key,), "overlapping-writes", message)


def _are_alternatives(first: str, second: str, branches: list[set[str]]) -> bool:
    """Says whether two nodes are on different branches of a condition, so that only one of them runs."""
    with_first, with_second = ([branch for branch in branches if name in branch] for name in (first, second))
    return bool(with_first and with_second) and not any(second in branch for branch in with_first)


def _patterns_written(node: Node) -> Iterator[str]:
    patterns = (pattern for each in walk([node]) if isinstance(each, Writer) for pattern in each.write_set or ())
    return ("**" if "{{" in pattern else pattern for pattern in patterns if "{{" in pattern or is_pattern(pattern))


def header_problems(workflow: Workflow, setting: Setting) -> Iterator[Problem]:
    """Checks the workflow as a whole. The problems' places start at the top of the file."""
    yield from _check_edit_permissions(workflow)
    for name in (name for name in workflow.required_inputs if name not in workflow.inputs):
        message = f"'{name}' is not among the workflow's 'inputs'. {suggestion(name, workflow.inputs)}"
        yield Problem(("requiredInputs",), "unknown-input", message)
    for index, entry in enumerate(workflow.permissions.shell.commands):
        if _RUNS_ANYTHING.fullmatch(re.sub(r" -[ce]$", "", entry.strip()).rpartition("/")[2]):
            message = f"'{entry}' can run anything. Name its first arguments too."
            yield Problem(("permissions", "shell", "commands", index), "broad-command", message, is_warning=True)
    stated, risk = workflow.meta.risk_level, risk_of(workflow)
    if stated and LEVELS.index(stated) < LEVELS.index(risk.level):
        message = f"Its risk is {risk.level}: {risk.reasons[0]}."
        yield Problem(("meta", "riskLevel"), "understated-risk", message, is_warning=True)
    last = workflow.final.source
    for index, node in enumerate(workflow.nodes):
        is_used = node.id == last or setting.graph.is_upstream(node.id, last) or node.optional or writes(node)
        if isinstance(node, Prompted) and not is_used:
            message = f"'{node.id}' costs money, but '{last}' does not use its result."
            yield Problem(("nodes", index, "id"), "unused-result", message, is_warning=True)


def _check_edit_permissions(workflow: Workflow) -> Iterator[Problem]:
    edits, place = workflow.permissions.edits, ("permissions", "edits")
    if edits.mode == "deny":
        return
    for key, patterns in (("allowedPaths", edits.allowed_paths), ("forbiddenPaths", edits.forbidden_paths)):
        if patterns is None:
            yield Problem(place, "unbounded-edits", f"Edits need '{key}'. It may be an empty list.")
        for index in (index for index, pattern in enumerate(patterns or ()) if not is_pattern(pattern)):
            yield Problem((*place, key, index), "path-outside", _NOT_A_PATTERN)
    if not any(map(writes, walk(workflow.nodes))):
        yield Problem(place, "missing-write-set", "Edits are allowed, but no agent has a 'writeSet'.")
