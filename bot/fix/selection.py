"""Chooses the findings that `fix` works on."""

from collections.abc import Sequence

from pydantic import TypeAdapter, ValidationError

from bot.data import Json
from bot.errors import UsageError, suggestion
from bot.review.findings import Finding

PROFILE = "fix-findings"
MAX_FINDINGS = 20


def findings_to_fix(verified: Sequence[Finding], ids: Sequence[str]) -> dict[str, Json]:
    """Returns the workflow's inputs: the findings with these ids, or with no ids, the worst that are verified."""
    by_id = {finding.id: finding for finding in verified}
    for name in (name for name in ids if name not in by_id):
        raise UsageError(f"There is no open, verified finding '{name}'. {suggestion(name, by_id)}")
    chosen = [by_id[name] for name in dict.fromkeys(ids or by_id)][:MAX_FINDINGS]
    return {"findings": [finding.to_json() for finding in chosen]}


def require_findings(given: Json) -> None:
    try:
        TypeAdapter(list[Finding]).validate_python(given)
    except ValidationError as error:
        raise UsageError(
            "The input 'findings' takes the list 'verified' from 'dagflow review --format json'. "
            "To choose by id, use: dagflow fix ID"
        ) from error
