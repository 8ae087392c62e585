"""Stores claims so that they can be put back at the right lines after the code around them has moved."""

from collections.abc import Sequence

from bot.data import Json
from bot.review.findings import Claim
from bot.review.grounding import ground
from bot.review.subject import Subject


def pack(subject: Subject, claims: Sequence[Claim]) -> list[Json]:
    packed = []
    for claim in claims:
        grounded = ground(subject.change, claim)
        rows = [row for row in subject.patch(grounded.claim.path) if row.changed]
        landmark = min(rows, key=lambda row: abs(row.at - grounded.claim.start_line), default=None)
        alike = [row for row in rows if landmark and (row.sign, row.text) == (landmark.sign, landmark.text)]
        packed.append(
            {
                "claim": grounded.claim.to_json(),
                "grounded": not grounded.problems,
                "landmark": landmark and [landmark.sign, landmark.text, alike.index(landmark), landmark.at],
            }
        )
    return packed


def unpack(subject: Subject, packed: list[Json] | None) -> list[Claim] | None:
    """None if nothing was stored, or if code that a claim rests on has gone: the piece must then be read again."""
    if packed is None:
        return None
    claims = []
    for entry in packed:
        claim = Claim.model_validate(entry["claim"])
        grounded = ground(subject.change, _shifted(claim, _drift(subject, claim.path, entry["landmark"])))
        if entry["grounded"] and grounded.problems:
            return None
        claims.append(grounded.claim)
    return claims


def _drift(subject: Subject, path: str, landmark: Json) -> int:
    """How far the changed row nearest to the claim has moved."""
    if not landmark:
        return 0
    sign, text, occurrence, was_at = landmark
    alike = [row.at for row in subject.patch(path) if (row.sign, row.text) == (sign, text)]
    return int(alike[occurrence] - was_at) if occurrence < len(alike) else 0


def _shifted(claim: Claim, lines: int) -> Claim:
    evidence = [
        quote.model_copy(update={"line": quote.line + lines}) if quote.path == claim.path else quote
        for quote in claim.evidence
    ]
    return claim.model_copy(
        update={"start_line": claim.start_line + lines, "end_line": claim.end_line + lines, "evidence": evidence}
    )
