"""Merges the findings that a model has judged to be one fault.

A joined claim usually gets no verifier, since the finding that it joins gets one. A wrong join must not hide a fault,
so the claim does get a verifier if that finding does not hold, or if the claim would block and that finding does not.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, TypeAlias

from bot.data import Data, Json
from bot.engine.verdicts import SEVERITIES
from bot.review.claims.carry_forward import DISMISSAL
from bot.review.findings import Finding, Joined, Severity

JOINER = "joiner"
Relation: TypeAlias = Literal["same", "symptom", "cause"]


class Join(Data):
    """Says that a new finding is the same as a known one, or a symptom of it, or its cause."""

    new: str
    known: str
    relation: Relation
    is_within: bool


def joins_in(outputs: Iterable[Json]) -> list[Join]:
    """Returns the joins in the outputs of `joiner` nodes, each of which is a list of its children's outputs."""
    children = (child for output in outputs if isinstance(output, list) for child in output if isinstance(child, dict))
    return [Join.model_validate(join) for child in children for join in child.get("joins", [])]


def covered_by(
    findings: Mapping[str, Finding], joins: Sequence[Join], unchecked: Collection[str], block_on: Severity
) -> dict[str, str]:
    """Returns the unchecked findings that need no verifier, each with the id of the finding that answers for it."""
    targets = {join.new: join for join in joins if join.new in unchecked and join.new in findings}
    covered = {}
    for name, join in targets.items():
        while join.known in targets:  # A join always points to an earlier finding, so this ends.
            join = targets[join.known]
        known, blocks = findings.get(join.known), findings[name].blocks(block_on)
        if not known or not known.verification:
            continue
        if known.verification.by == DISMISSAL:
            holds = not blocks or (join.new == name and join.is_within)
        else:
            holds = known.verification.status == "verified" and (not blocks or known.blocks(block_on))
        if holds:
            covered[name] = known.id
    return covered


def merge_joined(
    findings: Sequence[Finding], joins: Sequence[Join], unchecked: Collection[str], block_on: Severity
) -> list[Finding]:
    """Returns the findings with each joined one put under the finding that it joins, which keeps its id."""
    merged = {finding.id: finding.model_copy(update={"joined": []}) for finding in findings}
    moved = covered_by(merged, joins, unchecked, block_on)
    for join in joins:
        target = moved.get(join.new, join.known)
        while target in moved:
            target = moved[target]
        new, known = merged.get(join.new), merged.get(target)
        if not (new and known):
            continue
        if new.id in moved or (_status(new) == _status(known) == "verified"):
            moved[new.id] = known.id
            merged[known.id] = _merged(known, merged.pop(new.id), join.relation)
        elif join.relation == "same" and _status(known) == "refuted" and not _is_dismissed(known):
            merged[new.id] = new.model_copy(update={"may_repeat": known.id})  # It takes over an earlier thread.
    return list(merged.values())


def _merged(known: Finding, new: Finding, relation: Relation) -> Finding:
    def rank(finding: Finding) -> tuple[bool, int]:
        return not finding.is_preexisting, SEVERITIES.index(finding.severity)

    if _status(new) != "verified":
        return _put_under(known, new, is_symptom=relation == "symptom")
    gravest = max(known, new, key=rank)
    if known.is_from_an_analyzer or (relation == "symptom" and not known.is_preexisting):
        leads = known
    else:
        leads = new if relation == "cause" and not new.is_preexisting else gravest
    merged = _put_under(leads, new if leads is known else known, is_symptom=relation != "same")
    return merged.model_copy(update={"id": known.id, "severity": gravest.severity})


def _put_under(finding: Finding, other: Finding, *, is_symptom: bool) -> Finding:
    added = [quote for quote in other.evidence if quote not in finding.evidence]
    claim = Joined(path=other.path, line=other.start_line, title=other.title, is_symptom=is_symptom, evidence=added)
    joined = [*finding.joined, claim, *(each.model_copy(update={"evidence": []}) for each in other.joined)]
    return finding.model_copy(update={"evidence": [*finding.evidence, *added], "joined": joined})


def _status(finding: Finding) -> str | None:
    return finding.verification.status if finding.verification else None


def _is_dismissed(finding: Finding) -> bool:
    return finding.verification is not None and finding.verification.by == DISMISSAL
