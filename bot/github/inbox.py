"""Reads the commands that are not yet handled, and checks that their authors may give them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from bot.errors import Unreachable
from bot.github.events import RERUN, Click
from bot.github.markers import is_marked
from bot.github.models import Comment
from bot.github.snapshot import PullRequestSnapshot
from bot.github.transport import GitHubError
from bot.rounds.commands.grammar import Command, commands_in
from bot.rounds.commands.issued import IssuedCommand, Message
from bot.rounds.state import Response, ReviewState

_EDITED = "An edited comment is not taken as a command, since anyone with write access can edit it. Post a new one."
_NOT_AN_APPROVER = "Only the `approvers` in `.dagflow/config.yml` can give commands here."
_NOT_A_MAINTAINER = (
    "`.dagflow/config.yml` on the default branch is broken, so its `approvers` are unknown. "
    "Until it is repaired, only people with the role maintain or admin can give commands."
)


class Group(Enum):
    """Who may give commands where the config names nobody."""

    WRITERS = auto()
    MAINTAINERS = auto()
    """For a config that cannot be read, and so might name anyone."""


@dataclass(frozen=True)
class Inbox:
    snapshot: PullRequestSnapshot
    approvers: Callable[[], Collection[str] | Group]
    """Reads who may give commands. It raises Unreachable if the config cannot be fetched."""
    mask: Callable[[str], str]
    errors: list[GitHubError]

    def comments(self, state: ReviewState) -> Iterator[Message]:
        """Yields the unhandled comments that hold commands, the oldest first."""
        handled = set(state.handled)
        findings = {comment.id: name for name, comment in self.snapshot.threads.items()}
        for comment in self.snapshot.all_comments():
            is_a_persons = comment.user and comment.user.type != "Bot" and not is_marked(comment.text)
            if comment.id in handled or not is_a_persons or not (commands := commands_in(comment.text)):
                continue
            # After an error the comment stays unhandled. The next job checks it again, so an outage loses no command.
            try:
                message = self._check(comment, commands, findings.get(comment.thread or 0))
            except GitHubError as error:
                self.errors.append(error)
            except Unreachable:
                pass
            else:
                yield message

    def clicks(self, state: ReviewState, clicks: Sequence[Click]) -> Iterator[Message]:
        """Yields the unhandled clicks. A button counts as its command, on the commit of its check run only."""
        for click in (click for click in clicks if click.id not in state.handled):
            allowed = click.sha == state.head and self.snapshot.api.may_write(click.by) and not self._refusal(click.by)
            gate = next((g for g in state.gates if g.id.endswith(f"-{click.button}") and g.published_at), None)
            if not allowed or not (gate or click.button == RERUN):
                yield Message(click.id)
                continue
            # The button was shown before it was clicked, whatever our own clock says.
            at = max(click.at, gate.published_at) if gate and gate.published_at else click.at
            command = Command("approve", gate.id) if gate else Command("review", "")
            yield Message(click.id, [IssuedCommand(command, click.id, click.by, at)])

    def _check(self, comment: Comment, commands: list[Command], finding: str | None) -> Message:
        api = self.snapshot.api
        if not api.may_write(comment.author):  # There is no reply, or anyone could make the bot post.
            return Message(comment.id)
        if refusal := self._refusal(comment.author) or (_EDITED if api.was_edited(comment) else None):
            return Message(comment.id, refusal=Response(comment=comment.id, thread=comment.thread, text=refusal))
        masked = (replace(command, text=self.mask(command.text)) for command in commands)
        origin = (comment.id, comment.author, comment.created_at, comment.thread, finding)
        return Message(comment.id, [IssuedCommand(command, *origin) for command in masked])

    def _refusal(self, login: str) -> str | None:
        """Says why someone with write access may not give commands, if they may not."""
        api = self.snapshot.api
        try:
            allowed = self.approvers()
        except Unreachable:
            if api.may_maintain(login):  # Someone must be able to override a review that cannot even start.
                return None
            raise
        if isinstance(allowed, Group):
            return None if allowed is Group.WRITERS or api.may_maintain(login) else _NOT_A_MAINTAINER
        return None if login.lower() in {name.lower().lstrip("@") for name in allowed} else _NOT_AN_APPROVER
