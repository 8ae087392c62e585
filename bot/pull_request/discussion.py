"""Writes what people said in a thread for a prompt: masked, bounded, and quoted so that it cannot pose as a heading."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bot.data import clip, count
from bot.github.markers import is_marked
from bot.github.models import Comment
from bot.github.remarks import is_by_a_person
from bot.github.transport import GitHubError
from bot.pull_request.context import JobContext
from bot.review.intent import quoted
from bot.rounds.commands.issued import IssuedCommand

MAX_THREAD_CHARS = 20_000
MAX_COMMENT_CHARS = 4_000
_KEPT_FIRST = 2
_FOR_LATER_ROUNDS = 6
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Discussion:
    thread: str
    comment: str
    """The comment to answer."""
    left_out: int


def discussion_of(context: JobContext, issued: IssuedCommand) -> Discussion:
    """Returns a comment with its thread. Of a long thread, the start and the end are kept."""
    comments = context.snapshot.thread_of(issued.thread)
    own = next((each for each in comments if each.id == issued.comment), None)
    earlier = [each for each in comments if each is not own and _belongs(context, each)]
    posted = {key for each in earlier for key in context.snapshot.markers.read("reply", each.text) or []}
    unposted = [
        _said(context, "dagflow", each.text)
        for each in context.state.outbox
        if each.thread == issued.thread and each.text and each.key not in posted
    ]
    first = [_entry(context, each) for each in earlier[:_KEPT_FIRST]]
    last = list(_that_fit(context, earlier[_KEPT_FIRST:], MAX_THREAD_CHARS - sum(map(len, first))))[::-1]
    left_out = len(earlier) - len(first) - len(last)
    gap = [f"[{count(left_out, 'comment')} left out]"] if left_out else []
    thread = "\n\n".join([*first, *gap, *last, *unposted[-3:]]) or "(There are no other comments.)"
    return Discussion(thread, _said(context, f"@{issued.by}", own.text if own else issued.command.text), left_out)


def said_about_findings(context: JobContext) -> dict[str, str]:
    """Returns, by a finding's id, why it was withdrawn or else the last words of writers and the author on it."""
    state, snapshot, said = context.state, context.snapshot, {}
    threads = snapshot.threads
    for name in (tracked.finding.id for tracked in state.findings_with("open", "uncertain")):
        replies = list(filter(is_by_a_person, snapshot.thread_of(threads[name].id))) if name in threads else []
        newest_first = (each for each in reversed(replies) if _takes_part(context, each.author))
        heard = reversed(list(islice(newest_first, _FOR_LATER_ROUNDS)))
        said[name] = "\n\n".join(_said(context, f"@{each.author}", each.text, 1_000) for each in heard)
    for name, withdrawal in state.withdrawals.items():
        quotes = (f"{each.path}: {each.quote}" for each in withdrawal.evidence)
        said[name] = _said(context, "dagflow", "\n".join([f"Withdrawn: {withdrawal.note}", *quotes]))
    return {name: text for name, text in said.items() if text}


def _takes_part(context: JobContext, login: str) -> bool:
    author = context.snapshot.pull.user
    with suppress(GitHubError):  # A round runs only on an admitted commit, so its author may be heard.
        return bool(author and author.login == login) or context.snapshot.api.may_write(login)
    return False


def _belongs(context: JobContext, comment: Comment) -> bool:
    """Says whether a comment is a person's, or a reply of ours. The finding and the summary are shown otherwise."""
    snapshot = context.snapshot
    return is_by_a_person(comment) or bool(snapshot.markers.read("reply", comment.text) and snapshot.is_ours(comment))


def _that_fit(context: JobContext, comments: Sequence[Comment], room: int) -> Iterator[str]:
    for comment in reversed(comments):
        if (room := room - len(entry := _entry(context, comment))) < 0:
            return
        yield entry


def _entry(context: JobContext, comment: Comment) -> str:
    return _said(context, "dagflow" if is_marked(comment.text) else f"@{comment.author}", comment.text)


def _said(context: JobContext, who: str, text: str, most: int = MAX_COMMENT_CHARS) -> str:
    """Quotes a comment without its HTML comments, which people who read the thread do not see."""
    return f"{who} wrote:\n{quoted(clip(context.repository.mask(_HIDDEN.sub('', text)).strip(), most))}"
