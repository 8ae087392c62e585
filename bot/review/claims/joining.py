"""Merges the findings that a model has judged to be one fault.

A joined claim usually gets no verifier, since the finding that it joins gets one. A wrong join must not hide a fault,
so the claim does get a verifier if that finding does not hold, or if the claim would block and that finding does not.
A waived finding answers only for the blockers that were shown with it, or are of its own kind and lines.
Later rounds keep a claim that would block for that purpose, since its reviewer may not repeat it.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, TypeAlias

from bot.data import Data, Json
from bot.engine.verdicts import SEVERITIES
from bot.review.claims.carry_forward import DISMISSAL
from bot.review.findings import Finding, Joined
from bot.review.thresholds import Thresholds, Weight

JOINER = "joiner"
Relation: TypeAlias = Literal["same", "symptom", "cause"]


class Join(Data):
    """Says that a new finding is the same as a known one, or a symptom of it, or its cause."""

    new: str
    known: str
    relation: Relation
    is_within: bool
    is_waived: bool = False


def joins_in(outputs: Iterable[Json]) -> list[Join]:
    """Returns the joins in the outputs of `joiner` nodes: at most one for each finding, and none that makes a cycle."""
    children = (child for output in outputs if isinstance(output, list) for child in output if isinstance(child, dict))
    joins, targets = [], dict[str, str]()
    for join in (Join.model_validate(join) for child in children for join in child.get("joins", [])):
        if join.new not in targets and _last_of(join.known, targets) != join.new:
            targets[join.new] = join.known
            joins.append(join)
    return joins


def covered_by(
    findings: Mapping[str, Finding], joins: Sequence[Join], unchecked: Collection[str], thresholds: Thresholds
) -> dict[str, str]:
    """Returns the unchecked findings that need no verifier, each with the id of the finding that answers for it."""
    targets = {join.new: join for join in joins if join.new in unchecked and join.new in findings}
    covered = {}
    for name, join in targets.items():
        while join.known in targets:
            join = targets[join.known]
        known, weight = findings.get(join.known), thresholds.weight_of(findings[name])
        if not known:
            continue
        is_dismissed = _is_dismissed(known)
        may_be_waived = weight is Weight.NONE or (join.new == name and join.is_within)
        holds = is_dismissed or (_status(known) == "verified" and thresholds.weight_of(known) >= weight)
        if holds and (may_be_waived or not (is_dismissed or join.is_waived)):
            covered[name] = known.id
    return covered


def merge_joined(
    findings: Sequence[Finding], joins: Sequence[Join], unchecked: Collection[str], thresholds: Thresholds
) -> list[Finding]:
    """Returns the findings with each joined one put under the finding that it joins, which keeps its id."""
    merged = {finding.id: finding.model_copy(update={"joined": []}) for finding in findings}
    moved, waived = covered_by(merged, joins, unchecked, thresholds), {join.known for join in joins if join.is_waived}
    for blocker in (blocker for finding in findings for blocker in finding.joined_blockers):
        if blocker.id in moved:  # It needs no verifier in this round, and keeps its earlier verdict.
            merged[blocker.id] = merged[blocker.id].model_copy(update={"verification": blocker.verification})
    for join in joins:
        new, known = merged.get(join.new), merged.get(_last_of(moved.get(join.new, join.known), moved))
        if not new or not known or new is known:
            continue
        # A verified blocker would be waived with a waived finding, and an analyzer's would hide its words and proof.
        would_hide_it = (known.id in waived or known.is_from_an_analyzer) and thresholds.is_serious(new)
        may_merge = _status(known) == "verified" and not would_hide_it
        if new.id in moved or (_status(new) == "verified" and may_merge):
            moved[new.id] = known.id
            merged[known.id] = _merged(known, merged.pop(new.id), join.relation, thresholds)
        elif (join.relation, _status(new), _status(known)) == ("same", "verified", "refuted") and not _is_dismissed(
            known
        ):
            # It takes the refuted finding's place: its thread, and the other claims that were joined to it.
            merged[new.id], moved[known.id] = new.model_copy(update={"may_repeat": known.id}), new.id
    return list(merged.values())


def _last_of(name: str, targets: Mapping[str, str]) -> str:
    while name in targets:
        name = targets[name]
    return name


def _merged(known: Finding, new: Finding, relation: Relation, thresholds: Thresholds) -> Finding:
    """Returns one finding under the known one's id. A cause leads, and otherwise the more severe one does."""

    def rank(finding: Finding) -> tuple[bool, int]:
        return not finding.is_preexisting, SEVERITIES.index(finding.severity)

    is_verified = _status(new) == "verified"
    gravest = max(known, new, key=rank) if is_verified else known
    if not is_verified or known.is_from_an_analyzer or (relation == "symptom" and not known.is_preexisting):
        leads = known
    else:
        leads = new if relation == "cause" and not new.is_preexisting else gravest
    other = new if leads is known else known
    added = [quote for quote in other.evidence if quote not in leads.evidence]
    whole = other.without_joined_evidence().model_copy(update={"id": new.id, "joined": []})
    would_block = thresholds.is_serious(other)
    is_a_blocker = would_block and _status(other) == "verified"
    claim = Joined(
        path=other.path,
        line=other.start_line,
        title=other.title,
        is_symptom=relation != "same",
        evidence=added,
        blocker=whole if would_block else None,
    )
    joined = [*leads.joined, claim, *(each.model_copy(update={"evidence": []}) for each in other.joined)]
    merged = {"id": known.id, "may_repeat": known.may_repeat, "severity": gravest.severity, "joined": joined}
    # The one that leads may be in a part of the tree where the other's severity would not block.
    paths = dict.fromkeys([*leads.paths, *(other.paths if is_a_blocker and thresholds.areas else [])])
    return leads.model_copy(update={**merged, "evidence": [*leads.evidence, *added], "also_under": list(paths)[1:]})


def _status(finding: Finding) -> str | None:
    return finding.verification.status if finding.verification else None


def _is_dismissed(finding: Finding) -> bool:
    return finding.verification is not None and finding.verification.by == DISMISSAL
