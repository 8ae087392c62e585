"""Decides what a delivery is, and stores those that need work."""

from typing import Annotated, Literal

from pydantic import AliasPath, BaseModel, Field, ValidationError

from bot.data import Json
from bot.github.events import trigger_of
from bot.server.ledger import Delivery, Ledger
from bot.server.settings import ServerSettings

Verdict = Literal["accepted", "repeated", "ignored", "owner not allowed", "malformed"]
EVENTS = {
    "pull_request": ("opened", "reopened", "synchronize", "ready_for_review", "edited", "closed"),
    "issue_comment": ("created",),
    "pull_request_review_comment": ("created",),
    "check_run": ("requested_action", "rerequested"),
    "merge_group": ("checks_requested",),
}
_Id = Annotated[int, Field(gt=0, lt=2**63)]


class _Origin(BaseModel):
    repository_id: _Id = Field(validation_alias=AliasPath("repository", "id"))
    repository: str = Field(validation_alias=AliasPath("repository", "full_name"), pattern=r"^[\w-]+/[\w.-]+$")
    installation: _Id = Field(validation_alias=AliasPath("installation", "id"))


def take_in(settings: ServerSettings, ledger: Ledger, delivery: str, event: str, payload: Json) -> Verdict:
    try:
        if not (_matters(event, payload) and (trigger := trigger_of(event, payload))):
            return "ignored"
        origin = _Origin.model_validate(payload)
    except (AttributeError, TypeError, ValidationError):
        return "malformed"
    if not settings.serves(origin.repository.partition("/")[0]):
        return "owner not allowed"
    is_new = ledger.accept(Delivery(delivery, trigger=trigger, **dict(origin)), settings.settle_seconds)
    return "accepted" if is_new else "repeated"


def _matters(event: str, payload: Json) -> bool:
    if payload.get("action") not in EVENTS.get(event, ()):
        return False
    if event.endswith("comment"):
        comment = payload.get("comment") or {}
        return "/dagflow" in (comment.get("body") or "").lower() and (comment.get("user") or {}).get("type") != "Bot"
    return payload["action"] != "edited" or "base" in (payload.get("changes") or {})
