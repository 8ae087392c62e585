"""Only `bot.rounds` changes a review's state, and it does no I/O."""

import ast
from pathlib import Path

from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import SeverityRise, TrackedFinding
from bot.rounds.stored.work import Gate, RequestedRun, Round

ROOT = Path(__file__).parents[2] / "bot"
MUTABLE = (ReviewState, Round, RequestedRun, TrackedFinding, Gate, SeverityRise)
FIELDS = {name for model in MUTABLE for name in model.model_fields}
VARIABLES = {"state", "loop", "current", "round", "requested", "tracked", "gate"}
"""The names under which the code holds those models."""
CHANGING_METHODS = {"append", "extend", "remove", "pop", "clear", "update", "setdefault"}


def changed_by(node):
    """Gives the expression that a piece of syntax assigns to, deletes or changes in place."""
    if isinstance(node, ast.Attribute) and node.attr in CHANGING_METHODS:
        return node.value
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return node.value if isinstance(node, ast.Subscript) else node
    return None


def test_no_other_package_changes_the_state():
    users = [
        path for path in ROOT.rglob("*.py") if "bot.rounds" in path.read_text() and "rounds" not in path.parts[-3:]
    ]

    changes = [
        f"{path.relative_to(ROOT)}:{target.lineno}"
        for path in users
        for target in map(changed_by, ast.walk(ast.parse(path.read_text())))
        if isinstance(target, ast.Attribute)
        and target.attr in FIELDS
        and ast.unparse(target.value).rpartition(".")[2] in VARIABLES
    ]

    assert len(users) > 20
    assert changes == []


def test_rounds_imports_nothing_that_does_io():
    trees = [ast.parse(path.read_text()) for path in (ROOT / "rounds").rglob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}

    outside = {name for name in imported if not name.startswith(("bot.rounds", "bot.review", "bot.engine", "bot.spec"))}

    pure = {"collections.abc", "dataclasses", "datetime", "itertools", "re", "typing", "markdown_it", "pydantic"}
    assert outside <= pure | {"collections", "contextlib", "enum", "bot.data", "bot.errors"}
