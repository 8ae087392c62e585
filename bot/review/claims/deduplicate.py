"""Decides which of a reviewer's claims become findings, and under which id."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.data import Json
from bot.git.change import Change
from bot.review.claims.grounding import Grounded
from bot.review.claims.identity import finding_id, is_within, may_be_reworded, same_fault
from bot.review.findings import Finding, Verification, at_least

GROUNDING = "grounding"


@dataclass(frozen=True)
class _Known:
    finding: Finding
    carried: str | None
    """For a finding of an earlier round: whether its quotes are `intact` or `stale`."""
    same_author: bool = False


def deduplicate(
    change: Change, claims: Sequence[Grounded], earlier: Sequence[Json], source: str, reserved: set[str]
) -> list[Json]:
    """Gives the claims that repeat no `earlier` finding, each with an id. A new one gets none of the `reserved` ids."""
    known = [_Known(Finding.model_validate(each), each.get("carried")) for each in earlier]
    repeated = {each.finding.id for each in known for grounded in claims if _repeats(each, grounded)}
    admitted: list[Json] = []
    for grounded in claims:
        twin = next((each for each in known if _repeats(each, grounded)), None)
        if twin and _adds_nothing(grounded, twin):
            continue
        like = None if twin or grounded.problems else _reworded(grounded, known, repeated)
        if like:
            repeated.add(like.finding.id)
            if like.finding.verification and at_least(like.finding.severity, grounded.claim.severity):
                continue  # It was dismissed.
        taken = reserved | {each.finding.id for each in known}
        name = twin.finding.id if twin else finding_id(change, grounded.claim, taken)
        reason = f"Its evidence is not in the code: {'; '.join(grounded.problems)}."
        refuted = Verification(status="refuted", reason=reason, by=GROUNDING) if grounded.problems else None
        finding = Finding(
            **dict(grounded.claim),
            id=name,
            source=source,
            verification=refuted,
            may_repeat=like.finding.id if like else None,
        )
        known.append(_Known(finding, None, same_author=True))
        admitted.append(finding.as_item())
    return admitted


def _repeats(known: _Known, grounded: Grounded) -> bool:
    # A claim that was thrown out for a bad quote must not swallow a sound one.
    thrown_out = known.finding.verification is not None and known.finding.verification.by == GROUNDING
    if thrown_out and not grounded.problems:
        return False
    return same_fault(known.finding, grounded.claim, same_author=known.same_author)


def _adds_nothing(grounded: Grounded, twin: _Known) -> bool:
    if grounded.problems:
        return True
    # A graver claim gets a verifier of its own, in case the milder one is refuted for what it left out.
    is_milder = at_least(twin.finding.severity, grounded.claim.severity)
    return is_milder and (twin.finding.verification is not None or twin.carried != "stale")


def _reworded(grounded: Grounded, known: Sequence[_Known], repeated: set[str]) -> _Known | None:
    # A dismissal was about the code as it then stood, and must not cover a new fault in its place.
    usable = (
        each
        for each in known
        if each.carried
        and (not each.finding.verification or (each.carried == "intact" and is_within(grounded.claim, each.finding)))
    )
    free = (each for each in usable if each.finding.id not in repeated)
    return next((each for each in free if may_be_reworded(each.finding, grounded.claim)), None)
