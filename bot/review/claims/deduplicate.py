"""Decides which of a reviewer's claims become findings, and under which id."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.git.change import Change
from bot.review.claims.grounding import Grounded
from bot.review.claims.identity import finding_id, is_identical, is_within, may_be_reworded, same_fault
from bot.review.findings import FindingItem, Verification, at_least

GROUNDING = "grounding"


@dataclass(frozen=True)
class _Known:
    finding: FindingItem
    same_author: bool = False


def deduplicate(
    change: Change,
    claims: Sequence[Grounded],
    earlier: Sequence[FindingItem],
    source: str,
    reserved: set[str],
    *,
    by_words: bool,
) -> list[FindingItem]:
    """Returns a finding for each claim that repeats no `earlier` one. A new finding never gets a `reserved` id.

    Only an identical claim counts as a repeat, since the `joiner` judges the rest. A workflow that has no joiner sets
    `by_words`, and then shared words decide.
    """
    known = [_Known(each) for each in earlier]
    repeated = {each.finding.id for each in known for grounded in claims if _repeats(each, grounded, by_words)}
    kept: list[FindingItem] = []
    for grounded in claims:
        twin = next((each for each in known if _repeats(each, grounded, by_words)), None)
        if twin and _adds_nothing(grounded, twin):
            continue
        like = None if twin or grounded.problems or not by_words else _reworded(grounded, known, repeated)
        if like:
            repeated.add(like.finding.id)
            if like.finding.verification and at_least(like.finding.severity, grounded.claim.severity):
                continue  # It was dismissed.
        taken = reserved | {each.finding.id for each in known}
        name = twin.finding.id if twin else finding_id(change, grounded.claim, taken)
        reason = f"Its evidence is not in the code: {'; '.join(grounded.problems)}."
        refuted = Verification(status="refuted", reason=reason, by=GROUNDING) if grounded.problems else None
        finding = FindingItem(
            **dict(grounded.claim),
            id=name,
            source=source,
            verification=refuted,
            may_repeat=like.finding.id if like else None,
        )
        known.append(_Known(finding, same_author=True))
        kept.append(finding)
    return kept


def has_bad_quotes(finding: FindingItem) -> bool:
    return finding.verification is not None and finding.verification.by == GROUNDING


def _repeats(known: _Known, grounded: Grounded, by_words: bool) -> bool:
    # A claim that was thrown out for a bad quote must not swallow a sound one.
    if has_bad_quotes(known.finding) and not grounded.problems:
        return False
    if not by_words:
        return is_identical(known.finding, grounded.claim)
    return same_fault(known.finding, grounded.claim, same_author=known.same_author)


def _adds_nothing(grounded: Grounded, twin: _Known) -> bool:
    if grounded.problems:
        return True
    # A graver claim gets a verifier of its own, in case the milder one is refuted for what it left out.
    is_milder = at_least(twin.finding.severity, grounded.claim.severity)
    return is_milder and (twin.finding.verification is not None or twin.finding.carried != "stale")


def _reworded(grounded: Grounded, known: Sequence[_Known], repeated: set[str]) -> _Known | None:
    # A dismissal was about the code as it then stood, and must not cover a new fault in its place.
    for each in known:
        old = each.finding
        if not old.carried or old.id in repeated:
            continue
        applies = not old.verification or (old.carried == "intact" and is_within(grounded.claim, old))
        if applies and may_be_reworded(old, grounded.claim):
            return each
    return None
