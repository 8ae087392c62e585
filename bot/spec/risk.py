"""Works out what a workflow may read, run, write and spend, without running it."""

from typing import Literal, get_args

from bot.data import Data
from bot.spec.commands import command_of
from bot.spec.model import GateNode, SubworkflowNode, Workflow, Writer, is_planned, walk

Level = Literal["low", "medium", "high", "critical"]
LEVELS: tuple[Level, ...] = get_args(Level)
_EVERYTHING = {"**", "*", ".", "**/*"}
_READS_ONLY = ("git diff", "git log", "git ls-files", "git show", "git status", "git rev-parse")


class Risk(Data):
    level: Level
    reasons: list[str]
    """The reasons for the level, the most serious first."""
    reads: bool
    """Whether agents can read the repository."""
    runs: list[str]
    writes: list[str]
    gates: list[str]
    plans: list[str]
    """The nodes that run what a model has planned."""
    max_usd: float
    max_agent_runs: int
    max_minutes: float


def risk_of(workflow: Workflow) -> Risk:
    nodes = list(walk(workflow.nodes))
    used = [workflow, *(node.saved for node in nodes if isinstance(node, SubworkflowNode) and node.saved)]
    runs = list(dict.fromkeys(filter(None, map(command_of, nodes))))
    write_sets = [path for node in nodes if isinstance(node, Writer) for path in node.write_set or ()]
    allowed = [path for each in used for path in each.permissions.edits.allowed_paths or ()]
    plans = [node.id for node in nodes if is_planned(node)]
    gates = [node for node in nodes if isinstance(node, GateNode)]
    is_broad = _EVERYTHING & {*allowed} and any(path in _EVERYTHING or "{{" in path for path in write_sets)
    findings: list[tuple[Level, object, str]] = [
        ("high", is_broad, "agents may edit nearly any file"),
        ("high", workflow.limits.max_usd > 100, "it may spend over $100"),
        ("medium", write_sets and not is_broad, "agents edit files"),
        ("medium", [line for line in runs if not line.startswith(_READS_ONLY)], "it runs programs"),
        ("medium", plans, "it runs steps that a model plans"),
        ("medium", any(gate.auto_after_sec is not None for gate in gates), "a gate can pass by itself"),
        ("medium", 25 < workflow.limits.max_usd <= 100, "it may spend over $25"),
    ]
    found = [(level, reason) for level, applies, reason in findings if applies] or [("low", "it only reads")]
    return Risk(
        level=found[0][0],
        reasons=[reason for _, reason in found],
        reads=workflow.permissions.filesystem != "none",
        runs=runs,
        writes=list(dict.fromkeys([*write_sets, *(product.path for node in nodes for product in node.produces)])),
        gates=[gate.id for gate in gates],
        plans=plans,
        max_usd=workflow.limits.max_usd,
        max_agent_runs=workflow.limits.max_agent_runs,
        max_minutes=workflow.limits.max_wall_clock_minutes,
    )
