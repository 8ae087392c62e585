"""The commands that are still to be dealt with, from people who may give them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from enum import Enum, auto

from bot.errors import Unreachable
from bot.github.events import RERUN, Click
from bot.github.markers import is_marked
from bot.github.models import Comment
from bot.github.snapshot import PullRequestSnapshot
from bot.github.transport import GitHubError
from bot.rounds.commands import IssuedCommand
from bot.rounds.grammar import Command, commands_in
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


Approvers = Callable[[], Collection[str] | Group]
"""Reads who may give commands. It raises Unreachable if the config cannot be fetched."""


def unhandled(snapshot: PullRequestSnapshot, loop: ReviewState) -> list[Comment]:
    handled = set(loop.handled)
    comments = (
        comment
        for comment in (*snapshot.comments, *snapshot.review_comments)
        if comment.id not in handled and comment.user and comment.user.type != "Bot" and not is_marked(comment.text)
    )
    return sorted((each for each in comments if commands_in(each.text)), key=lambda each: (each.created_at, each.id))


def signals(
    snapshot: PullRequestSnapshot, loop: ReviewState, approvers: Approvers, errors: list[GitHubError]
) -> Iterator[tuple[Comment, IssuedCommand]]:
    """In the order in which they were written. Each comment is marked as handled when it is given out."""
    findings = {comment.id: name for name, comment in snapshot.threads.items()}
    for comment in unhandled(snapshot, loop):
        try:
            may_write = snapshot.api.may_write(comment.author)
            refusal = _refusal(snapshot, comment.author, approvers) if may_write else None
            if may_write and not refusal and snapshot.api.was_edited(comment):
                refusal = _EDITED
        except GitHubError as error:
            errors.append(error)
            continue  # No for now. It is asked again next time, so an outage loses no command.
        except Unreachable:
            continue
        loop.handled.append(comment.id)
        if refusal:
            loop.outbox.append(Response(comment=comment.id, thread=comment.thread, text=refusal))
        elif may_write:  # Others get no answer, or anyone could make the bot post.
            for command in commands_in(comment.text):
                finding = findings.get(comment.thread or 0)
                yield (
                    comment,
                    IssuedCommand(command, comment.id, comment.author, comment.created_at, comment.thread, finding),
                )


def clicked(
    snapshot: PullRequestSnapshot, loop: ReviewState, clicks: Sequence[Click], approvers: Approvers
) -> Iterator[IssuedCommand]:
    """A button stands for the command that it names, on the commit of its check run alone."""
    for click in (click for click in clicks if click.id not in loop.handled):
        allowed = (
            click.sha == loop.head and snapshot.api.may_write(click.by) and not _refusal(snapshot, click.by, approvers)
        )
        loop.handled.append(click.id)
        gate = next((gate for gate in loop.gates if gate.id.endswith(f"-{click.button}") and gate.published_at), None)
        if allowed and (gate or click.button == RERUN):
            # The button was on show, whatever our clock says of when.
            at = max(click.at, gate.published_at) if gate and gate.published_at else click.at
            yield IssuedCommand(Command("approve", gate.id) if gate else Command("review", ""), click.id, click.by, at)


def _refusal(snapshot: PullRequestSnapshot, login: str, approvers: Approvers) -> str | None:
    """Says why someone with write access may not give commands, if they may not."""
    try:
        allowed = approvers()
    except Unreachable:
        if snapshot.api.may_maintain(login):  # Someone must be able to override a review that cannot even start.
            return None
        raise
    if isinstance(allowed, Group):
        return None if allowed is Group.WRITERS or snapshot.api.may_maintain(login) else _NOT_A_MAINTAINER
    return None if login.lower() in {name.lower().lstrip("@") for name in allowed} else _NOT_AN_APPROVER
