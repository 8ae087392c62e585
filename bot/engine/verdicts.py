"""What the engine knows of findings: each has an id, may have a severity, and gets a verdict."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from bot.data import Json, digest
from bot.engine.state import Task
from bot.spec.model import Prompted, ReduceNode, TransformNode, VerifyNode
from bot.spec.selectors import selector

Finding: TypeAlias = dict[str, Json]

VERDICTS = ("verified", "uncertain", "refuted")
SEVERITIES = ("low", "medium", "high", "critical")
UNCHECKED = "No verifier checked this."
_UNCHECKED = {"status": "uncertain", "reason": UNCHECKED}


def as_finding(item: Json) -> Finding:
    """Any item as an object with an id."""
    finding = item if isinstance(item, dict) else {"claim": item}
    return finding if "id" in finding else {"id": digest(finding)[:8], **finding}


def findings_in(output: Json) -> Iterator[Json]:
    for part in output if isinstance(output, list) else [output]:
        if isinstance(part, dict) and isinstance(part.get("findings"), list):
            yield from part["findings"]


def gather_findings(tasks: Iterable[Task]) -> list[Finding]:
    """The findings of these nodes, each once and with a verdict: by verdict, then proof, then worst first."""
    sources = [source for task in tasks for source in _sources(task)]
    judged: dict[str, tuple[Finding, Task]] = {}
    for task in sorted(sources, key=lambda task: not isinstance(task.node, VerifyNode)):
        for original, finding in _judged_by(task):
            judged.setdefault(digest(original), (finding, task))
    # A second opinion is given a finding with the first verdict on it, and takes its place.
    for key, (finding, _) in list(judged.items()):
        if (again := digest(finding)) != key and again in judged:
            del judged[key]
    merged: dict[str, Finding] = {}
    for key, (finding, origin) in sorted(judged.items(), key=lambda entry: _rank(entry[1][0])):
        # Equal ids mean one finding only where code gave them: two models may each call theirs "1".
        merged.setdefault(finding["id"] if _ids_come_from_code(origin) else key, finding)
    return list(merged.values())


def _sources(task: Task) -> list[Task]:
    """A loop or a subworkflow stands for the last node of each of its frames."""
    return [source for frame in task.frames for source in _sources(frame.final)] or [task]


def _judged_by(task: Task) -> Iterator[tuple[Finding, Finding]]:
    node = task.node
    if isinstance(node, VerifyNode):
        for child in task.children:
            verdict = {key: value for key, value in (child.output or _UNCHECKED).items() if key != "reproduced"}
            observed = {"reproduced": child.notes["reproduced"]} if "reproduced" in child.notes else {}
            yield child.item, _with_verdict(child.item, verdict | observed, child.notes.get("by", node.id))
        return
    # A model's word that its own finding is verified counts for nothing.
    trusted = not isinstance(node, Prompted) or isinstance(node, ReduceNode)
    for finding in map(as_finding, findings_in(task.output)):
        match finding.get("verification"):
            case {"status": status} if trusted and status in VERDICTS:
                yield finding, finding
            case _:
                yield finding, _with_verdict(finding, _UNCHECKED, "dagflow")


def _with_verdict(finding: Finding, verdict: dict[str, Json], by: str) -> Finding:
    """A verifier has the last word on the severity of what it confirms. If it is unsure, it can only raise it."""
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
