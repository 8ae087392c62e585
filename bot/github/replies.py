"""Posts the reactions and the reply that a comment's commands are owed."""

from collections.abc import Sequence
from contextlib import suppress

from bot.data import Json
from bot.github.models import Comment
from bot.github.snapshot import PullRequestSnapshot
from bot.github.summary import SummaryComment
from bot.github.transport import GitHubError
from bot.rounds.stored.work import Response

MAX_REPLY_CHARS = 16_250
"""A character takes up to four of a comment's 65,536 bytes."""


def respond(snapshot: PullRequestSnapshot, summary: SummaryComment, responses: Sequence[Response]) -> None:
    """Posts responses that have the same key, as one reply."""
    api, comment, key, thread = snapshot.api, responses[0].comment, responses[0].key, responses[0].thread
    for reaction in {response.reaction for response in responses if response.reaction and comment > 0}:
        with suppress(GitHubError):  # A locked conversation refuses reactions, and nothing depends on them.
            api.react(comment, reaction, in_thread=thread is not None)

    def landed() -> Comment | None:
        snapshot.read_all()
        return snapshot.reply_to(key)

    endings = {"status": summary.status(), "gates": "\n\n".join(summary.gates()), None: ""}
    parts = dict.fromkeys(part for response in responses for part in (response.text, endings[response.then]) if part)
    if parts and not snapshot.reply_to(key):
        _suggest(snapshot, summary, comment, [each for response in responses for each in response.suggestions])
        body = "\n\n".join([snapshot.markers.write("reply", key), *parts])[:MAX_REPLY_CHARS]
        try:
            api.post_comment(body, thread, landed)
        except GitHubError as error:
            if error.status != 404 or not any(each.id == comment for each in snapshot.thread_of(thread)):
                raise
            api.post_comment(body, None, landed)  # The thread's first comment was deleted, so it takes no replies.


def _suggest(snapshot: PullRequestSnapshot, summary: SummaryComment, asked_in: int, comments: list[Json]) -> None:
    marker = snapshot.markers.write("suggestion", str(asked_in))

    def is_posted() -> bool:
        return any(each.text.startswith(marker) and snapshot.is_ours(each) for each in snapshot.review_comments)

    def landed() -> bool:
        snapshot.read_all()
        return is_posted()

    if comments and not is_posted():
        marked = [{**comment, "body": f"{marker}\n\n{comment['body']}"} for comment in comments]
        with suppress(GitHubError):  # The reply holds the whole patch too.
            snapshot.api.post_review(summary.state.head, f"{summary.title} suggests this patch.", marked, landed)
