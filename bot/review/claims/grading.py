"""Sets a verified finding's severity from its verifier's verdict on what happens and on whether it is worth a fix."""

from bot.git.change import Change
from bot.review.findings import Claim, Verdict, at_least

_GRAVE_CATEGORIES = ("security", "data-loss")


def graded(change: Change, claim: Claim, verdict: Verdict) -> Verdict:
    """Returns the verdict with its final severity: at least `medium` if it is worth a fix, and otherwise `low`."""
    if verdict.status != "verified":
        return verdict.model_copy(update={"worth": None, "preexisting": False})
    severity = verdict.severity
    # That the author meant it never lowers a security hole, lost data or a crash.
    is_grave = verdict.harm != "other" or claim.category in _GRAVE_CATEGORIES
    if verdict.worth == "fix" or (verdict.worth == "trade-off" and is_grave):
        severity = severity if at_least(severity or claim.severity, "medium") else "medium"
    elif verdict.worth:
        severity = "low"
    # A fault in a new file was there at base only if its code was moved, and the verifier can quote it from base.
    is_new_file = claim.path in change.files and not change.files[claim.path].old
    can_be_old = not is_new_file or any(quote.side == "base" for quote in verdict.evidence)
    return verdict.model_copy(update={"severity": severity, "preexisting": verdict.preexisting and can_be_old})
