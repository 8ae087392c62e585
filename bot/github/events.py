"""An event says only which pull request to look at. Everything else is read live."""

import re
from dataclasses import dataclass

from bot.data import Json

_QUEUED = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+$")


@dataclass(frozen=True)
class Trigger:
    number: int
    comment: int | None = None
    queue_head: str | None = None
    """For a merge queue, the commit that needs a check."""
    lacks_secrets: bool = False
    """GitHub gives a fork's and Dependabot's runs no secrets, and a token that cannot write."""


def trigger_of(name: str, payload: Json) -> Trigger | None:
    """None for an event that is not about a pull request."""
    match name, payload:
        case "issue_comment", {
            "issue": {"number": int(number), "pull_request": dict()},
            "comment": {"id": int(comment)},
        }:
            return Trigger(number, comment)
        case "merge_group", {"merge_group": {"head_ref": str(ref), "head_sha": str(sha)}} if queued := _QUEUED.search(
            ref
        ):
            return Trigger(int(queued[1]), queue_head=sha)
        case _, {"pull_request": {"number": int(number)} as pull}:
            head, base = (((pull.get(side) or {}).get("repo") or {}).get("id") for side in ("head", "base"))
            by_dependabot = "dependabot[bot]" in (
                (who or {}).get("login") for who in (payload.get("sender"), pull.get("user"))
            )
            restricted = by_dependabot or (head != base and name != "pull_request_target")
            return Trigger(number, (payload.get("comment") or {}).get("id"), lacks_secrets=restricted)
    return None
