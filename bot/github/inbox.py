"""Reads the commands and plain replies that are not yet handled, and checks that their authors may give them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from bot.errors import Unreachable
from bot.github.events import RERUN, Click
from bot.github.models import Comment
from bot.github.remarks import Remarks, is_by_a_person
from bot.github.snapshot import PullRequestSnapshot
from bot.github.transport import GitHubError
from bot.rounds.commands.grammar import MAX_TEXT_CHARS, Command, commands_in
from bot.rounds.commands.issued import IssuedCommand, Message
from bot.rounds.commands.plain import Remark
from bot.rounds.commands.registry import is_conversation, needs_an_approver
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import Response

_EDITED = "An edited comment is not taken as a command, since anyone with write access can edit it. Post a new one."
_MISPLACED = "Nothing was done. To give that command, post a new comment that starts with `/dagflow {}`."


class Rights(Protocol):
    """What the policy lets someone do."""

    def refusal(self, login: str, *, needs_code: bool = False) -> str | None:
        """Says why they may not decide, if they may not. Raises Unreachable or GitHubError if that is not known."""

    def may_waive(self, login: str) -> bool: ...

    def may_talk(self, login: str) -> bool:
        """Says whether someone gets answers: a writer, or the author of a commit that was admitted."""


@dataclass(frozen=True)
class Inbox:
    snapshot: PullRequestSnapshot
    rights: Rights
    mask: Callable[[str], str]
    errors: list[GitHubError]

    def comments(self, state: ReviewState, remarks: Remarks) -> Iterator[Message]:
        """Yields the unhandled comments that hold commands or may need an answer, the oldest first."""
        handled, plain = set(state.handled), {comment.id: remark for comment, remark in remarks.due()}
        for comment in self.snapshot.all_comments():
            if comment.id in handled or not is_by_a_person(comment):
                continue
            remark, commands = plain.get(comment.id), commands_in(comment.text)
            if not (remark or commands):
                continue
            finding = remarks.finding_of(comment)
            # After an error the comment stays unhandled. The next job checks it again, so an outage loses no command.
            try:
                message = self._read(comment, remark, finding) if remark else self._check(comment, commands, finding)
            except GitHubError as error:
                self.errors.append(error)
            except Unreachable:
                pass
            else:
                yield message

    def clicks(self, state: ReviewState, clicks: Sequence[Click]) -> Iterator[Message]:
        """Yields the unhandled clicks. A button counts as its command, on the commit of its check run only."""
        for click in (click for click in clicks if click.id not in state.handled):
            allowed = click.sha == state.head and self.snapshot.api.may_write(click.by)
            gate = next((g for g in state.gates if g.id.endswith(f"-{click.button}") and g.published_at), None)
            if not allowed or not (gate or click.button == RERUN):
                yield Message(click.id)
                continue
            if refusal := self.rights.refusal(click.by):
                yield Message(click.id, refusal=Response(comment=click.id, thread=None, text=refusal))
                continue
            # The button was shown before it was clicked, whatever our own clock says.
            at = max(click.at, gate.published_at) if gate and gate.published_at else click.at
            command = Command("approve", gate.id) if gate else Command("review", "")
            issued = IssuedCommand(command, click.id, click.by, at, may_waive=self.rights.may_waive(click.by))
            yield Message(click.id, [issued])

    def _read(self, comment: Comment, remark: Remark, finding: str | None) -> Message:
        if not self.rights.may_talk(comment.author):
            return Message(comment.id)
        if remark.misplaced_verb and self.snapshot.api.may_write(comment.author):
            hint = _MISPLACED.format(remark.misplaced_verb)
            return Message(comment.id, refusal=Response(comment=comment.id, thread=comment.thread, text=hint))
        if not (remark.is_a_mention or finding):
            return Message(comment.id)
        words = Command("", self.mask(comment.text)[:MAX_TEXT_CHARS])
        issued = IssuedCommand(words, comment.id, comment.author, comment.created_at, comment.thread, finding)
        return Message(comment.id, remark=issued)

    def _check(self, comment: Comment, commands: list[Command], finding: str | None) -> Message:
        api = self.snapshot.api
        if not api.may_write(comment.author):
            commands = list(filter(is_conversation, commands))
            if not (commands and self.rights.may_talk(comment.author)):
                return Message(comment.id)  # There is no reply, or anyone could make the bot post.

        def refused(why: str | None) -> Response | None:
            return Response(comment=comment.id, thread=comment.thread, text=why) if why else None

        if api.was_edited(comment):
            return Message(comment.id, refusal=refused(_EDITED))
        decides = any(map(needs_an_approver, commands))
        needs_code = any(command.verb == "review" for command in commands)
        refusal = self.rights.refusal(comment.author, needs_code=needs_code) if decides else None
        may_waive = decides and self.rights.may_waive(comment.author)
        allowed = (command for command in commands if not (refusal and needs_an_approver(command)))
        masked = (replace(command, text=self.mask(command.text)) for command in allowed)
        origin = (comment.id, comment.author, comment.created_at, comment.thread, finding)
        return Message(comment.id, [IssuedCommand(command, *origin, may_waive) for command in masked], refused(refusal))
