"""Finds the blockers that a review has verified while it is still running. They are shown, and decide nothing."""

from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from pydantic import ValidationError

from bot.data import Json
from bot.engine.state import RunState, Task
from bot.engine.verdicts import SEVERITIES, findings_in
from bot.review.findings import Finding, Severity
from bot.spec.model import VerifyNode, is_transform


def blockers_so_far(run: RunState, block_on: Severity) -> list[Finding]:
    blocking, found = SEVERITIES[SEVERITIES.index(block_on) :], dict[str, Finding]()
    for item in (item for task in run.tasks.values() for item in _verified_by(task)):
        if item.get("severity") in blocking:
            with suppress(ValidationError):  # A team's own workflow may verify items that are not findings.
                finding = Finding.model_validate({**item, "verification": None})
                found[finding.id] = finding
    return list(found.values())


def blocking_level(run: RunState) -> Severity | None:
    """Returns the lowest severity that blocks, once the run's `discover` step has named it."""
    outputs = [task.output for task in run.nodes if is_transform(task.node, "discover") and task.output]
    blocking = outputs[0].get("blocking", "").split("|") if outputs else []
    return next((severity for severity in get_args(Severity) if severity in blocking), None)


def _verified_by(task: Task) -> Iterator[dict[str, Json]]:
    if is_transform(task.node, "analyze"):
        yield from (item for item in findings_in(task.output) if _is_final(item.get("verification")))
    elif isinstance(task.node, VerifyNode) and isinstance(item := task.item, dict) and _is_final(task.output):
        # If the first verifier of a minor claim raises it to blocking, a second one has the last word.
        is_provisional = item.get("minor") and not item.get("verification")
        if not is_provisional:
            yield {**item, "severity": task.output.get("severity") or item.get("severity")}


def _is_final(verdict: Json) -> bool:
    return isinstance(verdict, dict) and verdict.get("status") == "verified" and not verdict.get("preexisting")
