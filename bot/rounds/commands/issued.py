"""Commands together with who gave them and where."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.rounds.commands.grammar import Command
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import UserAction
from bot.rounds.stored.work import Response

_FINDING_ID = re.compile(r"[0-9a-f]{8}")


@dataclass(frozen=True)
class IssuedCommand:
    """A command from someone who may give it."""

    command: Command
    comment: int
    """The id of its comment. A click on a button has a negative one."""
    by: str
    at: datetime
    thread: int | None = None
    finding: str | None = None
    """The finding in whose thread it was written."""
    may_waive: bool = True
    """False for the pull request's author under `selfApprove: false`."""

    @property
    def finding_and_text(self) -> tuple[str | None, str]:
        """Returns the id of the finding that it is about, and the rest. In a finding's thread, the id is optional."""
        command = self.command
        return (command.first, command.rest) if _FINDING_ID.fullmatch(command.first) else (self.finding, command.text)

    def action(self, state: ReviewState, note: str = "") -> UserAction:
        return UserAction(by=self.by, at=self.at, sha=state.head, note=note[:300])

    def react(self, reaction: str = "+1") -> Response:
        return Response(comment=self.comment, thread=self.thread, reaction=reaction)

    def reply(self, text: str = "", then: Literal["status", "gates"] | None = None) -> Response:
        return Response(comment=self.comment, thread=self.thread, text=text, then=then)

    def refuse_the_author(self) -> Response:
        return self.reply(
            "Nothing was done: with `selfApprove: false`, authors cannot dismiss, accept, override or set the focus on "
            "their own pull request. Say why you would, and ask another approver."
        )


@dataclass(frozen=True)
class Message:
    """A comment or a click. It has only the commands that its author may give."""

    id: int
    commands: Sequence[IssuedCommand] = ()
    refusal: Response | None = None
    remark: IssuedCommand | None = None
    """The comment as a whole, with no verb, if it is a plain reply or a mention that a model should read."""
