"""The commands that are still to be dealt with, from people who may give them."""

from collections.abc import Callable, Collection, Iterator

from bot.github.board import Board
from bot.github.markers import is_marked
from bot.github.models import Comment
from bot.github.transport import GitHubError
from bot.loop.commands import commands_in
from bot.loop.state import Loop, Response
from bot.loop.steering import Signal

_EDITED = "An edited comment is not taken as a command, since anyone with write access can edit it. Post a new one."


def unhandled(board: Board, loop: Loop) -> list[Comment]:
    handled = set(loop.handled)
    comments = (
        comment
        for comment in (*board.comments, *board.review_comments)
        if comment.id not in handled and comment.user and comment.user.type != "Bot" and not is_marked(comment.text)
    )
    return sorted((each for each in comments if commands_in(each.text)), key=lambda each: (each.created_at, each.id))


def signals(
    board: Board, loop: Loop, approvers: Callable[[], Collection[str] | None], errors: list[GitHubError]
) -> Iterator[tuple[Comment, Signal]]:
    """In the order in which they were written. Each comment is marked as handled when it is given out."""
    findings = {comment.id: name for name, comment in board.threads.items()}
    for comment in unhandled(board, loop):
        try:
            may_write = board.api.may_write(comment.author)
        except GitHubError as error:
            errors.append(error)
            continue  # No for now. It is asked again next time, so an outage loses no command.
        refusal = _refusal(board, comment, approvers()) if may_write else None
        loop.handled.append(comment.id)
        if refusal:
            loop.outbox.append(Response(comment=comment.id, thread=comment.thread, text=refusal))
        elif may_write:  # Others get no answer, or anyone could make the bot post.
            for command in commands_in(comment.text):
                finding = findings.get(comment.thread or 0)
                yield comment, Signal(command, comment.id, comment.author, comment.created_at, comment.thread, finding)


def _refusal(board: Board, comment: Comment, approvers: Collection[str] | None) -> str | None:
    if approvers is not None and comment.author.lower() not in {name.lower().lstrip("@") for name in approvers}:
        return "Only the `approvers` in `.dagflow/config.yml` can give commands here."
    return _EDITED if board.api.was_edited(comment) else None
