"""What the engine knows of findings: each has an id, may have a severity, and gets a verdict."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from bot.data import Json, digest
from bot.engine.state import Task
from bot.spec.model import Prompted, ReduceNode, TransformNode, VerifyNode
from bot.spec.selectors import selector

Finding: TypeAlias = dict[str, Json]

VERDICTS = ("verified", "uncertain", "refuted")
SEVERITIES = ("low", "medium", "high", "critical")
_UNCHECKED = {"status": "uncertain", "reason": "No verifier checked this."}
_ENGINE = "dagflow"


class Judged(NamedTuple):
    finding: Finding
    """With its verdict."""
    is_checked: bool
    """False if it never reached a verifier, and is uncertain for that reason."""


def as_finding(item: Json) -> Finding:
    """Returns any item as an object with an id."""
    finding = item if isinstance(item, dict) else {"claim": item}
    return finding if "id" in finding else {"id": digest(finding)[:8], **finding}


def is_unchecked(finding: Finding) -> bool:
    """Says whether a finding is uncertain only because no verifier was given it."""
    return bool(finding["verification"]["status"] == "uncertain" and finding["verification"].get("by") == _ENGINE)


def findings_in(output: Json) -> Iterator[Json]:
    for part in output if isinstance(output, list) else [output]:
        if isinstance(part, dict) and isinstance(part.get("findings"), list):
            yield from part["findings"]


def gather_findings(tasks: Iterable[Task]) -> list[Finding]:
    return [each.finding for each in judge_findings(tasks)]


def judge_findings(tasks: Iterable[Task]) -> list[Judged]:
    """Returns these nodes' findings, each once and with a verdict. They are sorted by verdict, proof and severity."""
    sources = [source for task in tasks for source in _sources(task)]
    by_original: dict[str, Judged] = {}
    from_code = set()
    for task in sorted(sources, key=lambda task: not isinstance(task.node, VerifyNode)):
        has_ids_from_code = _ids_come_from_code(task)
        for original, judged in _judged_by(task):
            by_original.setdefault(key := digest(original), judged)
            from_code |= {key} if has_ids_from_code else set()
    # A second opinion is given a finding with the first verdict on it, and takes its place.
    for key, judged in list(by_original.items()):
        if (again := digest(judged.finding)) != key and again in by_original:
            del by_original[key]
    merged: dict[str, Judged] = {}
    for key, judged in sorted(by_original.items(), key=lambda entry: _rank(entry[1].finding)):
        # Equal ids mean one finding only where code gave them: two models may each call theirs "1".
        merged.setdefault(judged.finding["id"] if key in from_code else key, judged)
    return list(merged.values())


def _sources(task: Task) -> list[Task]:
    """Returns the task itself, or for a loop or a subworkflow, the last node of each of its frames."""
    return [source for frame in task.frames for source in _sources(frame.final)] or [task]


def _judged_by(task: Task) -> Iterator[tuple[Finding, Judged]]:
    """Yields each of a task's findings as the task received it, and with its verdict."""
    node = task.node
    if isinstance(node, VerifyNode):
        for child in task.children:
            verdict = {key: value for key, value in (child.output or _UNCHECKED).items() if key != "reproduced"}
            observed = {"reproduced": child.notes.reproduced} if child.notes.reproduced else {}
            finding = _with_verdict(child.item, verdict | observed, child.notes.by or node.id)
            yield child.item, Judged(finding, is_checked=bool(child.output))
        return
    # A model's word that its own finding is verified counts for nothing.
    trusted = not isinstance(node, Prompted) or isinstance(node, ReduceNode)
    for finding in map(as_finding, findings_in(task.output)):
        match finding.get("verification"):
            case {"status": status} if trusted and status in VERDICTS:
                yield finding, Judged(finding, is_checked=not is_unchecked(finding))
            case _:
                yield finding, Judged(_with_verdict(finding, _UNCHECKED, _ENGINE), is_checked=False)


def _with_verdict(finding: Finding, verdict: dict[str, Json], by: str) -> Finding:
    """Adds the verdict. A verifier sets the severity of what it verifies; if it is unsure, it can only raise it."""
    verification = {"reason": "", "evidence": [], **verdict, "by": by}
    severity = verification.pop("severity", None)
    is_raised = verdict["status"] == "uncertain" and _grade(severity) > _grade(finding.get("severity"))
    regraded = (
        {"severity": severity} if is_raised or (verdict["status"] == "verified" and severity in SEVERITIES) else {}
    )
    return {**finding, **regraded, "verification": verification}


def _grade(severity: Json) -> int:
    return SEVERITIES.index(severity) if severity in SEVERITIES else -1


def _rank(finding: Finding) -> tuple[int, bool, int]:
    verification = finding["verification"]
    return VERDICTS.index(verification["status"]), not verification.get("reproduced"), -_grade(finding.get("severity"))


def _ids_come_from_code(task: Task) -> bool:
    node = task.node
    if isinstance(node, VerifyNode | ReduceNode):
        sources = (
            selector(node.items_from).nodes if isinstance(node, VerifyNode) and node.items_from else node.depends_on
        )
        return bool(sources) and all(_ids_come_from_code(task.frame.find(name)) for name in sources)
    return isinstance(node, TransformNode)
