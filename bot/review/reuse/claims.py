"""Stores claims so that they can be put back at the right lines after the code around them has moved."""

from collections.abc import Sequence
from zlib import crc32

from bot.data import Json
from bot.git.patch import DiffLine
from bot.review.claims.grounding import Grounded, ground
from bot.review.context import ReviewContext
from bot.review.findings import Claim
from bot.review.reuse.lookups import Lookup, Replay


def pack(context: ReviewContext, claims: Sequence[Claim], lookups: Sequence[Lookup]) -> dict[str, Json]:
    """Returns a reviewer's result for the cache. It is empty if nothing was found and nothing was looked up."""
    checked = [ground(context.change, claim) for claim in claims]
    found = [
        {"claim": each.claim.to_json(), "grounded": not each.problems, "landmark": landmark_of(context, each.claim)}
        for each in checked
    ]
    return {name: value for name, value in {"claims": found, "read": list(lookups)}.items() if value}


def landmark_of(context: ReviewContext, claim: Claim) -> Json:
    """Returns the changed line nearest to the claim: its hash, which of the equal lines it is, and its number."""
    rows = [row for row in context.patch(claim.path) if row.changed]
    if not (nearest := min(rows, key=lambda row: abs(row.at - claim.start_line), default=None)):
        return None
    alike = [row for row in rows if (row.sign, row.text) == (nearest.sign, nearest.text)]
    return [_name(nearest), alike.index(nearest), nearest.at]


def put_back(context: ReviewContext, claim: Claim, landmark: Json) -> Grounded:
    return ground(context.change, _shifted(claim, _drift(context, claim.path, landmark)))


def unpack(context: ReviewContext, packed: dict[str, Json] | None, replay: Replay) -> list[Claim] | None:
    """Returns the stored claims, or None if there is no entry or if code that was looked up or quoted has changed."""
    if packed is None or not replay.gives_the_same(packed.get("read", [])):
        return None
    claims = []
    for entry in packed.get("claims", []):
        grounded = put_back(context, Claim.model_validate(entry["claim"]), entry["landmark"])
        if entry["grounded"] and grounded.problems:
            return None
        claims.append(grounded.claim)
    return claims


def _drift(context: ReviewContext, path: str, landmark: Json) -> int:
    if not landmark:
        return 0
    name, occurrence, was_at = landmark
    alike = [row.at for row in context.patch(path) if row.changed and _name(row) == name]
    return int(alike[occurrence] - was_at) if occurrence < len(alike) else 0


def _name(row: DiffLine) -> str:
    return f"{crc32((row.sign + row.text).encode()):x}"


def _shifted(claim: Claim, lines: int) -> Claim:
    evidence = [
        quote.model_copy(update={"line": quote.line + lines}) if quote.path == claim.path else quote
        for quote in claim.evidence
    ]
    return claim.model_copy(
        update={"start_line": claim.start_line + lines, "end_line": claim.end_line + lines, "evidence": evidence}
    )
