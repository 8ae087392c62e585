"""The checks on what a workflow may do: its commands, its edits and its gates."""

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
"""The transform that lets edits out of the run."""
MAX_WRITE_PATTERNS = 200
_NOT_A_PATTERN = f"Give a path inside the repository, or a pattern with up to {MAX_STARS} wildcards."
_RUNS_ANYTHING = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|ruby|perl|env|xargs|sudo|npx|git|find")


def problems(node: Node, setting: Setting) -> Iterator[Problem]:
    for check in (_command, _writer, _gate, _application):
        yield from check(node, setting)
    with suppress(ValueError):  # A selector with bad syntax has been reported already.
        for reading in _reaching_a_command(node):
            if any(_is_from_a_model(node, read, setting) for read in reading.reads):
                yield Problem(reading.place, "command-from-model", "A command may not be built from a model's output.")


def _reaching_a_command(node: Node) -> Iterator[Reading]:
    inner = node.saved.nodes if isinstance(node, SubworkflowNode) and node.saved else []
    exposed = set(_inputs_in_commands(inner))
    for reading in readings(node):
        key, *rest = reading.place
        if key in ("command", "check") or (key == "with" and exposed & {rest[0], ""}):
            yield reading


def _inputs_in_commands(nodes: Sequence[Node]) -> Iterator[str]:
    """An empty name stands for all: a transform or a container may have passed any input on."""
    for node in nodes:
        for root, name in (read for reading in _reaching_a_command(node) for read in reading.reads):
            yield name if root == "inputs" else ""
        if isinstance(node, LoopNode):
            yield from _inputs_in_commands(node.body)


def _is_from_a_model(node: Node, read: tuple[str, str], setting: Setting) -> bool:
    if isinstance(node, Mapped) and read[0] == node.item_name:
        source = (each for reading in readings(node) if reading.place == ("itemsFrom",) for each in reading.reads)
        return any(setting.gives_model_output(*each) for each in source)
    return setting.gives_model_output(*read)


def _command(node: Node, setting: Setting) -> Iterator[Problem]:
    place = ("command" if isinstance(node, CommandNode) else "check",)
    if (line := commands.command_of(node)) is None:
        return
    if fault := commands.fault_in(line):
        yield Problem(place, "bad-command", fault)
        return
    try:
        if setting.permissions and not commands.is_allowed(line, setting.permissions.shell):
            message = "Not allowed. Add its first words to permissions.shell.commands."
            yield Problem(place, "command-not-allowed", message)
    except ValueError as error:
        yield Problem(place, "bad-command", f"An entry of the allowlist cannot be split: {error}.")


def _writer(node: Node, setting: Setting) -> Iterator[Problem]:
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


def _gate(node: Node, setting: Setting) -> Iterator[Problem]:
    """A subworkflow answers for the gates in it."""
    gates = [
        each for each in (walk([node]) if isinstance(node, SubworkflowNode) else [node]) if isinstance(each, GateNode)
    ]
    if not (gate := next((gate for gate in gates if gate.auto_after_sec is not None), None)):
        return
    place, after = ("autoAfterSec" if gate is node else "uses",), list(_after(node, setting))
    required: Json = (gate.approval_schema or {}).get("required")
    if any(map(writes, walk(after))) or uses_transform(after, APPLY):
        yield Problem(
            place, "automatic-edit", f"A gate before an edit is for a person. Remove autoAfterSec from '{gate.id}'."
        )
    elif isinstance(required, list) and any(name != "approved" for name in required):
        yield Problem(place, "bad-value", "The clock cannot give what 'approvalSchema' requires. Remove one of them.")
    else:
        yield Problem(place, "automatic-gate", f"'{gate.id}' can pass with nobody having looked.", is_warning=True)


def _after(node: Node, setting: Setting) -> Iterator[Node]:
    yield from (setting.graph.by_id[name] for name in setting.graph.downstream([node.id]) if name != node.id)
    if setting.outer and setting.loop:
        yield from _after(setting.loop, setting.outer)


def _application(node: Node, setting: Setting) -> Iterator[Problem]:
    if is_transform(node, APPLY) and not any(isinstance(each, GateNode) for each in walk(list(setting.upstream(node)))):
        yield Problem(
            ("dependsOn",),
            "ungated-edit",
            "Edits are applied only after a person has seen them. Add a human_gate before this.",
        )


def collisions(setting: Setting) -> Iterator[tuple[Node, Problem]]:
    """Nodes that can run at once, and may write the same file."""
    graph = setting.graph
    patterns = [(node.id, pattern) for node in graph.order for pattern in _patterns_written(node)]
    if len(patterns) > MAX_WRITE_PATTERNS:
        yield (
            graph.by_id[patterns[-1][0]],
            Problem((), "too-large", f"The write sets have over {MAX_WRITE_PATTERNS} patterns."),
        )
        return
    producers = defaultdict(list)
    for node in graph.order:
        for product in (product for each in walk([node]) for product in each.produces):
            producers[str(PurePosixPath(product.path))].append(node.id)
    rivals = [("produces", path, *pair) for path, names in producers.items() for pair in pairwise(names)]
    rivals += [("writeSet", b[1], a[0], b[0]) for a, b in combinations(patterns, 2) if may_overlap(a[1], b[1])]
    cases = [
        list(map(graph.branch, node.branches)) for node in graph.order if rivals and isinstance(node, ConditionNode)
    ]
    for key, path, first, second in rivals:
        is_ordered = first == second or graph.is_upstream(first, second)
        if not is_ordered and not any(_are_alternatives(first, second, branches) for branches in cases):
            message = f"'{first}' can run at the same time, and may also write '{path}'. Make one depend on the other."
            yield graph.by_id[second], Problem((key,), "overlapping-writes", message)


def _are_alternatives(first: str, second: str, branches: list[set[str]]) -> bool:
    ones, others = ([name in branch for branch in branches] for name in (first, second))
    return any(ones) and any(others) and not any(map(min, ones, others))


def _patterns_written(node: Node) -> Iterator[str]:
    patterns = (pattern for each in walk([node]) if isinstance(each, Writer) for pattern in each.write_set or ())
    return ("**" if "{{" in pattern else pattern for pattern in patterns if "{{" in pattern or is_pattern(pattern))


def header_problems(workflow: Workflow, setting: Setting) -> Iterator[Problem]:
    """With places from the top of the file."""
    yield from _edits(workflow)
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
            message = f"'{node.id}' is paid for, but its result does not reach '{last}'."
            yield Problem(("nodes", index, "id"), "unused-result", message, is_warning=True)


def _edits(workflow: Workflow) -> Iterator[Problem]:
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
